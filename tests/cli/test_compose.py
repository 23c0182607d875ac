"""docker-compose.yml, read by Compose itself, and its commands run as plain processes."""

import contextlib
import json
import os
import shutil
import subprocess
import sys

import httpx
import pytest

from earmark.cli.embedded.supervisor import Part, Supervisor
from tests.support import sounds
from tests.support.stack import CHECKOUT, EARMARK, clean_env, free_port

SECRETS = {"EARMARK_TOKEN": "a-token-for-this-test", "POSTGRES_PASSWORD": "p@ss/word%"}


def config(**variables):
    if not shutil.which("docker-compose"):
        pytest.skip("needs docker-compose")
    options = f"--env-file={os.devnull} --profile=gpu config --format=json".split()
    env = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run(["docker-compose", *options], cwd=CHECKOUT, env=env, capture_output=True)


@pytest.fixture(scope="module")
def containers():
    return json.loads(config(**SECRETS).stdout)["services"]


@pytest.fixture(scope="module")
def earmark(containers, services, tmp_path_factory):
    """Runs a client command on the containers' processes. Only their addresses are changed."""
    folder, port = tmp_path_factory.mktemp("compose"), str(free_port())
    addresses = services.fresh_env(folder / "data")

    def part(name):
        command = [word.replace("8000", port) for word in containers[name]["command"]]
        command = [word.replace("0.0.0.0", "127.0.0.1") for word in command]
        command += ["--workers=1"] * (name == "worker")
        assert set(addresses) - set(containers[name]["environment"]) == {"EARMARK_DATA"}
        return Part(name, [*EARMARK, *command], containers[name]["environment"] | addresses)

    def run(*arguments, status=0):
        env = clean_env(EARMARK_URL=f"127.0.0.1:{port}", EARMARK_TOKEN=SECRETS["EARMARK_TOKEN"])
        result = subprocess.run([*EARMARK, *arguments], env=env, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return result.stdout

    def is_listening():
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/healthz", trust_env=False).is_success

    subprocess.run(part("migrate").command, env=clean_env(**part("migrate").env), check=True)
    with Supervisor(folder / "logs") as supervisor:
        for name in "web", "worker", "scheduler":
            supervisor.start(part(name))
        supervisor.wait_until("web", is_listening)
        _, _, *check = containers["web"]["healthcheck"]["test"]
        subprocess.run(
            [sys.executable, *(word.replace("8000", port) for word in check)], check=True
        )
        yield run
        supervisor.wait_until("web", is_listening)


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    result = config(**SECRETS | {missing: ""})
    assert result.returncode != 0
    assert missing in result.stderr.decode()


def test_only_the_web_is_published_and_only_to_this_machine(containers):
    published = {name: c["ports"][0]["host_ip"] for name, c in containers.items() if "ports" in c}
    assert published == {"web": "127.0.0.1"}
    assert containers["gpu-worker"]["profiles"] == ["gpu"]


def test_the_parts_index_and_search(earmark, tmp_path):
    earmark("add", sounds.write(tmp_path / "hall.flac", sounds.silence(8)))
    assert "hall.flac" in earmark("search", "silence")


def test_models_are_retrained_exported_imported_and_rolled_back(earmark, tmp_path):
    assert "label" in earmark("retrain")
    earmark("models", "export", "1", tmp_path / "model")
    assert (tmp_path / "model/model.json").exists()
    earmark("models", "export", "1", tmp_path / "model", status=1)

    assert "Model 2 is active" in earmark("models", "import", tmp_path / "model", "--activate")
    earmark("models", "activate", "1")
    newer, older = [line.split() for line in earmark("models", "list").splitlines()[1:]]
    assert older[:2] == ["1", "active"]
    assert "import" in newer and "active" not in newer
    earmark("models", "activate", "99", status=1)
