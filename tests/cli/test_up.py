"""The life of an `earmark up`, as whoever runs the tests. test_install.py has an ordinary user."""

import contextlib
import os
import re
import signal
import socket
import stat
import subprocess

import httpx
import psutil
import pytest

from tests.support import sounds
from tests.support.stack import EARMARK, Stack, clean_env, free_port, is_alive, wait_for

PARTS = ["postgres", "valkey", "web", "worker", "scheduler"]


def is_healthy(stack):
    with contextlib.suppress(httpx.TransportError):
        return stack.client.get("/healthz").status_code == 200


def refusal(data, *arguments, **variables):
    command = [*EARMARK, "up", "--data", data, "--port", str(free_port()), *arguments]
    result = subprocess.run(command, env=clean_env(**variables), capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    assert "Traceback" not in result.stderr
    return result.stderr


def test_dead_parts_restart_and_sigkill_leaves_no_process_and_loses_nothing(tmp_path):
    data = tmp_path / "my données, 100%" / ("too deep for a socket " * 5).strip()
    with Stack(data) as first:
        before = [first.part(name) for name in PARTS]
        strays = first.processes()
        for process in before:
            process.kill()
        wait_for(lambda: all(first.part(n) not in (None, *before) for n in PARTS), "the restarts")
        wait_for(lambda: is_healthy(first), "the API")
        upload = first.upload_and_wait(sounds.write(tmp_path / "a.wav", sounds.claps(6)))
        assert upload["files"][0]["state"] == "indexed"

        strays += first.processes()
        first.process.kill()
        wait_for(lambda: not any(map(is_alive, strays)), "every process to end")
        assert first.run("recordings").returncode == 3

    # As after a reboot, when some other program has the dead server's pid.
    (data / "postgres/postmaster.pid").write_text(f"{os.getpid()}\n")
    with Stack(data) as second:
        assert second.token == first.token
        assert "a.wav" in second.run("recordings").stdout
        strays = second.processes()
        second.process.send_signal(signal.SIGINT)
        assert second.process.wait() == 0
    assert not any(map(is_alive, strays))
    assert second.later_output == ""


def test_a_running_server_keeps_to_itself(stack):
    assert re.fullmatch(rf"http://127\.0\.0\.1:{stack.port}/#token=[\w-]{{43}}", stack.link)
    listening = set()
    for process in stack.processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            listening |= {c.laddr for c in process.net_connections() if c.status == "LISTEN"}
    assert listening == {("127.0.0.1", stack.port)}
    for secret in "token", "running.json":
        assert stat.S_IMODE((stack.data / secret).stat().st_mode) == 0o600

    stack.client.post("/api/v1/session", json={"token": stack.token}).raise_for_status()
    stack.client.cookies.clear()
    logs = [log.read_text() for log in (stack.data / "logs").glob("*.log")]
    assert len(logs) == len(PARTS)
    assert stack.token not in "".join(logs)


def test_a_file_that_is_refused_unread_does_not_cost_the_next_request(stack):
    for body in bytes(100_000), iter([bytes(100_000)]):
        refused = stack.client.post("/api/v1/uploads?folder_labels=perhaps", content=body)
        assert (refused.status_code, refused.headers["connection"]) == (400, "close")
    assert stack.client.get("/healthz").headers["connection"] == "keep-alive"


def test_indexing_yields_to_the_web_process(stack):
    worker, web = stack.part("worker"), stack.part("web")
    wait_for(lambda: worker.nice() >= 10, "the worker to lower its priority")
    assert os.getsid(worker.pid) == os.getsid(web.pid)


def test_a_second_up_in_one_folder_is_refused_and_harms_nothing(stack):
    assert f"already running in {stack.data}, at {stack.url}." in refusal(stack.data)
    assert stack.run("status").returncode == 0


def test_a_busy_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert f"Cannot listen on 127.0.0.1:{port}" in refusal(tmp_path, "--port", str(port))


def test_data_from_another_postgresql_is_left_alone(tmp_path):
    (tmp_path / "postgres").mkdir()
    (tmp_path / "postgres/PG_VERSION").write_text("12\n")
    message = refusal(tmp_path)
    assert "PostgreSQL 12" in message and "EARMARK_DATABASE_URL" in message
    assert [path.name for path in (tmp_path / "postgres").iterdir()] == ["PG_VERSION"]


def test_a_failed_installation_is_named_and_never_loads_rattler_here(tmp_path):
    (tmp_path / "earmark").mkdir()
    (tmp_path / "earmark/packages").write_text("Not a folder")
    cache = {"XDG_CACHE_HOME": str(tmp_path), "PYTHONPROFILEIMPORTTIME": "1"}
    imports, _, message = refusal(tmp_path / "data", **cache).partition("Error: ")
    assert "from conda-forge failed" in message and "EARMARK_DATABASE_URL" in message
    assert "embedded.programs" in imports and "rattler" not in imports
    assert not list(tmp_path.glob("earmark/servers-*/complete"))


@pytest.mark.parametrize(
    ("variable", "scheme"),
    [("EARMARK_DATABASE_URL", "postgresql"), ("EARMARK_BROKER_URL", "redis")],
)
def test_a_server_that_is_down_is_named_without_its_password(services, tmp_path, variable, scheme):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"{scheme}://me:hunter2@127.0.0.1:{closed.getsockname()[1]}/0"
        message = refusal(tmp_path, **services.fresh_env(tmp_path) | {variable: url})
    assert variable in message and "hunter2" not in message
