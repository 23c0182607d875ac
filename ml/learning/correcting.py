"""Correcting detectors that came ready-made, such as the starter's.

They learned from far more than the rehearsal examples hold, so training anew would forget. The
DNN's last layer is trained on instead, and the SVM gains landmarks at the labels; the rehearsal
examples hold the fused score still everywhere else. Each correction starts from the original."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from earmark.ml.learning.evidence import Bank, Lesson, Rehearsed, Trial, all_places
from earmark.ml.learning.gate import has_forgotten
from earmark.ml.networks.heads import Heads
from earmark.ml.networks.weights import Weights
from earmark.ml.progress import Progress
from earmark.ml.training.examples import ABSENT, PRESENT
from earmark.ml.training.fit import Fit
from earmark.ml.training.folds import FOLDS
from earmark.ml.training.rehearsal import Rehearsal

NEW_LANDMARKS = 256  # at labels, and as many again at the rehearsal examples nearest to them
UNIT_SCALE = 0.3  # how freely the DNN's last layer moves, beside the SVM
LABEL_WEIGHT = 3.0  # beside a rehearsal example's
RIDGE = 0.001
OVERSHOOT = 0.7  # as a share of a mistaken logit
KEEP_FOUND = 1.0  # the cost of lowering a present rehearsal example's logit by 1
FORCES = (1.0, 0.15)  # A correction that costs too much elsewhere is tried again, more gently.
MOST_LIFT, SPARED_RECALL, SPARED_ALARMS = 0.5, 0.01, 3
STEPS = 60
LEAST_FUSION = 0.1  # A part that the fusion ignores could not carry a correction.


@dataclass(frozen=True)
class _Rows:
    basis: Tensor  # (rows, terms): a change of logit is a weighted sum of these
    logits: Tensor  # (rows, lessons): the original's


@torch.no_grad()
def correct(
    original: Weights,
    outputs: Sequence[int],
    lessons: Sequence[Lesson],
    bank: Bank,
    rehearsal: Rehearsal,
    progress: Progress,
) -> tuple[Fit, list[Trial]]:
    """One run, with an output for each lesson, from those `outputs` of the original run."""
    places = all_places(lessons)
    labelled, known = torch.tensor(bank.at(places)), torch.tensor(rehearsal.examples.features)
    rows = [np.searchsorted(places, lesson.labelled.places) for lesson in lessons]
    heads, settings, added = _widened(original, outputs, labelled, rows, known)
    among = _among(heads.svm.landmarks.weight[-added:])
    whiten = torch.linalg.inv(torch.linalg.cholesky(among + 1e-2 * torch.eye(added))).T
    unit_scale = UNIT_SCALE / heads.dnn.units(known.float()).norm(dim=1).mean()

    def described(features: Tensor) -> _Rows:
        bases, logits = [], []
        for batch in features.split(4096):
            units, kernel = heads.dnn.units(batch.float()), heads.svm.kernel(batch.float())
            bases.append(torch.cat([units * unit_scale, kernel[:, -added:] @ whiten], 1))
            parts = heads.dnn.output(units), heads.svm.margins(kernel)
            logits.append(heads.fusion[0] * parts[0] + heads.fusion[1] * parts[1] + heads.fusion[2])
        return _Rows(torch.cat(bases), torch.cat(logits))

    told, anchors, trials = described(labelled), described(known), []
    for output in progress(range(len(lessons)), "Correcting the detectors"):
        own = _Rows(told.basis[rows[output]], told.logits[rows[output]])
        for force in FORCES:
            change, lift, trial = _correct_one(
                output, lessons[output], own, anchors, rehearsal, force
            )
            if trial.rehearsed and not has_forgotten(trial.rehearsed):
                break
        heads.dnn.output.weight[output] += change[:-added] * unit_scale / heads.fusion[0, output]
        heads.svm.margins.weight[output, -added:] = (
            whiten @ change[-added:] / heads.fusion[1, output]
        )
        heads.fusion[2, output] += lift
        trials.append(trial)
    return Fit(heads, settings, np.empty((3, 0, len(lessons)), np.float32)), trials


def _widened(
    original: Weights,
    outputs: Sequence[int],
    labelled: Tensor,
    rows: Sequence[np.ndarray],
    known: Tensor,
) -> tuple[Heads, dict[str, int], int]:
    """The original's chosen outputs, unchanged, but with more landmarks; and how many more."""
    state = {name: torch.tensor(values) for name, values in original.floats().items()}

    def project(features: Tensor) -> Tensor:
        return features.float() @ state["svm.project.weight"].T + state["svm.project.bias"]

    # Each class gets its share of the landmarks, however many labels the others have.
    chances = np.zeros(len(labelled))
    for own in rows:
        chances[own] += 1 / len(own)
    count = min(NEW_LANDMARKS, len(labelled))
    chosen = np.random.default_rng(0).choice(len(labelled), count, False, chances / chances.sum())
    at_labels, others = project(labelled[chosen]), project(known)
    nearest = torch.cdist(others, at_labels).amin(1).argsort()[:NEW_LANDMARKS]
    points = torch.cat([at_labels, others[nearest]]).half().float()

    fusion = state["fusion"][:, outputs]
    state["fusion"] = torch.cat([fusion[:2].clamp(min=LEAST_FUSION), fusion[2:]])
    for part, layer in enumerate(("dnn.output", "svm.margins")):
        scale = fusion[part] / state["fusion"][part]
        state[f"{layer}.weight"] = state[f"{layer}.weight"][outputs] * scale[:, None]
        state[f"{layer}.bias"] = state[f"{layer}.bias"][outputs] * scale
    for name, more, axis in (
        ("svm.landmarks.weight", points, 0),
        ("svm.landmarks.bias", -points.square().sum(1) / 2, 0),
        ("svm.margins.weight", torch.zeros(len(outputs), len(points)), 1),
    ):
        state[name] = torch.cat([state[name], more], axis)
    sizes = {"classes": len(outputs), "landmarks": len(state["svm.landmarks.bias"])}
    heads = Heads(**original.settings | sizes)
    heads.load_state_dict(state)
    return heads.eval(), original.settings | sizes, len(points)


