"""From a trained torch module to its file."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx.external_data_helper import set_external_data
from onnx.numpy_helper import to_array
from onnxruntime import quantization
from torch import Tensor, nn

from earmark.ml.networks.weights import GRAPH, SCALE, Weights


def export(
    module: nn.Module,
    network: str,
    settings: dict[str, Any],
    batches: Sequence[tuple[Tensor, ...]],
    *,
    int8: bool = False,
) -> Weights:
    """`batches` are typical inputs. With `int8`, they set the range of each convolution."""
    module = module.cpu().eval()
    tensors = {}
    for name, tensor in module.state_dict().items():
        if tensor.ndim > 1:
            tensor.copy_(tensor.half())
        tensors[name] = (tensor.half() if tensor.ndim > 1 else tensor).numpy()
    with _quietly():
        rows = tuple({0: torch.export.Dim.DYNAMIC} for _ in batches[0])
        program = torch.onnx.export(module, batches[0], dynamic_shapes=rows, verbose=False)
        assert program
        graph = _quantised(program.model_proto, batches) if int8 else program.model_proto
    _take_weights(graph.graph, tensors)
    tensors[GRAPH] = np.frombuffer(graph.SerializeToString(), np.uint8)
    return Weights(network, settings, tensors)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporters talk about their own internals."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


class _Feeds(quantization.CalibrationDataReader):
    def __init__(self, names: Sequence[str], batches: Sequence[tuple[Tensor, ...]]) -> None:
        self.feeds = (dict(zip(names, map(Tensor.numpy, batch), strict=True)) for batch in batches)

    def get_next(self) -> dict[str, NDArray[Any]] | None:
        return next(self.feeds, None)


def _quantised(graph: onnx.ModelProto, batches: Sequence[tuple[Tensor, ...]]) -> onnx.ModelProto:
    """With fixed ranges, so that a result does not depend on its batch, and with weights of seven
    bits, which no CPU overflows on."""
    nodes = graph.graph.node
    at = [index for index, node in enumerate(nodes) if node.op_type == "Conv"]
    trunk = [n.name for n in nodes[at[0] : at[-1] + 2] if n.op_type in ("Conv", "Clip", "Add")]
    with TemporaryDirectory() as folder:
        path = Path(folder, "int8.onnx")
        quantization.quantize_static(
            graph,
            path,
            _Feeds([given.name for given in graph.graph.input], batches),
            quant_format=quantization.QuantFormat.QOperator,
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_quantize=trunk,
        )
        return onnx.load(path)


def _take_weights(graph: onnx.GraphProto, tensors: dict[str, NDArray[Any]]) -> None:
    """Leave one copy of each large weight, in `tensors`, for both torch and the graph to use."""
    constants = {constant.name: constant for constant in graph.initializer}
    for name in [name for name, tensor in tensors.items() if tensor.ndim > 1]:
        if constant := constants.get(f"{name}_quantized"):
            tensors[name] = to_array(constant)
            tensors[name + SCALE] = to_array(constants[f"{name}_scale"])
        elif not (constant := constants.get(name)):
            continue
        set_external_data(constant, name)
        constant.ClearField("raw_data")
    for node in graph.node:
        node.ClearField("metadata_props")  # Stack traces, with the exporting machine's paths
