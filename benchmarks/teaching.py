"""Ten classes from five examples and three rounds of twenty answers, beside YAMNet's embeddings.

python -m benchmarks.teaching [--hours 10] [--split test]

The examples and the answers come from recordings joined from `train` clips. Both systems are judged
on recordings joined from `test` clips, which nobody reviews. With `--split train`, one fold of
`train` stands in for `test`. A new class learns from the starter's encoder, which heard no labels,
and from its rehearsal examples; every one that holds one of the ten is removed here."""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from benchmarks.hidden import Joined, join, plan_recordings, split_corpus, starter_encoder
from benchmarks.yamnet import Yamnet
from earmark.ml.encoders.kinds import encode_samples
from earmark.ml.learning.marks import UNDECIDED, Mark, decide, teach
from earmark.ml.learning.places import SEGMENT_BITS, join_places, place_of
from earmark.ml.learning.suggesting import choose
from earmark.ml.segments import HOP_S, WINDOW_S, segments_about
from earmark.ml.training.examples import ABSENT, PRESENT, UNKNOWN
from earmark.ml.training.rehearsal import Rehearsal, rehearsal_file
from earmark.store.storage.files import weights_key
from tests.support.site import Site
from tests.support.stack import Services

TEN = ["frog", "crow", "church_bells", "chainsaw", "snoring", "toilet_flush", "door_wood_knock"]
TEN += ["helicopter", "pouring_water", "clock_tick"]
EXAMPLES, ROUNDS, ANSWERS = 5, 3, 20
HEARD_S = 1  # The simulated reviewer says yes to this much of the sound.
# YAMNet's classifier needs negatives from the start, and gets random segments at a low weight.
PEER_BACKGROUND, PEER_WEIGHT, PEER_C = 1000, 0.1, 0.03


@cache
def _yamnet():
    return Yamnet(embeds=True)


def listen(numbered_plan):
    samples, stretches = join(numbered_plan[1], numbered_plan[0])
    features = encode_samples(starter_encoder(), samples)
    return Joined(stretches, features, _yamnet().segments([samples]))


def forget_the_ten(site, *, also_fold):
    """Leave the site as if its starter had been trained without the ten classes."""
    old = site.rehearsal()
    is_ten = np.isin(old.examples.classes, TEN)
    rows = ~(old.examples.targets[:, is_ten] == PRESENT).any(1) & (old.examples.folds != also_fold)
    names = tuple(name for name in old.examples.classes if name not in TEN)
    examples = replace(old.examples, classes=names, targets=old.examples.targets[:, ~is_ten])[rows]
    with site.store.files.draft() as draft:
        Rehearsal(examples, old.held_out[rows][:, ~is_ten], old.nothing[rows]).write(draft)
        key = site.loaded.stored.spec.encoders[0].key
        site.store.files.put(weights_key(rehearsal_file(key)), draft)
    for each in site.get("classes")["items"]:
        if each["name"] in TEN:
            site.call("DELETE", f"classes/{each['id']}", status=204)


def first_examples(name, reviewed):
    """Five whole occurrences, each with the number of its recording."""
    found = [
        (n, s) for n, each in enumerate(reviewed) for s in each.stretches if name in s.clip.labels
    ]
    return [found[at] for at in np.random.default_rng(0).permutation(len(found))[:EXAMPLES]]


def teach_earmark(site, reviewed, unreviewed):
    ids = [site.plant(f"{n}.wav", each.features, "reviewed") for n, each in enumerate(reviewed)]
    others = [site.plant(f"{n}.wav", each.features, "other") for n, each in enumerate(unreviewed)]
    for name in TEN:
        for number, stretch in first_examples(name, reviewed):
            site.label(ids[number], name, stretch.start_s, stretch.end_s)
        for _ in range(ROUNDS):
            query = {"class": name, "collection": "reviewed", "limit": ANSWERS}
            for item in site.get("suggestions", **query)["items"]:
                span = item["start"], item["end"]
                heard_s = reviewed[ids.index(item["recording_id"])].seconds_of(name, *span)
                site.label(item["recording_id"], name, *span, present=heard_s >= HEARD_S)
    print(site.train()["reason"])
    tracks = [site.get(f"recordings/{id_}/scores") for id_ in others]
    # A class that the gate refused finds nothing.
    return {
        name: [np.array(t["scores"].get(name, np.zeros(len(t["starts"])))) for t in tracks]
        for name in TEN
    }


