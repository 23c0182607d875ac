"""What the student learns from: scenes, and what the teachers make of them. No label is used."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from earmark.ml.encoders.mel import relative, segment_mel
from earmark.ml.encoders.texture import texture
from earmark.ml.progress import Progress
from earmark.ml.training.arithmetic import mixed_precision, principal_axes
from earmark.ml.training.scenes import scene_batch
from earmark.ml.training.sounds import Sound
from earmark.ml.training.teachers import Teachers

WHOLE_SIZE = 512
STEP_SIZE = 256
SPEED_SPREAD = 0.2  # No label has to stay true, so sounds may change more than for a classifier.
_ALIKE = 12
_SAMPLE_BATCHES = 60  # The first so many show how to sum up what the teachers say.


class Lessons(NamedTuple):
    """One row for each block, 50 kB. The two of a scene are neighbours."""

    levels: Tensor  # (bands, frames)
    texture: Tensor
    whole: Tensor  # (WHOLE_SIZE,)
    steps: Tensor  # (STEPS, STEP_SIZE)


def ask_teachers(
    sounds: Sequence[Sound],
    teachers: Teachers,
    batches: int,
    seed: int,
    device: str,
    progress: Progress,
) -> Iterator[list[Tensor]]:
    """For each batch of scenes: their levels, then the teachers' answers."""
    for number in progress(range(batches), "Asking the teachers"):
        scenes = scene_batch([sounds], number, seed, SPEED_SPREAD)
        blocks = np.concatenate([relative(segment_mel(scene.samples)) for scene in scenes])
        levels = torch.from_numpy(blocks).half()
        with mixed_precision(device):
            answers = [teachers(some.to(device).float()) for some in levels.split(8)]
        yield [levels, *(torch.cat(parts).half().cpu() for parts in zip(*answers, strict=True))]


class _Summary:
    """The teachers' answers, with an equal say each, on their partly whitened principal axes."""

    def __init__(self, answers: Sequence[Tensor], size: int) -> None:
        rows = [answer.flatten(0, -2) for answer in answers]
        rows = [part[:: 1 + len(part) // 20_000].float() for part in rows]
        self.mean = torch.cat([part.mean(0) for part in rows])
        self.spread = torch.cat([(part.std(0) + 1e-4) * part.shape[1] ** 0.5 for part in rows])
        centred = (torch.cat(rows, 1) - self.mean) / self.spread
        self.axes = principal_axes(centred, size, whitening=0.5).T
        self.axes /= (centred @ self.axes).std()

    def __call__(self, answers: Sequence[Tensor]) -> Tensor:
        return ((torch.cat(list(answers), -1).float() - self.mean) / self.spread @ self.axes).half()


def prepare_lessons(answered: Iterator[list[Tensor]]) -> Lessons:
    sample = list(islice(answered, _SAMPLE_BATCHES))
    columns = list(zip(*sample, strict=True))
    whole = _Summary([torch.cat(column) for column in columns[1::2]], WHOLE_SIZE)
    steps = _Summary([torch.cat(column) for column in columns[2::2]], STEP_SIZE)
    batches = []
    for levels, *answers in chain(sample, answered):
        textures = torch.from_numpy(texture(levels.float().numpy()))
        batches.append((levels, textures, whole(answers[::2]), steps(answers[1::2])))
    return Lessons(*(torch.cat(parts) for parts in zip(*batches, strict=True)))


def essence(whole: Tensor) -> Tensor:
    """What the teachers say of each block, blended with what they say of its neighbour and of the
    blocks most like it. Much that is an accident of the moment or of the room cancels out."""

    def blended(rows: Tensor, share: float) -> Tensor:
        return rows.lerp(rows.unflatten(0, (-1, 2)).flip(1).flatten(0, 1), share)

    whole = whole.float()
    keys, count = normalize(blended(whole, 1 / 3)), min(_ALIKE, len(whole) // 2)
    others, answers = keys[::2].contiguous(), whole[::2]
    with mixed_precision("cpu"):
        alike = [
            answers[(rows @ others.T).topk(count).indices].mean(1) for rows in keys.split(1000)
        ]
    return blended(1.2 * torch.cat(alike) + 0.4 * whole, 0.4)
