"""Search through HTTP, on archives of growing size. 10,000 hours take 31 GB of disk for a while.

python -m benchmarks.search [--hours 1000 10000] [--manifest CSV]"""

import argparse
import itertools
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np
from sqlalchemy import text

from benchmarks.interfaces.bench import wait_for_cache
from benchmarks.tiling import DURATION_S, Seed, Tiler, listen
from earmark.ml.segments import HOP_S
from earmark.store.database import Store
from earmark.store.search.groups import Grouping
from earmark.store.search.nearest import unit
from earmark.store.search.similar import NEIGHBOURS, PER_RECORDING
from earmark.store.settings import Settings
from tests.support.stack import CHECKOUT, Stack

PAGE = 50

Request = tuple[str, dict[str, Any]]


def cases(common: Sequence[str], rare: Sequence[str]) -> Iterator[tuple[str, int, list[Request]]]:
    """Each kind of request, with its target in milliseconds."""
    (a, b, c), (x, y, z) = common, rare

    def both(*queries: str, **params: Any) -> list[Request]:
        return [(path, {"q": q, **params}) for q in queries for path in ("segments", "events")]

    yield "one class", 50, both(*common, *rare)
    yield "common combinations", 500, both(f"{a} and {b}", f"{a} or {b} or {c}")
    yield "rare combinations", 500, both(f"{x} and {y} and {z}", f"({x} or {y}) and {a} > 0.8")
    yield "negations", 500, both(f"{a} and not {b}", f"not {x}", f"not {a} and not {b}")
    yield "then", 500, both(f"{a} then {b} within 10s", f"{x} then {a} within 2s")
    yield "for", 500, both(f"{a} for 2min", f"not {b} for 10min", f"{x} for 1h")
    yield "custom thresholds", 500, both(a, f"{a} and {b}", min_score=0.05, max_gap=20)
    yield "page 20", 500, both(a, x, f"{a} and not {b}", f"not {x}", page=20)
    yield (
        "filters",
        500,
        both(f"{a} and {b}", x, collection="site 1", time_from="4:00", time_to="7:00"),
    )
    yield "by time", 500, both(a, f"{x} and {y} and {z}", sort="time")
    yield "between", 500, [("events", {"q": q, "between": True}) for q in (a, x)]
    yield "lists", 200, [("recordings", {}), ("recordings", {"order": "name"}), ("collections", {})]
    yield "rankings", 200, [("rankings", {"q": q, "sort": "share"}) for q in (a, b, x)]
    for by in get_args(Grouping):
        yield (
            f"totals by {by}",
            200,
            [("totals", {"by": by}), ("totals", {"by": by, "collection": "site 1"})],
        )
    yield "totals of some hours", 200, [("totals", {"time_from": "4:10", "time_to": "7:10"})]


