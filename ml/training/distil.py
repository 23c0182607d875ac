"""Trains the student to say what its teachers say."""

from collections.abc import Callable, Iterable, Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool1d, mse_loss
from torch.nn.utils import fuse_conv_bn_eval

from earmark.ml.networks.export import export
from earmark.ml.networks.student import Layer, Student
from earmark.ml.networks.weights import Weights
from earmark.ml.progress import Progress
from earmark.ml.training.arithmetic import Muon, mixed_precision
from earmark.ml.training.lessons import (
    STEP_SIZE,
    WHOLE_SIZE,
    Lessons,
    ask_teachers,
    essence,
    prepare_lessons,
)
from earmark.ml.training.sounds import Sound
from earmark.ml.training.teachers import STEPS, Teachers

SIZE = 512
SCENE_BATCHES = 520
UPDATES, REFINING_UPDATES = 7000, 1100
BATCH = 128
RATE = 2e-3
TEXTURE_WEIGHT = 0.5
# Directions with less variance than this share of the mean are left nearly as they are.
SHRINKAGE = 0.7


def distil_encoder(
    sounds: Sequence[Sound], teachers: Teachers, *, seed: int, device: str, progress: Progress
) -> Weights:
    """A new standard encoder. This takes 80 minutes of one fast core, and 12 GB of memory."""
    torch.manual_seed(seed)
    lessons = prepare_lessons(ask_teachers(sounds, teachers, SCENE_BATCHES, seed, device, progress))
    student = distil(lessons, UPDATES, device, progress)
    refine(student, lessons, REFINING_UPDATES, device, progress)
    return export_student(student, lessons)


def distil(lessons: Lessons, updates: int, device: str, progress: Progress) -> Student:
    student = Student(lessons.texture.shape[1], WHOLE_SIZE, SIZE)
    student.texture.fit(lessons.texture)
    student.whiten.requires_grad_(False)
    layers = [layer for layer in student.modules() if isinstance(layer, Layer)]
    convolutions = [cast(nn.Conv2d, layer.conv) for layer in layers]
    norms = [nn.BatchNorm2d(convolution.out_channels) for convolution in convolutions]
    for layer, norm in zip(layers, norms, strict=True):
        layer.conv = nn.Sequential(layer.conv, norm)
    # It reads the trunk step by step, which tells that much more than a summary would.
    narrator = nn.Linear(convolutions[-1].out_channels, STEP_SIZE)

    def loss(batch: Lessons) -> Tensor:
        steps = student.steps(batch.levels)
        told = narrator(adaptive_avg_pool1d(steps, STEPS).transpose(1, 2))
        whole = student.imitate(steps, batch.texture)
        return mse_loss(whole, batch.whole) + mse_loss(told, batch.steps)

    both = nn.ModuleList([student, narrator])
    _descend(both, loss, lessons, RATE, progress(range(updates), "Distilling"), updates, device)
    for layer, convolution, norm in zip(layers, convolutions, norms, strict=True):
        layer.conv = fuse_conv_bn_eval(convolution, norm)
    return student


def refine(
    student: Student, lessons: Lessons, updates: int, device: str, progress: Progress
) -> None:
    """Having learned to hear all that the teachers do, it learns what of that lasts."""

    def loss(batch: Lessons) -> Tensor:
        return mse_loss(student.imitate(student.steps(batch.levels), batch.texture), batch.whole)

    lasting, numbers = lessons._replace(whole=essence(lessons.whole)), range(updates)
    _descend(student, loss, lasting, RATE / 3, progress(numbers, "Refining"), updates, device)


def _descend(
    module: nn.Module,
    loss: Callable[[Lessons], Tensor],
    lessons: Lessons,
    rate: float,
    numbers: Iterable[int],
    updates: int,
    device: str,
) -> None:
    module.train().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    weights = [weight for weight in module.parameters() if weight.requires_grad]
    optimisers = [
        Muon([weight for weight in weights if weight.ndim > 1], rate, 0.05),
        torch.optim.Adam([weight for weight in weights if weight.ndim == 1], rate),
    ]
    order = torch.empty(0, dtype=torch.long)
    for update in numbers:
        if len(order) < BATCH:
            order = torch.randperm(len(lessons.levels))
        rows, order = order[:BATCH], order[BATCH:]
        with mixed_precision(device):
            misfit = loss(Lessons(*(part[rows].to(device).float() for part in lessons)))
        misfit.backward()
        for optimiser in optimisers:
            share = min((update + 1) / 30, 1, (1 - update / updates) / 0.7)
            optimiser.param_groups[0]["lr"] = rate * share
            optimiser.step()
            optimiser.zero_grad()
    module.eval().to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]


@torch.no_grad()
def whiten(student: Student, lessons: Lessons) -> None:
    """Fit its last layer, which lets the subtler directions count for more."""
    batches = zip(*(part[:24_000:3].split(64) for part in lessons[:2]), strict=True)
    described = torch.cat([student.describe(levels.float(), rest) for levels, rest in batches])
    weights = torch.ones(described.shape[1])
    weights[WHOLE_SIZE:] = TEXTURE_WEIGHT
    variances, axes = torch.linalg.eigh((described * weights).T.cov())
    axes /= (variances + SHRINKAGE * variances.mean()).sqrt()
    student.whiten.weight.copy_((axes[:, -SIZE:].T * weights).half())
    student.whiten.bias.copy_(-student.whiten.weight @ described.mean(0))


def export_student(student: Student, lessons: Lessons) -> Weights:
    whiten(student, lessons)
    parts = lessons.levels[:960].float().split(32), lessons.texture[:960].split(32)
    settings = {"textures": lessons.texture.shape[1], "outputs": WHOLE_SIZE, "size": SIZE}
    return export(student, "student", settings, list(zip(*parts, strict=True)), int8=True)