def teach_peer(name, reviewed, unreviewed):
    features = np.concatenate([each.peer_features for each in reviewed])
    mean, spread = features.mean(0), features.std(0) + features.std(0).mean()
    features = (features - mean) / spread
    places = join_places([place_of(n, range(len(e.features))) for n, e in enumerate(reviewed)])
    background = np.random.default_rng(0).permutation(len(features))[:PEER_BACKGROUND]
    marks = [[] for _ in reviewed]
    for number, stretch in first_examples(name, reviewed):
        marks[number].append(Mark(stretch.start_s, stretch.end_s, True))

    def states(rule):
        return np.concatenate([rule(m, e.duration_s) for m, e in zip(marks, reviewed, strict=True)])

    for round_number in range(ROUNDS + 1):
        taught, is_decided = states(teach), states(decide) != UNDECIDED
        rows, presumed = np.flatnonzero(taught != UNDECIDED), background[~is_decided[background]]
        truth = np.r_[taught[rows], np.zeros(len(presumed))]
        weights = np.r_[np.ones(len(rows)), np.full(len(presumed), PEER_WEIGHT)]
        fitted = LogisticRegression(C=PEER_C, class_weight="balanced", max_iter=300)
        fitted.fit(features[np.r_[rows, presumed]], truth, weights)
        if round_number < ROUNDS:
            scores = fitted.predict_proba(features)[:, 1]
            for each in choose(places, scores, places[is_decided], ANSWERS):
                number, segment = divmod(each.place, 1 << SEGMENT_BITS)
                span = segment * HOP_S, min(segment * HOP_S + WINDOW_S, reviewed[number].duration_s)
                marks[number].append(
                    Mark(*span, reviewed[number].seconds_of(name, *span) >= HEARD_S)
                )
    return [fitted.decision_function((each.peer_features - mean) / spread) for each in unreviewed]


def precisions(name, recordings, tracks):
    """Average precision over segments, and over the clips, each ranked by its best segment."""
    segments, clips = [], []
    for recording, track in zip(recordings, tracks, strict=True):
        targets = recording.targets(name)
        segments += zip(targets[targets != UNKNOWN], track[targets != UNKNOWN], strict=True)
        for each in recording.stretches:
            truth = PRESENT if name in each.clip.labels else ABSENT
            about = segments_about(each.start_s, each.end_s, recording.duration_s)
            if (own := about[targets[about] == truth]).size:
                clips.append((truth, track[own].max()))
    return [average_precision_score(*zip(*pairs, strict=True)) for pairs in (segments, clips)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=10)
    parser.add_argument("--split", choices=["test", "train"], default="test")
    options = parser.parse_args()
    rest, held = split_corpus(options.split)
    # A fifth of the archive goes unreviewed, which at ten hours is all of `test`.
    held_plans = plan_recordings(held, options.hours / 5, frozenset(TEN))
    plans = plan_recordings(rest, options.hours * 4 / 5, frozenset(TEN))
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        recordings = list(pool.map(listen, enumerate(plans + held_plans)))
    reviewed, unreviewed = recordings[: len(plans)], recordings[len(plans) :]
    hours = [sum(each.duration_s for each in part) / 3600 for part in (recordings, unreviewed)]
    print(f"{hours[0]:.1f} hours, of which {hours[1]:.1f} are never reviewed")
    with (
        tempfile.TemporaryDirectory() as folder,
        Services.running(Path(folder)) as services,
        Site.running(services, Path(folder, "site")) as site,
    ):
        forget_the_ten(site, also_fold=0 if options.split == "train" else -1)
        ours = teach_earmark(site, reviewed, unreviewed)

    print(f"{'Average precision':18}{'by segment':>18}{'by clip':>18}")
    print(f"{'':18}" + f"{'Earmark':>10}{'YAMNet':>8}" * 2)
    rows = {}
    for name in TEN:
        both = ours[name], teach_peer(name, reviewed, unreviewed)
        rows[name] = np.transpose([precisions(name, unreviewed, tracks) for tracks in both])
    for name, row in (rows | {"mean (target 0.8)": np.mean(list(rows.values()), 0)}).items():
        print(f"{name:18}" + "".join(f"{own:10.3f}{peer:8.3f}" for own, peer in row))


if __name__ == "__main__":
    main()
