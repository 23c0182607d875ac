"""A stored network as its torch module. This needs only torch, numpy and safetensors."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from earmark.ml.networks.heads import Heads
from earmark.ml.networks.papers import PaperRun
from earmark.ml.networks.student import Student
from earmark.ml.networks.tags import Tags
from earmark.ml.networks.weights import Weights

MODULES: dict[str, type[nn.Module]] = {
    "student": Student,
    "heads": Heads,
    "paper": PaperRun,
    "tags": Tags,
}


class TorchNetwork:
    def __init__(self, weights: Weights, device: str) -> None:
        self.device = device
        self.module = MODULES[weights.network](**weights.settings)
        self.module.load_state_dict({n: torch.from_numpy(t) for n, t in weights.floats().items()})
        self.module.to(device).eval()
        # The SVM's distances are small differences of large numbers, and cost little anyway.
        self.half = weights.network == "student" and device != "cpu"

    @torch.inference_mode()
    def __call__(self, *inputs: NDArray[Any]) -> NDArray[np.float32]:
        try:
            with torch.autocast(self.device, torch.float16, enabled=self.half):
                found = self.module(*(torch.tensor(given, device=self.device) for given in inputs))
        except torch.OutOfMemoryError as error:
            raise MemoryError(str(error)) from error
        return found.float().cpu().numpy()
