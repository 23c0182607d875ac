"""Segments, blocks and events: the arithmetic that every time in Earmark rests on."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.ml.encoders.mel import BLOCK, SAMPLE_RATE, blocks
from earmark.ml.events import EDGE_S, find_events
from earmark.ml.segments import segment_bounds, segment_count, segments_about

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)
durations = st.one_of(st.floats(0.001, 60), st.integers(1, 24).map(lambda k: k * 2.5))


@pytest.mark.parametrize(
    ("duration_s", "count"), [(0.002, 1), (2.5, 1), (5, 1), (5.002, 2), (7.5, 2), (3600, 1439)]
)
def test_a_recording_has_the_documented_number_of_segments(duration_s, count):
    assert segment_count(duration_s) == count


@seeded
@given(durations)
def test_segments_cover_a_recording_and_stop_at_its_end(duration_s):
    starts, ends = segment_bounds(duration_s)
    assert (starts[0], ends[-1]) == (0, duration_s)
    assert (ends[:-1] - starts[:-1] == 5).all()
    assert (np.diff(starts) == 2.5).all()


@seeded
@given(durations, st.integers(1000, 100_000))
def test_there_is_one_more_block_than_segments_however_the_stream_is_cut(duration_s, chunk):
    samples = np.arange(math.ceil(duration_s * SAMPLE_RATE), dtype=np.float32)
    found = list(blocks(np.split(samples, range(chunk, len(samples), chunk))))
    assert len(found) == segment_count(len(samples) / SAMPLE_RATE) + 1
    assert [block[0] for block in found[:-1]] == [k * BLOCK for k in range(len(found) - 1)]
    assert np.array_equal(found[-1], samples[-BLOCK:])


@seeded
@given(durations, st.floats(0, 0.99), st.floats(0.01, 30))
def test_a_label_speaks_of_the_segments_that_share_half_of_either(duration_s, at, length_s):
    start_s = at * duration_s
    end_s = min(start_s + length_s, duration_s)
    expected = [
        k
        for k, (a, b) in enumerate(zip(*segment_bounds(duration_s), strict=True))
        if 2 * (min(b, end_s) - max(a, start_s)) >= min(b - a, end_s - start_s)
    ]
    assert segments_about(start_s, end_s, duration_s).tolist() == expected != []


def test_events_are_tighter_than_their_segments_and_bridge_one_missing_segment():
    events = find_events(np.array([0, 0, 0.6, 0.1, 0.9, 0, 0, 0.7]), 21.0)
    assert events.starts_s.tolist() == [5 + EDGE_S, 17.5 + EDGE_S]
    assert events.ends_s.tolist() == [15 - EDGE_S, 21]
    assert events.scores.tolist() == [0.9, 0.7]


@seeded
@given(durations, st.integers(0, 99), st.sampled_from([0, 2.5, 10]))
def test_events_lie_in_order_inside_the_recording_and_hold_every_hit(duration_s, seed, gap_s):
    starts, ends = segment_bounds(duration_s)
    scores = np.random.default_rng(seed).random(len(starts))
    events = find_events(scores, duration_s, max_gap_s=gap_s)
    edges = np.column_stack([events.starts_s, events.ends_s]).ravel()
    assert (np.diff([0, *edges, duration_s]) >= 0).all()
    assert (events.ends_s > events.starts_s).all()
    for middle in ((starts + ends) / 2)[scores >= 0.5]:
        assert ((events.starts_s <= middle + EDGE_S) & (middle <= events.ends_s)).any()
