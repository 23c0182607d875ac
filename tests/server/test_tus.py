"""The tus protocol, request by request."""

import base64
import io

import pytest

from earmark.store.errors import ConflictError
from earmark.store.tables.transfers import Transfer
from earmark.store.tables.uploads import Upload
from earmark.store.uploading.transfers import append, begin, settle
from tests.support.accounts import bearer, migrated_app

PIECE = "application/offset+octet-stream"


@pytest.fixture(scope="module")
def app(services, tmp_path_factory):
    with migrated_app(services, tmp_path_factory.mktemp("tus")) as app:
        yield app


@pytest.fixture
def store(app):
    return app.extensions["store"]


@pytest.fixture
def client(app, store):
    client = bearer(app, store.settings.ensure_token())
    client.environ_base["HTTP_TUS_RESUMABLE"] = "1.0.0"
    return client


def create(client, length, **metadata):
    pairs = [
        f"{key} {base64.b64encode(value.encode()).decode()}" for key, value in metadata.items()
    ]
    headers = {"Upload-Length": length, "Upload-Metadata": ",".join(pairs)}
    return client.post("/api/v1/tus", headers=headers)


def patch(client, location, offset, data):
    return client.patch(location, data=data, content_type=PIECE, headers={"Upload-Offset": offset})


def stored_bytes(store, upload_id):
    with store.snapshot() as session, store.files.local(session.get(Upload, upload_id).key) as path:
        return path.read_bytes()


def test_pieces_become_one_upload_once(client, store):
    created = create(client, 10, filename="día 1/🎙.wav", collection="Field", filetype="audio/wav")
    assert (created.status_code, created.headers["Tus-Resumable"]) == (201, "1.0.0")
    location = created.location

    first = patch(client, location, 0, b"0123")
    assert (first.status_code, first.headers["Upload-Offset"]) == (204, "4")
    assert "Earmark-Upload-Id" not in first.headers
    found = client.head(location).headers
    assert [found[h] for h in ("Upload-Offset", "Upload-Length")] == ["4", "10"]
    assert found["Cache-Control"] == "no-store"

    upload_id = patch(client, location, 4, b"456789").headers["Earmark-Upload-Id"]
    assert stored_bytes(store, int(upload_id)) == b"0123456789"
    upload = client.get(f"/api/v1/uploads/{upload_id}").json
    assert (upload["name"], upload["collection"]) == ("día 1/🎙.wav", "Field")
    # A client that missed the last answer asks again.
    assert client.head(location).headers["Earmark-Upload-Id"] == upload_id
    assert patch(client, location, 10, b"").headers["Earmark-Upload-Id"] == upload_id


def test_a_name_is_cleaned_as_an_archive_members_is(client):
    created = create(client, 0, filename="../cafe\u0301\\a\n.wav")
    upload = client.get(f"/api/v1/uploads/{created.headers['Earmark-Upload-Id']}").json
    assert upload["name"] == "café/a\ufffd.wav"


def test_an_empty_file_is_complete_at_once(client):
    assert "Earmark-Upload-Id" in create(client, 0, filename="empty.wav").headers


def test_a_refused_piece_changes_nothing(client):
    location = create(client, 10).location
    patch(client, location, 0, b"0123")
    unsized = {"wsgi.input_terminated": True, "CONTENT_LENGTH": ""}
    headers = {"Upload-Offset": 4, "Content-Type": PIECE}
    refusals = [
        patch(client, location, 0, b"0123"),
        patch(client, location, 6, b"6789"),
        patch(client, location, "-4", b"45"),
        patch(client, location, 4, b"456789 and more"),
        client.patch(
            location, input_stream=io.BytesIO(b"x" * 7), headers=headers, environ_overrides=unsized
        ),
        client.patch(location, data=b"45", headers={"Upload-Offset": 4}),
        client.patch(location, data=b"45", headers=headers | {"Tus-Resumable": "0.2.2"}),
    ]
    assert [each.status_code for each in refusals] == [409, 409, 400, 413, 413, 415, 412]
    assert client.head(location).headers["Upload-Offset"] == "4"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 400),
        ({"Upload-Length": "ten"}, 400),
        ({"Upload-Length": 10**19}, 413),
        ({"Upload-Length": 1, "Upload-Metadata": "filename not-base64"}, 400),
        ({"Upload-Length": 1, "Upload-Metadata": "filename /w=="}, 400),
        ({"Upload-Length": 1, "Upload-Metadata": "collection AA=="}, 400),
    ],
)
def test_a_bad_beginning_is_refused(client, headers, status):
    assert client.post("/api/v1/tus", headers=headers).status_code == status


def test_a_file_that_would_not_fit_is_refused_before_it_is_sent(client, monkeypatch):
    monkeypatch.setattr("earmark.store.storage.files.RESERVE_BYTES", 1 << 60)
    assert create(client, 10).status_code == 507


def test_cancelling_frees_the_disk(client, store):
    before = set(store.files.drafts.iterdir())
    location = create(client, 10).location
    patch(client, location, 0, b"0123")
    assert client.delete(location).status_code == 204
    assert set(store.files.drafts.iterdir()) == before
    assert client.head(location).status_code == 404


def test_an_abandoned_transfer_expires(client, store, monkeypatch):
    location = create(client, 10).location
    monkeypatch.setattr("earmark.store.storage.files.DRAFT_LIFETIME_S", -1)
    store.files.tidy()
    assert client.head(location).status_code == 404
    assert patch(client, location, 0, b"0123").status_code == 404


def test_a_stalled_request_neither_blocks_nor_spoils_its_successor(store):
    details = {"name": "a.wav", "collection": "c", "author": "owner", "folder_labels": False}
    transfer_id = begin(store, Transfer(**details, size_bytes=6))

    def stalling():
        yield b"01"
        append(store, transfer_id, 0, [b"012345"])
        yield b"xx"

    with pytest.raises(ConflictError):
        append(store, transfer_id, 0, stalling())
    assert stored_bytes(store, settle(store, transfer_id).upload_id) == b"012345"
