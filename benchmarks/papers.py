"""Both papers' experiments on the corpus, with the default recipe beside them.

python -m benchmarks.papers [splits] [rbm] [noise] [speed] [--splits N] [--only REGEX]
                            [--clips N] [--cache DIR] [--plots DIR]"""

import argparse
import re
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soxr
import torch
from joblib import Memory
from torch import nn

from earmark.cli.output import print_table
from earmark.cli.plots import draw_accuracy, draw_det
from earmark.ml.clips import TEST, TRAIN
from earmark.ml.encoders.kinds import encode_samples
from earmark.ml.encoders.kons import Kons
from earmark.ml.recipes import noise, splits
from earmark.ml.recipes.belief import train_rbm
from earmark.ml.recipes.catalogue import RECIPES, find_recipe
from earmark.ml.recipes.protocols import title
from earmark.ml.recipes.recipe import Job, encode_parts
from earmark.ml.training.sounds import load_sounds
from earmark.ml.training.train import deal
from earmark.ml.training.vocabulary import HEADLINE
from tests.support.plain_kons import plain_kons
from tests.support.programmes import SHARED, corpus

FOUR = HEADLINE[:4]
JOB = Job()
DEFAULT = "default,scenes=6000"
SWEEPS = [
    *(f"kons-dnn,width={width}" for width in (50, 100, 300)),
    "kons-dnn,scale_factors=false",
    "kons-dnn,pretrain=false",
]
NOISES = {
    "none": [],
    "all": sorted((SHARED / "noise").glob("*.flac")),
    "babble": [SHARED / "noise/babble.flac"],
    "others": sorted(set((SHARED / "noise").glob("*.flac")) - {SHARED / "noise/babble.flac"}),
}
STATIC = "sai-svm,frames=1,rectangles=true,loudest=6"
# Each recipe, the noises that it is trained in, and those that it is tested in
IN_NOISE = [
    *((name, "none", "all") for name in ("sif-dnn", "sif-dnn,denoise=false", "sif-svm")),
    *((name, "none", "all") for name in ("sai-dnn,loudest=4", "sai-svm,loudest=4")),
    *((name, "none", "all") for name in ("mfcc-dnn", "mfcc-svm", DEFAULT)),
    *(("sif-dnn", trained, "babble") for trained in ("none", "others")),
    *(("sai-dnn,loudest=4", trained, "babble") for trained in ("none", "others")),
    *((name, "none", "all") for name in (STATIC, f"{STATIC},codebook=256")),
]


