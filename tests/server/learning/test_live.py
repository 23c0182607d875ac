"""On real Celery workers and beat."""

import numpy as np
import psycopg

from tests.support import sounds
from tests.support.stack import Stack, wait_for


def test_a_beat_tick_trains_and_promotes_although_workers_are_killed(tmp_path):
    with (
        Stack(tmp_path / "data") as stack,
        psycopg.connect(stack.database_url, autocommit=True) as database,
        psycopg.connect(stack.database_url) as before_the_model,
        psycopg.connect(stack.database_url) as before_the_scores,
    ):

        def get(path, **params):
            return stack.client.get(f"/api/v1/{path}", params=params).raise_for_status().json()

        def kill_the_worker_of(kind):
            query = "SELECT worker FROM jobs WHERE kind = %s AND worker IS NOT NULL"
            (name,) = wait_for(lambda: database.execute(query, [kind]).fetchone(), kind)
            (worker,) = (each for each in stack.processes() if name.endswith(f"/{each.pid}"))
            worker.kill()

        parts = [sounds.chirps(10, seed=seed) for seed in range(6)]
        programme = np.concatenate([*parts[:5], sounds.claps(20, 16000), parts[5]])
        upload = stack.upload_and_wait(sounds.write(tmp_path / "a.wav", programme, 16000))
        recording = upload["files"][0]["recording_id"]
        for start in range(0, 50, 10):
            label = {"recording_id": recording, "class": "chirp", "start": start, "end": start + 5}
            stack.client.post("/api/v1/labels", json=label).raise_for_status()
        before = get("events", q="*")
        assert {"applause", "chirp"} <= {event["class"] for event in before["items"]}

        # These locks let search read, but hold each job short of its commit until it is killed.
        before_the_model.execute("LOCK TABLE models IN SHARE MODE")
        before_the_scores.execute("LOCK TABLE tracks IN SHARE MODE")
        stack.client.put("/api/v1/schedule", json={"cron": "0 0 1 1 *"}).raise_for_status()
        database.execute("UPDATE schedule SET next_run_at = now()")
        database.execute("UPDATE jobs SET due_at = now() WHERE kind = 'schedule' AND lease IS NULL")
        wait_for(lambda: any(each["stage"] for each in get("trainings")["items"]), "a training")
        for kind, held in (("train", before_the_model), ("rescore", before_the_scores)):
            kill_the_worker_of(kind)
            assert get("events", q="*") == before
            held.rollback()

        wait_for(lambda: get("trainings")["items"][0]["state"] in ("done", "failed"))
        (training,) = get("trainings")["items"]
        assert (training["trigger"], training["promoted"]) == ("schedule", True), training
        scores = np.array(get(f"recordings/{recording}/scores")["scores"]["chirp"])
        assert scores[-3:].min() > 0.5 > scores[21:26].max()
        applause = [event for event in before["items"] if event["class"] == "applause"]
        assert get("events", q="applause")["items"] == applause
