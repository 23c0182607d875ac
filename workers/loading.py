"""The models that a worker keeps in memory."""

import threading
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from earmark.ml.devices import resolve_device
from earmark.ml.model import Model
from earmark.store.database import Store
from earmark.store.files import weights_key
from earmark.store.learning.models import StoredModel, read_model


@dataclass(frozen=True)
class Loaded:
    stored: StoredModel
    model: Model


class Models:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._cached = lru_cache(maxsize=2)(self._load)  # the active one, and one being activated

    @cached_property
    def device(self) -> str:
        return str(resolve_device(self._store.settings.device))

    def get(self, model_id: int) -> Loaded:
        with self._lock:
            return self._cached(model_id)

    def _load(self, model_id: int) -> Loaded:
        with self._store.transaction() as session:
            stored = read_model(session, model_id)
        with ExitStack() as stack:

            def locate(name: str) -> Path:
                return stack.enter_context(self._store.files.local(weights_key(name)))

            model = Model(stored.spec, locate, device=self.device)
            model.warm()
        return Loaded(stored, model)
