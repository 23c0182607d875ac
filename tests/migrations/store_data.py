"""Writes a small installation's backup to `stored/REVISION`, for later releases to migrate.

Run `python -m tests.migrations.store_data` at a release that has a new revision, and keep the
earlier folders as they are. Weights are left out for their size."""

import json
import shutil
import tempfile
from pathlib import Path

from earmark.store.operations.backup import DATABASE, FILES, back_up, read_manifest
from earmark.store.storage.files import weights_key
from tests.support import sounds
from tests.support.accounts import PASSWORD
from tests.support.installation import Installation, wav, zipped
from tests.support.stack import Services

STORED = Path(__file__).with_name("stored")
ANSWERS = "answers.json"
PATHS = [
    "/recordings",
    "/recordings/1/scores",
    "/collections",
    "/labels",
    "/uploads/1",
    "/accounts",
    "/events?q=my+bell",
    "/events?q=*&min_score=0.2&sort=time",
]


def fill(site):
    claps = wav(5.5, sounds.claps, seed=1)
    files = {"hall/claps.wav": claps, "again.wav": claps, "bad.mp3": b"?" * 99}
    files |= {"20240501_063000.wav": wav(1, seed=2), "20240501_063000.txt": "0\t1\tmy bell\n"}
    site.add(zipped(files), "día 1.zip", collection="first")
    site.call(
        "POST", "/accounts", 201, json={"name": "editor", "password": PASSWORD, "role": "editor"}
    )
    site.send(wav(0.5, seed=3), "waiting.wav")
    # To every later release this starter is an earlier one, which it replaces.
    site.sql("UPDATE models SET fingerprint = 'earlier'")
    for entry in list(site.store.files.entries()):
        if entry.key.startswith(weights_key("")):
            site.store.files.delete(entry.key)


def answers(site):
    found = {path: site.client.get(f"/api/v1{path}").json for path in PATHS}
    del found[PATHS[-1]]["classes"]  # A later starter may bring more.
    return found


def main():
    with (
        tempfile.TemporaryDirectory() as name,
        Services.running(Path(name)) as services,
        Installation.running(services, Path(name, "data")) as site,
    ):
        fill(site)
        back_up(site.store, folder := Path(name, "backup"), lambda *_: None)
        (folder / FILES / "drafts").rmdir()
        (folder / ANSWERS).write_text(json.dumps(answers(site)) + "\n")
        target = STORED / read_manifest(folder / DATABASE).revision
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(folder, target)
    print(target)


if __name__ == "__main__":
    main()
