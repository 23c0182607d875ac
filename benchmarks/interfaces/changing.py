"""The steps that change something: labels, models, uploads, folders, accounts and deletions."""

import base64

from benchmarks.interfaces.bench import PROMPT, WAITED, Bench

PASSWORD = "a long passphrase"
TUS = {"Tus-Resumable": "1.0.0"}


def labels(bench: Bench, recording: int) -> None:
    """It leaves every clip labelled, and the recording with as many labels as there are clips."""
    label = {"recording_id": recording, "class": "my_knock", "start": 0, "end": 2}
    files = bench.inputs.label_files()
    for form, content in files.items():
        about = {"recording_id": recording} if form in ("Audacity", "Raven") else {}
        answer = bench.call(
            "POST /labels/import", note=form, need_s=2, params=about, content=content
        )
        assert answer.json()["imported"] == len(bench.inputs.kinds), answer.text
        if form not in ("Raven", "CSV"):
            bench.call("POST /labels/undo", note="an import", need_s=WAITED)
    (sheet := bench.scratch / "labels.csv").write_bytes(files["CSV"])
    bench.run("labels import", sheet, note="again", need_s=2, once=True)

    bench.call("POST /classes", json={"name": "my_knock"})
    bench.call("POST /labels", json=label)
    crowded = label | {"class": "my_cue"}
    added = bench.call("POST /labels", note="among many", json=crowded).json()["id"]
    bench.get("/labels/ID", added)
    bench.call("PATCH /labels/ID", added, json={"end": 2.5})
    bench.call("DELETE /labels/ID", added)
    bench.run("labels add", recording, "my_knock", 2, 3, once=True)
    bench.call("POST /labels/complete", json=label)
    bench.get("/labels")
    bench.get("/labels", note="of a recording", recording_id=recording)
    for form in "csv", "audacity", "raven", "dcase":
        bench.get("/labels", note=f"all as {form}", need_s=WAITED, format=form)
    bench.run("labels export", need_s=WAITED)
    bench.get("/classes/ID", "my_tune" if len(bench.inputs.kinds) > 1 else "my_cue")
    bench.call("PATCH /classes/ID", "my_knock", json={"name": "my_rap"})
    bench.call("DELETE /classes/ID", "my_rap", params={"force": True})

    bench.get("/events", note="a class with many labels", q="my_ovation")
    bench.get("/totals", note="with many labels", need_s=PROMPT)
    bench.get("/suggestions", note="taught class", need_s=WAITED, **{"class": "my_ovation"})
    bench.call(
        "DELETE /classes/ID", "my_cue", note="many labels", need_s=WAITED, params={"force": True}
    )


def models(bench: Bench) -> None:
    bench.run("retrain", note="with rescoring", need_s=bench.bulk_s(500, 5000) + 3, once=True)
    training = bench.call("POST /trainings").json()["id"]
    bench.wait("GET /trainings/ID", training, lambda each: each["finished_at"])
    bench.get("/trainings")
    bench.get("/trainings/ID", training)
    bench.get("/schedule")
    bench.call("PUT /schedule", json={"cron": "0 4 * * *"})
    bench.run("schedule")
    bench.get("/models")
    bench.get("/models/ID", 1)
    bench.run("models list")
    bench.run("models activate", 1, note="rolling back", once=True)
    bench.call("POST /models/ID/activate", 1)
    zipped = bench.get("/models/ID/export", 1, need_s=WAITED).content
    imported = bench.call("POST /models", need_s=WAITED, content=zipped).json()["id"]
    bench.call("DELETE /models/ID", imported)
    bench.run("models export", 1, bench.scratch / "model", need_s=WAITED, once=True)
    bench.run("models import", bench.scratch / "model", need_s=WAITED, once=True)


