"""Trains the student to say what its teachers say."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool1d, mse_loss
from torch.nn.utils import fuse_conv_bn_eval

from earmark.ml.encoders.standard import student_inputs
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
    prepare_lessons,
)
from earmark.ml.training.sounds import Sound
from earmark.ml.training.teachers import STEPS, Teachers

SCENE_BATCHES = 440
UPDATES = 4400
BATCH = 64
RATE = 2e-3


def distil_encoder(
    sounds: Sequence[Sound], teachers: Teachers, *, seed: int, device: str, progress: Progress
) -> Weights:
    """A new standard encoder. This takes an hour of one fast core, and 12 GB of memory."""
    torch.manual_seed(seed)
    lessons = prepare_lessons(ask_teachers(sounds, teachers, SCENE_BATCHES, seed, device, progress))
    return export_student(distil(lessons, UPDATES, device, progress), lessons)


def _loss(student: Student, narrator: nn.Module, batch: Lessons) -> Tensor:
    """The narrator reads the trunk step by step, which tells it much more than a summary would."""
    blocks = batch.levels.flatten(0, 1).float()
    peaks = blocks.amax(dim=(1, 2))
    first = torch.arange(0, len(blocks), 2, device=blocks.device)
    with mixed_precision(blocks.device.type):
        steps = student.steps((blocks - peaks[:, None, None]).clamp(min=-7))
        whole = student.embed(steps, peaks, first, student.texture(batch.texture))
        told = narrator(adaptive_avg_pool1d(steps, STEPS // 2).transpose(1, 2))
    return mse_loss(whole.float(), batch.whole.float()) + mse_loss(
        told.float().view_as(batch.steps), batch.steps.float()
    )


def distil(lessons: Lessons, updates: int, device: str, progress: Progress) -> Student:
    student = Student(lessons.texture.shape[1], WHOLE_SIZE)
    student.texture.fit(lessons.texture)
    layers = [layer for layer in student.modules() if isinstance(layer, Layer)]
    convolutions = [cast(nn.Conv2d, layer.conv) for layer in layers]
    norms = [nn.BatchNorm2d(convolution.out_channels) for convolution in convolutions]
    for layer, norm in zip(layers, norms, strict=True):
        layer.conv = nn.Sequential(layer.conv, norm)
    narrator = nn.Linear(student.block.in_features // 2, STEP_SIZE)
    both = nn.ModuleList([student, narrator]).to(device)
    both.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    matrices = [weight for weight in both.parameters() if weight[0].numel() > 2]
    others = [weight for weight in both.parameters() if weight[0].numel() <= 2]
    optimisers = [Muon(matrices, RATE, 0.05), torch.optim.Adam(others, RATE)]
    order = torch.empty(0, dtype=torch.long)
    for update in progress(range(updates), "Distilling"):
        if len(order) < BATCH:
            order = torch.randperm(len(lessons.levels))
        rows, order = order[:BATCH], order[BATCH:]
        _loss(student, narrator, Lessons(*(part[rows].to(device) for part in lessons))).backward()
        for optimiser in optimisers:
            share = min((update + 1) / 30, 1, (1 - update / updates) / 0.7)
            optimiser.param_groups[0]["lr"] = RATE * share
            optimiser.step()
            optimiser.zero_grad()
    student.eval()
    for layer, convolution, norm in zip(layers, convolutions, norms, strict=True):
        layer.conv = fuse_conv_bn_eval(convolution, norm)
    return student.cpu().to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]


def export_student(student: Student, lessons: Lessons) -> Weights:
    batches = []
    for levels in lessons.levels[:480].split(16):
        blocks = levels.flatten(0, 1).float().numpy()
        inputs = student_inputs(blocks, np.arange(0, len(blocks), 2))
        batches.append(tuple(map(torch.from_numpy, inputs)))
    settings = {"textures": lessons.texture.shape[1], "outputs": WHOLE_SIZE}
    return export(student, "student", settings, batches, int8=True)
