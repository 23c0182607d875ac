"""An installation inside the test's own process: the API, and a worker that runs when told to."""

import contextlib
import io
import itertools

import soundfile
from sqlalchemy import func, select, text, update

from earmark.migrations.upgrade import upgrade
from earmark.server.app import create_app
from earmark.store.operations.checking import check
from earmark.store.settings import Settings
from earmark.store.tables.jobs import Job
from earmark.workers.runner import Runner
from tests.support import sounds
from tests.support.accounts import bearer

RATE = 16_000

_seeds = itertools.count(7_000)


def wav(seconds=6, sound=sounds.melody, seed=None, title=None):
    """A WAV file's bytes. Unless a seed is given, no other has the same sound."""
    samples = sound(seconds, RATE, next(_seeds) if seed is None else seed)
    file = io.BytesIO()
    with soundfile.SoundFile(file, "w", RATE, 1, "PCM_16", format="WAV") as writing:
        if title:
            writing.title = title
        writing.write(samples)
    return file.getvalue()


def zipped(files):
    return sounds.write_zip(io.BytesIO(), files).getvalue()


def states(upload):
    return {file["name"]: file["state"] for file in upload["files"]}


class Installation:
    def __init__(self, env):
        self.env = env
        self.settings = Settings.from_env(env)
        upgrade(self.settings)
        self.app = create_app(self.settings)
        self.store = self.app.extensions["store"]
        self.client = bearer(self.app, self.settings.ensure_token())
        self.runner = Runner(self.store)

    @classmethod
    @contextlib.contextmanager
    def running(cls, services, data, **variables):
        site = cls(services.fresh_env(data) | variables)
        yield site
        site.store.engine.dispose()

    def call(self, method, path, /, status=200, *, json=None, data=None, **params):
        """The answer's JSON, or else its bytes."""
        url = f"/api/v1/{path.removeprefix('/')}"
        with self.client.open(
            url, method=method, query_string=params, json=json, data=data
        ) as answer:
            answer.get_data()
        assert answer.status_code == status, answer.text
        return answer.json if answer.is_json else answer.data

    def get(self, path, /, status=200, **params):
        return self.call("GET", path, status, **params)

    def send(self, content, name="a.wav", **params):
        """Upload without indexing, and return the upload's path."""
        upload = self.call("POST", "/uploads", 202, data=content, name=name, **params)
        return f"/uploads/{upload['id']}"

    def add(self, content, name="a.wav", **params):
        upload = self.send(content, name, **params)
        self.work()
        return self.get(upload)

    def work(self, *kinds):
        """Run the jobs of these kinds, or all, with no pause before those that are tried again."""
        wanted = [Job.kind.in_(kinds)] if kinds else []
        again = update(Job).where(Job.attempts > 0, Job.lease.is_(None), ~Job.paused, *wanted)
        while True:
            self.runner.drain(*wanted)
            with self.store.transaction() as session:
                if not session.scalars(again.values(due_at=func.now()).returning(Job.id)).all():
                    return

    def hurry(self):
        """As if every lease and every pause had run out."""
        self.sql("UPDATE jobs SET due_at = now()")

    def sql(self, statement):
        with self.store.transaction() as session:
            result = session.execute(text(statement))
            return result.all() if result.returns_rows else None

    def jobs(self):
        with self.store.transaction() as session:
            return session.scalars(select(Job).order_by(Job.id)).all()

    def names(self, collection):
        items = self.get("/recordings", collection=collection, limit=1000)["items"]
        return {item["name"]: item["id"] for item in items}

    def findings(self):
        return check(self.store, hashing=True, advance=lambda *_: None)
