"""What gunicorn serves: the API, and the pages that use it."""

from pathlib import Path

from flask import Blueprint, Flask, Response, send_file

from earmark.server.app import create_app as create_api
from earmark.store.settings import Settings

STATIC = Path(__file__).with_name("static")

# Each is the same shell; static/main.js picks the page from the address.
PAGES = [
    "/",
    "/search",
    "/upload",
    "/library",
    "/recordings/<recording_id>",
    "/review",
    "/models",
    "/system",
    "/docs",
]

CONTENT_SECURITY_POLICY = "; ".join(
    [
        "default-src 'none'",
        "script-src 'self'",
        "style-src 'self'",
        "img-src 'self'",
        "media-src 'self'",
        "connect-src 'self'",
        "form-action 'self'",
        "base-uri 'none'",
        "frame-ancestors 'none'",
        # The browser then refuses to parse any string as markup.
        "require-trusted-types-for 'script'",
    ]
)

pages = Blueprint("pages", __name__, static_folder=STATIC, static_url_path="/static")


def shell(**_: str) -> Response:
    return send_file(STATIC / "index.html")


for path in PAGES:
    pages.add_url_rule(path, view_func=shell)


@pages.after_app_request
def add_security_headers(response: Response) -> Response:
    response.headers["Content-Security-Policy"] = CONTENT_SECURITY_POLICY
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "same-origin"
    return response


def create_app() -> Flask:
    app = create_api(Settings.from_env())
    app.register_blueprint(pages)
    return app
