import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.ml.learning.marks import PRESENT, UNDECIDED, Mark, decide, teach


def spelled(states):
    return "".join("-+."[state] for state in states)


def test_the_newest_label_wins_and_unlabelled_time_stays_undecided():
    marks = [Mark(5, 15, True), Mark(12.5, 17.5, False)]
    assert spelled(decide(marks, 25)) == ".+++---.."
    assert spelled(decide(marks[::-1], 25)) == ".+++++-.."


def test_fully_labelled_yields_to_every_other_label_even_an_older_one():
    assert spelled(decide([Mark(6, 7, True), Mark(0, 20, False, rest=True)], 20)) == "-++----"


def test_training_takes_only_the_segment_that_was_reviewed():
    assert spelled(decide([Mark(5, 10, False)], 20)) == ".---..."
    assert spelled(teach([Mark(5, 10, False)], 20)) == "..-...."


def test_a_segment_with_a_little_of_the_sound_is_no_negative():
    marks = [Mark(4.5, 10.5, True), Mark(0, 20, False, rest=True)]
    assert spelled(decide(marks, 20)) == "-+++---"
    assert spelled(teach(marks, 20)) == "..+..--"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(1, 400), st.integers(0, 999), st.integers(0, 1000))
def test_every_label_teaches_something_and_only_what_search_shows(quarters, first, second):
    duration_s = quarters / 4
    marks = [Mark(*sorted(duration_s * each / 1000 for each in (first, second)), True)]
    taught = teach(marks, duration_s)
    assert PRESENT in taught
    assert np.all((taught == UNDECIDED) | (taught == decide(marks, duration_s)))
