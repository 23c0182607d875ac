"""A large archive of 30-minute recordings, tiled and perturbed from the scores and features of real
clips. No two segments are alike: each score has noise, and each segment a background of its own."""

import csv
import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit, logit
from sqlalchemy import insert, text
from sqlalchemy.orm import Session

from earmark.ml.events import MAX_GAP_S, THRESHOLD, find_runs
from earmark.ml.model import Model
from earmark.ml.pipeline import encode
from earmark.ml.segments import segment_count
from earmark.ml.spec import STARTER
from earmark.store.database import Store
from earmark.store.learning.models import active_model_id, read_model
from earmark.store.recordings import ensure_collection
from earmark.store.search.codes import codes_key, rotate
from earmark.store.search.nearest import unit
from earmark.store.storage.files import features_key
from earmark.store.tables.recordings import Content, Recording
from earmark.store.tables.scores import SCALE

DURATION_S = 1800.0
SEGMENTS = segment_count(DURATION_S)
CLIPS_EACH = 25
CLIP_SEGMENTS = 24
VARIANTS, FEATURE_NOISE, BACKGROUND = 4, 0.25, 0.7
LOGIT_STEPS, LOGIT_LIMIT, LOGIT_NOISE = 1000, 16, 0.5
COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)


@dataclass(frozen=True)
class Seed:
    """Real clips, end to end."""

    encoder_key: str
    classes: list[str]
    lengths: NDArray[np.int64]
    features: NDArray[np.float32]
    scores: NDArray[np.float32]  # [classes, segments]


def listen(manifest: Path, clips: int) -> Seed:
    model = Model.load(STARTER, threads=2)
    key = model.spec.encoders[0].key
    with manifest.open() as file:
        paths = sorted({manifest.parent / row["path"] for row in csv.DictReader(file)})
    chosen = np.random.default_rng(0).permutation(len(paths))[:clips]
    parts = [encode(paths[at], model, key)[:CLIP_SEGMENTS] for at in chosen]
    scores = model.score(key, features := np.concatenate(parts))
    lengths = np.array([len(part) for part in parts])
    return Seed(key, list(scores), lengths, features.astype("f4"), np.array(list(scores.values())))


class Tiler:
    """Recording n has id n, and is the same whenever it is made."""

    def __init__(self, store: Store, root: Path, seed: Seed, examples: int) -> None:
        self._store, self._root, self._seed = store, root, seed
        self._size = seed.features.shape[1]
        self.count = 0
        rng = np.random.default_rng(0)
        pool = np.tile(seed.features, (VARIANTS, 1))
        pool += FEATURE_NOISE * rng.standard_normal(pool.shape, np.float32)
        # Rotation is linear, so a mixture's code follows from its parts with no product of its own.
        self._pool = torch.from_numpy(np.hstack([pool, rotate(pool)]))
        logits = np.clip(logit(seed.scores), 4 - LOGIT_LIMIT, LOGIT_LIMIT - 4) + LOGIT_LIMIT
        self._logits = (logits * LOGIT_STEPS).astype(np.int16)
        self._noise = (rng.normal(0, LOGIT_NOISE, 1 << 22) * LOGIT_STEPS).astype(np.int16)
        steps = np.arange(2 * LOGIT_LIMIT * LOGIT_STEPS) / LOGIT_STEPS - LOGIT_LIMIT
        self._packed = np.rint(expit(steps) * SCALE).astype(np.int16)

        self.examples = [(n, int(rng.integers(SEGMENTS))) for n in range(1, examples + 1)]
        vectors = [self._mixture(n)[at, : self._size].half().numpy() for n, at in self.examples]
        self.directions = unit(np.array(vectors))
        # For each recording, its best cosine with each example: the exact scan, made in passing.
        self.best_cosines: list[list[float]] = []

    def grow(self, hours: float) -> None:
        ids = range(self.count + 1, round(hours * 3600 / DURATION_S) + 1)
        torch.set_num_threads(1)
        # The recordings appear only once their features are there, as they do when indexed.
        with self._store.transaction() as session, ThreadPoolExecutor(2) as pool:
            loading = pool.submit(self._load, session, ids)
            self.best_cosines += pool.map(self._write_features, ids)
            loading.result()
        self.count = ids[-1]
        with self._store.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
            db.execute(text("VACUUM ANALYZE contents, recordings, tracks, events"))

    def features(self, number: int) -> NDArray[np.float16]:
        path = self._root / features_key(self._seed.encoder_key, _sha256(number))
        return np.fromfile(path, "<f2").reshape(SEGMENTS, -1)

    def _plan(self, number: int) -> tuple[NDArray[np.int64], np.random.Generator]:
        """The seed's segment for each of a recording's: a few clips, each in many stretches."""
        rng, lengths = np.random.default_rng(number), self._seed.lengths
        clips = rng.choice(rng.integers(len(lengths), size=CLIPS_EACH), SEGMENTS)
        clip_at = np.repeat(clips, rng.geometric(1 / 8, SEGMENTS))[:SEGMENTS]
        firsts = np.cumsum(lengths) - lengths
        return firsts[clip_at] + np.arange(SEGMENTS) % lengths[clip_at], rng

    def _mixture(self, number: int) -> torch.Tensor:
        plan, rng = self._plan(number)
        fronts = plan + rng.integers(VARIANTS, size=SEGMENTS) * len(self._seed.features)
        rows = np.column_stack([fronts, rng.integers(len(self._pool), size=SEGMENTS)])
        weights = np.column_stack([np.ones(SEGMENTS), rng.uniform(0, BACKGROUND, SEGMENTS)])
        return torch.nn.functional.embedding_bag(
            torch.from_numpy(rows),
            self._pool,
            mode="sum",
            per_sample_weights=torch.from_numpy(weights).float(),
        )

    def _write_features(self, number: int) -> list[float]:
        mixture, key, sha256 = self._mixture(number), self._seed.encoder_key, _sha256(number)
        features = mixture[:, : self._size]
        codes = np.packbits(mixture[:, self._size :].numpy() > 0, axis=1)
        for name, array in (features_key, features.half().numpy()), (codes_key, codes):
            path = self._root / name(key, sha256)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(np.ascontiguousarray(array).data)
        cosines = features @ torch.from_numpy(self.directions).T / features.norm(dim=1)[:, None]
        # A small tensor that is kept would pin the freed memory round it, a megabyte each time.
        return cosines.amax(dim=0).tolist()

    def _load(self, session: Session, ids: range) -> None:
        session.execute(text("SET LOCAL session_replication_role = replica"))  # no key checks
        _insert_recordings(session, ids)
        by_name = read_model(session, active_model_id(session)).detector_ids
        detectors = np.array([by_name[name] for name in self._seed.classes])
        for first in range(0, len(ids), 20):
            some = ids[first : first + 20]
            scores = np.concatenate([self._scores(number) for number in some])
            keys = {
                "content_id": np.repeat(some, len(detectors)).astype(">i8"),
                "detector_id": np.tile(detectors, len(some)).astype(">i8"),
            }
            peaks = scores.max(axis=1).astype(">i2")
            _copy(session, "tracks", keys | {"peak": peaks, "scores": _arrays(scores)})
            found = find_runs(
                scores.ravel(),
                np.arange(len(scores) + 1) * SEGMENTS,
                np.full(len(scores), DURATION_S),
                threshold=round(THRESHOLD * SCALE),
                max_gap_s=MAX_GAP_S,
            )
            events: dict[str, Any] = {name: key[found.owners] for name, key in keys.items()}
            events["start_s"], events["end_s"] = np.array([found.starts_s, found.ends_s], ">f8")
            _copy(session, "events", events | {"score": found.scores.astype(">i2")})

    def _scores(self, number: int) -> NDArray[np.int16]:
        plan, rng = self._plan(number)
        logits = self._logits.take(plan, axis=1)
        noise = self._noise[rng.integers(len(self._noise) - logits.size) :][: logits.size]
        return self._packed.take(logits + noise.reshape(logits.shape))


