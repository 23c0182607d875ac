import hashlib
import io
import os
import subprocess
import sys

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from prometheus_client.parser import text_string_to_metric_families
from schemathesis import GenerationMode

from earmark.server.app import create_app
from earmark.server.paging import encode_cursor
from earmark.server.routes import similar
from earmark.store.search import clips
from earmark.store.settings import Settings
from earmark.store.uploading import uploads
from tests.support import sounds
from tests.support.installation import Installation, wav, zipped

EXAMPLES = int(os.environ.get("SCHEMATHESIS_EXAMPLES", "5"))  # for each operation
LENGTHS = {"b.wav": 3, "A.wav": 12, "c.wav": 3, "20240501_063000.wav": 1}


@pytest.fixture(scope="module")
def site(services, tmp_path_factory):
    roots = {"EARMARK_ROOTS": str(tmp_path_factory.mktemp("root"))}
    with Installation.running(services, tmp_path_factory.mktemp("api"), **roots) as running:
        files = {name: wav(seconds, sounds.claps) for name, seconds in LENGTHS.items()}
        running.add(zipped(files), "four.zip", collection="four")
        yield running


def walk(site, path, **params):
    items, cursor = [], ""
    while cursor is not None:
        page = site.get(path, limit=1, cursor=cursor, **params)
        items, cursor = items + page["items"], page["next"]
    return [item["name"] for item in items]


@pytest.mark.parametrize(
    ("order", "initials"),
    [("oldest", "bAc2"), ("newest", "2cAb"), ("name", "2Abc"), ("longest", "Acb2")],
)
def test_recordings_page_in_each_order(site, order, initials):
    names = walk(site, "/recordings", collection="four", order=order)
    assert "".join(name[0] for name in names) == initials


def test_a_recording_and_its_collection_are_described(site):
    recording = site.get(f"/recordings/{site.names('four')['20240501_063000.wav']}")
    assert (recording["duration"], recording["recorded_at"]) == (1, "2024-05-01T06:30:00")
    assert {"id": 1, "name": "four", "recordings": 4, "duration": 19} in site.get("/collections")[
        "items"
    ]
    assert walk(site, "/uploads/1/files") == list(LENGTHS)
    assert walk(site, "/uploads/1/files", state="failed") == []


def test_a_form_brings_its_files_name_and_its_options(site):
    form = {"file": (io.BytesIO(content := wav(150)), "día 1.wav"), "collection": "form"}
    upload = site.call("POST", "/uploads", 202, data=form)
    assert (upload["name"], upload["collection"]) == ("día 1.wav", "form")
    assert (upload["size_bytes"], upload["state"]) == (len(content), "queued")
    site.work()
    recording = site.get(f"/recordings/{site.names('form')['día 1.wav']}")
    assert recording["sha256"] == hashlib.sha256(content).hexdigest()


def test_a_body_that_curl_calls_a_form_is_still_the_file(site):
    kind = "application/x-www-form-urlencoded"
    answer = site.client.post("/api/v1/uploads", data=(content := wav()), content_type=kind)
    assert answer.json["size_bytes"] == len(content)


def test_an_upload_that_is_refused_leaves_nothing(site, monkeypatch):
    before = walk(site, "/uploads"), sorted(site.store.files.entries())
    two = {"file": [(io.BytesIO(b"a"), "a.wav"), (io.BytesIO(b"b"), "b.wav")]}
    assert "one file" in site.call("POST", "/uploads", 400, data=two)["detail"]
    site.call("POST", "/uploads", 400, data={"other": (io.BytesIO(b"a"), "a.wav")})
    site.call("POST", "/uploads", 400, data=b"a", collection="a\0")
    site.call("POST", "/uploads", 400, data=b"a", collection=" ")
    cut = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\nRIFF'
    form = "multipart/form-data; boundary=x"
    assert (
        "cut off" in site.client.post("/api/v1/uploads", data=cut, content_type=form).json["detail"]
    )
    short = {"CONTENT_LENGTH": "100", "wsgi.input_terminated": True}
    assert (
        site.client.post("/api/v1/uploads", data=b"a", environ_overrides=short).status_code == 400
    )
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", 10)
    site.call("POST", "/uploads", 413, data=bytes(11))
    assert (walk(site, "/uploads"), sorted(site.store.files.entries())) == before
    assert list(site.store.files.drafts.iterdir()) == []


