"""The client commands, against a real server."""

import codecs
import csv
import io
import socket
import subprocess
import sys
import zipfile

import click
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.cli import client
from earmark.cli.main import COMMANDS, main
from earmark.cli.output import clock
from tests.support import sounds
from tests.support.stack import EARMARK

COLLECTION = "commands"


@pytest.fixture(scope="module")
def recording_id(stack, tmp_path_factory):
    """Silence from 10 s to 20 s."""
    samples = np.concatenate([sounds.claps(10, seed=611), sounds.silence(10), sounds.claps(10)])
    path = sounds.write(tmp_path_factory.mktemp("commands") / "gala night.wav", samples)
    return stack.upload_and_wait(path, collection=COLLECTION)["files"][0]["recording_id"]


def output(stack, *arguments):
    result = stack.run(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_every_listed_command_exists():
    names = [name for group in COMMANDS.values() for name in group]
    assert [main.get_command(click.Context(main), name).name for name in names] == names


def test_client_commands_load_nothing_heavy():
    modules = {f"earmark.cli.{module}" for module, _ in COMMANDS["Use a server"].values()}
    code = f"import sys, earmark.cli.main, {', '.join(modules)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "numpy", "sqlalchemy", "flask", "celery", "pydantic"} & set(loaded)


def test_search_prints_a_table_or_an_export(stack, recording_id):
    query = ["search", "silence", "and", "not", "music", "-c", COLLECTION]
    [row] = csv.DictReader(io.StringIO(output(stack, *query, "--format", "CSV")))
    assert row["collection"] == COLLECTION
    start, end = float(row["start"]), float(row["end"])
    assert (start, end) == pytest.approx((10, 20), abs=3)

    heading, line = output(stack, *query).splitlines()
    assert heading.split()[:3] == ["SCORE", "START", "END"]
    assert line.split()[1:3] == [clock(start), clock(end)]
    assert line.endswith("gala night.wav")
    assert output(stack, *query, "--min-duration", "0:25") == ""
    assert len(output(stack, *query, "--segments", "--limit", "2").splitlines()) == 3


def test_search_saves_exports_and_a_failed_one_keeps_the_old_file(stack, recording_id, tmp_path):
    query = ["search", "silence", "--recording-id", recording_id]
    output(stack, *query, "-f", "clips", "-o", tmp_path / "clips.zip")
    with zipfile.ZipFile(tmp_path / "clips.zip") as clips:
        assert len([name for name in clips.namelist() if name.endswith(".wav")]) == 1

    output(stack, *query, "-o", tmp_path / "hits.VTT")
    failed = stack.run("search", "rain or aplause", "-o", tmp_path / "hits.VTT")
    assert failed.returncode == 1
    assert '"applause"' in failed.stderr
    assert "  rain or aplause\n          ^^^^^^^" in failed.stderr
    assert (tmp_path / "hits.VTT").read_text().startswith("WEBVTT")


def test_a_csv_that_is_redirected_to_a_file_opens_in_a_spreadsheet(stack, recording_id, tmp_path):
    command = [*EARMARK, "search", "silence", "-c", COLLECTION, "-f", "csv"]
    with (tmp_path / "hits.csv").open("w") as file:
        subprocess.run(command, stdout=file, env=stack.env, check=True)
    assert (tmp_path / "hits.csv").read_bytes().startswith(codecs.BOM_UTF8 + b"collection,")


def test_search_offers_every_parameter_of_the_api(stack):
    operation = stack.client.get("/openapi.json").json()["paths"]["/api/v1/events"]["get"]
    offered = {each.name.rstrip("_") for each in main.get_command(None, "search").params}
    assert {each["name"] for each in operation["parameters"]} - offered == {"q", "cursor"}


def test_lists_show_what_a_search_can_name(stack, recording_id):
    listed = output(stack, "recordings", "-c", COLLECTION).splitlines()[1].split()
    assert listed == [str(recording_id), "0:00:30.0", COLLECTION, "gala", "night.wav"]
    assert ["1", "0:00:30.0", COLLECTION] in map(
        str.split, output(stack, "collections").splitlines()
    )
    assert "\napplause " in output(stack, "classes")
    assert "gala night.wav" in output(stack, "similar", recording_id, "0:00:02.5", "-c", COLLECTION)


def test_labels_go_in_and_come_out(stack, recording_id, tmp_path):
    path = tmp_path / "gala night.txt"
    path.write_text("1.0\t3.0\train\n500\t503\train\n")
    result = stack.run("labels", "import", path, "-c", COLLECTION)
    assert result.returncode == 1
    assert "1 label imported, 0 already there, 1 rejected" in result.stdout
    assert "gala night.txt:2: " in result.stderr

    exported = output(stack, "labels", "export", "-c", COLLECTION)
    [row] = csv.DictReader(io.StringIO(exported))
    assert (row["class"], float(row["start"]), float(row["end"])) == ("rain", 1, 3)
    for label in stack.client.get(f"/api/v1/labels?recording_id={recording_id}").json()["items"]:
        stack.client.delete(f"/api/v1/labels/{label['id']}").raise_for_status()


def test_a_label_is_added_with_times_as_they_are_printed(stack, recording_id):
    suggest = ["suggestions", "silence", "--recording-id", recording_id]
    _, found, start, end = output(stack, *suggest).splitlines()[1].split()[:4]
    added = output(stack, "labels", "add", found, "Rain", start, end, "--absent")
    assert added == f"rain is absent from {start} to {end} of gala night.wav.\n"
    [label] = stack.client.get(f"/api/v1/labels?recording_id={recording_id}").json()["items"]
    stack.client.delete(f"/api/v1/labels/{label['id']}").raise_for_status()
    assert (clock(label["start"]), clock(label["end"]), label["present"]) == (start, end, False)


def test_totals_give_the_time_and_share_of_a_class(stack, recording_id):
    [event] = stack.client.get(f"/api/v1/events?q=silence&collection={COLLECTION}").json()["items"]
    seconds = event["end"] - event["start"]
    _, line = output(stack, "totals", "silence", "-c", COLLECTION).splitlines()
    assert line.split()[:5] == ["silence", clock(seconds), f"{seconds / 30:.1%}", "1", "0:00:30.0"]


def test_the_schedule_is_changed_and_shown(stack):
    before = stack.client.get("/api/v1/schedule").json()
    shown = output(stack, "schedule", "0 4 29 2 *", "--timezone", "Europe/Berlin")
    assert shown.startswith("0 4 29 2 * (Europe/Berlin): next at 20")
    assert output(stack, "schedule", "--off").startswith("0 4 29 2 * (Europe/Berlin): off.")
    del before["next_run_at"]
    stack.client.put("/api/v1/schedule", json=before).raise_for_status()


def test_a_mistyped_name_or_value_is_named(stack, recording_id):
    assert f'Did you mean "{COLLECTION}"?' in stack.run("totals", "-c", "Comands").stderr
    assert "gala night" in output(stack, "recordings", "-c", COLLECTION.upper())
    refused = stack.run("totals", "--recorded-from", "soon")
    assert (refused.returncode, "'--recorded-from'" in refused.stderr) == (2, True)


def test_exit_codes_tell_a_missing_server_from_a_wrong_token(stack, tmp_path):
    assert stack.run("classes", "--token", "wrong").returncode == 4
    assert stack.run("classes", "--data", tmp_path).returncode == 3
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = stack.run("classes", "--url", f"127.0.0.1:{closed.getsockname()[1]}")
    assert (result.returncode, result.stderr[:21]) == (3, "Error: No answer from")


@pytest.mark.parametrize(
    ("address", "root", "token"),
    [
        ("localhost:8123", "http://localhost:8123", "local"),
        ("http://[::1]:8123/api/v1/", "http://[::1]:8123", "local"),
        ("https://earmark.example/#token=a%2Bb", "https://earmark.example", "a+b"),
        ("https://earmark.example", None, None),
    ],
)
def test_an_address_is_read_as_typed_and_the_local_token_stays_here(
    monkeypatch, tmp_path, address, root, token
):
    (tmp_path / "token").write_text("local\n")
    monkeypatch.setattr(client, "Client", lambda url, token: (str(url), token))
    monkeypatch.delenv("EARMARK_TOKEN", raising=False)
    monkeypatch.setenv("EARMARK_DATA", str(tmp_path))
    monkeypatch.setenv("EARMARK_URL", address)
    if root:
        assert client.connect() == (root, token)
    else:
        with pytest.raises(client.RefusedError, match="Set EARMARK_TOKEN"):
            client.connect()


@settings(derandomize=True, deadline=None)
@given(st.floats(0, 1e7))
def test_a_printed_time_is_within_a_twentieth_of_a_second(seconds):
    hours, minutes, rest = map(float, clock(seconds).split(":"))
    assert max(minutes, rest) < 60
    assert hours * 3600 + minutes * 60 + rest == pytest.approx(seconds, abs=0.0501)
