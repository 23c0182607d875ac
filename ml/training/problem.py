"""Examples as tensors, with what each mistake costs and who may learn from which row."""

import torch
from torch import Tensor

from earmark.ml.training.examples import ABSENT, PRESENT, Examples
from earmark.ml.training.folds import FOLDS

# A class's present rows count for at least this share of its absent ones.
LEAST_SHARE = 0.02


class Problem:
    """Every classifier is trained once for each fold, without that fold's rows. The model is the
    mean of these members, and each member's scores on its own fold show how good it is."""

    def __init__(self, examples: Examples, device: str) -> None:
        self.features = torch.tensor(examples.features, device=device).float()
        self.folds = torch.tensor(examples.folds, device=device).long()
        targets = torch.tensor(examples.targets, device=device)
        self.weights = torch.tensor(examples.weights, device=device).float()[:, None]
        self.present = (targets == PRESENT).float()
        self.absent = (targets == ABSENT).float()
        present, absent = self.present * self.weights, self.absent * self.weights
        boost = (LEAST_SHARE * absent.sum(0) / present.sum(0).clamp(min=1e-6)).clamp(min=1)
        self.costs = present * boost + absent

        # A fold that has nearly all of a class's evidence cannot be held out for that class.
        in_fold = torch.nn.functional.one_hot(self.folds, FOLDS).float()
        spared = [in_fold.T @ rows <= 0.8 * rows.sum(0) for rows in (present, absent)]
        self.holds_out = spared[0] & spared[1]  # (folds, classes)
        self._learns = 1 - torch.eye(FOLDS, device=device)[:, :, None] * self.holds_out

    def member_costs(self, rows: Tensor | slice) -> Tensor:
        """(rows, folds, classes)"""
        return self.costs[rows, None] * self._learns[self.folds[rows]]

    def held_out(self, outputs: Tensor) -> Tensor:
        """From every member's (rows, folds, classes), those of the member that never saw the row.
        NaN where there is none."""
        own = outputs[torch.arange(len(outputs)), self.folds]
        return own.where(self.holds_out[self.folds], torch.nan)
