"""The models that a worker keeps in memory."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from earmark.ml.devices import resolve_device
from earmark.ml.model import Model
from earmark.ml.spec import ModelSpec
from earmark.store.database import Store
from earmark.store.learning.models import StoredModel, read_model
from earmark.store.storage.files import Files, weights_key


@dataclass(frozen=True)
class Loaded:
    stored: StoredModel
    model: Model


@contextmanager
def stored_model(files: Files, spec: ModelSpec, device: str) -> Iterator[Model]:
    """A model on stored weights, each of which is loaded when it is first used in the block."""
    with ExitStack() as stack:

        def locate(name: str) -> Path:
            return stack.enter_context(files.local(weights_key(name)))

        yield Model(spec, locate, device=device)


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
        with stored_model(self._store.files, stored.spec, self.device) as model:
            model.warm()
        return Loaded(stored, model)
