"""How well new classes can be taught: ESC-50's five folds, with heads trained for each.

Our encoder heard some of folds 1 to 4, without labels, and none of fold 5.

python -m benchmarks.esc50 [--model DIR]"""

import argparse
import csv
from pathlib import Path

import numpy as np

from benchmarks.yamnet import Yamnet
from earmark.cli.output import print_table
from earmark.ml.audio.decode import Audio
from earmark.ml.model import Model
from earmark.ml.pipeline import encode
from earmark.ml.spec import STARTER
from earmark.ml.training.examples import Examples
from earmark.ml.training.fit import fit_run
from earmark.ml.training.folds import FOLDS
from tests.support.programmes import SHARED


def accuracies(features, names, folds, groups):
    classes, truth = np.unique(names, return_inverse=True)
    groups = np.unique(groups, return_inverse=True)[1]
    targets = np.eye(len(classes), dtype=np.int8)[truth]
    weights = np.ones(len(truth), np.float32)
    examples = Examples(tuple(classes), features, targets, groups, groups % FOLDS, weights)
    for fold in np.unique(folds):
        scores = fit_run(examples[folds != fold]).score(features[folds == fold])
        yield 100 * np.mean(scores.argmax(1) == truth[folds == fold])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=STARTER)
    model, yamnet = Model.load(parser.parse_args().model), Yamnet(embeds=True)
    with (SHARED / "corpus/manifest.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["path"].startswith("esc50/")]
    paths = [SHARED / "corpus" / row["path"] for row in rows]
    ours = np.stack([encode(path, model, model.spec.encoders[0].key)[0] for path in paths])
    theirs = np.stack([yamnet.segments(Audio(path, 16_000))[0] for path in paths])
    theirs = (theirs - theirs.mean()) / theirs.std()
    names = [path.stem.rpartition("-")[2] for path in paths]
    folds, groups = (np.array([row[column] for row in rows]) for column in ("fold", "group"))
    table = []
    for system, features in ("Earmark", ours), ("YAMNet", theirs):
        found = list(accuracies(features.astype(np.float16), names, folds, groups))
        table.append([*(f"{share:.1f}" for share in [*found, np.mean(found)]), system])
    print_table([*(f"fold {k}" for k in np.unique(folds)), "mean", "accuracy in percent"], table)


if __name__ == "__main__":
    main()
