"""The segments whose features point most nearly one way.

Three passes, each over fewer: Hamming distance between codes, the direction itself against the
codes, then the cosine with the stored features."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from earmark.ml.segments import HOP_S, WINDOW_S
from earmark.store.database import Store, among
from earmark.store.errors import UnavailableError
from earmark.store.search.catalogue import Catalogue, Ints, Shard, open_catalogue
from earmark.store.search.codes import (
    BITS,
    WORD,
    WORDS,
    Codes,
    hamming,
    read_codes,
    rotate,
    sign_codes,
)
from earmark.store.search.filters import Filters
from earmark.store.search.tracks import Deadline
from earmark.store.storage.features import HALF
from earmark.store.storage.files import features_key
from earmark.store.tables.models import Encoder
from earmark.store.tables.recordings import Content

FIRST_PASS_SHARE = 8  # how many the first pass keeps for each that the last one reads
READERS = 8  # a remote file store answers slowly, but many at once

Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class Candidates:
    """Nearest first."""

    content_ids: Ints
    recording_ids: Ints
    segments: Ints
    features: Vectors
    cosines: Vectors


@dataclass(frozen=True)
class Span:
    content_id: int
    segments: range


class Scanner:
    """Positions number the segments of the whole catalogue, on from one content to the next."""

    def __init__(self, store: Store, session: Session, encoder: Encoder, filters: Filters) -> None:
        self._store = store
        self._session = session
        self._encoder = encoder
        self._filters = filters
        self._deadline = Deadline()
        self._catalogue = open_catalogue(store, session)
        self.selection = self._catalogue.select(session, filters)
        if filters.is_timed:
            self._recorded_s = np.full(len(self._catalogue.counts), np.nan)
            recorded_s = self._catalogue.recorded_s(session, self.selection.recording_ids)
            self._recorded_s[self.selection.rows] = recorded_s

    def nearest(
        self,
        direction: NDArray[np.floating],
        *,
        count: int,
        most_each: int,
        without: Span | None = None,
    ) -> Candidates:
        """Up to `count` segments, of which no more than `most_each` are of one content."""
        direction = unit(direction)
        wider = FIRST_PASS_SHARE * count, FIRST_PASS_SHARE * most_each
        positions = np.sort(self._by_hamming(sign_codes(direction[None])[0], *wider, without))
        positions = positions[
            self._best(positions, -self._agreement(positions, direction), count, most_each)
        ]
        rows = self._rows(positions)
        segments = positions - self._catalogue.offsets[rows]
        content_ids = self._catalogue.content_ids[rows]
        features = self._features(content_ids, segments)
        cosines = np.einsum("ij,j->i", unit(features), direction)
        order = np.lexsort((positions, -cosines))
        recording_ids = self.selection.recording_ids[np.searchsorted(self.selection.rows, rows)]
        columns = content_ids, recording_ids, segments, features, cosines
        return Candidates(*(column[order] for column in columns))  # type: ignore[arg-type]

    def _by_hamming(self, code: Codes, count: int, most_each: int, without: Span | None) -> Ints:
        positions, distances, cutoff = np.empty(0, np.int64), np.empty(0, np.uint16), BITS + 1
        offsets = self._catalogue.offsets
        for shard, rows in self._catalogue.by_shard(self.selection.rows):
            self._deadline.check()
            base, start, stop = offsets[[shard.first, rows[0], rows[-1] + 1]].tolist()
            found = hamming(self._codes(shard)[:, start - base : stop - base], code)
            at = np.flatnonzero(found < cutoff)
            at = at[self._is_wanted(start + at, rows, without)]
            positions, distances = np.r_[positions, start + at], np.r_[distances, found[at]]
            if len(positions) > 2 * count:
                kept = self._best(positions, distances, count, most_each)
                positions, distances = positions[kept], distances[kept]
                cutoff = int(distances[-1]) if len(kept) == count else cutoff
        return positions[self._best(positions, distances, count, most_each)]

    def _is_wanted(
        self, positions: Ints, selected: Ints, without: Span | None
    ) -> NDArray[np.bool_]:
        rows = self._rows(positions)
        segments = positions - self._catalogue.offsets[rows]
        wanted = np.isin(rows, selected)
        if without:
            wanted &= (
                (self._catalogue.content_ids[rows] != without.content_id)
                | (segments < without.segments.start)
                | (segments >= without.segments.stop)
            )
        if self._filters.is_timed:
            wanted &= self._filters.admits(self._recorded_s[rows] + segments * HOP_S, WINDOW_S)
        return wanted

    def _best(self, positions: Ints, costs: NDArray[Any], count: int, most_each: int) -> Ints:
        """Where the cheapest are, in order, leaving out any that a content has too many of."""
        order = np.argsort(costs, kind="stable")
        rows = self._rows(positions)[order]
        by_row = np.argsort(rows, kind="stable")
        turns = np.empty_like(order)
        turns[by_row] = np.arange(len(rows)) - np.searchsorted(rows[by_row], rows[by_row])
        return order[turns < most_each][:count]

    def _agreement(self, positions: Ints, direction: Vectors) -> Vectors:
        rotated, rows = rotate(direction), self._rows(positions)
        parts = [np.empty((0, WORDS), WORD)]
        for shard, _ in self._catalogue.by_shard(rows):
            inside = positions[(rows >= shard.first) & (rows < shard.stop)]
            parts.append(self._codes(shard)[:, inside - self._catalogue.offsets[shard.first]].T)
        codes = np.ascontiguousarray(np.concatenate(parts))
        return np.einsum("ij,j->i", np.unpackbits(codes.view(np.uint8), axis=1), rotated)

    def _rows(self, positions: Ints) -> Ints:
        return np.searchsorted(self._catalogue.offsets, positions, "right") - 1

    def _codes(self, shard: Shard) -> Codes:
        return shard_codes(self._store, self._session, self._catalogue, self._encoder, shard)

    def _features(self, content_ids: Ints, segments: Ints) -> Vectors:
        hashes = _hashes(self._session, content_ids)
        keys = [features_key(self._encoder.key, sha256) for sha256 in hashes]
        features = np.empty((len(keys), self._encoder.size), HALF)
        row_bytes = self._encoder.size * HALF.itemsize

        def read(share: Ints) -> None:
            for at in share.tolist():
                row = self._store.files.read(keys[at], int(segments[at]) * row_bytes, row_bytes)
                features[at] = np.frombuffer(row, HALF)

        with _reading(), ThreadPoolExecutor(READERS) as pool:
            list(pool.map(read, np.array_split(np.argsort(content_ids), READERS)))
        return features.astype(np.float32)


def shard_codes(
    store: Store, session: Session, catalogue: Catalogue, encoder: Encoder, shard: Shard
) -> Codes:
    """Shape [WORDS, segments], which numpy scans fastest."""

    def gather() -> Codes:
        hashes = _hashes(session, catalogue.content_ids[shard.first : shard.stop])
        with _reading(), ThreadPoolExecutor(READERS) as pool:
            parts = pool.map(partial(read_codes, store.files, encoder.key, encoder.size), hashes)
            return np.concatenate(list(parts)).T

    return catalogue.mirror.read(shard.name, f"{encoder.key}.1", WORD, gather).reshape(WORDS, -1)


def _hashes(session: Session, content_ids: Ints) -> list[str]:
    ids = content_ids.tolist()
    query = select(Content.id, Content.sha256).where(among(Content.id, set(ids)))
    found = dict(session.execute(query).all())
    return [found[each] for each in ids]


def unit(vectors: NDArray[np.floating]) -> Vectors:
    singles = np.asarray(vectors, np.float32)
    return singles / np.maximum(np.linalg.norm(singles, axis=-1, keepdims=True), 1e-12)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise UnavailableError(
            "A recording's features are not in the file store. If it was deleted just now, try "
            "again. If not, check that the file store is mounted."
        ) from error
