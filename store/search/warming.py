"""Filling the mirror before any search needs it, and clearing out what none can need."""

import fcntl
import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from earmark.store.database import Store
from earmark.store.errors import UnavailableError
from earmark.store.search.catalogue import Catalogue, Shard, open_catalogue
from earmark.store.search.mirror import Mirror
from earmark.store.search.nearest import shard_codes
from earmark.store.search.similar import encoders_by_use
from earmark.store.search.totals import TOTALS_KEY, Amounts
from earmark.store.search.tracks import Tracks, UnscoredError, shard_scores
from earmark.store.search.vocabulary import read_vocabulary
from earmark.store.tables.jobs import Job
from earmark.store.tables.models import ActiveModel
from earmark.store.uploading.ingest import INDEX

PAUSE_S = 1
PAUSE_AFTER_ERROR_S = 30
# While files are being indexed, a shard is copied anew after each, unless it must rest so long.
SETTLING_S = 60
IDLE_SHARE = 50  # pause this many times as long as it takes to see what has changed

log = logging.getLogger(__name__)

Reader = Callable[[Shard], NDArray[Any]]


class Warmer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._seen_at: dict[str, float] = {}
        self._keys: set[str] = set()
        self._done: set[tuple[str, str]] = set()

    def start(self) -> None:
        threading.Thread(target=self._run, name="search cache", daemon=True).start()

    def warm(self) -> float:
        """One round, which leaves a shard that is new to a later one. Returns how long to pause."""
        started = time.monotonic()
        with self._store.snapshot() as session:
            catalogue = open_catalogue(self._store, session)
            pause_s = max(PAUSE_S, IDLE_SHARE * (time.monotonic() - started))
            readers = self._readers(session, catalogue)
            is_indexing = session.scalar(select(exists().where(Job.kind == INDEX, ~Job.paused)))
            shards = {s.name: self._seen_at.get(s.name, started) for s in catalogue.shards}
            settled = [
                s
                for s in catalogue.shards
                if shards[s.name] < started - SETTLING_S * bool(is_indexing)
            ]
            if (shards, set(readers)) != (self._seen_at, self._keys):
                catalogue.mirror.keep_only(shards, readers)
                self._done = {(s, key) for s, key in self._done if s in shards and key in readers}
                self._seen_at, self._keys = shards, set(readers)
            for key, read in readers.items():
                self._fill(key, read, [s for s in settled if (s.name, key) not in self._done])
        return pause_s

    def _fill(self, key: str, read: Reader, shards: list[Shard]) -> None:
        for shard in shards:
            try:
                # After the machine has restarted, this brings the copy back from the disk.
                read(shard).view(np.uint8).max(initial=0)
            except UnscoredError:  # rescoring has got this far
                return
            except UnavailableError as error:
                log.warning("The search cache stays incomplete: %s", error)
            self._done.add((shard.name, key))

    def _readers(self, session: Session, catalogue: Catalogue) -> dict[str, Reader]:
        """By key, for the active model and for one that waits for the archive to be rescored."""
        sounds = read_vocabulary(session).sounds
        readers: dict[str, Reader] = {
            sound.detector_key: partial(shard_scores, session, catalogue, sound)
            for sound in sounds + read_vocabulary(session, ActiveModel.wanted_id).sounds
            if sound.detector_key
        }
        for encoder in encoders_by_use(session):
            readers[encoder.key] = partial(shard_codes, self._store, session, catalogue, encoder)
        tracks = Tracks(session, catalogue)
        amounts = Amounts(tracks, sounds)

        def totals(shard: Shard) -> NDArray[Any]:
            tracks.deadline.restart()
            return amounts.of_shard(shard)

        return readers | {TOTALS_KEY: totals}

    def _run(self) -> None:
        """Of the processes that share a mirror one works, and the others wait for it to end."""
        root = Mirror(self._store.settings.data).root
        while True:
            try:
                root.mkdir(parents=True, exist_ok=True)
                with (root / "lock").open("w") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX)
                    while True:
                        time.sleep(self.warm())
            except Exception as error:
                log.warning("The search cache cannot be filled just now: %s", error)
                time.sleep(PAUSE_AFTER_ERROR_S)
