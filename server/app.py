"""The Flask app that serves the HTTP API."""

from flask import Flask
from werkzeug.routing import IntegerConverter, Map

from earmark.server import auth
from earmark.server.api import ROUTES
from earmark.server.problems import answer_error
from earmark.store.database import Store
from earmark.store.discovery import import_all
from earmark.store.settings import Settings
from earmark.store.tables.base import MAX_ID


class IdConverter(IntegerConverter):
    regex = "[0-9]{1,19}"

    def __init__(self, url_map: Map) -> None:
        super().__init__(url_map, max=MAX_ID)


def create_app(settings: Settings) -> Flask:
    app = Flask("earmark.server", static_folder=None)
    app.url_map.converters["int"] = IdConverter
    app.extensions["store"] = store = Store(settings)
    app.register_error_handler(Exception, answer_error)
    auth.install(app, settings, store)
    import_all("earmark.server.routes")
    for route in ROUTES:
        app.add_url_rule(
            route.rule,
            f"{route.method} {route.rule}",
            route.respond,
            methods=[route.method],
            provide_automatic_options=False,
        )
    return app
