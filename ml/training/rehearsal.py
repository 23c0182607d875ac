"""A sample of what a model learned from, kept beside it so that retraining does not forget."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.ml.networks.weights import SCALE, Weights, read_weights
from earmark.ml.spec import weight_file
from earmark.ml.training.examples import Examples

_LOGIT_STEPS = 8


@dataclass(frozen=True)
class Rehearsal:
    examples: Examples
    held_out: NDArray[np.float32]  # (rows, classes): the model's scores, had it not seen the row
    nothing: NDArray[np.bool_]  # The rows that are silence, hum, a tone or steady noise

    def write(self, path: Path) -> None:
        examples = self.examples
        scale = np.abs(examples.features).max(0).astype(np.float32) / 127 + np.float32(1e-6)
        scores = np.nan_to_num(self.held_out, nan=0.5).clip(1e-6, 1 - 1e-6)
        tensors = {
            "features": np.rint(examples.features / scale).astype(np.int8),
            "features" + SCALE: scale,
            "targets": examples.targets,
            "groups": examples.groups.astype(np.int32),
            "folds": examples.folds.astype(np.int8),
            "weights": examples.weights,
            "logits": np.rint(np.log(scores / (1 - scores)) * _LOGIT_STEPS).astype(np.int8),
            "nothing": self.nothing,
        }
        Weights("rehearsal", {"classes": examples.classes}, tensors).write(path)


def rehearsal_file(encoder_key: str) -> str:
    return weight_file(f"{encoder_key}-rehearsal")


def read_rehearsal(path: Path) -> Rehearsal:
    stored = read_weights(path)
    tensors = stored.tensors
    examples = Examples(
        tuple(stored.settings["classes"]),
        (tensors["features"] * tensors["features" + SCALE]).astype(np.float16),
        tensors["targets"],
        tensors["groups"].astype(np.int64),
        tensors["folds"].astype(np.int64),
        tensors["weights"],
    )
    scores = 1 / (1 + np.exp(-tensors["logits"].astype(np.float32) / _LOGIT_STEPS))
    return Rehearsal(examples, scores, tensors["nothing"])
