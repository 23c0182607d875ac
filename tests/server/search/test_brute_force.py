"""Random queries, filters and page sizes, against an answer worked out one recording at a time."""

import json
import math
import random
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import pytest

from earmark.ml.events import find_events
from earmark.ml.segments import segment_bounds, segment_count
from earmark.store.search import hits, tracks
from tests.support.archive import CLASSES, UPLOADED, Archive

NAMES = [*CLASSES, "owl"]  # the owl has labels, and no detector
LEVELS = [0, 0, 0.1, 0.3, 0.4999, 0.5, 0.5001, 0.7, 0.8, 0.9, 1]  # few, so that ties abound
DAY = datetime(2025, 6, 1)


def reaches_into(entry, start_s, end_s, holds):
    """Every time here is a whole number of twentieths of a second."""
    if not entry.recorded_at:
        return False
    return any(holds(entry.recorded_at + timedelta(seconds=s)) for s in (start_s, end_s - 0.01))


def moments(entry, start_s, end_s, holds):
    """A stretch in parts that end on whole seconds, each with its time, if the filter takes it."""
    edges = sorted({start_s, end_s, *range(math.ceil(start_s), math.ceil(end_s))})
    for start, end in pairwise(edges):
        moment = entry.recorded_at and entry.recorded_at + timedelta(seconds=start)
        if not holds or (moment and holds(moment)):
            yield moment, end - start


TIMED = [
    ({"recorded_from": "2025-06-02"}, lambda moment: moment.day >= 2),
    ({"recorded_to": "2025-06-01"}, lambda moment: moment.day <= 1),
    ({"time_from": "23:58", "time_to": "4:00"}, lambda m: not "04:00" <= f"{m:%H:%M}" < "23:58"),
    ({"time_from": "04:00"}, lambda moment: moment.hour >= 4),
]
FILTERS = [
    ({"collection": "b"}, lambda e: e.collection == "b"),
    ({"recording_id": 7}, lambda e: e.id == 7),
    ({"name": "E_1"}, lambda e: "e_1" in e.name),
    ({"name": "x/*3.wav"}, lambda e: e.name.startswith("x/") and e.name.endswith("3.wav")),
    ({"folder": "x"}, lambda e: e.name.startswith("x/")),
    ({"min_length": 20, "max_length": 90}, lambda e: 20 <= e.duration_s <= 90),
    ({"uploaded_from": "2026-03-02"}, lambda e: e.created_at.day >= 2),
    ({"uploaded_to": "2026-03-02"}, lambda e: e.created_at.day <= 2),
]


@pytest.fixture(scope="module")
def archive(services, tmp_path_factory):
    rng = random.Random(1)

    def naming():
        began = DAY + timedelta(days=rng.randrange(2), seconds=rng.choice([14380, 86270, 86390]))
        folder = rng.choice(["", "x/", "x/y/", "xx/"])
        return {
            "name": f"{folder}take{rng.choice('_-')}{rng.randrange(20)}.wav",
            "collection": rng.choice("ab"),
            "recorded_at": rng.choice([None, began, began]),
            "created_at": UPLOADED + timedelta(days=rng.randrange(3)),
        }

    with Archive.running(services, tmp_path_factory.mktemp("random")) as archive:
        for _ in range(24):
            duration_s = rng.choice([0.4, 5, 7.5, 12.6, 33.3, 60, 95.1])
            count = segment_count(duration_s)
            scores = {
                name: np.repeat(rng.choices(LEVELS, k=count), rng.choices([1, 1, 2, 5], k=count))
                for name in CLASSES
            }
            archive.add(duration_s, {n: track[:count] for n, track in scores.items()}, **naming())
        for entry in rng.sample(archive.entries, 6):
            archive.copy(entry, **naming())
        for entry in rng.choices(archive.entries, k=25):
            start = rng.randrange(int(entry.duration_s * 5)) / 10
            end = min(entry.duration_s, start + rng.choice([1, 6, 20]))
            archive.label(entry, rng.choice(NAMES), start, end, rng.random() < 0.6)
        yield archive


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(hits, "FIRST_BATCH_SEGMENTS", 20)
    monkeypatch.setattr(hits, "STREAM_PAGE", 17)
    monkeypatch.setattr(tracks, "BATCH_SEGMENTS", 150)


