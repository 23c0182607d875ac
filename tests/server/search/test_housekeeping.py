from datetime import datetime

from sqlalchemy import text


def count(archive, table):
    with archive.store.snapshot() as session:
        return session.scalar(text(f"SELECT count(*) FROM {table}"))


def collections(archive):
    return {each["name"]: each for each in archive.get("collections")["items"]}


def test_renaming_and_moving_show_in_search_at_once(archive):
    entry = archive.add(5, {"music": [0.9]}, recorded_at=datetime(2020, 1, 1, 5))
    other = archive.add(5, {"music": [0.8]})
    archive.get("events", q="music")

    def change(**changes):
        return archive.call("PATCH", f"recordings/{entry.id}", json=changes).json

    changed = change(name=" ../live\\take 1.wav", collection="tour")
    assert (changed["name"], changed["collection"]) == ("live/take 1.wav", "tour")
    assert changed["recorded_at"] == "2020-01-01T05:00:00"
    assert change(name="live/20240531_043000.WAV")["recorded_at"] == "2024-05-31T04:30:00"
    [hit] = archive.get("events", q="music", collection="tour", recorded_from="2024-05-31")["items"]
    assert hit["recording"] == "live/20240531_043000.WAV"

    move = {"ids": [other.id, 999], "collection": "tour"}
    archive.call("POST", "recordings/move", json=move, status=404)
    assert collections(archive)["tour"]["recordings"] == 1
    archive.call("POST", "recordings/move", json=move | {"ids": [other.id]}, status=204)
    tour = f"collections/{collections(archive)['tour']['id']}"
    archive.call("PATCH", tour, json={"name": "main"}, status=409)
    archive.call("PATCH", tour, json={"name": "2024 tour"})
    assert len(archive.get("events", q="music", collection="2024 tour")["items"]) == 2


def test_a_collection_is_the_same_in_any_letter_case(archive):
    first, second = (archive.add(5, {"music": [0.9]}) for _ in range(2))
    typed = " E\u0301TE\u0301"
    for entry, name in (first, "Été"), (second, typed):
        change = {"collection": name, "name": f"Café/Noël {entry.id}.wav"}
        moved = archive.call("PATCH", f"recordings/{entry.id}", json=change).json
        assert moved["collection"] == "Été"
    place = {"collection": typed, "folder": "CAFE\u0301", "name": "noe\u0308l"}
    place |= {"uploaded_to": "9999-12-31"}
    assert len(archive.get("events", q="music", **place)["items"]) == 2

    sheet = f"collection,file,start,end,class\nété,Noël {first.id}.wav,0,1,frog"
    archive.client.post("/api/v1/labels/import?collection=ÉTÉ", data=sheet)
    assert len(archive.get("labels", collection=typed)["items"]) == 1
    paths = {name: f"collections/{each['id']}" for name, each in collections(archive).items()}
    archive.call("PATCH", paths["main"], json={"name": "été"}, status=409)
    archive.call("PATCH", paths["Été"], json={"name": "été"})


def test_deleting_what_carries_labels_says_so_first(archive):
    entry = archive.add(20, {"music": [0.9]}, collection="old")
    twin = archive.copy(entry, name="twin.wav", collection="old")
    kept = archive.copy(entry, collection="kept")
    archive.label(entry, "music", 0, 5)
    archive.label(entry, "speech", 0, 5)

    # While another recording has the content, no label is at stake.
    archive.call("DELETE", f"recordings/{twin.id}", status=204)
    archive.call("DELETE", f"collections/{collections(archive)['old']['id']}", status=204)
    assert list(collections(archive)) == ["kept"]
    assert archive.get("events", q="speech")["items"][0]["recording_id"] == kept.id

    last = f"collections/{collections(archive)['kept']['id']}"
    for path in (f"recordings/{kept.id}", last):
        problem = archive.call("DELETE", path, status=409).json
        assert problem["labels"] == 2
        assert "2 labels" in problem["detail"]
    assert (count(archive, "labels"), count(archive, "recordings")) == (2, 1)

    archive.call("DELETE", last, force=True, status=204)
    for table in ("labels", "recordings", "contents", "tracks", "events", "collections"):
        assert count(archive, table) == 0
    archive.call("DELETE", last, status=404)
    archive.call("DELETE", f"recordings/{kept.id}", status=404)
