"""The classifiers over an encoder's features: a DNN, an RBF SVM, and their calibrated fusion."""

import torch
from torch import Tensor, nn


class Dnn(nn.Module):
    def __init__(self, size: int, classes: int, width: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(size, width)
        self.output = nn.Linear(width, classes)

    def units(self, features: Tensor) -> Tensor:
        return nn.functional.silu(self.hidden(features))

    def forward(self, features: Tensor) -> Tensor:
        return self.output(self.units(features))


class Svm(nn.Module):
    """One SVM for each class. They share their support vectors, the landmarks, and so one kernel.

    The kernel is Gaussian in a projection of the features, whose scale sets its width.
    """

    def __init__(self, size: int, classes: int, rank: int, landmarks: int) -> None:
        super().__init__()
        self.project = nn.Linear(size, rank)
        self.landmarks = nn.Linear(rank, landmarks)  # Holds each landmark l, and -|l|^2 / 2.
        self.margins = nn.Linear(landmarks, classes)

    def kernel(self, features: Tensor) -> Tensor:
        points = self.project(features)
        return (self.landmarks(points) - points.square().sum(1, keepdim=True) / 2).exp()

    def forward(self, features: Tensor) -> Tensor:
        return self.margins(self.kernel(features))


class Heads(nn.Module):
    fusion: Tensor

    def __init__(self, size: int, classes: int, width: int, rank: int, landmarks: int) -> None:
        super().__init__()
        self.dnn = Dnn(size, classes, width)
        self.svm = Svm(size, classes, rank, landmarks)
        self.register_buffer("fusion", torch.zeros(3, classes))

    def forward(self, features: Tensor) -> Tensor:
        """(segments, size) to (3, segments, classes): the score, then what each part said."""
        return self.fuse(self.dnn(features), self.svm(features))

    def fuse(self, dnn: Tensor, svm: Tensor) -> Tensor:
        fused = self.fusion[0] * dnn + self.fusion[1] * svm + self.fusion[2]
        return torch.stack([fused.sigmoid(), dnn, svm])
