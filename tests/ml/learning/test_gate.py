from dataclasses import replace

import numpy as np
import pytest

from earmark.ml.learning.evidence import (
    Rehearsed,
    Trial,
    plan_lessons,
    recall_incumbent,
    remember,
)
from earmark.ml.learning.gate import is_coherent, rule
from earmark.ml.learning.places import Labelled, place_of

QUIET = np.zeros(100)


def lesson_of(recordings):
    """In each recording, one present and one absent segment."""
    contents = np.repeat(np.arange(1, recordings + 1), 2)
    places = place_of(contents, np.tile([0, 5], recordings))
    return plan_lessons([("frog", Labelled(places, np.tile([True, False], recordings), contents))])[
        0
    ]


def trial_of(lesson, noise, nothing=QUIET, rehearsed=None):
    truth = lesson.labelled.present
    logits = 4 * truth - 2 + np.random.default_rng(0).normal(0, noise, len(truth))
    return Trial(1 / (1 + np.exp(-logits)), truth * 1.0, nothing, rehearsed)


def test_a_good_candidate_is_measured():
    lesson = lesson_of(20)
    ruling = rule(lesson, trial_of(lesson, 0.3), None)
    assert ruling.promoted
    assert (ruling.quality.eer, ruling.quality.average_precision) == (0, 1)
    assert ruling.curves.recall[-1] == ruling.curves.false_alarm[-1] == 1


def test_a_class_that_got_worse_is_refused_and_one_that_got_better_is_not():
    lesson = lesson_of(100)
    good, poor = trial_of(lesson, 1), trial_of(lesson, 3)
    flattering = lesson.labelled.present * 1.0
    after_good = recall_incumbent(lesson, flattering, remember(lesson, good))
    after_poor = recall_incumbent(lesson, flattering, remember(lesson, poor))
    assert "rises from" in rule(lesson, poor, after_good).reason
    assert not rule(lesson, poor, after_good).promoted
    assert rule(lesson, good, after_poor).promoted
    assert rule(lesson, good, after_good).promoted


def test_the_active_detector_gets_no_credit_for_recordings_that_it_learned_from():
    lesson = lesson_of(10)
    labelled = lesson.labelled
    earlier = Labelled(labelled.places[:7], labelled.present[:7], labelled.groups[:7])
    (first,) = plan_lessons([("frog", earlier)])
    incumbent = recall_incumbent(lesson, np.ones(20), remember(first, trial_of(first, 0)))
    assert np.flatnonzero(np.isnan(incumbent.scores)).tolist() == [7]
    assert incumbent.scores[:7].max() < 1 == incumbent.scores[8:].min()


@pytest.mark.parametrize(
    ("after", "cause"),
    [(np.arange(200) < 90, "recall"), (np.arange(200) < 110, "false alarms")],
)
def test_a_correction_must_not_cost_what_the_starter_knew(after, cause):
    before = np.arange(200) < 100
    rehearsed = Rehearsed(before.astype(np.int8), before * 1.0, after * 1.0, QUIET, None)
    lesson = lesson_of(20)
    ruling = rule(lesson, trial_of(lesson, 0, rehearsed=rehearsed), None)
    assert not ruling.promoted and cause in ruling.reason


def test_too_few_labels_pass_as_unmeasured_unless_noise_is_heard():
    lesson = lesson_of(2)
    assert "Unmeasured" in rule(lesson, trial_of(lesson, 0), None).reason
    assert not rule(lesson, trial_of(lesson, 0, nothing=np.arange(100) < 5), None).promoted
    assert not rule(lesson, trial_of(lesson, 0), None, needs_proof=True).promoted


def test_examples_that_sound_alike_may_be_outscored_by_rejections_but_shuffled_ones_may_not():
    lesson, rng = lesson_of(20), np.random.default_rng(0)
    labelled = lesson.labelled
    features = rng.normal(size=(40, 50)) + 0.6 * labelled.present[:, None]
    assert is_coherent(labelled, features)
    assert sum(is_coherent(labelled, rng.permutation(features)) for _ in range(50)) <= 2
    guess = trial_of(lesson, 100)
    assert "chance" in rule(lesson, guess, None).reason
    assert rule(lesson, replace(guess, is_coherent=True), None).promoted


def test_thinning_out_spares_the_recordings_with_few_labels():
    contents = np.repeat([1, 2], [1000, 3])
    places = place_of(contents, np.r_[:1000, :3])
    kept = Labelled(places, np.ones(1003, bool), contents).at_most(10)
    assert kept.groups.tolist() == [1] * 7 + [2] * 3
