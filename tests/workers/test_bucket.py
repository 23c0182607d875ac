"""A real S3 server, and a web process and a worker that share no folder."""

import json
import os
import shutil
import subprocess
import sys

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from click.testing import CliRunner

from earmark.cli.main import main
from earmark.store.errors import UnavailableError
from earmark.store.storage import bucket
from earmark.store.storage.files import peaks_key
from tests.support import sounds
from tests.support.installation import Installation, states, wav, zipped
from tests.support.stack import clean_env, free_port, wait_for

KEY, SECRET = "earmark-test", "earmark-test-secret"

pytestmark = pytest.mark.skipif(not shutil.which("weed"), reason="needs SeaweedFS's `weed`")


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("s3"), free_port()
    user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user | {"actions": ["Admin"]}]}))
    command = ["weed", "server", "-s3", "-ip=127.0.0.1", "-dir=.", "-s3.config=s3.json"]
    command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=50"]
    command += [
        "-master.peers=none",
        "-s3.port.iceberg=0",
        f"-s3.port={port}",
    ]
    ports = ["master.port", "volume.port", "filer.port"]
    command += [f"-{name}={free_port()}" for name in ports]
    command += [f"-{name}.grpc={free_port()}" for name in [*ports, "s3.port"]]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        patch.setenv("AWS_ACCESS_KEY_ID", KEY)
        patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1")
        client = boto3.Session().client("s3", config=Config(retries={"total_max_attempts": 1}))

        def is_ready():
            assert server.poll() is None, (folder / "log").read_text()
            try:
                return client.create_bucket(Bucket="earmark")
            except (BotoCoreError, ClientError):
                return None

        try:
            wait_for(is_ready, "SeaweedFS")
            yield client
        finally:
            server.kill()


@pytest.fixture(scope="module")
def site(s3, services, tmp_path_factory):
    urls = {"EARMARK_STORAGE_URL": "s3://earmark/store", "EARMARK_ROOTS": "s3://earmark/tapes/"}
    with Installation.running(services, tmp_path_factory.mktemp("web"), **urls) as running:
        yield running


def test_a_worker_needs_only_the_three_urls(site, s3, tmp_path):
    urls = {name: value for name, value in site.env.items() if name.endswith("_URL")}
    command = [sys.executable, "-m", "earmark.cli", "worker", "--workers=1", f"--data={tmp_path}"]
    large = wav(300)  # sent in several parts
    upload = site.send(zipped({"claps.wav": wav(12, sounds.claps), "long.wav": large}), "x.zip")
    with subprocess.Popen(command, env=clean_env(**urls)) as worker:
        try:
            wait_for(lambda: not [j for j in site.jobs() if j.key != j.kind], "the worker")
        finally:
            worker.terminate()
    assert states(site.get(upload)) == {"claps.wav": "indexed", "long.wav": "indexed"}
    hit = site.get("/segments", q="applause", min_score=0.01)["items"][0]
    assert hit["recording"] == "claps.wav"
    assert site.get(f"/recordings/{hit['recording_id']}/clip", start=0, end=1).startswith(b"RIFF")
    assert site.get("/similar", recording_id=hit["recording_id"], start=0)["items"]
    assert not list(site.settings.data.glob("files"))
    assert site.findings() == []

    key = peaks_key(site.get(f"/recordings/{hit['recording_id']}")["sha256"])
    s3.delete_object(Bucket="earmark", Key=f"store/{key}")
    assert [(each.trouble, each.path) for each in site.findings()] == [("missing", key)]
    for recording_id in site.names("default").values():
        site.call("DELETE", f"/recordings/{recording_id}", 204)
    site.work()
    assert {entry.key.split("/")[0] for entry in site.store.files.entries()} == {"weights"}


def test_a_prefix_is_indexed_in_place(site, s3):
    for key in "tapes/1970/a.wav", "tapes/1970/b.wav", "tapes2/c.wav":
        s3.put_object(Bucket="earmark", Key=key, Body=wav())
    site.call("POST", "/folders", 400, json={"path": "s3://earmark/tapes2"})
    assert site.get("/roots", path="s3://earmark/tapes")["items"] == [
        {"path": "s3://earmark/tapes/1970"}
    ]
    folder = site.call("POST", "/folders", 201, json={"path": "s3://earmark/tapes"})
    site.work()
    assert site.names("tapes").keys() == {"1970/a.wav", "1970/b.wav"}

    s3.delete_object(Bucket="earmark", Key="tapes/1970/a.wav")
    s3.put_object(Bucket="earmark", Key="tapes/1970/b.wav", Body=wav(9))
    site.call("POST", f"/folders/{folder['id']}/scan", 202)
    site.work()
    [recording] = site.get("/recordings", collection="tapes")["items"]
    assert (recording["name"], recording["duration"]) == ("1970/b.wav", 9)
    assert site.get(f"/recordings/{recording['id']}/clip", start=8, end=9).startswith(b"RIFF")


def test_a_backup_moves_from_one_bucket_to_another(site, services, tmp_path):
    recording_id = site.add(wav(), "kept.wav")["files"][0]["recording_id"]
    env = services.fresh_env(tmp_path / "data") | {"EARMARK_STORAGE_URL": "s3://earmark/restored"}
    for command, variables in ("backup", site.env), ("restore", env), ("check", env):
        arguments = [command] if command == "check" else [command, str(tmp_path / "backup")]
        result = CliRunner().invoke(main, arguments, env=variables, catch_exceptions=False)
        assert result.exit_code == 0, result.output
    restored, clip = Installation(env), f"/recordings/{recording_id}/clip"
    assert restored.get(clip) == site.get(clip)
    restored.store.engine.dispose()


def test_the_cache_is_bounded_and_spares_a_file_in_use(s3, tmp_path, monkeypatch):
    monkeypatch.setattr(bucket, "CACHE_BYTES", 10)
    monkeypatch.setattr(bucket, "EVICTION_INTERVAL_S", 0)
    files = bucket.Bucket("s3://earmark/cache", tmp_path)
    for key in "ab":
        s3.put_object(Bucket="earmark", Key=f"cache/{key}", Body=key.encode() * 8)
    with files.local("a") as first, files.local("b"):
        assert first.read_bytes() == b"a" * 8
    assert sum(path.stat().st_size for path in tmp_path.glob("*/*")) == 8
    assert files.read("b", 6, 2) == b"bb"


def test_our_abandoned_multipart_uploads_are_aborted(s3, tmp_path, monkeypatch):
    def unfinished():
        return {each["Key"] for each in s3.list_multipart_uploads(Bucket="earmark")["Uploads"]}

    files = bucket.Bucket("s3://earmark/ours", tmp_path)
    for key in "ours/uploads/a", "ours/theirs/b":
        where = {"Bucket": "earmark", "Key": key}
        begun = s3.create_multipart_upload(**where)
        s3.upload_part(**where, UploadId=begun["UploadId"], PartNumber=1, Body=b"part")
    files.tidy()
    assert unfinished() == {"ours/uploads/a", "ours/theirs/b"}
    monkeypatch.setattr(bucket, "DRAFT_LIFETIME_S", -60)
    files.tidy()
    assert unfinished() == {"ours/theirs/b"}


def test_a_bucket_that_is_not_there_is_an_outage(s3, tmp_path):
    with pytest.raises(UnavailableError, match="s3://absent"):
        list(bucket.Bucket("s3://absent", tmp_path).entries())