def _among(points: Tensor) -> Tensor:
    return (-torch.cdist(points, points).square() / 2).exp()


def _correct_one(
    output: int, lesson: Lesson, own: _Rows, anchors: _Rows, rehearsal: Rehearsal, force: float
) -> tuple[Tensor, float, Trial]:
    """The weights of the change that all rows teach, the fusion's new offset beside the old, and
    how the changes that left a fold out fared."""
    known, original = rehearsal.examples, anchors.logits[:, output]
    if is_labelled := lesson.name in known.classes:
        column = known.classes.index(lesson.name)
        targets, before = known.targets[:, column], torch.tensor(rehearsal.held_out[:, column])
    else:  # Nobody has labelled the rehearsal examples for it, so its own word stands in.
        targets, before = (original > 0).numpy().astype(np.int8), original.sigmoid()
    folds = torch.tensor(np.r_[lesson.folds, known.folds])
    count, anchored = len(lesson.folds), before.logit(1e-6)
    basis = torch.cat([own.basis, anchors.basis])
    logits = torch.cat([own.logits[:, output], anchored])
    truth = torch.cat([torch.tensor(lesson.labelled.present).float(), before])
    found = torch.tensor(np.r_[np.zeros(count, bool), targets == PRESENT])
    costs = torch.cat([torch.full([count], force * LABEL_WEIGHT), torch.ones(len(known))])
    learns = (folds[:, None] != torch.arange(FOLDS + 1)) * costs[:, None]
    # Sounds like a label move less far than the label does, so a mistake is overcorrected.
    mistaken = torch.cat([(logits[:count] > 0) != (truth[:count] > 0), torch.zeros(len(known))])
    weights = _fit(basis, logits * (1 + force * OVERSHOOT * mistaken), truth, found, learns)

    changes = basis @ weights
    unseen = logits + changes[torch.arange(len(folds)), folds]
    lift = _lift(logits[count:], unseen[count:], targets)
    changes, held_out = changes + lift, (unseen + lift).sigmoid().numpy()
    nothing = torch.tensor(rehearsal.nothing)
    trial = Trial(
        held_out[:count],
        (logits + changes[:, FOLDS])[:count].sigmoid().numpy(),
        (original + changes[count:, FOLDS])[nothing].sigmoid().numpy(),
        Rehearsed(
            targets,
            before.numpy(),
            held_out[count:],
            original[nothing].sigmoid().numpy(),
            known.groups if is_labelled else None,
        ),
        logits[:count].sigmoid().numpy(),
    )
    return weights[:, FOLDS], lift, trial


def _lift(before: Tensor, after: Tensor, targets: np.ndarray) -> float:
    """What to add to every logit, so that nearly as many present examples are found as before,
    as far as that brings no more false alarms than there were."""
    present, absent = (torch.tensor(targets == state) for state in (PRESENT, ABSENT))
    if (hits := int((before[present] >= 0).sum()) - int(SPARED_RECALL * present.sum())) <= 0:
        return 0.0
    wanted = 1e-3 - after[present].topk(hits).values[-1]
    tolerated = int((before[absent] >= 0).sum()) + SPARED_ALARMS
    if tolerated < absent.sum():
        wanted = min(wanted, -1e-3 - after[absent].topk(tolerated + 1).values[-1])
    return float(wanted.clamp(0, MOST_LIFT))


def _fit(basis: Tensor, logits: Tensor, truth: Tensor, found: Tensor, learns: Tensor) -> Tensor:
    """Logistic regression on top of `logits`, once for each column of the weights `learns`."""
    truth, keep = truth[:, None].expand_as(learns), KEEP_FOUND * found[:, None] * learns
    some = basis[:: 1 + len(basis) // 4000]
    curvature = some.T @ some * (0.01 * len(basis) / len(some)) + RIDGE * torch.eye(some.shape[1])
    conditioner = torch.linalg.inv(torch.linalg.cholesky(curvature.double())).T.float()
    free = torch.zeros(basis.shape[1], FOLDS + 1, requires_grad=True)

    @torch.no_grad()
    def loss() -> Tensor:
        weights = conditioner @ free
        change = basis @ weights
        moved, lowered = logits[:, None] + change, change.clamp(max=0)
        pull = learns * (moved.sigmoid() - truth) + 2 * keep * lowered
        free.grad = conditioner.T @ (basis.T @ pull + RIDGE * weights)
        misfit = binary_cross_entropy_with_logits(moved, truth, learns, reduction="sum")
        return misfit + (keep * lowered.square()).sum() + RIDGE * weights.square().sum() / 2

    torch.optim.LBFGS([free], max_iter=STEPS, line_search_fn="strong_wolfe").step(loss)
    return conditioner @ free.detach()
