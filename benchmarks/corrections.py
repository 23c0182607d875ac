"""Twenty corrections of a recurring false alarm: how many of its repeats go, and what else does.

python -m benchmarks.corrections [--split test] [--hours 2]

For each class, the false alarm is the held-out clip without it that the starter scores highest, and
still mistakes when it recurs at other speeds, levels and offsets, over other held-out clips."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import soxr

from benchmarks.hidden import WHOLE, Joined, join, plan_recordings, split_corpus, starter_encoder
from earmark.ml.encoders.kinds import encode_samples
from earmark.ml.encoders.mel import SAMPLE_RATE
from earmark.ml.events import THRESHOLD
from earmark.ml.segments import HOP_S
from earmark.ml.training.effects import gain, unit
from earmark.ml.training.examples import ABSENT, PRESENT
from earmark.ml.training.sounds import load_sounds
from earmark.ml.training.vocabulary import HEADLINE
from tests.support.site import Site
from tests.support.stack import Services

CORRECTIONS, REPEATS, TRIES = 20, 120, 6
LENGTH = 5 * SAMPLE_RATE


def worst_mistakes(name, recordings, tracks):
    """Each clip that raises a false alarm by itself, and where in it; the highest score first."""
    mistakes = []
    for recording, track in zip(recordings, tracks, strict=True):
        for segment in np.flatnonzero((recording.targets(name) == ABSENT) & (track >= THRESHOLD)):
            start_s = segment * HOP_S
            for each in recording.stretches:
                if each.start_s - 1 <= start_s and start_s + 4 <= each.end_s:
                    mistakes.append((track[segment], each.clip, max(0, start_s - each.start_s)))
    worst = {}
    for _, clip, start_s in sorted(mistakes, key=lambda mistake: -mistake[0]):
        worst.setdefault(clip, start_s)
    return list(worst.items())[:TRIES]


def repeats_of(clip, start_s, backgrounds, rng):
    """The features of each repeat, which is a recording of one segment."""
    samples = load_sounds([clip])[0].excerpt(WHOLE, rng)
    for _ in range(REPEATS):
        first = max(0, round((start_s + rng.uniform(-1, 1)) * SAMPLE_RATE))
        part = soxr.resample(samples[first : first + LENGTH], rng.uniform(0.96, 1.04), 1)
        behind = np.resize(backgrounds[rng.integers(len(backgrounds))].excerpt(LENGTH, rng), LENGTH)
        mixed = unit(np.resize(part, LENGTH)) + unit(behind) * gain(rng.uniform(-35, -15))
        yield encode_samples(starter_encoder(), mixed * gain(rng.uniform(-40, -20)))


def recall(name, recordings, tracks):
    found = [t[r.targets(name) == PRESENT] for r, t in zip(recordings, tracks, strict=True)]
    return np.mean(np.concatenate(found) >= THRESHOLD)


def measure(site, recordings):
    ids = [site.plant(f"{n}.wav", each.features) for n, each in enumerate(recordings)]
    rng, model, cases = np.random.default_rng(0), site.loaded.model, {}
    clips = [each.clip for recording in recordings for each in recording.stretches]
    quiet = [clip for clip in clips if set(HEADLINE).isdisjoint(clip.labels | clip.unknown)]
    backgrounds = load_sounds(quiet[:40])

    def tracks(name, recording_ids):
        return [site.scores(id_, name) for id_ in recording_ids]

    for name in HEADLINE:
        before = tracks(name, ids)
        for mistake in worst_mistakes(name, recordings, before):
            repeats = np.concatenate(list(repeats_of(*mistake, backgrounds, rng)))
            fooling = repeats[model.score(model.spec.encoders[0].key, repeats)[name] > THRESHOLD]
            if len(fooling) >= 2 * CORRECTIONS:
                break
        else:
            print(f"{name}: no false alarm recurs")
            continue
        alarms = [site.plant(f"{n}.wav", row[None], name) for n, row in enumerate(fooling)]
        for id_ in alarms[:CORRECTIONS]:
            site.label(id_, name, 0, 5, present=False)
        cases[name] = mistake[0], alarms[CORRECTIONS:], recall(name, recordings, before)
    print(site.train()["reason"])
    print("Targets: 80% of the unreviewed repeats removed, and at most 2 points of recall lost")
    for name, (clip, unreviewed, before) in cases.items():
        removed = np.mean(np.concatenate(tracks(name, unreviewed)) < THRESHOLD)
        after = recall(name, recordings, tracks(name, ids))
        source = ", ".join(sorted(clip.labels)) or clip.path.name
        print(
            f"{name:9} for {source:18} {removed:4.0%} of {len(unreviewed):3} removed; "
            f"recall {before:.1%} to {after:.1%}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, help="of the held-out clips; all, unless given")
    parser.add_argument("--split", choices=["test", "train"], default="test")
    options = parser.parse_args()
    recordings = []
    for number, plan in enumerate(plan_recordings(split_corpus(options.split)[1], options.hours)):
        samples, stretches = join(plan, number)
        recordings.append(Joined(stretches, encode_samples(starter_encoder(), samples)))
    with (
        tempfile.TemporaryDirectory() as folder,
        Services.running(Path(folder)) as services,
        Site.running(services, Path(folder, "site")) as site,
    ):
        measure(site, recordings)


if __name__ == "__main__":
    main()
