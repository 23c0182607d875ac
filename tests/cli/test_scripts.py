"""What scripts/start asks pip for. .ci/run makes the real installation."""

import shutil
import subprocess

import pytest

from tests.support.stack import CHECKOUT

# It stands in for Python, pip and earmark: it notes its arguments, and makes a .venv of itself.
STAND_IN = """#!/bin/sh
echo "$*" >> "$CALLS"
if [ "$2" = venv ]; then
    mkdir -p .venv/bin
    for name in python pip earmark; do cp "$0" .venv/bin/$name; done
fi
"""


@pytest.mark.parametrize(
    ("system", "has_gpu", "asks_for_cpu"),
    [("Linux", False, True), ("Linux", True, False), ("Darwin", False, False)],
)
def test_start_installs_once_and_gets_cuda_only_for_a_gpu(tmp_path, system, has_gpu, asks_for_cpu):
    checkout, programs, calls = tmp_path / "my checkout", tmp_path / "bin", tmp_path / "calls"
    shutil.copytree(CHECKOUT / "scripts", checkout / "scripts")
    shutil.copy(CHECKOUT / "pyproject.toml", checkout)
    programs.mkdir()
    for name, text in {
        "python3": STAND_IN,
        "uname": f"#!/bin/sh\necho {system}",
        "nvidia-smi": f"#!/bin/sh\nexit {int(not has_gpu)}",
    }.items():
        (programs / name).write_text(text)
        (programs / name).chmod(0o755)

    def start():
        calls.write_text("")
        env = {"PATH": f"{programs}:/usr/bin:/bin", "CALLS": calls}
        subprocess.run([checkout / "scripts/start", "--port", "1"], env=env, check=True)
        return calls.read_text()

    first = start()
    assert ("+cpu" in first.partition("--editable")[0]) == asks_for_cpu
    assert first.endswith("--editable .\nup --port 1\n")
    assert start() == "up --port 1\n"
    (checkout / "scripts/constraints.txt").write_text("torch==9\n")
    assert "--editable" in start()
