"""Runs a stored network: with ONNX Runtime on a CPU, which spares the process torch, and with
torch, in batches across recordings, on any other device."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.ml.errors import ModelError
from earmark.ml.networks.batching import Batcher
from earmark.ml.networks.batching import Network as Network
from earmark.ml.networks.weights import GRAPH, SCALE, Weights


class OnnxNetwork:
    def __init__(self, weights: Weights, threads: int) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        stored = weights.tensors
        files = {  # ONNX Runtime borrows these bytes until the session is made.
            name: (tensor if name + SCALE in stored else tensor.astype(np.float32)).tobytes()
            for name, tensor in stored.items()
            if tensor.ndim > 1
        }
        options.add_external_initializers_from_files_in_memory(
            list(files), list(files.values()), list(map(len, files.values()))
        )
        self.session = onnxruntime.InferenceSession(
            stored[GRAPH].tobytes(), options, ["CPUExecutionProvider"]
        )
        self.names = [given.name for given in self.session.get_inputs()]

    def __call__(self, *inputs: NDArray[Any]) -> NDArray[np.float32]:
        return self.session.run(None, dict(zip(self.names, inputs, strict=True)))[0]


def load_network(weights: Weights, device: str, threads: int) -> Network:
    try:
        if device == "cpu":
            return OnnxNetwork(weights, threads)
        from earmark.ml.networks.accelerated import TorchNetwork

        return Batcher(TorchNetwork(weights, device))
    except Exception as error:  # ONNX Runtime's errors have no base class of their own.
        raise ModelError(f"The {weights.network} network cannot be loaded: {error}") from error
