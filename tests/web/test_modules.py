"""The pages' own arithmetic and formats, run in the browser on seeded inputs."""

import io
import random
import tarfile

import pytest


@pytest.fixture
def run(page, server):
    """Calls JavaScript with one of the modules in static/lib and an argument."""
    page.goto(server.url)

    def run(module, function, argument):
        source = f"async (x) => ({function})(await import('/static/lib/{module}.js'), x)"
        return page.evaluate(source, argument)

    return run


def test_times_read_back_as_they_are_shown(run):
    rng = random.Random(0)
    times = [0, 59.996, 3599.999, *(rng.uniform(0, 10 ** rng.randint(0, 6)) for _ in range(500))]
    back = run("format", "(f, all) => all.map((t) => f.parseClock(f.clock(t, 2)))", times)
    assert back == pytest.approx(times, abs=0.00501)
    shown = run("format", "(f, all) => all.map((t) => f.clock(t, 1))", [59.96, 75.25, 3599.99])
    assert shown == ["1:00.0", "1:15.3", "1:00:00.0"]
    typed = ["90", " 1:30 ", "0:01:30,0", "", "1:", "-5", "1:2:3:4", "soon"]
    seconds = run("format", "(f, all) => all.map((t) => f.parseClock(t) || null)", typed)
    assert seconds == [90, 90, 90, None, None, None, None, None]


def test_a_tar_reads_back_with_names_and_contents_of_any_length(run):
    rng = random.Random(0)
    # These lengths take a record's own length across 100 and 1,000.
    lengths = [*range(80, 105), *range(980, 1000)]
    files = {f"é/{'n' * n}": "x" * rng.choice([0, 1, 511, 512, 513]) for n in lengths}
    pack = """async ({ tar }, files) => {
      const all = Object.entries(files).map(([path, text]) => ({ path, file: new Blob([text]) }));
      return new Response(tar(all)).text();
    }"""
    with tarfile.open(fileobj=io.BytesIO(run("tar", pack, files).encode())) as archive:
        assert {each.name: archive.extractfile(each).read().decode() for each in archive} == files
