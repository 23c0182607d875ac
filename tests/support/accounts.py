"""The API in this process, and clients that call it as someone."""

import contextlib

from earmark.migrations.upgrade import upgrade
from earmark.server.app import create_app
from earmark.store.settings import Settings

PASSWORD = "correct horse battery"
FROM_PAGE = {"HTTP_X_REQUESTED_WITH": "earmark"}


@contextlib.contextmanager
def migrated_app(services, data):
    settings = Settings.from_env(services.fresh_env(data))
    upgrade(settings)
    app = create_app(settings)
    yield app
    app.extensions["store"].engine.dispose()


def bearer(app, token):
    client = app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
    return client
