"""The HTTP API, as the client commands use it."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from typing import Any, TypeVar

import click
import httpx

from earmark.cli.options import DEFAULT_PORT
from earmark.cli.running import find_running
from earmark.formats.labels.names import caseless
from earmark.ml.errors import EarmarkError
from earmark.store.settings import Settings

T = TypeVar("T")

LOOPBACK = {"localhost", "127.0.0.1", "::1"}
PAGE_SIZE = 1000
PATIENCE_S = 120


class UnreachableError(EarmarkError):
    """The server did not answer, or cannot for now."""

    exit_code = 3


class RefusedError(EarmarkError):
    """The server answered with a problem document."""

    def __init__(self, status: int, problem: dict[str, Any]) -> None:
        super().__init__(problem["detail"])
        self.status, self.problem = status, problem
        self.is_about_access = status in (401, 403)
        self.exit_code = 4 if self.is_about_access else 1


class Client:
    """Paths are relative to /api/v1."""

    def __init__(self, url: httpx.URL, token: str) -> None:
        self.url = url
        is_local = url.host in LOOPBACK and url.scheme == "http"
        self._http = httpx.Client(
            base_url=f"{str(url).rstrip('/')}/api/v1",
            headers={b"Authorization": f"Bearer {token}".encode()},
            timeout=httpx.Timeout(600, connect=10),
            # Proxies are not for this machine, and certificates are slow to load.
            trust_env=not is_local,
            verify=not is_local,
        )

    @contextlib.contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        """Takes httpx's options. Parameters that are None are left out."""
        params = {k: v for k, v in options.pop("params", {}).items() if v is not None}
        try:
            with self._http.stream(method, path, params=params, **options) as response:
                if not response.is_success:
                    response.read()
                    raise self._error(response)
                yield response
        except httpx.TransportError as error:
            raise UnreachableError(f"No answer from {self.url}: {error}") from error

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        with self.stream(method, path, **options) as response:
            response.read()
            return response

    def get(self, path: str, **params: Any) -> Any:
        response = self.request("GET", path, params=params)
        try:
            return response.json()
        except ValueError:
            raise self._error(response) from None

    def items(self, path: str, *, limit: int | None = None, **params: Any) -> Iterator[Any]:
        """The first `limit` items of a list, or all, fetched page by page."""
        cursor, left = None, limit or float("inf")
        while left > 0:
            page = self.get(path, **params, limit=min(left, PAGE_SIZE), cursor=cursor)
            yield from page["items"]
            left -= len(page["items"])
            if not (cursor := page["next"]):
                return

    def poll(self, path: str, **params: Any) -> Iterator[Any]:
        """Get `path` again and again: often at first, and right through a restart."""
        pause_s = 0.05
        while True:
            yield patiently(lambda: self.get(path, **params))
            time.sleep(pause_s := min(pause_s * 1.2, 1))

    def _error(self, response: httpx.Response) -> Exception:
        status = f"{response.status_code} {response.reason_phrase}"
        is_away = response.status_code in (502, 503, 504)
        if response.headers.get("Content-Type") != "application/problem+json":
            return (UnreachableError if is_away else EarmarkError)(
                f"{self.url} answered {status}, unlike Earmark. Check the address and any proxy."
            )
        problem = response.json() if response.content else {"detail": status}
        if is_away:
            return UnreachableError(problem["detail"])
        return _bad_option(problem) or RefusedError(response.status_code, problem)


def connect(collection: str | None = None) -> Client:
    """The server at EARMARK_URL, or else the one running in the data folder.

    It must have `collection`, so that a mistyped name does not pass for one without hits."""
    client = _find_server()
    if collection:
        names = {caseless(each["name"]): each["name"] for each in client.items("/collections")}
        if caseless(collection) not in names:
            near = get_close_matches(caseless(collection), names, 1)
            hint = f'Did you mean "{names[near[0]]}"?' if near else "See `earmark collections`."
            raise EarmarkError(f'There is no collection "{collection}". {hint}')
    return client


def _find_server() -> Client:
    settings = Settings.from_env()
    address = os.environ.get("EARMARK_URL", "").strip()
    if not address and (running := find_running(settings.data)):
        return Client(httpx.URL(running.url), settings.token or running.token)
    if not address and not settings.token:
        raise UnreachableError(
            f"No server is running in {settings.data}. Start one with `earmark up`, name its "
            "folder with --data, or name another with EARMARK_URL and EARMARK_TOKEN."
        )
    url, linked_token = _parse_address(address or f"127.0.0.1:{DEFAULT_PORT}")
    token = settings.token or linked_token
    # The data folder's token is for this machine's server, and goes nowhere else.
    if not token and url.host in LOOPBACK and settings.token_file.exists():
        token = settings.ensure_token()
    if not token:
        raise RefusedError(401, {"detail": f"Set EARMARK_TOKEN to a token of {url}."})
    return Client(url, token)


def patiently(attempt: Callable[[], T]) -> T:
    """Try again for a while when the server is out of reach."""
    deadline, pause_s = None, 0.1
    while True:
        try:
            return attempt()
        except UnreachableError:
            deadline = deadline or time.monotonic() + PATIENCE_S
            if time.monotonic() > deadline:
                raise
            time.sleep(pause_s := min(pause_s * 2, 5))


def _bad_option(problem: dict[str, Any]) -> click.BadParameter | None:
    """Options are named after the API's parameters, so the server's refusal can name the option."""
    context = click.get_current_context(silent=True)
    reasons = {each["field"]: each["detail"] for each in problem.get("errors", [])}
    for option in context.command.params if context else []:
        if reason := reasons.get(str(option.name).rstrip("_")):
            return click.BadParameter(f"{reason}.", context, option)
    return None


def _parse_address(address: str) -> tuple[httpx.URL, str]:
    """The server's root and, if this is a sign-in link, its token."""
    try:
        url = httpx.URL(address if "://" in address else f"http://{address}")
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise EarmarkError("EARMARK_URL must look like https://HOST or http://HOST:PORT.")
    root = url.path.rstrip("/").removesuffix("/api/v1")
    return url.copy_with(path=root, query=None, fragment=None), url.fragment.partition("token=")[2]
