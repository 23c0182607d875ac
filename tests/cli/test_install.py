"""Earmark installed outside the checkout. Only its dependencies are borrowed from this Python."""

import os
import shutil
import site
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support import sounds
from tests.support.stack import CHECKOUT, Stack

SOMEONE = 65534  # nobody
# They may read root's Python, which may lie in a closed home, but write only what is theirs.
AS_SOMEONE = (
    f"setpriv --reuid={SOMEONE} --regid={SOMEONE} --clear-groups --securebits=+no_setuid_fixup "
    "--inh-caps=+dac_read_search --ambient-caps=+dac_read_search"
).split()


def run(*command, cwd=None):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout as it is now, committed to a repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(CHECKOUT, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    shutil.copy(CHECKOUT / ".gitignore", folder)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@localhost"]
    for command in "init", "add .", "commit --no-gpg-sign --message=Snapshot":
        run(*git, *command.split(), cwd=folder)
    return folder


@pytest.fixture
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


def install(requirement, home):
    """Returns the `earmark` command of a new virtual environment."""
    venv.create(home / "venv", symlinks=True)
    python = home / "venv/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", requirement)
    [packages] = home.glob("venv/lib/python*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    found = run(python, "-c", "import earmark; print(*earmark.__path__)", cwd=home)
    assert Path(found.strip()).samefile(packages / "earmark")
    return [str(home / "venv/bin/earmark")]


def check_that_it_indexes_and_scans(stack, home):
    path = sounds.write(home / "hall.wav", sounds.silence(8))
    assert stack.run("add", path).returncode == 0
    assert "hall.wav" in stack.run("search", "silence").stdout
    assert "hall.wav,silence," in stack.run("scan", path, "--format", "csv").stdout
    assert stack.client.get("/static/main.js").status_code == 200


def test_a_wheel_runs_for_an_ordinary_user_from_the_first_start(repository, home):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", home, repository)
    [wheel] = home.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name.partition("/")[0] for name in archive.namelist() if "-info/" not in name} == {
            "earmark"
        }
    command = install(wheel, home)
    if os.geteuid() == 0:
        os.chown(home, SOMEONE, SOMEONE)
        command = [*AS_SOMEONE, *command]

    env = {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
    with Stack(home / "data", env=env, command=command, cwd=home) as stack:
        check_that_it_indexes_and_scans(stack, home)
        assert {process.uids().real for process in stack.processes()} == {home.stat().st_uid}
        assert Path(stack.part("postgres").cmdline()[0]).is_relative_to(home)


def test_a_git_install_runs_on_servers_of_ones_own(repository, home, services):
    command = install(f"git+{repository.as_uri()}", home)
    env = services.fresh_env(home / "data") | {"XDG_CACHE_HOME": str(home / "cache")}
    with Stack(home / "data", env=env, command=command, cwd=home) as stack:
        check_that_it_indexes_and_scans(stack, home)
        assert (stack.part("postgres"), stack.part("valkey")) == (None, None)
    assert not list(home.glob("cache/earmark/servers-*"))
