"""One training run: a DNN and an SVM for each class, fused and calibrated on held-out rows."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from earmark.ml.networks.export import export
from earmark.ml.networks.heads import Heads
from earmark.ml.progress import Progress, silently
from earmark.ml.training.dnn import fit_dnn
from earmark.ml.training.examples import Examples
from earmark.ml.training.folds import FOLDS
from earmark.ml.training.problem import Problem
from earmark.ml.training.svm import fit_svm

WIDTH = FOLDS * 192
RANK = 512
LANDMARKS = 1536
# The weights of the DNN and the SVM, and the offset, for a class with nothing held out; and how
# firmly each is held against the evidence.
USUAL_FUSION = (0.4, 2.0, 0.0)
_FIRMNESS = (20.0, 1.0, 0.2)


@dataclass(frozen=True)
class Fit:
    """`held_out` is (3, rows, classes): the score, the DNN's logit and the SVM's margin, from
    classifiers that never saw the row's fold. It is NaN where that fold had nearly all of a
    class's examples, and so had to be learned from."""

    heads: Heads
    settings: dict[str, int]
    held_out: NDArray[np.float32]

    @torch.no_grad()
    def score(self, features: NDArray[np.floating]) -> NDArray[np.float32]:
        """(rows, classes) probabilities, as the saved run will give them."""
        batches = torch.tensor(features).split(4096)
        return torch.cat([self.heads(batch.float())[0] for batch in batches]).numpy()

    def save(self, path: Path) -> None:
        example = (torch.zeros(2, self.settings["size"]),)
        export(self.heads, "heads", self.settings, [example]).write(path)


def fit_run(
    examples: Examples,
    *,
    mix: NDArray[np.floating] | None = None,
    seed: int = 0,
    device: str = "cpu",
    progress: Progress = silently,
) -> Fit:
    """Scores are calibrated to the examples' mix of present and absent, by their own weights
    unless `mix` gives others, (rows, classes)."""
    device = "cpu" if device == "mps" else device  # It has no float64.
    settings = {
        "size": examples.features.shape[1],
        "classes": len(examples.classes),
        "width": WIDTH,
        "rank": RANK,
        "landmarks": min(LANDMARKS, len(examples)),
    }
    torch.manual_seed(seed)
    heads, problem = Heads(**settings).to(device), Problem(examples, device)
    dnn = problem.held_out(fit_dnn(heads.dnn, problem, progress))
    svm = problem.held_out(fit_svm(heads.svm, problem, progress))
    weights = problem.weights if mix is None else dnn.new_tensor(mix)
    heads.fusion.copy_(_fit_fusion(dnn, svm, problem, weights))
    with torch.no_grad():
        held_out = heads.fuse(dnn, svm).cpu().numpy()
    return Fit(heads.cpu().eval(), settings, held_out)


def _fit_fusion(dnn: Tensor, svm: Tensor, problem: Problem, weights: Tensor) -> Tensor:
    """A logistic regression for each class, by Newton's method. Returns (3, classes)."""
    costs = ((problem.present + problem.absent) * weights * ~dnn.isnan()).T
    inputs = torch.stack([dnn, svm, torch.ones_like(dnn)], 2).nan_to_num().transpose(0, 1)
    truth = problem.present.T
    usual, firmness = dnn.new_tensor(USUAL_FUSION), dnn.new_tensor(_FIRMNESS)

    def loss(fusion: Tensor) -> Tensor:
        logits = (inputs @ fusion[:, :, None])[..., 0]
        misfit = binary_cross_entropy_with_logits(logits, truth, costs, reduction="none").sum(1)
        return misfit + (fusion - usual).square() @ firmness / 2

    fusion = usual.repeat(len(costs), 1)
    for _ in range(12):
        scores = (inputs @ fusion[:, :, None])[..., 0].sigmoid()
        slope = ((costs * (scores - truth))[:, None] @ inputs)[:, 0] + firmness * (fusion - usual)
        bend = (inputs * (costs * scores * (1 - scores))[..., None]).transpose(1, 2) @ inputs
        step = torch.linalg.solve(bend + firmness.diag(), slope)
        tries = torch.stack([fusion - share * step for share in (1, 0.2, 0.02)])
        tries[..., :2].clamp_(min=0)
        best = torch.stack([loss(tried) for tried in tries]).argmin(0)
        fusion = tries[best, torch.arange(len(best))]
    return fusion.T
