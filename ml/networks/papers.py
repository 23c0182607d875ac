"""The classifiers of Kons and Toledo-Ronen (2013) and of McLoughlin et al. (2015)."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

DECISIONS = ("energy", "vote", "mean")
# A context with less than this share of the loudest one's amplitude is padding, not sound.
AUDIBLE = 1e-3


class Part(nn.Module):
    """A module that can be built again from plain values: the arguments that it was given."""

    def __init__(self, **given: Any) -> None:
        super().__init__()
        self.given = given

    def settings(self) -> dict[str, Any]:
        given = {k: v.settings() if isinstance(v, Part) else v for k, v in self.given.items()}
        return {"part": type(self).__name__, **given}

    def add_buffers(self, **shapes: int | tuple[int, ...]) -> None:
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape))


def build(part: str, **given: Any) -> Part:
    return _PARTS[part](**{k: build(**v) if isinstance(v, dict) else v for k, v in given.items()})


class Scaling(Part):
    offset: Tensor
    factor: Tensor

    def __init__(self, size: int) -> None:
        super().__init__(size=size)
        self.add_buffers(offset=size, factor=size)

    def fit(self, offset: Tensor, divisor: Tensor) -> None:
        self.offset.copy_(offset)
        self.factor.copy_(1 / divisor.clamp(min=1e-3))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.offset) * self.factor


class Perceptron(Part):
    """Layers of sigmoid units, and then a logit for each class."""

    def __init__(self, sizes: list[int]) -> None:
        super().__init__(sizes=sizes)
        self.scaling = Scaling(sizes[0])
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))

    def logits(self, units: Tensor, dropout: float = 0.0) -> Tensor:
        *hidden, output = self.layers
        for layer in hidden:
            units = layer(units).sigmoid()
            units = nn.functional.dropout(units, dropout) if dropout else units
        return output(units)

    def forward(self, features: Tensor) -> Tensor:
        return self.logits(self.scaling(features))


class RbfSvm(Part):
    """One machine for each class against the rest. Its margins are scaled to be logits."""

    vectors: Tensor

    def __init__(self, size: int, vectors: int, classes: int, gamma: float) -> None:
        super().__init__(size=size, vectors=vectors, classes=classes, gamma=gamma)
        self.gamma = gamma
        self.scaling = Scaling(size)
        self.add_buffers(vectors=(vectors, size))
        self.margins = nn.Linear(vectors, classes)

    def forward(self, features: Tensor) -> Tensor:
        distances = squared_distances(self.scaling(features), self.vectors)
        return self.margins((-self.gamma * distances).exp())


class Mixtures(Part):
    """For each class, the log-likelihood of its Gaussian mixture, less that of its background."""

    means: Tensor
    precisions: Tensor
    constants: Tensor  # Each Gaussian's log weight and log normaliser

    def __init__(self, size: int, rank: int, classes: int, gaussians: int) -> None:
        super().__init__(size=size, rank=rank, classes=classes, gaussians=gaussians)
        self.shape = (2, classes, gaussians)
        count = 2 * classes * gaussians
        self.scaling = Scaling(size)
        self.project = nn.Linear(size, rank, bias=False)
        self.add_buffers(means=(count, rank), precisions=(count, rank), constants=count)

    def forward(self, features: Tensor) -> Tensor:
        points = self.project(self.scaling(features))
        pulls = self.means * self.precisions
        misfit = points.square() @ self.precisions.T - 2 * points @ pulls.T
        each = self.constants - (misfit + (pulls * self.means).sum(1)) / 2
        likelihoods = each.unflatten(1, self.shape).logsumexp(3)
        return likelihoods[:, 0] - likelihoods[:, 1]


class PairSvm(Part):
    """A linear machine for each pair of classes. A class's output is its number of wins."""

    margins: Tensor  # (classes, classes, rank + 1): the first class against the second

    def __init__(self, size: int, rank: int, classes: int) -> None:
        super().__init__(size=size, rank=rank, classes=classes)
        self.scaling = Scaling(size)
        self.project = nn.Linear(size, rank + 1)  # Its last output is 1, for the machines' bias.
        self.add_buffers(margins=(classes, classes, rank + 1))

    def forward(self, features: Tensor) -> Tensor:
        margins = self.project(self.scaling(features)) @ self.margins.flatten(0, 1).T
        margins = margins.unflatten(-1, self.margins.shape[:2])
        return (margins > 0).sum(-1) + margins.tanh().mean(-1) / 2  # The margins settle a draw.


