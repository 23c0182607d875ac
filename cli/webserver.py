"""gunicorn, set up for long uploads. The code is imported once, and the app made after the fork."""

import socket

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from gunicorn.http.message import Request
from gunicorn.workers.base import Worker

from earmark.store.discovery import import_all
from earmark.store.logs import configure_logging
from earmark.store.search.warming import Warmer
from earmark.web.app import create_app

DRAINED_BYTES = 64 << 10


class WebServer(BaseApplication):
    def __init__(self, bind: str, processes: int) -> None:
        self._options = {
            "bind": bind,
            "workers": processes,
            "worker_class": "gthread",  # the default class kills slow uploads
            "threads": 16,
            "keepalive": 30,
            "timeout": 120,
            "graceful_timeout": 3,
            "limit_request_line": 8190,
            "control_socket_disable": True,
            "pre_request": _close_after_a_file,
            "when_ready": _notice_dead_peers,
        }
        import_all("earmark.server.routes")
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        configure_logging()
        app = create_app()
        Warmer(app.extensions["store"]).start()
        return app


def _close_after_a_file(_: Worker, request: Request) -> None:
    """gunicorn drops the connection of a long body that was refused unread. Unless the answer
    says that it closes, the client sends its next request there, and loses it."""
    headers = dict(request.headers)
    if "TRANSFER-ENCODING" in headers or int(headers.get("CONTENT-LENGTH", 0)) >= DRAINED_BYTES:
        request.force_close()


def _notice_dead_peers(server: Arbiter) -> None:
    """An upload whose sender has vanished would otherwise hold its thread for ever."""
    for listener in server.LISTENERS:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
