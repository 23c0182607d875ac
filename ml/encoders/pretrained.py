"""Bigger encoders, through `transformers`: the first layers of a Whisper, or a tagger's logits.

Either stands beside the standard texture. The stored form holds all the weights, so a worker
downloads nothing, unless the network needs remote code.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from earmark.ml.encoders import mel
from earmark.ml.encoders.kinds import Encoder, resampled
from earmark.ml.encoders.mel import Floats
from earmark.ml.encoders.standard import segments
from earmark.ml.encoders.texture import texture
from earmark.ml.encoders.windows import Standardised, batches, windows
from earmark.ml.errors import ModelError
from earmark.ml.networks.batching import Batcher
from earmark.ml.networks.weights import Weights
from earmark.ml.segments import WINDOW_S

NAME = "pretrained"
TRUST = "EARMARK_REMOTE_CODE"
_LENGTH = 2 * mel.BLOCK
_TOKENS = 250  # Whisper's, for one segment
_PREFIX = "network."
_ONE_LABEL = "single_label_classification"


@contextmanager
def _transformers(source: str) -> Iterator[Any]:
    try:
        import transformers
    except ImportError as error:
        raise ModelError(f"The encoder {source} needs the `transformers` extra.") from error
    try:
        yield transformers
    except (OSError, ValueError, KeyError, RuntimeError, ImportError) as error:
        raise ModelError(f"The encoder {source} could not be loaded: {error}") from error


def _require_trust(source: str) -> None:
    """Only the machine's own settings can allow it: a model folder may come from anyone."""
    if source not in map(str.strip, os.environ.get(TRUST, "").split(",")):
        raise ModelError(
            f"The encoder {source} runs code of its own. If you trust it, set {TRUST}={source} "
            "wherever it is to run."
        )


def download(source: str, layers: int) -> Weights:
    """From a Hugging Face id or a folder. A Whisper is cut off after `layers`."""
    with _transformers(source) as hub:
        found, _ = hub.PreTrainedConfig.get_config_dict(source)
        remote = "auto_map" in found and found.get("model_type") not in hub.CONFIG_MAPPING
        if remote:
            _require_trust(source)
        config = hub.AutoConfig.from_pretrained(source, trust_remote_code=remote)
        if config.model_type == "whisper":
            config.encoder_layers = min(layers, config.encoder_layers)
            whisper = hub.AutoModel.from_pretrained(source, use_safetensors=True).encoder
            whisper.layers, whisper.layer_norm = whisper.layers[:layers], nn.Identity()
            state = whisper.state_dict()
            state["embed_positions.weight"] = state["embed_positions.weight"][:_TOKENS]
            extractor = {"feature_size": config.num_mel_bins, "chunk_length": round(WINDOW_S)}
        else:
            tagger, report = hub.AutoModelForAudioClassification.from_pretrained(
                source, trust_remote_code=remote, use_safetensors=True, output_loading_info=True
            )
            if report["missing_keys"]:
                raise ValueError("It is neither a Whisper nor a trained audio tagger.")
            state = tagger.state_dict()
            loaded = hub.AutoFeatureExtractor.from_pretrained(source, trust_remote_code=remote)
            extractor = json.loads(loaded.to_json_string())
    settings = {
        "source": source,
        "remote": remote,
        "revision": getattr(config, "_commit_hash", None),
        "config": json.loads(config.to_json_string()),
        "extractor": extractor,
    }
    tensors = {_PREFIX + n: (t.float() if t.is_floating_point() else t) for n, t in state.items()}
    return Weights(NAME, settings, {name: t.numpy() for name, t in tensors.items()})


def _harmless(settings: dict[str, Any]) -> dict[str, Any]:
    """Without the keys that can name code to fetch."""
    return {
        key: _harmless(value) if isinstance(value, dict) else value
        for key, value in settings.items()
        if not key.startswith("_") and not key.endswith(("_implementation", "auto_map"))
    }