class SparseCode(Part):
    """How often each rectangle is nearest to each entry of its own codebook."""

    codebooks: Tensor

    def __init__(self, rectangles: int, entries: int, size: int) -> None:
        super().__init__(rectangles=rectangles, entries=entries, size=size)
        self.add_buffers(codebooks=(rectangles, entries, size))

    def forward(self, contexts: Tensor, weights: Tensor) -> Tensor:
        """(segments, contexts, values) and their weights to (segments, rectangles * entries)."""
        rectangles, entries, size = self.codebooks.shape
        points = contexts.reshape(-1, rectangles, size).transpose(0, 1)
        nearest = squared_distances(points, self.codebooks).argmin(2).T
        places = nearest + entries * torch.arange(rectangles, device=nearest.device)
        places = places.reshape(contexts.shape[0], -1)
        counts = weights[..., None].expand(-1, -1, rectangles).flatten(1)
        empty = counts.new_zeros(contexts.shape[0], rectangles * entries)
        return empty.scatter_add(1, places, counts)


class System(Part):
    """From (segments, size) raw features to (variants, segments, classes) scores on the scale of
    logits. The first variant is the system's own answer."""

    variants: tuple[str, ...] = ("",)


class Alone(System):
    def __init__(self, classifier: Part) -> None:
        super().__init__(classifier=classifier)
        self.classifier = classifier

    def forward(self, features: Tensor) -> Tensor:
        return self.classifier(features)[None]


class Summed(System):
    variants = ("fused", "dnn", "svm")

    def __init__(self, dnn: Part, svm: Part) -> None:
        super().__init__(dnn=dnn, svm=svm)
        self.dnn, self.svm = dnn, svm

    def forward(self, features: Tensor) -> Tensor:
        both = torch.stack([self.dnn(features), self.svm(features)])
        # The logit of the probabilities' mean, in a form that does not round to 0 or 1
        heard, unheard = ((sign * both).clamp(-30.0, 30.0).sigmoid().sum(0) for sign in (1, -1))
        return torch.cat([(heard / unheard).log()[None], both])


class Voting(System):
    """Each context picks one class, or none if the classifier has an output to spare for that.

    With a sparse code, the contexts are summed first, and there is only one to vote.
    """

    def __init__(
        self, classifier: Part, code: Part | None, contexts: int, classes: int, decision: str
    ) -> None:
        super().__init__(
            classifier=classifier, code=code, contexts=contexts, classes=classes, decision=decision
        )
        self.classifier, self.code = classifier, code
        self.contexts, self.classes = contexts, classes
        self.variants = (decision, *(other for other in DECISIONS if other != decision))

    def forward(self, features: Tensor) -> Tensor:
        values, energy = split_contexts(features, self.contexts, self.code)
        outputs = self.classifier(values)
        beliefs = outputs.softmax(2)
        # The beliefs settle a draw, and rank the classes that got no vote.
        votes = 0.99 * (outputs == outputs.amax(2, keepdim=True)).float() + 0.01 * beliefs
        audible = (energy > AUDIBLE).float()
        polls = {"energy": (votes, energy), "vote": (votes, audible), "mean": (beliefs, audible)}
        shares = torch.stack([_weighted_mean(*polls[name]) for name in self.variants])
        return shares[..., : self.classes].logit(1e-6)


class PaperRun(nn.Module):
    """A system over standardised features, with its answer calibrated."""

    def __init__(self, size: int, classes: int, system: dict[str, Any]) -> None:
        super().__init__()
        self.restore = Scaling(size)
        self.system = build(**system)
        self.calibration = Scaling(classes)

    def forward(self, features: Tensor) -> Tensor:
        scores = self.system(self.restore(features))
        parts = scores[1:] if isinstance(self.system, Summed) else scores[:1].expand(2, -1, -1)
        return torch.cat([self.calibration(scores[:1]).sigmoid(), parts])


def squared_distances(points: Tensor, others: Tensor) -> Tensor:
    lengths = points.square().sum(-1)[..., None] + others.square().sum(-1)[..., None, :]
    return lengths - 2 * points @ others.transpose(-1, -2)


def split_contexts(features: Tensor, contexts: int, code: Part | None) -> tuple[Tensor, Tensor]:
    """(segments, contexts, values), and each context's share of the loudest one's energy."""
    rows = features.unflatten(1, (contexts, -1))
    values, energy = rows[..., :-1], rows[..., -1].clamp(min=0)
    if code is None:
        return values, energy
    audible = (energy > AUDIBLE).float()
    return code(values, audible / audible.sum(1, keepdim=True))[:, None], energy.amax(1, True)


def _weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights[..., None]).sum(1) / weights.sum(1, keepdim=True)


_PARTS: dict[str, Callable[..., Part]] = {
    part.__name__: part
    for part in (Perceptron, RbfSvm, Mixtures, PairSvm, SparseCode, Alone, Summed, Voting)
}
