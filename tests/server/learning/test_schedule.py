from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from earmark.store.learning.schedule import next_run, tick
from earmark.store.tables.trainings import Schedule


def test_a_cron_line_follows_its_zones_clock_across_summer_time():
    saturday = datetime(2026, 3, 28, 12, tzinfo=UTC)
    assert next_run("0 3 * * *", "Europe/Berlin", saturday) == datetime(2026, 3, 29, 1, tzinfo=UTC)
    # 02:30 does not exist that night, and the run is not lost.
    assert next_run("30 2 * * *", "Europe/Berlin", saturday).day == 29


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"cron": "nightly"}, "not a cron line"),
        ({"cron": "0 25 * * *"}, "hour"),
        ({"cron": "0 0 30 2 *"}, "0 0 30 2"),
        ({"timezone": "../../etc/passwd"}, "no time zone"),
    ],
)
def test_a_bad_schedule_is_refused_and_the_nightly_one_stays(site, change, cause):
    assert cause in site.call("PUT", "schedule", json=change, status=400)["detail"]
    assert site.get("schedule").items() >= {"cron": "0 3 * * *", "enabled": True}.items()


@pytest.mark.parametrize("enabled", [False, True])
def test_runs_missed_while_the_server_was_off_are_made_up_for_once(site, enabled):
    change = {"timezone": "asia/tokyo", "enabled": enabled}
    assert site.call("PUT", "schedule", json=change)["timezone"] == "Asia/Tokyo"
    with site.store.transaction() as session:
        session.execute(update(Schedule).values(next_run_at=datetime.now(UTC) - timedelta(days=9)))
    for _ in range(2):
        with site.store.transaction() as session:
            tick(session)
        site.work()
    assert [each["trigger"] for each in site.get("trainings")["items"]] == ["schedule"] * enabled
