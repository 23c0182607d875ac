"""`earmark evaluate`: how good a model or a recipe is, by one of three protocols."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import click

from earmark.cli import options
from earmark.cli.output import print_table
from earmark.cli.progress import bar
from earmark.cli.train import (
    RECIPE_HELP,
    named_classes,
    print_quality,
    recipe_options,
    training_clips,
)
from earmark.formats.manifest import read_manifest
from earmark.ml.clips import TEST
from earmark.ml.devices import resolve_device
from earmark.ml.errors import ModelError
from earmark.ml.model import Model
from earmark.ml.spec import STARTER
from earmark.store.settings import Settings

if TYPE_CHECKING:
    from earmark.ml.recipes.splits import Curves
    from earmark.ml.training.metrics import Judged

PICTURES = (".png", ".svg", ".pdf")


def _check_plot(
    _context: click.Context, _option: click.Parameter, path: Path | None
) -> Path | None:
    """Now, and not after an hour of training."""
    if path and path.suffix.lower() not in PICTURES:
        raise click.BadParameter(f"Its name must end in one of {', '.join(PICTURES)}.")
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"There is no folder {path.parent}.")
    if path and not find_spec("matplotlib"):
        raise click.BadParameter("Drawing needs the `plots` extra: `scripts/install plots`.")
    return path


@click.command()
@click.argument("manifest", type=options.EXISTING_FILE)
@click.option("--model", type=click.Path(path_type=Path), help="A model folder; else the starter.")
@click.option("--recipe", "recipes", multiple=True, metavar="R", help=RECIPE_HELP)
@click.option(
    "--splits",
    type=click.IntRange(1),
    help="Train and test each recipe on this many 80/20 splits of the training clips.",
)
@click.option(
    "--noise",
    multiple=True,
    type=options.EXISTING_FILE,
    help="Measure accuracy in this noise at 20, 10 and 0 dB; repeat for more.",
)
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_check_plot,
    help="Draw the DET curves, or accuracy against noise, to this file.",
)
@click.option("--format", "form", type=click.Choice(["table", "json"], False), default="table")
@recipe_options
def evaluate(
    manifest: Path,
    model: Path | None,
    recipes: Sequence[str],
    splits: int | None,
    noise: Sequence[Path],
    plot: Path | None,
    form: str,
    wanted: Sequence[str],
    train_noise: Sequence[Path],
    seed: int,
) -> None:
    """Measure a model on a manifest's test split, or on all of it if it has none.

    A recipe is first trained on the other clips; without a test split, on 80% of the groups.
    With --splits or --noise, repeat --recipe to compare several.
    """
    faults = {
        "Give --model or --recipe, not both.": model and recipes,
        "--splits and --train-noise train anew, so they need a --recipe.": not recipes
        and (splits or train_noise),
        "--splits does not go with --noise or --train-noise.": splits and (noise or train_noise),
        "Several recipes need --splits or --noise.": len(recipes) > 1 and not (splits or noise),
    }
    if fault := next((message for message, found in faults.items() if found), None):
        raise click.UsageError(fault)
    clips = read_manifest(manifest)
    device = resolve_device(Settings.from_env().device)
    test = [clip for clip in clips if clip.split == TEST]
    if not recipes and not noise:
        from earmark.ml.training.evaluate import evaluate_clips

        classes, test = named_classes(wanted, clips), test or clips
        judged = evaluate_clips(Model.load(model or STARTER, device=device), test, bar)
        judged = {name: found for name, found in judged.items() if name in classes or not classes}
        return _report_quality(manifest, judged, len(test), form, plot)

    from earmark.ml.recipes import protocols
    from earmark.ml.recipes.catalogue import find_recipe
    from earmark.ml.recipes.recipe import Job

    job = Job(seed, device, bar)
    if not recipes:
        loaded, classes = Model.load(model or STARTER, device=device), named_classes(wanted, clips)
        found = protocols.model_in_noise(loaded, test or clips, classes, noise, job)
        return _report_accuracy({str(model or "starter"): found}, form, plot)
    named = {name: find_recipe(name) for name in recipes}
    train = training_clips(manifest, clips)
    classes = named_classes(wanted, train)
    if splits:
        return _report_splits(protocols.over_splits(named, train, classes, splits, job), form, plot)
    task = protocols.Task.of(train, test, classes, train_noise, seed)
    if noise:
        return _report_accuracy(protocols.recipes_in_noise(named, task, noise, job), form, plot)
    judged = protocols.on_test(named[recipes[0]], task, job)
    return _report_quality(manifest, judged, len(task.test), form, plot)


def _print_json(report: dict[str, Any]) -> None:
    click.echo(json.dumps(report, indent=1))


def _report_quality(
    manifest: Path, judged: "dict[str, Judged]", clips: int, form: str, plot: Path | None
) -> None:
    if not judged:
        raise ModelError(f"None of the model's classes is both present and absent in {manifest}.")
    classes = {name: found.quality() for name, found in judged.items()}
    if form == "json":
        _print_json({"clips": clips, "classes": {n: q.model_dump() for n, q in classes.items()}})
    else:
        print_quality(classes)
    if plot:
        from earmark.cli.plots import draw_det

        draw_det({name: [found.curve()] for name, found in judged.items()}, plot)


def _report_splits(systems: "dict[str, Curves]", form: str, plot: Path | None) -> None:
    from earmark.ml.recipes.splits import class_estimates, mean_estimate

    classes = {system: class_estimates(curves) for system, curves in systems.items()}
    means = {system: mean_estimate(curves) for system, curves in systems.items()}
    if form == "json":
        _print_json(
            {
                system: {
                    "classes": {name: asdict(found) for name, found in classes[system].items()},
                    "mean": asdict(means[system]),
                }
                for system in systems
            }
        )
    else:
        names = dict.fromkeys(name for found in classes.values() for name in found)
        rows = [[*(found.get(name) for found in classes.values()), name] for name in names]
        print_table([*systems, "EER and its standard error"], [*rows, [*means.values(), "mean"]])
    if plot:
        from earmark.cli.plots import draw_det

        lines = defaultdict(list)  # One system has a line for each class; several have one each.
        for system, curves in systems.items():
            for name, curve in (pair for split in curves for pair in split.items()):
                lines[system if len(systems) > 1 else name].append(curve)
        draw_det(lines, plot)


def _report_accuracy(systems: dict[str, dict[str, float]], form: str, plot: Path | None) -> None:
    means = {system: {**found, "mean": fmean(found.values())} for system, found in systems.items()}
    if form == "json":
        _print_json(means)
    else:
        rows = [[*(f"{share:.3f}" for share in found.values()), s] for s, found in means.items()]
        print_table([*next(iter(means.values())), "Accuracy"], rows)
    if plot:
        from earmark.cli.plots import draw_accuracy

        draw_accuracy(systems, plot)
