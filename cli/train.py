"""`earmark train` and `earmark evaluate`: models from labelled files, without a server."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from earmark.cli import options
from earmark.cli.output import print_table
from earmark.cli.progress import bar
from earmark.formats.manifest import read_manifest
from earmark.ml.clips import TEST, TRAIN
from earmark.ml.devices import resolve_device
from earmark.ml.errors import ModelError
from earmark.ml.model import Model
from earmark.ml.networks.weights import read_weights
from earmark.ml.spec import STARTER, Quality, read_spec, weight_file
from earmark.store.settings import Settings

manifest_argument = click.argument("manifest", type=options.EXISTING_FILE)
seed_option = click.option("--seed", type=click.IntRange(0), default=0, show_default=True)


@click.command()
@manifest_argument
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--distil", is_flag=True, help="Make a new encoder too, instead of the starter's.")
@click.option("--teachers", nargs=2, metavar="WHISPER DINOV2", help="Folders to distil from.")
@click.option("--commercial", is_flag=True, help="Use only clips licensed for commercial use.")
@click.option(
    "--min-precision",
    type=click.FloatRange(0, 1),
    default=0.0,
    help="Leave out everyday classes with less precision than this at a recall of 0.5.",
)
@seed_option
@options.device
def train(
    manifest: Path,
    out: Path,
    distil: bool,
    teachers: Sequence[str] | None,
    commercial: bool,
    min_precision: float,
    seed: int,
) -> None:
    """Train a model on a manifest's clips, leaving out its test split."""
    if out.exists() and any(out.iterdir()):
        raise click.BadParameter(f"{out} is not empty. Name a new folder.", param_hint="--out")
    out.mkdir(parents=True, exist_ok=True)
    clips = [clip for clip in read_manifest(manifest) if clip.split == TRAIN]
    clips = [clip for clip in clips if clip.allows_commercial_use or not commercial]
    if not clips:
        licensed = " whose `licence` allows commercial use" if commercial else ""
        raise ModelError(f"{manifest} has no clips to train on{licensed}.")
    device = resolve_device(Settings.from_env().device)

    from earmark.ml.training.distil import distil_encoder
    from earmark.ml.training.sounds import load_sounds
    from earmark.ml.training.teachers import REVISIONS, Teachers
    from earmark.ml.training.train import train_model

    sounds = load_sounds(clips, bar)
    if distil or teachers:
        loaded = Teachers(teachers or list(REVISIONS), device)
        weights = distil_encoder(sounds, loaded, seed=seed, device=device, progress=bar)
    else:
        weights = read_weights(STARTER / weight_file(read_spec(STARTER).encoders[0].key))
    spec = train_model(
        sounds,
        "standard",
        weights,
        out,
        min_precision=min_precision,
        seed=seed,
        device=device,
        progress=bar,
    )
    _print_quality({name: detector.quality for name, detector in spec.classes.items()})


@click.command()
@manifest_argument
@click.option("--model", type=click.Path(path_type=Path), help="A model folder; else the starter.")
@click.option("--format", "form", type=click.Choice(["table", "json"], False), default="table")
@options.device
def evaluate(manifest: Path, model: Path | None, form: str) -> None:
    """Measure a model on a manifest's test split, or on all of it if it has none."""
    from earmark.ml.training.evaluate import evaluate_model
    from earmark.ml.training.sounds import load_sounds

    loaded = Model.load(model or STARTER, device=Settings.from_env().device)
    clips = read_manifest(manifest)
    clips = [clip for clip in clips if clip.split == TEST] or clips
    judged = evaluate_model(loaded, load_sounds(clips, bar), bar)
    if not judged:
        raise ModelError(f"None of the model's classes is both present and absent in {manifest}.")
    if form == "json":
        classes = {name: found.quality().model_dump() for name, found in judged.items()}
        click.echo(json.dumps({"clips": len(clips), "classes": classes}, indent=1))
    else:
        _print_quality({name: found.quality() for name, found in judged.items()})


def _print_quality(classes: Mapping[str, Quality | None]) -> None:
    def cells(quality: Quality | None) -> list[object]:
        if not quality:
            return [None] * 5
        shares = quality.eer, quality.average_precision, quality.precision, quality.recall
        return [*(f"{share:.3f}" for share in shares), quality.positive_groups]

    print_table(
        ["EER", "Average precision", "Precision", "Recall", "Groups", "Class"],
        ([*cells(quality), name] for name, quality in classes.items()),
    )