def _build(settings: dict[str, Any]) -> tuple[nn.Module, Any]:
    """The network, still without its weights, and its feature extractor."""
    source, remote = settings["source"], bool(settings["remote"])
    with _transformers(source) as hub, TemporaryDirectory() as folder:
        if remote:
            _require_trust(source)
        elif settings["config"]["model_type"] == "whisper":
            config = hub.WhisperConfig(**_harmless(settings["config"]))
            config.max_source_positions = _TOKENS
            whisper = hub.models.whisper.modeling_whisper.WhisperEncoder(config)
            whisper.layer_norm = nn.Identity()  # It was made for the last layer alone.
            return whisper, hub.WhisperFeatureExtractor(**settings["extractor"])
        for name, part in ("config", "config"), ("preprocessor_config", "extractor"):
            Path(folder, f"{name}.json").write_text(json.dumps(_harmless(settings[part])))
        where = source if remote else folder
        given = {"trust_remote_code": remote, "revision": settings["revision"]}
        config = hub.AutoConfig.from_pretrained(where, **given)
        tagger = hub.AutoModelForAudioClassification.from_config(config, trust_remote_code=remote)
        return tagger, hub.AutoFeatureExtractor.from_pretrained(where, **given)


def tag_labels(weights: Weights) -> list[str]:
    """What the first features are the logits of. A Whisper has none."""
    config = weights.settings["config"]
    labels = {} if config["model_type"] == "whisper" else config["id2label"]
    return [labels[key] for key in sorted(labels, key=int)]


class Pretrained:
    sample_rate = mel.SAMPLE_RATE

    def __init__(self, weights: Weights, device: str) -> None:
        self.network, self.extractor = _build(weights.settings)
        state = {n.removeprefix(_PREFIX): t for n, t in weights.tensors.items() if _PREFIX in n}
        with _transformers(weights.settings["source"]):
            self.network.load_state_dict({name: torch.tensor(t) for name, t in state.items()})
        self.network.float().to(device).eval()
        self.device = device
        self._batched = Batcher(self._describe)
        self.is_tagger = bool(tag_labels(weights))
        self.picks_one = weights.settings["config"].get("problem_type", "") == _ONE_LABEL
        # Some taggers, such as CED, give probabilities and call them logits.
        probe = self._run(np.random.default_rng(0).normal(0, 0.1, (1, _LENGTH)).astype(np.float32))
        self.gives_shares = bool(probe.min() >= 0 and probe.max() <= 1)

    @classmethod
    def load(cls, weights: Weights, device: str, threads: int) -> Encoder:
        torch.set_num_threads(threads)
        return Standardised(cls(weights, device), weights)

    def encode(self, chunks: Iterable[Floats]) -> Iterator[Floats]:
        whole = (np.resize(samples, _LENGTH) for samples in windows(chunks, self.sample_rate))
        for batch in batches(whole):
            textures = np.vstack([next(segments([row], texture)) for row in batch])
            yield np.hstack([self._batched(batch), textures])

    def _describe(self, batch: Floats) -> Floats:
        try:
            found = self._run(batch)
        except torch.OutOfMemoryError as error:
            raise MemoryError(str(error)) from error
        if self.is_tagger and (self.gives_shares or self.picks_one):
            found = (found if self.gives_shares else found.softmax(1)).logit(1e-6)
        return found.numpy()

    @torch.inference_mode()
    def _run(self, batch: Floats) -> Tensor:
        # Every segment is brought to one level, unless it is nearly silent.
        batch = batch - batch.mean(1, keepdims=True)
        batch = batch / np.maximum(2 * np.abs(batch).max(1, keepdims=True), 1e-3)
        rate = self.extractor.sampling_rate
        rows = [resampled(row, self.sample_rate, rate) for row in batch]
        inputs = self.extractor(rows, sampling_rate=rate, return_tensors="pt").to(self.device)
        with torch.autocast(self.device, torch.float16, enabled=self.device != "cpu"):
            output = self.network(**inputs)
        if self.is_tagger:
            return output.logits.float().cpu()
        tokens = output.last_hidden_state.float()
        return torch.cat([tokens.mean(1), tokens.std(1)], 1).cpu()
