"""The system's state, for its page and for Prometheus."""

from importlib.metadata import version

from flask import Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Gauge, generate_latest

from earmark.server.api import Schema, route, store
from earmark.store.operations import overview


class System(Schema):
    version: str
    workers: list[overview.WorkerState]
    queue: list[overview.QueueState]
    files_waiting: int
    files_failed: int
    """Those that can be tried again."""
    recordings: int
    duration: float
    """Seconds of indexed audio, each content counted once."""
    speed: float
    """Seconds of audio indexed for each second of the last minute."""
    disk: overview.Disk
    """The disk that receives uploads."""
    failures: list[overview.Failure]
    """The latest files that failed."""
    stalled: list[overview.Stall]
    """Why jobs are being tried again, such as a full disk."""


@route("GET", "/system", role="viewer")
def get_system() -> System:
    """See the workers, the queue, the speed, the disk and the latest failures."""
    with store().snapshot() as session:
        return System(
            version=version("earmark"),
            workers=overview.workers(session),
            queue=overview.queue(session),
            files_waiting=overview.count_files(session, "queued", "indexing"),
            files_failed=overview.count_files(session, "failed"),
            recordings=overview.count_recordings(session),
            duration=overview.indexed_seconds(session),
            speed=overview.speed(session),
            disk=overview.disk(store().files),
            failures=list(overview.failures(session)),
            stalled=list(overview.stalls(session)),
        )


@route("GET", "/metrics", role="viewer", prefix="", produces=["text/plain"])
def get_metrics() -> Response:
    """The system's state in Prometheus's format. Every web process gives the same figures."""
    system, registry = get_system(), CollectorRegistry()
    for name, meaning, value in [
        ("recordings", "Recordings that can be searched", system.recordings),
        ("audio_seconds", "Indexed audio", system.duration),
        ("indexing_speed", "Audio seconds indexed a second, in the last minute", system.speed),
        ("files_waiting", "Files that wait to be indexed", system.files_waiting),
        ("files_failed", "Failed files that can be tried again", system.files_failed),
        ("stalled_causes", "Distinct reasons for which jobs are retried", len(system.stalled)),
        ("workers", "Worker processes that are alive", len(system.workers)),
        ("disk_free_bytes", "Free space where uploads are received", system.disk.free_bytes),
        ("disk_size_bytes", "The size of that disk", system.disk.total_bytes),
    ]:
        Gauge(f"earmark_{name}", meaning, registry=registry).set(value)
    jobs = Gauge("earmark_jobs", "Jobs in the ledger", ["kind", "state"], registry=registry)
    for kind in system.queue:
        for state in "waiting", "running", "paused":
            jobs.labels(kind.kind, state).set(getattr(kind, state))
    return Response(generate_latest(registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)
