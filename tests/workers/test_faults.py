"""A real `earmark up`, whose parts are killed in the middle of a recording."""

import contextlib
import json

import httpx
import psutil
import psycopg
import pytest

from tests.support.installation import states, wav, zipped
from tests.support.stack import CHECKOUT, Stack, is_alive, wait_for

RESUMES_WITHIN_S = 60
SECONDS = 130  # two batches of segments


class Shaky:
    def __init__(self, folder):
        self.hold = folder / "hold"
        env = {"PYTHONPATH": str(CHECKOUT / "tests/support/faulty"), "HOLD": str(self.hold)}
        self.stack = Stack(folder / "data", env=env | {"OMP_NUM_THREADS": "1"})

    def get(self, path, **params):
        """None while the server cannot answer."""
        with contextlib.suppress(httpx.TransportError):
            answer = self.stack.client.get(f"/api/v1{path}", params=params)
            return None if answer.status_code == 503 else answer.raise_for_status().json()

    def send(self, content, collection):
        sent = self.stack.client.post(f"/api/v1/uploads?collection={collection}", content=content)
        return f"/uploads/{sent.raise_for_status().json()['id']}"

    def outcome(self, path):
        def settled():
            upload = self.get(path)
            return upload and upload["state"] in ("done", "failed") and upload

        return wait_for(settled, path, 2 * RESUMES_WITHIN_S)

    def scores(self, upload):
        paths = [f"/recordings/{file['recording_id']}/scores" for file in upload["files"]]
        return [self.get(path)["scores"] for path in paths]

    @contextlib.contextmanager
    def held(self, name):
        """Inside the block one upload is half indexed and another waits. Both must come through."""
        self.hold.touch()
        (reached := self.hold.with_suffix(".reached")).unlink(missing_ok=True)
        first = self.send(programme(name), name)
        child = int(wait_for(lambda: reached.exists() and reached.read_text(), "the worker"))
        second = self.send(wav(), name)
        try:
            yield psutil.Process(child)
        finally:
            self.hold.unlink(missing_ok=True)
        uploads = self.outcome(first), self.outcome(second)
        assert [state for each in uploads for state in states(each).values()] == ["indexed"] * 3
        assert self.scores(uploads[0]) == self.quiet_scores
        assert len(self.get("/recordings", collection=name)["items"]) == 3


def programme(title):
    """The same sounds whatever the title, in files with other bytes."""
    return zipped({"a.wav": wav(SECONDS, seed=1, title=title), "b.wav": wav(seed=2, title=title)})


def kill(*processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    wait_for(lambda: not any(map(is_alive, processes)), "the processes to die")


@pytest.fixture(scope="module")
def shaky(tmp_path_factory):
    server = Shaky(tmp_path_factory.mktemp("shaky"))
    with server.stack:
        server.quiet_scores = server.scores(server.outcome(server.send(programme("q"), "quiet")))
        yield server


def test_killing_a_workers_child(shaky):
    with shaky.held("child") as child:
        kill(child)


@pytest.mark.parametrize("name", ["worker", "web", "valkey", "postgres"])
def test_killing_a_part(shaky, name):
    with shaky.held(name):
        part = shaky.stack.part(name)
        kill(part, *(part.children() if name == "postgres" else []))
    wait_for(lambda: shaky.stack.part(name), f"{name} to restart", RESUMES_WITHIN_S)
    assert states(shaky.outcome(shaky.send(wav(), "after"))) == {"upload": "indexed"}


def test_killing_everything_at_once(shaky):
    stack = shaky.stack
    with shaky.held("everything"):
        kill(psutil.Process(stack.process.pid), *stack.processes())
        stack.__exit__()
        (reached := shaky.hold.with_suffix(".reached")).unlink()
        stack.__enter__()
        wait_for(reached.exists, "work to resume", RESUMES_WITHIN_S)


def test_a_graceful_stop_hands_the_job_back(shaky):
    log = shaky.stack.data / "logs/worker.log"
    with shaky.held("graceful") as child:
        (worker := shaky.stack.part("worker")).terminate()
        wait_for(lambda: "Stopping" in log.read_text(), "the worker to stop")
        shaky.hold.unlink()
        wait_for(lambda: not is_alive(worker) and not is_alive(child), "the worker to end")

    def attempts_since():
        whole = log.read_text().split("\n")[:-1]
        lines = [json.loads(line) for line in whole if line.startswith("{")]
        [handed_back] = [line for line in lines if line["message"] == "Put off for 0 s"]
        since = lines[lines.index(handed_back) :]
        attempts = [line["attempt"] for line in since if line.get("job_id") == since[0]["job_id"]]
        return attempts[1:] and attempts

    assert wait_for(attempts_since, "the job's last line") == [1, 1]


def test_files_that_crash_or_hang_the_decoder_fail_alone(shaky):
    reasons = {"crash": "crashed", "hang": "no progress", "freeze": "crashed", "swell": "memory"}
    files = {f"{fault}.wav": wav(1) + fault.encode() for fault in reasons}
    upload = shaky.outcome(shaky.send(zipped({"a.wav": wav()} | files | {"z.wav": wav()}), "bad"))
    assert list(states(upload).values()) == ["indexed", *["failed"] * 4, "indexed"]
    for file, reason in zip(upload["files"][1:], reasons.values(), strict=False):
        assert reason in file["message"]


def test_no_fault_has_left_damage_or_a_job_behind(shaky):
    with psycopg.connect(shaky.stack.database_url, autocommit=True) as database:
        left = "SELECT count(*) FROM jobs WHERE key IS DISTINCT FROM kind"
        wait_for(lambda: database.execute(left).fetchone() == (0,), "an empty ledger")
    checked = shaky.stack.run("check")
    assert (checked.returncode, checked.stdout) == (0, "Every file is in order.\n")
