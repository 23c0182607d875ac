"""A network's file: safetensors, holding its weights and the ONNX graph that uses them on a CPU.

Large weights are float16, or int8 with a `NAME.scale` for each output. The metadata has the
format's version, the network's name and its settings.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from earmark.ml.errors import ModelError

FORMAT = "1"
GRAPH = "graph"
SCALE = ".scale"


@dataclass(frozen=True)
class Weights:
    network: str
    settings: dict[str, Any]
    tensors: dict[str, NDArray[Any]]

    def write(self, path: Path) -> None:
        metadata = {
            "format": FORMAT,
            "network": self.network,
            "settings": json.dumps(self.settings),
        }
        tensors = {name: np.ascontiguousarray(tensor) for name, tensor in self.tensors.items()}
        path.write_bytes(save(tensors, metadata))

    def floats(self) -> dict[str, NDArray[np.float32]]:
        """The network's parameters, whatever they were stored as."""
        found = {}
        for name, tensor in self.tensors.items():
            if name != GRAPH and not name.endswith(SCALE):
                scale = self.tensors.get(name + SCALE, np.float32(1))
                found[name] = (tensor.T * scale).T.astype(np.float32, order="C")
        return found


def read_weights(path: Path) -> Weights:
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise ModelError(f"{path} is not in a format that this Earmark can read.")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        return Weights(metadata["network"], json.loads(metadata["settings"]), tensors)
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"The weights {path} are missing or damaged: {error}") from error
