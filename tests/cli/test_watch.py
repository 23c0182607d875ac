import threading

import pytest
from click.testing import CliRunner
from werkzeug.serving import make_server

from earmark.cli.main import main
from tests.support.installation import Installation, wav


@pytest.fixture
def watch(services, tmp_path, monkeypatch):
    """Runs `earmark watch` in a root, against a server that does its jobs before each answer."""
    (root := tmp_path / "root").mkdir()
    monkeypatch.chdir(root)
    with Installation.running(services, tmp_path / "data", EARMARK_ROOTS=str(root)) as site:
        site.app.before_request(site.work)
        server = make_server("127.0.0.1", 0, site.app)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {
            "EARMARK_URL": f"http://127.0.0.1:{server.port}",
            "EARMARK_TOKEN": site.settings.ensure_token(),
        }

        def run(*arguments, status=0):
            result = CliRunner().invoke(main, ["watch", *arguments], env=env)
            assert result.exit_code == status, result.output
            return result.output

        yield run
        server.shutdown()
        server.server_close()


def test_a_folder_is_watched_scanned_again_and_let_go(watch, tmp_path):
    (radio := tmp_path / "root/radio").mkdir()
    (radio / "a.wav").write_bytes(wav())
    assert "1 indexed" in watch("radio/")
    assert watch("radio", "--every", "1440") == f"Watching {radio}: 1 file.\n"
    assert watch().splitlines()[1].split()[:4] == ["1", "0", "1440", "radio"]
    assert "other options" in watch("radio", "--collection", "other", status=1)
    assert "roots" in watch(str(tmp_path), status=1)

    (radio / "b.mp3").write_bytes(b"?" * 999)
    assert "failed: b.mp3" in watch("radio", status=1)
    for path in radio.iterdir():
        path.unlink()
    assert "mounted" in watch("radio", status=1)
    assert watch("radio", "--forget-missing") == f"Watching {radio}: 0 files.\n"
    watch("radio", "--stop")
    assert "not watched" in watch("radio", "--stop", status=1)
