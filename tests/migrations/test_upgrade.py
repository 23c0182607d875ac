import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from click.testing import CliRunner

from earmark.cli.main import main
from earmark.migrations.upgrade import upgrade
from earmark.ml.errors import EarmarkError
from earmark.store.settings import Settings
from earmark.store.tables.base import Base
from tests.migrations.store_data import ANSWERS, STORED, answers
from tests.support.accounts import FROM_PAGE, PASSWORD
from tests.support.installation import Installation, wav


def within(new, old):
    """`new` without the fields that were added since `old`."""
    if isinstance(old, dict):
        return {key: within(new[key], value) for key, value in old.items()}
    if isinstance(old, list):
        return [within(*pair) for pair in zip(new, old, strict=True)]
    return new


def test_the_revisions_give_the_tables_even_when_run_twice_at_once(services, tmp_path):
    env = services.fresh_env(tmp_path)
    with ThreadPoolExecutor() as pool:
        list(pool.map(upgrade, [Settings.from_env(env)] * 2))
    site = Installation(env)
    with site.store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []
    assert len(site.get("/models")["items"]) == 1
    site.sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(EarmarkError, match="newer Earmark"):
        upgrade(site.settings)
    site.store.engine.dispose()


@pytest.mark.parametrize("folder", sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def test_an_earlier_releases_data_is_kept_and_moves_to_this_starter(services, tmp_path, folder):
    env = services.fresh_env(tmp_path)
    restored = CliRunner().invoke(main, ["restore", str(folder)], env=env, catch_exceptions=False)
    assert restored.exit_code == 0, restored.output
    site, stored = Installation(env), json.loads((folder / ANSWERS).read_text())
    assert within(answers(site), stored) == stored
    sign_in = {"name": "editor", "password": PASSWORD}
    visitor = site.app.test_client()
    assert visitor.post("/api/v1/session", json=sign_in, environ_base=FROM_PAGE).status_code == 200

    site.work()
    site.hurry()
    site.work()
    assert {model["id"]: model["active"] for model in site.get("/models")["items"]} == {
        1: False,
        2: True,
    }
    assert site.get("/uploads/2")["state"] == site.add(wav())["state"] == "done"
    assert within(site.get("/labels"), stored["/labels"]) == stored["/labels"]
    assert [each for each in site.findings() if not each.path.startswith("weights/")] == []
    site.store.engine.dispose()
