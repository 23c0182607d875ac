"""A model's accuracy on the corpus's test split, beside YAMNet's.

python -m benchmarks.accuracy [--model DIR]"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.signal

from benchmarks.yamnet import RATE, Yamnet
from earmark.cli.output import print_table
from earmark.ml.clips import TEST
from earmark.ml.events import find_events
from earmark.ml.model import PARTS, Model
from earmark.ml.spec import STARTER
from earmark.ml.training.effects import unit
from earmark.ml.training.evaluate import judge, score_sound
from earmark.ml.training.gathering import encode_sound
from earmark.ml.training.sounds import load_sounds
from earmark.ml.training.vocabulary import HEADLINE
from tests.support.programmes import corpus, programme

FOUR = HEADLINE[:4]
TELEPHONE = scipy.signal.butter(8, [300, 3400], "bandpass", fs=RATE, output="sos")


def mixed(sounds):
    """Each clip with another sound, as loud, that is of no headline class."""
    rng = np.random.default_rng(0)
    others = [s for s in sounds if not {*HEADLINE} & (s.clip.labels | s.clip.unknown)]
    for sound in sounds:
        other, samples = others[rng.integers(len(others))], sound.samples
        yield (unit(samples) + unit(np.resize(other.samples, len(samples)))) * np.float32(0.03)


def by_telephone(sounds):
    return (scipy.signal.sosfilt(TELEPHONE, s.samples).astype(np.float32) for s in sounds)


def eers(judged):
    found = [100 * judged[name].curve().eer for name in HEADLINE]
    return [*found, np.mean(found[: len(FOUR)])]


def ratio_interval(ours, theirs, draws=200):
    """90% of the ratios of mean EERs, when the groups are drawn again."""
    rng, ratios = np.random.default_rng(0), []
    count = max(found.groups.max() for found in ours.values()) + 1
    for times in rng.multinomial(count, np.full(count, 1 / count), draws):
        a, b = (
            np.mean([replace(j, weights=j.weights * times[j.groups]).curve().eer for j in four])
            for four in ([judged[name] for name in FOUR] for judged in (ours, theirs))
        )
        ratios.append(a / b)
    return np.percentile(ratios, [5, 95])


def applause_events(sounds, tracks):
    false = hours = 0
    found = []
    for sound, scores in zip(sounds, tracks, strict=True):
        duration_s = len(sound.stored) / RATE
        count = len(find_events(scores["applause"], duration_s))
        if "applause" in sound.clip.labels:
            found.append(count > 0)
        elif "applause" not in sound.clip.unknown:
            false, hours = false + count, hours + duration_s / 3600
    return f"{false} false in {hours:.2f} h, {sum(found)} of {len(found)} clips found"


def edge_errors(clips, score):
    """For each true edge, the distance to the nearest found edge of its kind."""
    rng, errors = np.random.default_rng(0), []
    for _ in range(10):
        samples, stretches = programme(clips, rng, stretches=3)
        events = find_events(score(samples)["applause"], len(samples) / RATE)
        for true_s in stretches:
            pairs = zip((events.starts_s, events.ends_s), true_s, strict=True)
            errors += [np.abs(found - edge).min(initial=np.inf) for found, edge in pairs]
    return f"median error {np.median(errors):.2f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=STARTER)
    model, yamnet = Model.load(parser.parse_args().model), Yamnet()
    systems = {"Earmark": lambda x: score_sound(model, x), "YAMNet": lambda x: yamnet.scores([x])}
    clips = corpus(TEST)
    sounds = load_sounds(clips)
    clips = [sound.clip for sound in sounds]
    conditions = {
        "clean": (sound.samples for sound in sounds),
        "mixed at 0 dB": mixed(sounds),
        "telephone band": by_telephone(sounds),
    }
    tracks = {}
    for condition, recordings in conditions.items():
        scored = [[score(samples) for score in systems.values()] for samples in recordings]
        for system, found in zip(systems, zip(*scored, strict=True), strict=True):
            tracks[system, condition] = found
    key = model.spec.encoders[0].key
    features = [encode_sound(model.encoder(key), sound.samples) for sound in sounds]
    for part in PARTS[1:]:
        tracks[f"{part.upper()} alone", "clean"] = [model.score(key, f, part) for f in features]
    judged = {title: judge(clips, found) for title, found in tracks.items()}
    print_table(
        [*HEADLINE, "mean of four", "EER in percent"],
        [[*(f"{eer:.1f}" for eer in eers(j)), ", ".join(title)] for title, j in judged.items()],
    )
    ours, theirs = (judged[system, "clean"] for system in systems)
    low, high = ratio_interval(ours, theirs)
    print(f"Ratio of means: {eers(ours)[-1] / eers(theirs)[-1]:.2f} ({low:.2f} to {high:.2f})")
    errors = ", ".join(f"{name} {ours[name].calibration_error():.2f}" for name in HEADLINE)
    print(f"Calibration error above 0.1: {errors}")
    for system, score in systems.items():
        events = applause_events(sounds, tracks[system, "clean"])
        print(f"{system}'s applause events: {events}; edges: {edge_errors(clips, score)}")


if __name__ == "__main__":
    main()
