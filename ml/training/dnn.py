"""Trains the DNN as one narrow network for each fold, side by side. Their mean is one wide one."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from earmark.ml.networks.heads import Dnn
from earmark.ml.progress import Progress
from earmark.ml.training.arithmetic import mixed_precision
from earmark.ml.training.folds import FOLDS
from earmark.ml.training.problem import Problem

BATCH = 256
EPOCHS = 10
RATE = 2e-3
DECAY = 1.0
INPUT_DROPOUT, UNIT_DROPOUT = 0.3, 0.2
FEWEST_UPDATES = 300


def _members(dnn: Dnn, units: Tensor) -> Tensor:
    """Each narrow network's logits, (rows, folds, classes)."""
    weights = dnn.output.weight.unflatten(1, (FOLDS, -1)) * FOLDS
    logits = torch.einsum("nfu,cfu->nfc", units.unflatten(1, (FOLDS, -1)), weights)
    return logits.float() + dnn.output.bias


def fit_dnn(dnn: Dnn, problem: Problem, progress: Progress) -> Tensor:
    """Returns each fold's network's logits for all rows."""
    count, device = len(problem.features), problem.features.device
    updates = max(FEWEST_UPDATES, EPOCHS * count // BATCH)
    with torch.no_grad():
        dnn.output.weight.zero_()
        dnn.output.bias.fill_(-3)
    groups: list[dict[str, Any]] = [
        {"params": [dnn.hidden.weight], "weight_decay": DECAY},
        {"params": [dnn.output.weight], "weight_decay": DECAY * FOLDS},
        {"params": [dnn.hidden.bias, dnn.output.bias], "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [RATE, RATE / FOLDS, RATE], updates, pct_start=0.1, cycle_momentum=False
    )
    # Drawing random numbers costs as much as the network does, so dropout reuses a few masks.
    input_masks, unit_masks = (
        (torch.rand(8 * BATCH, size, device=device) > share) / (1 - share)
        for size, share in zip(
            dnn.hidden.weight.T.shape, (INPUT_DROPOUT, UNIT_DROPOUT), strict=True
        )
    )
    # Rows are drawn by their largest cost, so that each batch holds some of a rare class.
    chances = problem.costs.amax(1) + 1e-9
    drawn = torch.multinomial(chances, updates * BATCH, replacement=True).view(updates, BATCH)
    for update in progress(range(updates), "Training the DNN"):
        rows, masks = drawn[update], slice(at := update * 37 % (7 * BATCH), at + BATCH)
        with mixed_precision(device.type):
            units = dnn.units(problem.features[rows] * input_masks[masks]) * unit_masks[masks]
            logits = _members(dnn, units)
        costs = problem.member_costs(rows) / chances[rows, None, None]
        truth = problem.present[rows, None].expand_as(logits)
        loss = binary_cross_entropy_with_logits(logits, truth, costs, reduction="sum")
        (loss / BATCH).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    with torch.no_grad():
        return torch.cat([_members(dnn, dnn.units(rows)) for rows in problem.features.split(4096)])
