"""Every role against every route that the app has."""

import re
from uuid import UUID

import pytest

from tests.support.accounts import FROM_PAGE, PASSWORD, bearer, migrated_app

ROLES = ["viewer", "editor", "admin"]
READS = {"GET", "HEAD", "OPTIONS"}
STAND_INS = {"int": "999999", "uuid": str(UUID(int=1))}

# The policy, stated apart from the routes. Otherwise, viewers read and editors change.
POLICY = [
    (None, "GET /healthz|POST /session"),
    ("viewer", "(PUT|DELETE) /session.*|(POST|DELETE) /tokens.*|POST /similar"),
    ("editor", r"\w+ /tus.*"),
    ("admin", r"\w+ /accounts.*|PUT /schedule|POST /models|DELETE /(classes|models)/.*"),
    ("admin", r"GET /roots|\w+ /folders.*"),
]


@pytest.fixture(scope="module")
def app(services, tmp_path_factory):
    with migrated_app(services, tmp_path_factory.mktemp("roles")) as app:
        yield app


@pytest.fixture(scope="module")
def calls(app):
    """Each route's method, an address for it and its role. Signing out comes last."""
    found = []
    for rule in app.url_map.iter_rules():
        method = rule.endpoint.split()[0]
        path = re.sub(r"<(\w+)[^>]*>", lambda match: STAND_INS.get(match[1], "none"), rule.rule)
        found.append((method, path, app.view_functions[rule.endpoint].__self__.role))
    assert len(found) > 30
    return sorted(found, key=lambda call: call[:2] == ("DELETE", "/api/v1/session"))


def browser_of(app, role, name):
    owner = bearer(app, app.extensions["store"].settings.ensure_token())
    owner.post("/api/v1/accounts", json={"name": name, "password": PASSWORD, "role": role})
    browser = app.test_client()
    browser.post("/api/v1/session", json={"name": name, "password": PASSWORD})
    return browser


def status(client, method, path):
    """The bad limit stops the routes that would wait for a worker, once they have let us in."""
    with client.open(path, method=method, query_string="limit=0") as response:
        return response.status_code


def test_each_route_asks_for_the_role_that_the_policy_gives_it(calls):
    def by_policy(method, path):
        call = f"{method} {path.removeprefix('/api/v1')}"
        usual = "viewer" if method in READS else "editor"
        return next((role for role, routes in POLICY if re.fullmatch(routes, call)), usual)

    assert [call for call in calls if call[2] != by_policy(*call[:2])] == []


def test_a_stranger_is_refused_everywhere_but_at_the_public_routes(app, calls):
    for method, path, needed in calls:
        assert (status(app.test_client(), method, path) == 401) == bool(needed), (method, path)


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("credential", ["cookie", "token"])
def test_a_role_reaches_its_routes_and_no_others(app, calls, role, credential):
    client = browser_of(app, role, f"{role} with a {credential}")
    client.environ_base |= FROM_PAGE
    if credential == "token":
        client = bearer(app, client.post("/api/v1/tokens", json={"name": "test"}).json["token"])

    for method, path, needed in calls:
        answer = status(client, method, path)
        if needed and ROLES.index(needed) > ROLES.index(role):
            assert answer == 403, (method, path)
        else:
            assert answer not in (401, 403, 405, 500), (method, path)


def test_a_cookie_alone_changes_nothing(app, calls):
    browser = browser_of(app, "admin", "visitor of another site")
    assert browser.get("/api/v1/accounts").status_code == 200
    for method, path, needed in calls:
        if needed and method not in READS:
            assert status(browser, method, path) == 403, (method, path)