def thinned(clips, most):
    return clips[:: -(-len(clips) // most)] if most else clips


def street_clips(most):
    """As in the first paper, about a third of the audio is of none of the four classes."""
    clips = corpus(TRAIN)
    others = sorted({clip.group for clip in clips if not clip.labels & {*FOUR}})
    kept = set(others[::3])
    return thinned([clip for clip in clips if clip.labels & {*FOUR} or clip.group in kept], most)


def esc_clips(split, most):
    return thinned([clip for clip in corpus(split) if clip.path.parent.name == "esc50"], most)


def esc_classes(most):
    return tuple(sorted({name for clip in esc_clips(TRAIN, most) for name in clip.labels}))


def features_of(name):
    """A recipe with the same features and lessons, so that they are made once."""
    recipe = find_recipe(name)
    return getattr(recipe, "front_end", None) or name, recipe


def steps(cache):
    """The experiments. Each keeps its results, and what they are made from, in `cache`."""

    def cached(step):
        return Memory(cache, verbose=0).cache(step, ignore=["recipe"])

    @Memory(cache, verbose=0).cache
    def esc_sounds(split, most, rate):
        return load_sounds(esc_clips(split, most), rate=rate)

    @cached
    def street(features, recipe, most):
        sounds = load_sounds(street_clips(most), rate=recipe.sample_rate)
        encoded = splits.prepare(recipe, sounds, FOUR, JOB)
        return recipe.lessons(encoded, JOB), encoded.segments

    @cached
    def over_splits(name, count, most, recipe):
        return splits.run_splits(recipe, *street(*features_of(name), most), count, JOB)

    @cached
    def esc_lessons(features, recipe, noises, most):
        sounds = esc_sounds(TRAIN, most, recipe.sample_rate)
        if added := noise.load_noises(NOISES[noises], recipe.sample_rate):
            sounds = noise.multi_condition(sounds, added, JOB.seed)
        encoder, parts = recipe.encoder(sounds, JOB), deal(sounds, JOB.seed)
        return recipe.lessons(encode_parts(sounds, encoder, esc_classes(most), parts, JOB), JOB)

    @cached
    def esc_tests(features, recipe, noises, most):
        sounds = esc_sounds(TEST, most, recipe.sample_rate)
        added = noise.load_noises(NOISES[noises], recipe.sample_rate)
        encoder = recipe.encoder(sounds, JOB)
        levels = noise.encode_levels(encoder, sounds, added, JOB.seed, JOB.progress)
        return {level: np.concatenate(found) for level, found in levels.items()}, levels["clean"]

    @cached
    def in_noise(name, trained, tested, most, recipe):
        scorer = recipe.fit(esc_lessons(*features_of(name), trained, most), JOB)
        levels, clean = esc_tests(*features_of(name), tested, most)
        ends = np.cumsum(list(map(len, clean)))[:-1]
        levels = {level: np.split(found, ends) for level, found in levels.items()}
        return noise.recipe_accuracy(scorer, levels, esc_clips(TEST, most), esc_classes(most))

    return street, over_splits, in_noise


def percent(estimate):
    return f"{100 * estimate.eer:.2f} ± {100 * (estimate.standard_error or 0):.2f}"


def print_eers(found):
    """The first system is the one that the others are compared with, split by split."""
    rows, first = [], list(map(splits.mean_eer, next(iter(found.values()))))
    for name, curves in found.items():
        classes = splits.class_estimates(curves)
        gaps = [splits.mean_eer(split) - eer for split, eer in zip(curves, first, strict=False)]
        means = splits.mean_estimate(curves), splits.estimate(gaps)
        cells = [percent(classes[n]) if n in classes else None for n in FOUR]
        rows.append([*cells, *map(percent, means), len(curves), name])
    print_table([*FOUR, "mean", "less the first row's", "splits", "EER in percent"], rows)


def report_splits(over_splits, options):
    def run(names, count):
        return {
            title(name, variant): curves
            for name in names
            if name == "kons" or re.search(options.only, name)
            for variant, curves in over_splits(
                name, count, options.clips, find_recipe(name)
            ).items()
        }

    found, few = run(["kons", "kons-gmm", DEFAULT], options.splits), min(options.splits, 10)
    print_eers(found)
    print_eers({"kons-dnn": found["kons (dnn)"][:few], **run(SWEEPS, few)})
    if options.plots:
        lines = {name: [c for split in found[name] for c in split.values()] for name in found}
        draw_det(lines, options.plots / "det.png")


def report_rbm(street, options):
    """The Gaussian layer's reconstruction error, without and with scale factors."""
    features = torch.tensor(street(*features_of("kons"), options.clips)[1].features).float()
    inputs, rows = (features - features.mean(0)) / features.std(0), []
    for updates in 200, 200 * len(inputs) // 256:
        errors = []
        for scaled in False, True:
            torch.manual_seed(0)
            layer = nn.Linear(inputs.shape[1], 200)
            errors.append(
                train_rbm(layer, inputs, gaussian=True, scale_factors=scaled, updates=updates)
            )
        rows.append([*(f"{e:.3f}" for e in errors), f"{1 - errors[1] / errors[0]:.0%}", updates])
    print_table(["RBM error", "with scale factors", "cut", "updates"], rows)


def report_noise(in_noise, options):
    rows, lines = [], {}
    for name, trained, tested in IN_NOISE:
        if re.search(options.only, name):
            variants = in_noise(name, trained, tested, options.clips, find_recipe(name))
            for variant, found in variants.items():
                shares = [*found.values(), np.mean(list(found.values()))]
                rows.append([*(f"{100 * s:.1f}" for s in shares), trained, tested, name, variant])
            if tested == "all" and "frames" not in name:
                lines[name] = next(iter(variants.values()))
    print_table([*noise.LEVELS, "mean", "trained in", "tested in", "accuracy", "decision"], rows)
    if options.plots:
        draw_accuracy(lines, options.plots / "noise.png")


def cpu_ms(work, *arguments):
    times = []
    for _ in range(3):
        start = time.process_time()
        work(*arguments)
        times.append(1000 * (time.process_time() - start))
    return min(times)


def report_speed(_, options):
    """Encoding and classifying half a minute, by a system that learned from 240 clips."""
    rows, seconds = [], 30
    sounds = defaultdict(list)
    for name in (name for name in RECIPES if re.search(options.only, name)):
        recipe = find_recipe(f"{name},scenes=1500" if name == "default" else name)
        rate = recipe.sample_rate
        sounds[rate] = sounds[rate] or load_sounds(street_clips(options.clips or 240), rate=rate)
        samples = np.concatenate([sound.samples for sound in sounds[rate]])[: seconds * rate]
        encoded = splits.prepare(recipe, sounds[rate], FOUR, JOB)
        scorer = recipe.fit(recipe.lessons(encoded, JOB), JOB)
        features = encode_samples(encoded.encoder, samples)
        parts = cpu_ms(encode_samples, encoded.encoder, samples), cpu_ms(scorer, features)
        times = [f"{ms / seconds:.2f}" for ms in (*parts, sum(parts))]
        rows.append([*times, round(1000 * seconds / sum(parts)), name])
    print_table(["features", "classifiers", "both", "times real time", "CPU ms a second"], rows)
    samples = soxr.resample(samples, rate, Kons.sample_rate)
    ours, plain = cpu_ms(encode_samples, Kons(), samples), cpu_ms(plain_kons, samples)
    print(f"The 192 features run {plain / ours:.1f} times as fast as plain librosa.")


def main():
    reports = {"splits": report_splits, "rbm": report_rbm, "noise": report_noise}
    reports["speed"] = report_speed
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(reports))
    parser.add_argument("--splits", type=int, default=50)
    parser.add_argument("--only", default="", help="Only the recipes whose names match this")
    parser.add_argument("--clips", type=int, help="At most this many clips in each set")
    parser.add_argument("--cache", type=Path, help="Keep features and results here")
    parser.add_argument("--plots", type=Path)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        street, over_splits, in_noise = steps(options.cache or scratch)
        sources = {"splits": over_splits, "rbm": street, "noise": in_noise}
        for part in options.parts or reports:
            reports[part](sources.get(part), options)


if __name__ == "__main__":
    main()
