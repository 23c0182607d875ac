import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from earmark.cli.main import main
from tests.support import sounds
from tests.support.site import Site

RATE = 16_000
KINDS = {
    "clapping": lambda k: sounds.claps(2, RATE, seed=k),
    "tune": lambda k: sounds.melody(2, RATE, seed=k),
    "whistle": lambda k: sounds.tone(2, 2500 + 15 * k, RATE),
}


@pytest.fixture(scope="session")
def takes(tmp_path_factory):
    """Eight takes of each of three sounds, of which the last two are the test split."""
    folder, rows = tmp_path_factory.mktemp("takes"), ["path,labels,split"]
    for name, make in KINDS.items():
        for k in range(8):
            samples = make(k) + 0.01 * sounds.noise(2, RATE, seed=100 + k)
            sounds.write(folder / f"{name}{k}.wav", samples.astype(np.float32), RATE)
            rows.append(f"{name}{k}.wav,{name},{'test' if k > 5 else 'train'}")
    sounds.write(folder / "hiss.wav", sounds.noise(1.5, RATE), RATE)
    (folder / "manifest.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture(scope="session")
def command():
    def run(*arguments, fails=False):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result.stderr if fails else result.stdout

    return run


@pytest.fixture
def serve(services, tmp_path_factory):
    """Indexes a recording, and then activates a model folder. Gives the site and the recording."""
    with Site.running(services, data := tmp_path_factory.mktemp("site")) as site:

        def activate(folder, path):
            recording = site.upload(path)["files"][0]["recording_id"]
            archive = Path(shutil.make_archive(data / "model", "zip", folder))
            model = site.call("POST", "models", data=archive.read_bytes(), status=201)
            site.call("POST", f"models/{model['id']}/activate", status=202)
            site.work()
            return site, recording

        yield activate