class Case:
    """A random query. A meaning takes a recording and whether it is negated, and gives each
    segment's score, or -1 where it does not match."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.min_score = rng.choice([0.5, 0.5, 0, 0.3, 0.8, 1])
        self.max_gap = rng.choice([2.5, 2.5, 0, 6, 1000])
        self.text, self.meaning = self.term(rng.randrange(4))
        self.params = {"q": self.text, "min_score": self.min_score, "max_gap": self.max_gap}
        self.checks, self.moment_check = [], None
        for params, check in rng.sample(FILTERS, rng.choice([0, 0, 1, 2])):
            if not params.keys() & self.params.keys():
                self.params |= params
                self.checks.append(check)
        if rng.random() < 0.25:
            params, self.moment_check = rng.choice(TIMED)
            self.params |= params
            self.checks.append(lambda e: reaches_into(e, 0, e.duration_s, self.moment_check))

    def term(self, depth):
        kinds = ["not", "and", "or", "for", "then"] if depth else ["class", "class", "compared"]
        kind = self.rng.choice(kinds)
        if not depth:
            return self.leaf(kind)
        (a, first), (b, second) = self.term(depth - 1), self.term(self.rng.randrange(depth))
        if kind == "not":
            return f"not ({a})", lambda entry, negated: first(entry, not negated)
        if kind in ("and", "or"):

            def joined(entry, negated):
                join = np.minimum if (kind == "and") != negated else np.maximum
                return join(first(entry, negated), second(entry, negated))

            return f"({a}) {kind} ({b})", joined
        seconds = self.rng.choice([0, 2.5, 10, 20])

        def timed(entry, negated):
            scores = first(entry, False)
            earlier = self.events(second(entry, False), entry)
            inside = np.zeros(len(scores), bool)
            middles = np.mean(segment_bounds(entry.duration_s), axis=0)
            for start, end, _ in self.events(scores, entry):
                follows = any(began < start <= ended + seconds for began, ended, _ in earlier)
                if follows if kind == "then" else end - start >= seconds:
                    own = np.flatnonzero((middles >= start) & (middles <= end) & (scores >= 0))
                    inside[own[0] : own[-1] + 1] = True
            return np.where(inside, -1, 1.0) if negated else np.where(inside, scores, -1)

        text = f"({b}) then ({a}) within" if kind == "then" else f"({a}) for"
        return f"{text} {seconds}s", timed

    def leaf(self, kind):
        name, sign = self.rng.choice(NAMES), self.rng.choice([">", ">=", "<", "<="])
        bound = self.rng.choice([0.3, 0.5, 0.8])
        compare = {">": np.greater, ">=": np.greater_equal, "<": np.less, "<=": np.less_equal}[sign]

        def meaning(entry, negated):
            heard = entry.searched(name)
            flipped = negated != (kind == "compared" and sign[0] == "<")
            scores = np.round(1 - heard, 4) if flipped else heard
            passes = (
                scores >= self.min_score if kind == "class" else compare(heard, bound) != negated
            )
            return np.where(passes, scores, -1)

        return (name if kind == "class" else f"{name} {sign} {bound}"), meaning

    def events(self, scores, entry):
        found = find_events(scores, entry.duration_s, threshold=0, max_gap_s=self.max_gap)
        return list(zip(found.starts_s, found.ends_s, found.scores, strict=True))

    def recordings(self, archive):
        oldest = {}
        for entry in archive.entries:
            if all(check(entry) for check in self.checks):
                oldest.setdefault(entry.content_id, entry)
        return oldest.values()

    def stretches(self, entry, unit, min_duration):
        scores = self.meaning(entry, False)
        if unit == "segments":
            every = zip(*segment_bounds(entry.duration_s), scores, strict=True)
            return [segment for segment in every if segment[2] >= 0]
        found = self.events(scores, entry)
        if unit == "between":
            walls = [(0, 0, 1), *found, (entry.duration_s, entry.duration_s, 1)]
            found = [(a[1], b[0], min(a[2], b[2])) for a, b in pairwise(walls)]
        return [each for each in found if 0 < each[1] - each[0] >= min_duration]

    def amount(self, entry, start, end):
        return sum(length for _, length in moments(entry, start, end, self.moment_check))

    def expected(self, archive, unit, sort, min_duration):
        rows = []
        for entry in self.recordings(archive):
            for start, end, score in self.stretches(entry, unit, min_duration):
                if not self.moment_check or reaches_into(entry, start, end, self.moment_check):
                    by_time = entry.recorded_at or datetime.max, entry.id
                    key = by_time if sort == "time" else (-score, entry.content_id)
                    rows.append((key, start, entry.id, end, score))
        return [row[1:] for row in sorted(rows)]


def test_the_pages_put_together_equal_the_brute_force_answer(archive):
    total = 0
    for seed in range(200):
        case = Case(seed)
        unit = case.rng.choice(["segments", "events", "events", "between"])
        sort, min_duration = case.rng.choice(["score", "score", "time"]), case.rng.choice([0, 0, 8])
        expected = case.expected(archive, unit, sort, min_duration)
        path = "segments" if unit == "segments" else "events"
        params = case.params | {"sort": sort, "min_duration": min_duration}
        params["between"] = unit == "between"
        limit = case.rng.randint(1 + len(expected) // 6, 3 + len(expected))
        items = archive.pages(path, **params, limit=limit)
        found = [(hit["start"], hit["recording_id"], hit["end"], hit["score"]) for hit in items]
        assert found == expected, (seed, path, params, limit)
        if seed % 5 == 0:
            lines = archive.call("GET", path, **params, format="jsonl").text.splitlines()
            undated = [{**item, "recorded_at": None} for item in items]
            assert [{**json.loads(line), "recorded_at": None} for line in lines] == undated
        total += len(found)
    assert total > 3000


def test_rankings_equal_the_brute_force_answer(archive):
    for seed in range(1000, 1040):
        case, expected = Case(seed), {}
        by = case.rng.choice(["seconds", "share", "events"])
        for entry in case.recordings(archive):
            parts = [case.amount(entry, *each[:2]) for each in case.stretches(entry, "events", 0)]
            if seconds := sum(parts):
                share = seconds / case.amount(entry, 0, entry.duration_s)
                values = {"seconds": seconds, "share": share, "events": np.count_nonzero(parts)}
                expected[entry.id] = pytest.approx(values[by])
        items = archive.pages("rankings", **case.params, sort=by, limit=7)
        assert {item["recording_id"]: item[by] for item in items} == expected, seed
        content = {entry.id: entry.content_id for entry in archive.entries}
        places = [(-item[by], content[item["recording_id"]]) for item in items]
        assert places == sorted(set(places))


GROUPS = {
    "all": lambda entry, moment: "",
    "collection": lambda entry, moment: entry.collection,
    "folder": lambda entry, moment: entry.name.rpartition("/")[0],
    "recording": lambda entry, moment: f"{entry.collection}/{entry.name}",
    "day": lambda entry, moment: f"{moment:%Y-%m-%d}" if moment else "",
    "hour": lambda entry, moment: f"{moment:%Y-%m-%dT%H:00}" if moment else "",
}


def add_up(entries, by, holds):
    """By group and class, the length of each part of an event. Class None is the recording."""
    members, parts = {}, defaultdict(Counter)
    for entry in entries:
        if any(moments(entry, 0, entry.duration_s, holds)):
            apart = entry.recorded_at if by in ("day", "hour") else GROUPS[by](entry, None)
            members.setdefault((entry.content_id, apart), entry)
    for entry in members.values():
        stretches = [(None, 0, entry.duration_s)]
        for name in NAMES:
            found = find_events(entry.searched(name), entry.duration_s)
            stretches += zip([name] * len(found), found.starts_s, found.ends_s, strict=True)
        for name, start, end in stretches:
            for moment, length in moments(entry, start, end, holds):
                parts[GROUPS[by](entry, moment), name][entry.id, start] += length
    return {
        key: (pytest.approx(own.total()), len(own), len({entry_id for entry_id, _ in own}))
        for key, own in parts.items()
    }


@pytest.mark.parametrize("by", GROUPS)
def test_totals_equal_the_brute_force_answer(archive, by):
    cases = [({}, bool, None), (*FILTERS[0], None), *((p, bool, holds) for p, holds in TIMED)]
    for params, check, holds in cases:
        found, items = (
            {},
            archive.pages("totals", by=by, limit=9 if by == "recording" else 2, **params),
        )
        for item in items:
            found[item["group"], None] = item["duration"], item["recordings"], item["recordings"]
            for name, amount in item["classes"].items():
                found[item["group"], name] = (
                    amount["seconds"],
                    amount["events"],
                    amount["recordings"],
                )
        assert found == add_up(filter(check, archive.entries), by, holds), params
        assert len(items) == len({group for group, _ in found})


def test_several_searches_at_once_are_merged_in_order(archive):
    apart = [hit for name in NAMES for hit in archive.pages("events", q=name)]
    content = {entry.id: entry.content_id for entry in archive.entries}
    apart.sort(key=lambda hit: (-hit["score"], content[hit["recording_id"]], hit["start"]))
    assert archive.pages("events", q="*", limit=13) == apart
    assert archive.pages("events", q=", ".join(NAMES), limit=50) == apart
