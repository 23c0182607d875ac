"""A model, ready to run."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from earmark.ml.devices import resolve_device
from earmark.ml.encoders.kinds import Encoder, load_encoder
from earmark.ml.errors import ModelError
from earmark.ml.networks.runtime import Network, load_network
from earmark.ml.networks.weights import Weights, read_weights
from earmark.ml.spec import ModelSpec, read_spec, weight_file

PARTS = ("fused", "dnn", "svm")
BATCH = 512

Scores = dict[str, NDArray[np.float32]]


class Model:
    """Loads each network when it is first used. `locate` gives the path of a weight file."""

    def __init__(
        self,
        spec: ModelSpec,
        locate: Callable[[str], Path],
        *,
        device: str = "auto",
        threads: int = 1,
    ) -> None:
        self.spec = spec
        self.locate = locate
        self.device = resolve_device(device)
        self.threads = threads
        self.encoder = cache(self._load_encoder)
        self._run = cache(self._load_run)

    @classmethod
    def load(cls, folder: Path, *, device: str = "auto", threads: int = 1) -> Self:
        model = cls(read_spec(folder), folder.joinpath, device=device, threads=threads)
        model.warm()
        return model

    def warm(self) -> None:
        """Load every network now, and raise ModelError unless each fits the description."""
        for spec in self.spec.encoders:
            encoder = self.encoder(spec.key)
            features = next(encoder.encode([np.zeros(encoder.sample_rate, np.float32)]))
            try:
                fits = features.shape[1] == spec.size
                self.score(spec.key, features)
            except ModelError:
                raise
            except Exception:  # Each runtime has its own error for a wrong shape.
                fits = False
            if not fits:
                raise ModelError(f"The model's weights do not fit its encoder {spec.key}.")

    def score(
        self, encoder_key: str, features: NDArray[np.floating], part: str = "fused"
    ) -> Scores:
        """A track for each class that uses this encoder. Only `fused` gives probabilities."""
        scores: Scores = {}
        for run in self.spec.runs:
            outputs = {name: d.output for name, d in self.spec.classes.items() if d.run == run.key}
            if run.encoder == encoder_key and outputs:
                network = self._run(run.key)
                batches = np.split(features, range(BATCH, len(features), BATCH))
                tracks = np.concatenate(
                    [network(batch.astype(np.float32))[PARTS.index(part)] for batch in batches]
                ).T.copy()
                scores |= {name: tracks[output] for name, output in outputs.items()}
        return scores

    def _weights(self, key: str) -> Weights:
        return read_weights(self.locate(weight_file(key)))

    def _load_encoder(self, key: str) -> Encoder:
        name = next(spec.name for spec in self.spec.encoders if spec.key == key)
        return load_encoder(name, self._weights(key), self.device, self.threads)

    def _load_run(self, key: str) -> Network:
        return load_network(self._weights(key), self.device, self.threads)