def _sha256(number: int) -> str:
    return hashlib.sha256(str(number).encode()).hexdigest()


def _insert_recordings(session: Session, ids: Sequence[int]) -> None:
    collections = [ensure_collection(session, f"site {n}").id for n in range(4)]
    facts = {"size_bytes": 0, "codec": "flac", "sample_rate": 48000, "channels": 1}
    facts |= {"duration_s": DURATION_S, "indexed_at": datetime.now()}
    session.execute(insert(Content), [{"id": n, "sha256": _sha256(n), **facts} for n in ids])
    recordings = [
        {
            "id": n,
            "content_id": n,
            "collection_id": collections[n % 4],
            "name": f"season {n // 2000}/card {n // 100}/take {n}.flac",
            "recorded_at": datetime(2025, 1, 1) + timedelta(seconds=n * DURATION_S),
            "has_time_of_day": True,
        }
        for n in ids
    ]
    session.execute(insert(Recording), recordings)


def _arrays(scores: NDArray[np.int16]) -> NDArray[np.void]:
    """Each row as an int2[] in PostgreSQL's binary form."""
    elements = np.dtype([("size", ">i4"), ("value", ">i2")])
    arrays = np.empty(len(scores), [("header", ">i4", 5), ("elements", elements, SEGMENTS)])
    arrays["header"] = 1, 0, 21, SEGMENTS, 1  # dimensions, nulls, type, length, lower bound
    arrays["elements"]["size"], arrays["elements"]["value"] = 2, scores
    return arrays.view(f"V{arrays.itemsize}")


def _copy(session: Session, table: str, columns: dict[str, Any]) -> None:
    """Binary COPY from big-endian columns, with no Python object for each row."""
    layout = [("count", np.dtype(">i2"))]
    for name, column in columns.items():
        layout += [(f"{name} size", np.dtype(">i4")), (name, column.dtype)]
    rows = np.empty(len(columns["content_id"]), layout)
    rows["count"] = len(columns)
    for name, column in columns.items():
        rows[f"{name} size"], rows[name] = column.itemsize, column
    cursor = session.connection().connection.cursor()
    with cursor.copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN (FORMAT BINARY)") as copy:
        copy.write(COPY_HEADER)
        copy.write(rows.view(np.uint8).data)
        copy.write(b"\xff\xff")
