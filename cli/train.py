"""`earmark train`: a model from labelled files, without a server."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import click

from earmark.cli import options
from earmark.cli.output import print_table
from earmark.cli.progress import bar
from earmark.formats.manifest import read_manifest
from earmark.ml.clips import TRAIN, Clip
from earmark.ml.devices import resolve_device
from earmark.ml.errors import ModelError
from earmark.ml.learning.names import fold
from earmark.ml.spec import Quality
from earmark.store.settings import Settings

RECIPE_HELP = (
    "default; a paper's system: kons, kons-dnn, kons-svm, kons-gmm, sif-dnn, sif-svm, sai-dnn, "
    "sai-svm, mfcc-dnn or mfcc-svm; or a bigger encoder: hf:ID or hf:FOLDER. Options follow "
    "commas, as in kons-dnn,width=100."
)

recipe_options = options.together(
    click.option(
        "--class",
        "wanted",
        multiple=True,
        metavar="NAME",
        help="Only this class; repeat for more. The other clips count as absent.",
    ),
    click.option(
        "--train-noise",
        multiple=True,
        type=options.EXISTING_FILE,
        help="Mix this noise into two thirds of the training clips; repeat for more.",
    ),
    click.option("--seed", type=click.IntRange(0), default=0, show_default=True),
    options.device,
)


@click.command()
@click.argument("manifest", type=options.EXISTING_FILE, required=False)
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--recipe", "recipe_name", default="default", metavar="R", help=RECIPE_HELP)
@click.option("--distil", is_flag=True, help="Make a new encoder too, instead of the starter's.")
@click.option("--teachers", nargs=2, metavar="WHISPER DINOV2", help="Folders to distil from.")
@click.option("--commercial", is_flag=True, help="Use only clips licensed for commercial use.")
@click.option(
    "--min-precision",
    type=options.SHARE,
    default=0.0,
    help="Leave out everyday classes with less precision than this at a recall of 0.5.",
)
@recipe_options
def train(
    manifest: Path | None,
    out: Path,
    recipe_name: str,
    distil: bool,
    teachers: Sequence[str] | None,
    commercial: bool,
    min_precision: float,
    wanted: Sequence[str],
    train_noise: Sequence[Path],
    seed: int,
) -> None:
    """Train a model on a manifest's clips, leaving out its test split.

    Only an audio tagger, which has classes of its own, can do without a manifest.
    """
    if out.exists() and any(out.iterdir()):
        raise click.BadParameter(f"{out} is not empty. Name a new folder.", param_hint="--out")
    clips = training_clips(manifest, read_manifest(manifest), commercial) if manifest else []
    device = resolve_device(Settings.from_env().device)

    from earmark.ml.recipes.bigger import Bigger
    from earmark.ml.recipes.catalogue import find_recipe
    from earmark.ml.recipes.default import Default
    from earmark.ml.recipes.noise import training_sounds
    from earmark.ml.recipes.recipe import Job
    from earmark.ml.training.teachers import REVISIONS
    from earmark.ml.training.train import FEWEST_GROUPS, choose_classes

    recipe, job = find_recipe(recipe_name), Job(seed, device, bar)
    if not clips and not isinstance(recipe, Bigger):
        raise click.UsageError("Name the MANIFEST to train on.")
    if distil or teachers:
        if type(recipe) is not Default:
            raise click.UsageError("Only the default recipe distils its encoder.")
        recipe = replace(recipe, teachers=teachers or list(REVISIONS))
    chosen = named_classes(wanted, clips)
    out.mkdir(parents=True, exist_ok=True)
    sounds = training_sounds(clips, recipe.sample_rate, train_noise, job)
    fewest_groups = FEWEST_GROUPS if min_precision else 1
    classes = chosen or (choose_classes(sounds, fewest_groups) if sounds else ())
    spec = recipe.train(sounds, classes, out, min_precision, job)
    print_quality({name: detector.quality for name, detector in spec.classes.items()})


def training_clips(manifest: Path, clips: Sequence[Clip], commercial: bool = False) -> list[Clip]:
    kept = [c for c in clips if c.split == TRAIN and (c.allows_commercial_use or not commercial)]
    if not kept:
        licensed = " whose `licence` allows commercial use" if commercial else ""
        raise ModelError(f"{manifest} has no clips to train on{licensed}.")
    return kept


def named_classes(wanted: Sequence[str], clips: Sequence[Clip]) -> tuple[str, ...]:
    """The `--class` values, as the manifest spells them."""
    known = {fold(name): name for clip in clips for name in clip.labels}
    for name in wanted:
        if fold(name) not in known:
            raise click.BadParameter(f"No clip is labelled {name!r}.", param_hint="--class")
    return tuple(dict.fromkeys(known[fold(name)] for name in wanted))


def print_quality(classes: Mapping[str, Quality | None]) -> None:
    def cells(quality: Quality | None) -> list[object]:
        if not quality:
            return [None] * 5
        shares = quality.eer, quality.average_precision, quality.precision, quality.recall
        return [*(f"{share:.3f}" for share in shares), quality.positive_groups]

    print_table(
        ["EER", "Average precision", "Precision", "Recall", "Groups", "Class"],
        ([*cells(quality), name] for name, quality in classes.items()),
    )
