import hashlib
import zipfile

import pytest
from click.testing import CliRunner

from earmark.cli.main import main
from earmark.store.operations import backup
from earmark.store.storage.files import original_key
from tests.support.installation import Installation, states, wav
from tests.support.stack import Stack


def run(env, *arguments, status=0):
    unset = dict.fromkeys(["EARMARK_TOKEN", "EARMARK_STORAGE_URL", "EARMARK_DATABASE_URL"])
    result = CliRunner().invoke(
        main, list(map(str, arguments)), env=unset | env, catch_exceptions=False
    )
    assert result.exit_code == status, result.output
    return result.output


def original(site, content):
    return site.store.files.root / original_key(hashlib.sha256(content).hexdigest())


def held(folder):
    return {path.read_bytes() for path in folder.glob("files/originals/*/*")}


@pytest.fixture(scope="module")
def site(services, tmp_path_factory):
    with Installation.running(services, tmp_path_factory.mktemp("original")) as running:
        running.add(wav(), "first\\\N{BELL}.wav")
        label = {"recording_id": 1, "class": "my sound", "start": 1, "end": 2}
        running.call("POST", "/labels", 201, json=label)
        yield running


def test_a_backup_is_one_moment_of_a_running_server(site, services, tmp_path, monkeypatch):
    doomed = site.add(wav(), "doomed.wav")["files"][0]["recording_id"]
    deleted = site.add(wav(), "deleted.wav")["files"][0]["recording_id"]
    site.call("DELETE", f"/recordings/{deleted}", 204)
    waiting = site.send(wav(), "waiting.wav")
    paths = ["/recordings", "/labels", "/models", "/classes", "/recordings/1/scores", waiting]
    before, copy = [site.get(path) for path in paths], backup._copy

    def copy_while_busy(*arguments):
        site.call("DELETE", f"/recordings/{doomed}", 204)
        site.add(wav(), "later.wav")
        copy(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(backup, "_copy", copy_while_busy)
        run(site.env, "backup", tmp_path / "backup")
    run(env := services.fresh_env(tmp_path / "restored"), "restore", tmp_path / "backup")

    restored = Installation(env)
    keys = "SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint ORDER BY 1, 2"
    assert restored.sql(keys) == site.sql(keys)
    assert restored.settings.ensure_token() == site.settings.ensure_token()
    assert [restored.get(path) for path in paths] == before
    assert states(restored.add(wav())) == {"a.wav": "indexed"}
    assert restored.get(waiting)["state"] == "done"
    assert deleted not in restored.names("default").values()
    assert run(env, "check") == "Every file is in order.\n"
    restored.store.engine.dispose()
    site.hurry()
    site.work()


def test_a_backup_moves_into_a_new_data_folder_of_earmark_up(site, tmp_path):
    run(site.env, "backup", tmp_path / "backup")
    stack = Stack(tmp_path / "data")
    assert stack.run("restore", tmp_path / "backup").returncode == 0
    with stack:
        assert stack.client.get("/api/v1/labels").json() == site.get("/labels")
        assert stack.run("backup", tmp_path / "backup").returncode == 0
        assert "never overwrites" in stack.run("restore", tmp_path / "backup").stderr


def test_a_second_backup_copies_what_is_new_and_keeps_what_the_store_lost(site, tmp_path):
    site.add(kept := wav())
    run(site.env, "backup", tmp_path)
    site.add(new := wav())
    original(site, kept).unlink()
    run(site.env, "backup", tmp_path)
    assert {kept, new} <= held(tmp_path)
    assert not list(tmp_path.glob(backup.EARLIER))
    assert "lacks 1 file" in run(site.env, "backup", tmp_path / "files/drafts/new", status=1)
    site.add(kept)


def test_what_was_deleted_stays_in_the_backup_until_its_state_is_removed(site, services, tmp_path):
    folder = tmp_path / "backup"
    gone_id = site.add(gone := wav(), "gone.wav")["files"][0]["recording_id"]
    label = {"recording_id": 1, "class": "my sound", "start": 3, "end": 4}
    label_id = site.call("POST", "/labels", 201, json=label)["id"]
    labels = site.get("/labels")
    for deleted in (f"/labels/{label_id}", f"/recordings/{gone_id}"):
        run(site.env, "backup", folder)
        site.call("DELETE", deleted, 204)
        site.work()
    said = run(site.env, "backup", folder)
    first, second = sorted(folder.glob(backup.EARLIER))
    assert str(second) in said

    run(env := services.fresh_env(tmp_path / "restored"), "restore", first)
    restored = Installation(env)
    assert (restored.get("/labels"), original(restored, gone).read_bytes()) == (labels, gone)
    restored.store.engine.dispose()
    first.unlink()
    second.unlink()
    run(site.env, "backup", folder)
    assert gone not in held(folder)


def test_a_wrong_folder_is_refused_and_left_alone(site, services, tmp_path):
    (tmp_path / "thesis.tex").write_text("precious")
    assert "other things" in run(site.env, "backup", tmp_path, status=1)
    assert "not a whole backup" in run(site.env, "restore", tmp_path, status=1)
    assert "no installation" in run({"EARMARK_DATA": str(tmp_path / "x")}, "check", status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]

    run(site.env, "backup", folder := tmp_path / "backup")
    with Installation.running(services, tmp_path / "other") as other:
        assert "another installation" in run(other.env, "backup", folder, status=1)
    next(folder.glob("files/originals/*/*")).write_bytes(b"short")
    assert "missing or damaged" in run(site.env, "restore", folder, status=1)
    run(site.env, "backup", folder)
    assert backup.read_manifest(folder / backup.DATABASE).files
    assert "labels.tsv" in zipfile.ZipFile(folder / backup.DATABASE).namelist()


def test_check_finds_missing_changed_and_orphaned_files(site):
    lost, rotten = wav(), wav()
    site.add(lost, "lost.wav")
    site.add(rotten, "rotten.wav")
    original(site, lost).unlink()
    original(site, rotten).write_bytes(rotten[:-1] + b"?")
    (stray := site.store.files.root / "originals/stray").write_bytes(b"x")
    lines = sorted(run(site.env, "check", status=1).splitlines())
    troubles = [(line.split()[0], line.split()[-1]) for line in lines[1:]]
    assert troubles == [
        ("changed:", "(rotten.wav)"),
        ("missing:", "(lost.wav)"),
        ("orphaned:", "originals/stray"),
    ]
    assert "changed" not in run(site.env, "check", "--quick", "--remove-orphans", status=1)
    assert not stray.exists()
    site.add(lost)
    site.add(rotten)
    run(site.env, "check")