def get(stack: Stack, path: str, params: dict[str, Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    answer = stack.client.get(f"/api/v1/{path}", params={"limit": PAGE, **params})
    return (time.perf_counter() - started) * 1000, answer.raise_for_status().json()


def report(name: str, times_ms: Sequence[float], target_ms: int, note: str = "") -> None:
    median, slow = np.percentile(times_ms, [50, 95])
    verdict = "met" if slow <= target_ms else "MISSED"
    print(f"  {name:22}{median:7.0f}{slow:7.0f}{target_ms:8}  {verdict:7}{note}", flush=True)


def time_case(stack: Stack, requests: list[Request], samples: int) -> tuple[list[float], float]:
    """The times of repeated requests, and the slowest first one."""
    first_ms = 0.0
    for path, params in requests:
        elapsed_ms, _ = get(stack, path, params)
        first_ms = max(first_ms, elapsed_ms)
        if before := (params.pop("page", 1) - 1) * PAGE:
            params["cursor"] = get(stack, path, params | {"limit": before})[1]["next"] or ""
    repeated = itertools.islice(itertools.cycle(requests), max(samples, 2 * len(requests)))
    return [get(stack, *request)[0] for request in repeated], first_ms


def exact_ten(tiler: Tiler, example: int) -> set[tuple[int, float]]:
    """Only recordings whose best segment is among the very best can hold one of the ten."""
    own, at = tiler.examples[example]
    numbers = np.argsort(-np.array(tiler.best_cosines)[:, example])[:20] + 1
    ranked = sorted(
        (-cosine, number, segment)
        for number in numbers.tolist()
        for segment, cosine in enumerate(unit(tiler.features(number)) @ tiler.directions[example])
        if number != own or abs(segment - at) > NEIGHBOURS
    )
    found: list[tuple[int, int]] = []
    for _, number, segment in ranked:
        taken = [other for where, other in found if where == number]
        if len(taken) < PER_RECORDING and all(abs(segment - t) > NEIGHBOURS for t in taken):
            found.append((number, segment))
        if len(found) == 10:
            break
    return {(number, segment * HOP_S) for number, segment in found}


def time_similar(stack: Stack, tiler: Tiler) -> None:
    first_ms, _ = get(stack, "similar", {"recording_id": 1})
    times_ms, recalls = [], []
    for example, (number, segment) in enumerate(tiler.examples):
        params = {"recording_id": number, "start": segment * HOP_S, "per_recording": PER_RECORDING}
        elapsed_ms, page = get(stack, "similar", params)
        found = {(hit["recording_id"], hit["start"]) for hit in page["items"][:10]}
        times_ms.append(elapsed_ms)
        recalls.append(len(found & exact_ten(tiler, example)) / 10)
    report("sounds like", times_ms, 1000, f"{first_ms:6.0f}  recall@10 {np.mean(recalls):.3f}")


def time_export(stack: Stack, classes: Sequence[str], events: int) -> None:
    web = stack.part("web")

    def memory_mb() -> float:
        return sum(each.memory_info().rss for each in web.children()) / 1e6

    params = {"q": ",".join(classes), "min_score": 0.02, "max_gap": 0, "format": "csv"}
    started, lines, seen_mb = time.perf_counter(), 0, []
    with stack.client.stream("GET", "/api/v1/events", params=params | {"sort": "time"}) as answer:
        for chunk in answer.raise_for_status().iter_bytes(1 << 20):
            seen_mb.append(memory_mb())
            if (lines := lines + chunk.count(b"\n")) > events:
                break
    tenth = max(1, len(seen_mb) // 10)
    print(
        f"  export: {lines - 1:,} events in {time.perf_counter() - started:.1f} s; the web "
        f"processes hold {max(seen_mb[:tenth]):.0f} MB at first, {max(seen_mb):.0f} MB at most"
    )


def report_sizes(store: Store, stack: Stack, hours: float) -> None:
    with store.snapshot() as session:
        tables = "'tracks', 'events', 'contents', 'recordings'"
        query = f"SELECT sum(pg_total_relation_size(t)) FROM unnest(ARRAY[{tables}]::regclass[]) t"
        sizes = {"PostgreSQL": float(session.scalar(text(query)))}
    for name, folder in (
        ("features", "files/features"),
        ("codes", "files/codes"),
        ("cache", "cache"),
    ):
        sizes[name] = sum(p.stat().st_size for p in (stack.data / folder).rglob("*.*"))
    print("  MB an hour:", ", ".join(f"{k} {size / hours / 1e6:.3f}" for k, size in sizes.items()))


def time_plain_rows(store: Store, hours: float, common: Sequence[str], rare: Sequence[str]) -> None:
    """The same scores as one row for each segment and class, indexed as well as they can be."""
    joins = "".join(
        f" JOIN plain {t} ON ({t}.recording_id, {t}.start_s) = (a.recording_id, a.start_s)"
        f" AND {t}.class = :{t}"
        for t in "bc"
    )
    joins += " WHERE"
    queries = {
        "one class": (common, "a.score AS s FROM plain a WHERE a.score >= .5"),
        "a and not b and not c": (
            common,
            f"least(a.score, 1 - b.score, 1 - c.score) AS s FROM plain a {joins} a.score >= .5",
        ),
        "not a and not b and not c": (
            rare,
            f"1 - greatest(a.score, b.score, c.score) AS s FROM plain a {joins} a.score <= .5",
        ),
    }
    with store.transaction() as session:
        for statement in (
            "SET LOCAL maintenance_work_mem = '512MB'",
            "CREATE UNLOGGED TABLE plain AS SELECT recording_id, class, start_s::real, score::real "
            f"FROM segment_scores WHERE recording_id <= {hours * 3600 / DURATION_S:.0f}",
            "CREATE INDEX ON plain (recording_id, start_s, class)",
            "CREATE INDEX ON plain (class, score)",
            "ANALYZE plain",
        ):
            session.execute(text(statement))
        size = session.scalar(text("SELECT pg_total_relation_size('plain')"))
        print(f"A row for each segment and class, {hours:g} h: {size / hours / 1e6:.1f} MB an hour")
        for name, (classes, query) in queries.items():
            top = f"SELECT a.recording_id, a.start_s, {query} AND a.class = :a ORDER BY s DESC"
            top += f" LIMIT {PAGE}"
            times_ms = []
            for _ in range(3):
                started = time.perf_counter()
                session.execute(text(top), dict(zip("abc", classes, strict=True))).all()
                times_ms.append((time.perf_counter() - started) * 1000)
            print(f"  {name}: {min(times_ms):.1f} ms in SQL alone")
        session.execute(text("DROP TABLE plain"))


def common_and_rare(seed: Seed) -> tuple[list[str], list[str]]:
    heard = (seed.scores >= 0.5).sum(axis=1)
    names = [seed.classes[at] for at in np.argsort(-heard, kind="stable") if heard[at]]
    return names[:3], names[-3:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, nargs="+", default=[1000, 10_000])
    parser.add_argument(
        "--manifest", type=Path, default=CHECKOUT.parent / "shared/corpus/manifest.csv"
    )
    parser.add_argument("--clips", type=int, default=2000, help="real clips to tile")
    parser.add_argument("--samples", type=int, default=20, help="requests of each kind")
    parser.add_argument("--plain-hours", type=float, default=50, help="for the plain table")
    parser.add_argument("--export-events", type=int, default=1_000_000)
    options = parser.parse_args()

    seed = listen(options.manifest, options.clips)
    common, rare = common_and_rare(seed)
    print(f"{len(seed.features):,} real segments, {len(seed.classes)} classes; {common}, {rare}")
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder) / "data") as stack:
        store = Store(Settings(stack.data, stack.database_url))
        with store.transaction() as session:  # This spares the load a log; reading is the same.
            session.execute(
                text("ALTER TABLE tracks SET UNLOGGED; ALTER TABLE events SET UNLOGGED")
            )
        tiler = Tiler(store, stack.data / "files", seed, options.samples)
        for hours in sorted(options.hours):
            started = time.perf_counter()
            tiler.grow(hours)
            made_s = time.perf_counter() - started
            wait_for_cache(store)
            cached_s = time.perf_counter() - started - made_s
            print(f"{hours:,g} hours, made in {made_s:.0f} s; the cache filled in {cached_s:.0f} s")
            print(f"  {'milliseconds':22} median    p95  target          first")
            for name, target_ms, requests in cases(common, rare):
                times_ms, first_ms = time_case(stack, requests, options.samples)
                report(name, times_ms, target_ms, f"{first_ms:6.0f}")
            time_similar(stack, tiler)
            report_sizes(store, stack, hours)
        time_export(stack, [*common, *rare], options.export_events)
        time_plain_rows(store, min(options.plain_hours, hours), common, rare)
        store.engine.dispose()


if __name__ == "__main__":
    main()
