"""Starting the scheduled retraining when its time has come."""

from earmark.store.learning.schedule import tick
from earmark.workers.registry import job
from earmark.workers.work import Work


@job("schedule", every_s=10)
def schedule(work: Work) -> None:
    with work.finish() as session:
        tick(session)