def uploads(bench: Bench, finished: int) -> None:
    """The recording's bytes are known by now, so these time no indexing."""
    content = bench.inputs.recording.read_bytes()
    sending_s = WAITED + len(content) / 200e6
    upload = bench.call("POST /uploads", need_s=sending_s, content=content).json()["id"]
    bench.call("OPTIONS /tus", headers=TUS)
    name = base64.b64encode(bench.inputs.recording.name.encode()).decode()
    new = TUS | {"Upload-Length": str(len(content)), "Upload-Metadata": f"filename {name}"}
    kept, dropped = (
        bench.call("POST /tus", headers=new).headers["Location"].rpartition("/")[2] for _ in "ab"
    )
    piece = TUS | {"Upload-Offset": "0", "Content-Type": "application/offset+octet-stream"}
    sent = bench.call("PATCH /tus/ID", kept, need_s=sending_s, headers=piece, content=content)
    bench.call("HEAD /tus/ID", kept, headers=TUS)
    bench.call("DELETE /tus/ID", dropped, headers=TUS)
    broken = bench.send("POST /uploads", params={"name": "a.mp3"}, content=b"no sound").json()["id"]
    for each in upload, sent.headers["Earmark-Upload-Id"], broken:
        bench.wait("GET /uploads/ID", each, lambda answer: answer["state"] in ("done", "failed"))
    for action in "retry", "cancel":
        bench.call(f"POST /uploads/ID/{action}", broken)
    bench.call("DELETE /uploads/ID", finished)


def folders(bench: Bench) -> None:
    path = bench.inputs.folder
    bench.get("/roots", path=path)
    folder = bench.call("POST /folders", json={"path": str(path), "collection": "watched"})
    at = folder.json()["id"]
    with bench.step("A watched folder of known files is in step", bench.bulk_s(1000)):
        bench.wait("GET /folders/ID", at, lambda each: not each["scanning"])
    bench.run("watch", path, note="nothing new", need_s=WAITED, once=True)
    bench.get("/folders")
    bench.get("/folders/ID", at)
    bench.call("PATCH /folders/ID", at, json={"every_minutes": None})
    bench.call("POST /folders/ID/scan", at)
    bench.wait("GET /folders/ID", at, lambda each: not each["scanning"])
    bench.call("DELETE /folders/ID", at, need_s=WAITED)


def people(bench: Bench) -> None:
    """Hashing a password is slow on purpose."""
    person = {"name": "front desk", "password": PASSWORD}
    account = bench.call("POST /accounts", need_s=WAITED, json=person).json()["id"]
    bench.call("PATCH /accounts/ID", account, json={"role": "editor"})
    bench.get("/accounts")
    token = bench.call("POST /tokens", json={"name": "nightly"}).json()["id"]
    bench.get("/tokens")
    bench.call("DELETE /tokens/ID", token)
    bench.call("POST /session", need_s=WAITED, json=person)
    by_cookie = {"Authorization": "", "X-Requested-With": "earmark"}
    bench.call("GET /session", headers=by_cookie)
    change = {"current": PASSWORD, "new": PASSWORD.upper()}
    bench.call("PUT /session/password", need_s=WAITED, headers=by_cookie, json=change)
    bench.call("DELETE /session", headers=by_cookie)
    bench.call("DELETE /accounts/ID", account)


def upkeep(bench: Bench) -> None:
    backup, copying_s = bench.scratch / "backup", bench.bulk_s(1000, 20_000)
    bench.run("migrate", need_s=2, once=True)
    bench.run("check", need_s=copying_s, once=True)
    bench.run("backup", backup, need_s=copying_s, once=True)
    restored = "--data", bench.scratch / "restored"
    bench.run("restore", backup, *restored, need_s=copying_s + 3, once=True)


def housekeeping(bench: Bench, recording: int) -> None:
    """It leaves no clips."""
    ids = [int(line.split()[0]) for line in bench.stack.run("recordings").stdout.splitlines()[1:]]
    bench.call("PATCH /recordings/ID", recording, json={"name": "gala.mp3"})
    bench.call("POST /recordings/move", need_s=WAITED, json={"ids": ids, "collection": "clips"})
    collections = bench.send("GET /collections").json()["items"]
    at = next(each["id"] for each in collections if each["name"] == "clips")
    bench.call("PATCH /collections/ID", at, json={"name": "old"})
    bench.call("DELETE /recordings/ID", recording, params={"force": True})
    bench.call("DELETE /collections/ID", at, need_s=bench.bulk_s(10_000), params={"force": True})
