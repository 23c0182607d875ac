import pytest

from earmark.ml.errors import DecodeError
from tests.support import sounds


def labels_in(site, collection):
    labels = site.get("labels", collection=collection)["items"]
    return sorted((e["recording"], e["class"], e["start"], e["end"], e["rest"]) for e in labels)


@pytest.fixture
def wav(tmp_path, request):
    """Makes four seconds that no other test has."""

    def make(number):
        seed = [number, *request.node.name.encode()]
        return sounds.write(tmp_path / f"{number}.wav", sounds.noise(4, 8000, seed), 8000)

    return make


def test_label_files_in_an_archive_attach_by_path_and_only_once(site, wav, tmp_path):
    files = {
        "pond/a.txt": b"1,000000\t2,000000\tfrog\n",
        "pond/a.wav": wav(1),
        "wood/a.wav": wav(2),
        "sheet.csv": b"file;start;end;class\nwood/a.wav;0:01;0:03;crow\na.wav;1;2;owl\n",
        "guesses.csv": b"file,start,end,class,score\npond/a.wav,0,3,toad,0.61\n",
        "README.txt": b"Recorded in May.",
    }
    archive = sounds.write_zip(tmp_path / "survey.zip", files)
    upload = site.upload(archive, collection="survey")
    expected = [("pond/a.wav", "frog", 1, 2, False), ("wood/a.wav", "crow", 1, 3, False)]
    assert upload["state"] == "done"
    assert labels_in(site, "survey") == expected
    told = {file["name"]: file for file in upload["files"]}
    assert 'Line 3: "a.wav" could be' in told["sheet.csv"]["message"]
    assert told["README.txt"]["state"] == told["guesses.csv"]["state"] == "skipped"

    site.upload(archive, collection="survey")
    assert labels_in(site, "survey") == expected


def test_a_label_file_sent_later_finds_its_recording_in_the_collection(site, wav, tmp_path):
    site.upload(wav(1), collection="later")
    (late := tmp_path / "1.txt").write_text("0.5\t0.5\tclick\n")
    assert site.upload(late, collection="later")["state"] == "done"
    assert labels_in(site, "later") == [("1.wav", "click", 0.5, 0.5, False)]


def test_labels_reach_a_recording_that_is_indexed_only_when_retried(
    site, wav, tmp_path, monkeypatch
):
    def fail(*_, **__):
        raise DecodeError("Not today.")

    archive = sounds.write_zip(tmp_path / "a.zip", {"a.wav": wav(1), "a.txt": b"1\t2\tfrog"})
    with monkeypatch.context() as patch:
        patch.setattr("earmark.workers.jobs.index.analyse", fail)
        upload = site.upload(archive, collection="retried")
    assert upload["state"] == "failed"
    site.call("POST", f"uploads/{upload['id']}/retry", 202)
    site.work()
    assert labels_in(site, "retried") == [("a.wav", "frog", 1, 2, False)]


def test_folder_names_are_labels_only_on_request(site, wav, tmp_path):
    files = {"set/Tree Frog/a.wav": wav(1), "set/crow/a.wav": wav(2), "loose.wav": wav(3)}
    archive = sounds.write_zip(tmp_path / "set.zip", files)
    site.upload(archive, collection="folders")
    assert labels_in(site, "folders") == []
    site.upload(archive, collection="folders", folder_labels=True)
    assert labels_in(site, "folders") == [
        ("set/Tree Frog/a.wav", "Tree Frog", 0, 4, False),
        ("set/crow/a.wav", "crow", 0, 4, False),
    ]


def test_an_import_names_bad_rows_adds_nothing_twice_and_is_undone_whole(site, wav):
    site.upload(wav(1), collection="rows")
    sheet = b"file,start,end,class\n1.wav,0,1,frog\n1.wav,2,3,Frog\n2.wav,0,1,frog\n1.wav,9,10,frog"
    first = site.call("POST", "labels/import", data=sheet, collection="rows")
    assert (first["imported"], first["classes"]) == (2, ["frog"])
    assert [row["line"] for row in first["rejected"]] == [4, 5]
    second = site.call("POST", "labels/import", data=sheet, collection="rows")
    assert (second["imported"], second["duplicates"]) == (0, 2)
    site.call("POST", "labels/undo", json={"change_id": first["change_id"]})
    assert labels_in(site, "rows") == []


def test_complete_marks_the_recording_as_fully_labelled(site, wav):
    recording = site.upload(wav(1), collection="whole")["files"][0]["recording_id"]
    options = {"recording_id": recording, "complete": True}
    answer = site.call("POST", "labels/import", data=b"0\t1\tfrog\n", **options)
    assert (answer["imported"], answer["completed"]) == (1, 1)
    assert labels_in(site, "whole") == [
        ("1.wav", "frog", 0, 1, False),
        ("1.wav", "frog", 0, 4, True),
    ]


def test_a_file_that_holds_no_labels_is_refused(site):
    problem = site.call("POST", "labels/import", data=b"Dear all,\nsee you.", status=400)
    assert "no Audacity, Raven or DCASE file" in problem["detail"]
