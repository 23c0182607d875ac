"""An installation to teach, over recordings of real sound or of chosen features."""

import hashlib
from datetime import UTC, datetime

import numpy as np

from earmark.ml.segments import HOP_S
from earmark.store.learning.models import active_model_id, read_rehearsal_of
from earmark.store.recordings import ensure_collection
from earmark.store.scores import write_tracks
from earmark.store.storage.features import write_features
from earmark.store.tables.recordings import Content, Recording
from tests.support.installation import Installation


class Site(Installation):
    @property
    def loaded(self):
        with self.store.transaction() as session:
            model_id = active_model_id(session)
        return self.runner.models.get(model_id)

    def rehearsal(self):
        return read_rehearsal_of(self.store.files, self.loaded.stored.spec.encoders[0].key)

    def plant(self, name, features, collection="main", recorded_at=None):
        """Index a recording that has these features and no audio. Returns its id."""
        loaded, features = self.loaded, np.asarray(features, np.float16)
        key, duration_s = loaded.stored.spec.encoders[0].key, (len(features) + 1) * HOP_S
        sha256 = hashlib.sha256(
            name.encode() + collection.encode() + features.tobytes()
        ).hexdigest()
        write_features(self.store.files, key, sha256, features)
        scores = loaded.model.score(key, features)
        with self.store.transaction() as session:
            facts = {"codec": "pcm", "sample_rate": 16000, "channels": 1, "size_bytes": 1}
            now = datetime.now(UTC)
            recording = Recording(
                name=name,
                content=Content(sha256=sha256, duration_s=duration_s, indexed_at=now, **facts),
                collection=ensure_collection(session, collection),
                recorded_at=recorded_at,
                has_time_of_day=recorded_at is not None,
            )
            session.add(recording)
            session.flush()
            tracks = {id_: scores[each] for each, id_ in loaded.stored.detector_ids.items()}
            write_tracks(session, recording.content_id, duration_s, tracks)
        return recording.id

    def label(self, recording_id, name, start, end, present=True):
        label = {"class": name, "start": start, "end": end, "present": present}
        return self.call("POST", "labels", 201, json={"recording_id": recording_id, **label})

    def label_segment(self, recording_id, name, segment, present=True):
        return self.label(recording_id, name, segment * HOP_S, (segment + 2) * HOP_S, present)

    def upload(self, path, **params):
        upload = self.send(path.read_bytes(), path.name, **params)
        self.work("unpack", "index", "label_upload")
        return self.get(upload)

    def train(self, **options):
        training = self.call("POST", "trainings", json=options, status=202)
        self.work()
        return self.get(f"trainings/{training['id']}")

    def scores(self, recording_id, name):
        """The model's own."""
        return np.array(self.get(f"recordings/{recording_id}/scores")["scores"][name])

    def active_model(self):
        return next(model for model in self.get("models")["items"] if model["active"])
