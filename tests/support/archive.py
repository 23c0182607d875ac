"""The API over an archive whose scores and features a test chooses, with no audio behind them."""

import contextlib
import hashlib
import itertools
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from earmark.migrations.upgrade import migrate
from earmark.ml.segments import segment_count, segments_about
from earmark.server.app import create_app
from earmark.store.classes import fold
from earmark.store.recordings import ensure_collection
from earmark.store.scores import write_tracks
from earmark.store.settings import Settings
from earmark.store.storage.features import write_features
from earmark.store.tables import models
from earmark.store.tables.recordings import Content, Recording
from tests.support.accounts import bearer

CLASSES = {"applause": ["clapping"], "music": [], "speech": [], "church bells": []}
ENCODER, SIZE = "made-up", 200
UPLOADED = datetime(2026, 3, 1, 12, tzinfo=UTC)


@dataclass
class Entry:
    """A recording, as the test made it. Those of one content share `model` and `verdicts`."""

    id: int
    name: str
    collection: str
    recorded_at: datetime | None
    created_at: datetime
    content_id: int
    duration_s: float
    model: dict
    verdicts: dict = field(default_factory=dict)

    def modelled(self, name):
        return self.model.get(name, np.zeros(segment_count(self.duration_s)))

    def searched(self, name):
        scores = self.modelled(name).copy()
        for segment, present in self.verdicts.get(name, {}).items():
            scores[segment] = present
        return scores


class Archive:
    def __init__(self, app):
        self.store = app.extensions["store"]
        self.client = bearer(app, self.store.settings.ensure_token())
        self.entries = []
        # Ids far apart lie in several shards.
        self._content_ids = itertools.count(1, 37)
        with self.store.transaction() as session:
            session.add(models.Encoder(key=ENCODER, name=ENCODER, size=SIZE))
            session.add_all(
                models.SoundClass(name=name, key=fold(name), aliases=aliases)
                for name, aliases in CLASSES.items()
            )
        self.activate("first")

    @classmethod
    @contextlib.contextmanager
    def running(cls, services, data):
        app = create_app(Settings.from_env(services.fresh_env(data)))
        migrate(app.extensions["store"], "head")
        yield cls(app)
        app.extensions["store"].engine.dispose()

    def activate(self, run_key, rescore=None):
        """A new model, whose scores for a content are `rescore(the old scores)`."""
        with self.store.transaction() as session:
            run = models.Run(key=run_key, encoder_key=ENCODER)
            detectors = [models.Detector(run=run, output=n) for n in range(len(CLASSES))]
            session.add_all([*detectors, model := models.Model(fingerprint="", origin="import")])
            session.flush()
            self._detectors = {name: d.id for name, d in zip(CLASSES, detectors, strict=True)}
            session.add_all(
                models.ModelClass(model_id=model.id, class_id=number, detector_id=detector.id)
                for number, detector in enumerate(detectors, 1)
            )
            for entry in {entry.content_id: entry for entry in self.entries}.values():
                entry.model.update({name: rescore(old) for name, old in entry.model.items()})
                self._write(session, entry.content_id, entry.duration_s, entry.model)
            session.merge(models.ActiveModel(one=True, model_id=model.id))

    def add(self, duration_s, scores=None, *, features=None, **recording):
        count, content_id = segment_count(duration_s), next(self._content_ids)
        model = {name: np.zeros(count) for name in CLASSES}
        for name, track in (scores or {}).items():
            model[name][: len(track)] = track
        sha256 = hashlib.sha256(str(content_id).encode()).hexdigest()
        if features is not None:
            write_features(self.store.files, ENCODER, sha256, features)
        with self.store.transaction() as session:
            facts = {"codec": "pcm", "sample_rate": 16000, "channels": 1, "size_bytes": 1}
            facts |= {"duration_s": duration_s, "indexed_at": datetime.now(UTC)}
            session.add(Content(id=content_id, sha256=sha256, **facts))
            session.flush()
            self._write(session, content_id, duration_s, model)
        return self._name((content_id, duration_s, model, {}), **recording)

    def copy(self, entry, **recording):
        shared = entry.content_id, entry.duration_s, entry.model, entry.verdicts
        return self._name(shared, **recording)

    def label(self, entry, name, start, end, present=True):
        label = {"class": name, "start": start, "end": end, "present": present}
        self.call("POST", "labels", json={"recording_id": entry.id, **label}, status=201)
        for segment in segments_about(start, end, entry.duration_s):
            entry.verdicts.setdefault(name, {})[segment] = present

    def call(self, method, path, *, status=200, json=None, **params):
        answer = self.client.open(f"/api/v1/{path}", method=method, query_string=params, json=json)
        with answer:
            answer.get_data()
        assert answer.status_code == status, answer.text
        return answer

    def get(self, path, *, status=200, **params):
        return self.call("GET", path, status=status, **params).json

    def pages(self, path, **params):
        page = self.get(path, **params)
        items = page["items"]
        while page["next"]:
            assert len(page["items"]) == params.get("limit", 100)
            page = self.get(path, **params, cursor=page["next"])
            assert page["items"]
            items += page["items"]
        return items

    def _write(self, session, content_id, duration_s, model):
        tracks = {self._detectors[name]: track for name, track in model.items()}
        write_tracks(session, content_id, duration_s, tracks)

    def _name(
        self, content, name="a.wav", collection="main", recorded_at=None, created_at=UPLOADED
    ):
        with self.store.transaction() as session:
            recording = Recording(
                content_id=content[0],
                name=name,
                collection=ensure_collection(session, collection),
                recorded_at=recorded_at,
                has_time_of_day=recorded_at is not None,
                created_at=created_at,
            )
            session.add(recording)
        self.entries.append(
            Entry(recording.id, name, collection, recorded_at, created_at, *content)
        )
        return self.entries[-1]
