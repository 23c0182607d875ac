"""Reading one class's scores for many contents at once, end to end, with labels laid over them."""

import time
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy.orm import Session

from earmark.ml.errors import EarmarkError
from earmark.store.search.catalogue import Catalogue, Ints, Shard, ranges
from earmark.store.search.terms import Sound
from earmark.store.tables.scores import SCALE, Packed

TIMEOUT_S = 30
BATCH_SEGMENTS = 1 << 18  # half a megabyte for each array, which stays in a core's cache
UNDECIDED = -1

# An array's binary form is a 20-byte header, then a 4-byte length and the value of each element.
SCORES = """SELECT substr(array_send(scores), 21) FROM tracks
    WHERE detector_id = %s AND content_id = ANY(%s) ORDER BY content_id"""
VERDICTS = """SELECT content_id, cardinality(present), cardinality(absent),
    substr(array_send(present || absent), 21) FROM verdicts WHERE class_id = %s ORDER BY 1"""


class UnscoredError(LookupError):
    """Only a model that is not active yet can lack scores."""


class Verdicts(NamedTuple):
    """The segments that a class's labels decide, by rising row."""

    rows: Ints
    segments: Ints
    scores: Packed


class SearchTimeoutError(EarmarkError):
    def __init__(self) -> None:
        super().__init__(
            f"This search was stopped after {TIMEOUT_S} s. "
            "Name fewer classes, or narrow it to a collection or to some dates."
        )


class Deadline:
    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self._at = time.monotonic() + TIMEOUT_S

    def check(self) -> None:
        if time.monotonic() > self._at:
            raise SearchTimeoutError


class Batch:
    """Some rows of the catalogue, rising. Their segments are numbered on from one to the next."""

    def __init__(self, catalogue: Catalogue, rows: Ints) -> None:
        self.rows = rows
        self.durations_s = catalogue.durations_s[rows]
        self.offsets = np.concatenate(([0], np.cumsum(catalogue.counts[rows])))
        self.size = int(self.offsets[-1])
        # Rows that follow one another in a shard are copied from it in one piece.
        shards = catalogue.shard_of[rows]
        breaks = np.flatnonzero((rows[1:] - rows[:-1] != 1) | (shards[1:] != shards[:-1])) + 1
        heads = np.concatenate(([0], breaks))
        self.pieces = list(
            zip(
                shards[heads].tolist(),
                catalogue.offsets[rows[heads]].tolist(),
                pairwise([*self.offsets[heads].tolist(), self.size]),
                strict=True,
            )
        )


class Tracks:
    """The scores that one snapshot sees."""

    def __init__(self, session: Session, catalogue: Catalogue) -> None:
        self.session = session
        self.catalogue = catalogue
        self.deadline = Deadline()
        self._verdicts: dict[int, Verdicts] = {}

    def batches(self, rows: Ints) -> Iterator[Batch]:
        numbers = np.cumsum(self.catalogue.counts[rows]) // BATCH_SEGMENTS
        for part in np.split(rows, np.flatnonzero(np.diff(numbers)) + 1):
            if part.size:
                yield Batch(self.catalogue, part)

    def searched(self, sound: Sound, batch: Batch) -> Packed:
        """The model's scores, but all or nothing where a label decides."""
        return self._overlay(sound, batch, self.modelled(sound, batch))

    def labelled(self, sound: Sound, batch: Batch) -> Packed:
        return self._overlay(sound, batch, np.full(batch.size, UNDECIDED, np.int16))

    def modelled(self, sound: Sound, batch: Batch) -> Packed:
        if sound.detector_id is None:
            self.deadline.check()
            return np.zeros(batch.size, np.int16)
        scores, opened = np.empty(batch.size, np.int16), None
        for number, source, (start, stop) in batch.pieces:
            if number != opened:
                opened, shard = number, self.catalogue.shards[number]
                self.deadline.check()
                copy = shard_scores(self.session, self.catalogue, sound, shard)
                base = int(self.catalogue.offsets[shard.first])
            scores[start:stop] = copy[source - base : source - base + stop - start]
        return scores

    def labelled_rows(self, sound: Sound) -> Ints:
        rows = self._decided(sound).rows
        return rows[np.diff(rows, prepend=-1) != 0]

    def _overlay(self, sound: Sound, batch: Batch, scores: Packed) -> Packed:
        decided = self._decided(sound)
        if decided.rows.size:
            owners, at = ranges(*np.searchsorted(decided.rows, [batch.rows, batch.rows + 1]))
            scores[batch.offsets[owners] + decided.segments[at]] = decided.scores[at]
        return scores

    def _decided(self, sound: Sound) -> Verdicts:
        if sound.class_id not in self._verdicts:
            found = _fetch(self.session, VERDICTS, sound.class_id)
            numbers = np.array([row[:3] for row in found], np.int64).reshape(-1, 3)
            ids, counts = numbers[:, 0], numbers[:, 1:]
            rows = np.searchsorted(self.catalogue.content_ids, ids).repeat(counts.sum(axis=1))
            segments = np.frombuffer(b"".join(row[3] for row in found), ">i4")[1::2]
            scores = np.tile(np.array([SCALE, 0], np.int16), len(ids)).repeat(counts.ravel())
            known = np.isin(ids, self.catalogue.content_ids).repeat(counts.sum(axis=1))
            decided = Verdicts(rows[known], segments[known].astype(np.int64), scores[known])
            self._verdicts[sound.class_id] = decided
        return self._verdicts[sound.class_id]


def shard_scores(session: Session, catalogue: Catalogue, sound: Sound, shard: Shard) -> Packed:
    """The model's scores for the shard's contents, end to end."""

    def fetch() -> Packed:
        ids = catalogue.content_ids[shard.first : shard.stop].tolist()
        found = _fetch(session, SCORES, sound.detector_id, ids)
        scores = np.frombuffer(b"".join(row[0] for row in found), ">i2")[2::3]
        if len(scores) != catalogue.offsets[shard.stop] - catalogue.offsets[shard.first]:
            raise UnscoredError(f"Detector {sound.detector_id} lacks scores near content {ids[0]}")
        return scores

    return catalogue.mirror.read(shard.name, f"{sound.detector_key}.1", "<i2", fetch)


def _fetch(session: Session, query: str, *values: object) -> list[tuple[Any, ...]]:
    """In binary, which SQLAlchemy cannot ask for: as text, each byte is spelled out in hex."""
    with session.connection().connection.cursor(binary=True) as cursor:  # type: ignore[attr-defined]
        return cursor.execute(query, values).fetchall()
