"""Reading one class's scores for many contents at once, end to end, with labels laid over them."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import compress, pairwise

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from earmark.ml.errors import EarmarkError
from earmark.store.search.catalogue import Catalogue, Ints, Shard
from earmark.store.search.terms import Sound
from earmark.store.tables.labels import Verdict
from earmark.store.tables.scores import SCALE, Packed, Track

TIMEOUT_S = 30
BATCH_SEGMENTS = 1 << 18  # half a megabyte for each array, which stays in a core's cache
UNDECIDED = -1


class SearchTimeoutError(EarmarkError):
    def __init__(self) -> None:
        super().__init__(
            f"This search was stopped after {TIMEOUT_S} s. "
            "Name fewer classes, or narrow it to a collection or to some dates."
        )


class Deadline:
    def __init__(self) -> None:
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
        self._verdicts: dict[int, dict[int, tuple[Ints, Ints]]] = {}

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
        self.deadline.check()
        if sound.detector_id is None:
            return np.zeros(batch.size, np.int16)
        scores, opened = np.empty(batch.size, np.int16), None
        for number, source, (start, stop) in batch.pieces:
            if number != opened:
                opened, shard = number, self.catalogue.shards[number]
                fetch = partial(self._fetch, sound, shard)
                copy = self.catalogue.mirror.read(
                    shard.name, f"{sound.detector_key}.1", "<i2", fetch
                )
                base = int(self.catalogue.offsets[shard.first])
            scores[start:stop] = copy[source - base : source - base + stop - start]
        return scores

    def verdicts(self, sound: Sound) -> dict[int, tuple[Ints, Ints]]:
        """By row, the segments where labels say that the class is present, and absent."""
        if sound.class_id not in self._verdicts:
            found = self.session.execute(
                select(
                    Verdict.content_id,
                    func.array_send(Verdict.present),
                    func.array_send(Verdict.absent),
                ).where(Verdict.class_id == sound.class_id)
            ).all()
            ids = [each[0] for each in found]
            rows = np.searchsorted(self.catalogue.content_ids, ids).tolist()
            known = np.isin(ids, self.catalogue.content_ids)
            self._verdicts[sound.class_id] = {
                row: (_integers(present), _integers(absent))
                for row, (_, present, absent) in compress(zip(rows, found, strict=True), known)
            }
        return self._verdicts[sound.class_id]

    def _overlay(self, sound: Sound, batch: Batch, scores: Packed) -> Packed:
        if verdicts := self.verdicts(sound):
            for row, offset in zip(batch.rows.tolist(), batch.offsets.tolist(), strict=False):
                if verdict := verdicts.get(row):
                    track = scores[offset:]
                    track[verdict[0]], track[verdict[1]] = SCALE, 0
        return scores

    def _fetch(self, sound: Sound, shard: Shard) -> Packed:
        self.deadline.check()
        ids = self.catalogue.content_ids[shard.first : shard.stop].tolist()
        counts = self.catalogue.counts[shard.first : shard.stop].tolist()
        query = select(Track.content_id, Track.scores).where(
            Track.detector_id == sound.detector_id, Track.content_id == func.any(ids)
        )
        found = dict(self.session.execute(query).all())
        if [len(found.get(each, ())) for each in ids] != counts:
            raise LookupError(f"Detector {sound.detector_id} lacks scores near content {ids[0]}")
        return np.concatenate([found[each] for each in ids])


def _integers(sent: bytes) -> Ints:
    """An int4[] in binary form: a 20-byte header, then a length and a value for each element."""
    return np.frombuffer(sent[20:], ">i4")[1::2].astype(np.int64)
