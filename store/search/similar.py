"""Sounds like this: the segments nearest to an example, spread over places and recordings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from earmark.ml.errors import EarmarkError
from earmark.ml.segments import HOP_S, WINDOW_S, segment_count, segments_about
from earmark.ml.spec import EncoderSpec
from earmark.store.database import Store
from earmark.store.recordings import get_recording
from earmark.store.search.filters import Filters
from earmark.store.search.nearest import Scanner, Span, Vectors, unit
from earmark.store.search.sources import Source, read_sources
from earmark.store.storage.features import read_features
from earmark.store.tables.models import ActiveModel, Detector, Encoder, ModelClass, Run

CANDIDATES = 1000
NEIGHBOURS = 2  # segments on each side that overlap or touch a segment
PER_RECORDING = 3
FEWEST_PLACES = 100  # where there are few recordings, each may give more, up to this in all
EXAMPLE_SEGMENTS = 2000  # a longer example is sampled evenly

Place = tuple[float, int, int]  # minus the cosine, the content and the segment


@dataclass(frozen=True)
class Example:
    encoder: Encoder
    direction: Vectors
    span: Span | None = None  # where it lies, if it is in the archive


@dataclass(frozen=True)
class Likeness:
    source: Source
    start_s: float
    end_s: float
    cosine: float
    place: Place


def main_encoder(session: Session) -> Encoder:
    return encoders_by_use(session)[0]


def encoders_by_use(session: Session) -> Sequence[Encoder]:
    """The active model's. The first is the one that most of its classes use."""
    return session.scalars(
        select(Encoder)
        .join(Run)
        .join(Detector)
        .join(ModelClass)
        .join(ActiveModel, ActiveModel.model_id == ModelClass.model_id)
        .group_by(Encoder.key)
        .order_by(func.count().desc(), Encoder.key)
    ).all()


def direction_of(features: NDArray[np.floating]) -> Vectors:
    return unit(features[:: 1 + len(features) // EXAMPLE_SEGMENTS]).mean(axis=0)


def example_at(
    store: Store, session: Session, recording_id: int, start_s: float, end_s: float | None
) -> Example:
    """A time range or, without an end, the segment that starts nearest to `start_s`."""
    content = get_recording(session, recording_id).content
    duration_s = content.duration_s or 0
    if start_s > duration_s or (start_s == duration_s and end_s):
        raise EarmarkError(f"Recording {recording_id} ends at {duration_s:g} s, before `start`.")
    if end_s is None:
        first = last = min(round(start_s / HOP_S), segment_count(duration_s) - 1)
    else:
        first, last = segments_about(start_s, end_s, duration_s)[[0, -1]].tolist()
    encoder = main_encoder(session)
    spec = EncoderSpec(key=encoder.key, name=encoder.name, size=encoder.size)
    direction = direction_of(read_features(store.files, spec, content.sha256)[first : last + 1])
    return Example(encoder, direction, Span(content.id, range(first, last + 1)))


def find_similar(
    store: Store,
    session: Session,
    example: Example,
    filters: Filters,
    *,
    limit: int,
    after: Place | None = None,
    per_recording: int | None = None,
    elsewhere: bool = False,
) -> list[Likeness]:
    """Every page is cut from the same candidates, so pages neither overlap nor skip."""
    scanner = Scanner(store, session, example.encoder, filters)
    searched = len(scanner.selection.rows)
    most = per_recording or max(PER_RECORDING, FEWEST_PLACES // max(1, searched))
    room: defaultdict[int, int] = defaultdict(lambda: most)
    without = None
    if span := example.span:
        reach = 2**40 if elsewhere else NEIGHBOURS
        near = range(span.segments.start - reach, span.segments.stop + reach)
        without = Span(span.content_id, near)
        room[span.content_id] = per_recording or (PER_RECORDING if searched > 1 else most)
    # Each hit hides its neighbours, and the codes' order is only roughly right.
    most_each = 4 * most * (2 * NEIGHBOURS + 1)
    found = scanner.nearest(
        example.direction, count=CANDIDATES, most_each=most_each, without=without
    )

    hidden: set[tuple[int, int]] = set()
    kept: list[tuple[Place, int]] = []
    columns = found.cosines, found.content_ids, found.segments, found.recording_ids
    for cosine, content_id, segment, recording_id in zip(
        *(c.tolist() for c in columns), strict=True
    ):
        if room[content_id] and (content_id, segment) not in hidden:
            room[content_id] -= 1
            hidden.update((content_id, segment + k) for k in range(-NEIGHBOURS, NEIGHBOURS + 1))
            kept.append(((-cosine, content_id, segment), recording_id))
    page = [each for each in kept if after is None or each[0] > after][:limit]

    sources = read_sources(session, (recording_id for _, recording_id in page))
    likenesses = []
    for place, recording_id in page:
        source, start_s = sources[recording_id], place[2] * HOP_S
        end_s = min(start_s + WINDOW_S, source.duration_s)
        likenesses.append(Likeness(source, start_s, end_s, -place[0], place))
    return likenesses
