"""After a scan's files are indexed: follow moves and new tags, and drop what has gone."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sqlalchemy import exists, or_, select, update
from sqlalchemy.orm import Session

from earmark.store.contents import drop_unused, lock_contents
from earmark.store.labels.changes import copy_labels
from earmark.store.storage.features import read_peaks
from earmark.store.storage.files import Files
from earmark.store.storage.originals import OUT_OF_REACH
from earmark.store.tables.labels import Label
from earmark.store.tables.recordings import Content, Recording
from earmark.store.tables.uploads import UploadFile
from earmark.store.tables.watching import WatchedFile, WatchedFolder

EARLIER = " (earlier version)"
SAME_LENGTH_S = 0.1
SAME_PEAK, SILENCE = 0.01, 1e-5


def reconcile(session: Session, files: Files, folder: WatchedFolder) -> None:
    """Nothing is lost here: a recording that alone holds labels, or an upload's bytes, stays."""
    unsettled = or_(WatchedFile.pending, WatchedFile.presence != "present")
    known = select(WatchedFile).filter_by(folder_id=folder.id).where(WatchedFile.recording_id > 0)
    if not session.scalar(select(known.where(unsettled).exists())):
        _take_in_additions(session, folder)
    rows = session.scalars(
        select(WatchedFile).filter_by(folder_id=folder.id).where(unsettled)
    ).all()
    query = select(Recording).join(WatchedFile).where(WatchedFile.folder_id == folder.id, unsettled)
    before = {recording.id: recording for recording in session.scalars(query)}
    arrived = _outcomes(session, folder, [row for row in rows if row.presence == "present"])
    touched = {each.content.sha256 for each in [*before.values(), *arrived.values()]}
    lock_contents(session, touched)

    # A recording is displaced if its file is no longer at its path, or has other bytes.
    displaced = {
        row: before[row.recording_id]
        for row in rows
        if row.recording_id and (row.presence != "present" or row in arrived)
    }
    for row, recording in arrived.items():
        if (old := displaced.get(row)) and old.content_id == recording.content_id:
            del displaced[row]
            _merge(session, old, recording)  # only touched, so a name given here stays
        else:
            row.recording_id = recording.id
    newcomers = {row: new for row, new in arrived.items() if row.recording_id == new.id}
    by_content = defaultdict(list)
    for row, recording in newcomers.items():
        by_content[recording.content_id].append(row)

    for row, old in displaced.items():
        if by_content[old.content_id]:
            _follow(session, old, heir := by_content[old.content_id].pop(), newcomers[heir])
            del newcomers[heir]
        elif not _may_go(session, files, row, old, newcomers):
            if row.presence == "present":
                old.name += EARLIER
            continue
        else:
            session.delete(old)
        if row.presence != "present":
            session.delete(row)
    for row in rows:
        if row.presence == "gone" and row not in displaced:
            session.delete(row)
    session.flush()
    drop_unused(session, touched)


def _take_in_additions(session: Session, folder: WatchedFolder) -> None:
    """With nothing to follow, the database does it alone: a first scan may bring millions."""
    session.execute(
        update(WatchedFile)
        .where(WatchedFile.folder_id == folder.id, WatchedFile.pending)
        .where(UploadFile.upload_id == folder.upload_id, UploadFile.name == WatchedFile.name)
        .where(Recording.id == UploadFile.recording_id, Content.id == Recording.content_id)
        .where(Content.sha256 == WatchedFile.sha256)
        .values(recording_id=Recording.id, pending=False),
        execution_options={"synchronize_session": False},
    )


def _outcomes(
    session: Session, folder: WatchedFolder, rows: Sequence[WatchedFile]
) -> dict[WatchedFile, Recording]:
    """The recording that each file gave. One that could not be reached stays pending."""
    if not rows:
        return {}
    reports = select(UploadFile.name).filter_by(upload_id=folder.upload_id)
    unreached = set(session.scalars(reports.filter_by(message=OUT_OF_REACH)))
    made = reports.add_columns(Recording).join(Recording, Recording.id == UploadFile.recording_id)
    found = {(name, each.content.sha256): each for name, each in session.execute(made)}
    for row in rows:
        row.pending = row.name in unreached
    return {row: found[row.name, row.sha256] for row in rows if (row.name, row.sha256) in found}


def _follow(session: Session, old: Recording, heir: WatchedFile, new: Recording) -> None:
    """The file was moved, so its recording keeps its id and takes the new name."""
    old.name, old.recorded_at, old.has_time_of_day = new.name, new.recorded_at, new.has_time_of_day
    heir.recording_id = old.id
    _merge(session, old, new)


def _merge(session: Session, old: Recording, new: Recording) -> None:
    if new is not old:
        session.execute(
            update(UploadFile).filter_by(recording_id=new.id).values(recording_id=old.id)
        )
        session.delete(new)


def _may_go(
    session: Session,
    files: Files,
    row: WatchedFile,
    old: Recording,
    newcomers: dict[WatchedFile, Recording],
) -> bool:
    """Whether a displaced recording can be deleted. Its labels pass to its retagged file."""
    # Holding its content's row keeps anyone from adding a label between this look and the deletion.
    session.execute(select(Content.id).filter_by(id=old.content_id).with_for_update())
    is_precious = old.content.stored  # it was uploaded too, and ours may be the only copy now
    if session.scalar(select(exists().where(Label.content_id == old.content_id))):
        candidates = [*([newcomers[row]] if row in newcomers else []), *newcomers.values()]
        heir = next((c for c in candidates if _sound_alike(files, old.content, c.content)), None)
        if heir:
            copy_labels(session, old.content_id, heir.content_id)
            return True
        is_precious = True
    twin = exists().where(Recording.content_id == old.content_id, Recording.id != old.id)
    return row.presence != "unreachable" and not (is_precious and not session.scalar(select(twin)))


def _sound_alike(files: Files, one: Content, other: Content) -> bool:
    if one is other or abs((one.duration_s or 0) - (other.duration_s or 0)) > SAME_LENGTH_S:
        return False
    first, second = read_peaks(files, one.sha256), read_peaks(files, other.sha256)
    count = min(len(first), len(second))
    # Relative to each moment, or two quiet takes that open with a recorder's click would be alike.
    return bool(np.allclose(first[:count], second[:count], rtol=SAME_PEAK, atol=SILENCE))
