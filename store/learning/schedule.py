"""When retraining runs by itself. The next time is stored, so a missed one is made up for."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from earmark.ml.errors import EarmarkError
from earmark.store.learning.trainings import request_training
from earmark.store.tables.trainings import Schedule

NIGHTLY, ZONE = "0 3 * * *", "UTC"


def next_run(cron: str, timezone: str, after: datetime) -> datetime:
    """The first moment after this one that the cron line names, on that time zone's clock."""
    advice = 'Give minute, hour, day, month and weekday, as in "0 3 * * *".'
    if len(cron.split()) != 5:
        raise EarmarkError(f'"{cron}" is not a cron line. {advice}')
    try:
        return next(CronSim(cron, after.astimezone(ZoneInfo(timezone)))).astimezone(UTC)
    except CronSimError as error:
        raise EarmarkError(f'"{cron}" is not a cron line: {error}. {advice}') from None
    except StopIteration:
        raise EarmarkError(f'"{cron}" names a time that never comes.') from None


def locked_schedule(session: Session) -> Schedule:
    """The schedule, which is nightly until it is changed."""
    first_run = next_run(NIGHTLY, ZONE, _now(session))
    session.execute(
        insert(Schedule)
        .values(cron=NIGHTLY, timezone=ZONE, enabled=True, next_run_at=first_run)
        .on_conflict_do_nothing()
    )
    return session.scalars(select(Schedule).with_for_update()).one()


def change_schedule(
    session: Session, *, cron: str | None, timezone: str | None, enabled: bool | None
) -> Schedule:
    schedule = locked_schedule(session)
    if timezone is not None:
        zones = {zone.casefold(): zone for zone in available_timezones()}
        if not (zone := zones.get(timezone.strip().casefold().replace(" ", "_"))):
            raise EarmarkError(f'"{timezone}" is no time zone. Name one like "Europe/Berlin".')
        schedule.timezone = zone
    if cron is not None:
        schedule.cron = " ".join(cron.split())
    if enabled is not None:
        schedule.enabled = enabled
    schedule.next_run_at = next_run(schedule.cron, schedule.timezone, _now(session))
    return schedule


def tick(session: Session) -> None:
    """Queue one training if its time has come, however many times were missed."""
    schedule, now = locked_schedule(session), _now(session)
    if schedule.enabled and schedule.next_run_at <= now:
        schedule.next_run_at = next_run(schedule.cron, schedule.timezone, now)
        request_training(session, "schedule")


def _now(session: Session) -> datetime:
    return session.scalars(select(func.now())).one()