@pytest.mark.parametrize(
    ("method", "path", "status", "words"),
    [
        ("GET", "/recordings/999", 404, "no recording 999"),
        ("GET", f"/recordings/{2**63}", 404, "not found"),
        ("PUT", "/recordings", 405, "not allowed"),
        ("GET", "/recordings?limit=0", 400, "limit: Input should be greater"),
        ("GET", "/recordings?cursor=%C3%A9", 400, "cursor"),
        ("GET", f"/uploads?cursor={encode_cursor(2**70)}", 400, "out of range"),
        ("GET", "/recordings?name=%00", 400, "NUL"),
        ("GET", "/recordings/1/scores?class=aplause", 400, '"applause"'),
    ],
)
def test_errors_are_problem_documents(site, method, path, status, words):
    answer = site.client.open(f"/api/v1{path}", method=method)
    assert (answer.status_code, answer.mimetype) == (status, "application/problem+json")
    assert answer.json["status"] == status
    assert words in answer.json["detail"]


def test_health_needs_a_migrated_database_and_no_token(site, services, tmp_path):
    assert site.app.test_client().get("/healthz").status_code == 200
    env = services.fresh_env(tmp_path)
    for url in env["EARMARK_DATABASE_URL"], f"postgresql:///none?host={tmp_path}":
        app = create_app(Settings.from_env(env | {"EARMARK_DATABASE_URL": url}))
        assert app.test_client().get("/healthz").status_code == 503
        app.extensions["store"].engine.dispose()


def test_an_upload_is_accepted_while_the_broker_is_down(site, tmp_path):
    lonely = Installation(site.env | {"EARMARK_BROKER_URL": f"redis+socket://{tmp_path}/none"})
    assert lonely.add(wav())["state"] == "done"
    lonely.store.engine.dispose()


def test_metrics_follow_the_queue(site):
    site.work()
    site.send(wav())
    families = text_string_to_metric_families(site.client.get("/metrics").text)
    values = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert values["earmark_jobs", "unpack", "waiting"] == 1
    assert values["earmark_recordings",] == len(walk(site, "/recordings"))


def test_the_web_process_loads_no_network():
    script = (
        "import sys; from earmark.store.discovery import import_all; "
        "import_all('earmark.server.routes'); print({'torch', 'onnxruntime'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_no_request_that_schemathesis_makes_up_is_a_server_error(site, monkeypatch):
    """Last, as it changes and deletes what it finds."""
    submit = clips.submit_clip

    def submit_and_work(*arguments):
        clip_id = submit(*arguments)
        site.work(clips.ENCODE_CLIP)
        return clip_id

    monkeypatch.setattr(similar, "submit_clip", submit_and_work)
    schemathesis.serializer.alias("application/offset+octet-stream", "application/octet-stream")
    description = site.get("/openapi.json")
    schema = schemathesis.openapi.from_dict(description)
    schema.validate()
    operations = sorted(
        (each.ok() for each in schema.get_all_operations()), key=lambda o: o.method == "delete"
    )
    assert len(operations) > 60
    headers = {"Authorization": f"Bearer {site.settings.ensure_token()}"}
    for operation in operations:
        cases = operation.as_strategy() | operation.as_strategy(
            generation_mode=GenerationMode.NEGATIVE
        )

        @settings(
            max_examples=EXAMPLES,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(cases)
        def probe(case):
            # A made-up id names nothing, so every request is also tried on the first of its kind.
            for ids in {}, dict.fromkeys(case.path_parameters or (), 1):
                case.path_parameters = (case.path_parameters or {}) | ids
                answer = case.call(app=site.app, headers=headers)
                assert answer.status_code < 500, case.as_curl_command()

        probe()
