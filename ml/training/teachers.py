"""The two large networks that the student learns to imitate. Neither knows any sound's name.

Whisper listens, and DINOv2 looks at the spectrogram as a picture. Their mistakes differ, so
together they tell everyday sounds apart much better than either. Their deeper layers are worse.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool1d, gelu, interpolate

from earmark.ml.errors import ModelError

REVISIONS = {
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
}
STEPS = 10  # A teacher describes a whole block, and each of this many steps of it.
_PATCH = 14
_PATCH_ROWS = 8


def _load(source: str, device: str) -> Any:
    try:
        from transformers import AutoModel
    except ImportError as error:
        raise ModelError("Distilling needs the `transformers` extra.") from error
    try:
        revision = REVISIONS.get(source, "main")
        model = AutoModel.from_pretrained(source, revision=revision, use_safetensors=True)
    except (OSError, ValueError) as error:
        raise ModelError(f"The teacher {source} could not be loaded: {error}") from error
    return model.to(device).eval()


def _listen(whisper: Any, levels: Tensor) -> tuple[Tensor, Tensor]:
    """The hidden units of Whisper's second layer. The blocks go through unpadded."""
    encoder = whisper.encoder
    tokens = (levels + 5) / 4  # Whisper's own scale
    tokens = gelu(encoder.conv2(gelu(encoder.conv1(tokens)))).transpose(1, 2)
    tokens = tokens + encoder.embed_positions.weight[: tokens.shape[1]]
    first, second = encoder.layers[:2]
    tokens = first(tokens, None)
    tokens = tokens + second.self_attn(second.self_attn_layer_norm(tokens))[0]
    units = gelu(second.fc1(second.final_layer_norm(tokens))).float()
    mean = units.mean(1)
    spread = (units.square().mean(1) - mean.square()).clamp(min=0).sqrt()
    steps = adaptive_avg_pool1d(units.transpose(1, 2), STEPS).transpose(1, 2)
    return torch.cat([mean, spread, units.amax(1)], 1), steps


def _look(dino: Any, levels: Tensor) -> tuple[Tensor, Tensor]:
    """The output of DINOv2's sixth layer."""
    picture = (levels.flip(1)[:, None] + 3.5) / 1.6
    size = (_PATCH_ROWS * _PATCH, STEPS * _PATCH)
    picture = interpolate(picture, size, mode="bilinear", antialias=True)
    tokens = dino.embeddings(picture.expand(-1, 3, -1, -1))
    for layer in dino.encoder.layer[:6]:
        tokens = layer(tokens)
    whole, patches = tokens[:, 0].float(), tokens[:, 1:].float()
    steps = patches.unflatten(1, (_PATCH_ROWS, STEPS)).mean(1)
    return torch.cat([whole, patches.mean(1), patches.std(1)], 1), steps


class Teachers:
    def __init__(self, sources: Sequence[str], device: str) -> None:
        """`sources` are a Whisper and a DINOv2, each a folder or a Hugging Face id."""
        self.whisper, self.dino = (_load(source, device) for source in sources)

    @torch.no_grad()
    def __call__(self, levels: Tensor) -> list[Tensor]:
        """(blocks, bands, frames) relative levels to each teacher's whole and then its steps."""
        return [*_listen(self.whisper, levels), *_look(self.dino, levels)]
