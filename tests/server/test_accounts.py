"""Signing in, accounts and tokens, on a real database."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from earmark.server.app import create_app
from earmark.server.auth import COOKIE
from earmark.store.settings import Settings
from tests.support.accounts import FROM_PAGE, PASSWORD, bearer, migrated_app

NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def app(services, tmp_path_factory):
    with migrated_app(services, tmp_path_factory.mktemp("accounts")) as app:
        yield app


@pytest.fixture
def owner(app):
    return bearer(app, app.extensions["store"].settings.ensure_token())


def new_account(owner, role="editor", name=None, password=PASSWORD):
    account = {"name": name or f"user{next(NUMBERS)}", "password": password, "role": role}
    response = owner.post("/api/v1/accounts", json=account)
    assert response.status_code == 201, response.text
    return response.json


def attempt(app, address="127.0.0.1", **body):
    client = app.test_client()
    return client.post("/api/v1/session", json=body, environ_base={"REMOTE_ADDR": address})


def signed_in(app, **body):
    browser = app.test_client()
    browser.environ_base |= FROM_PAGE
    assert browser.post("/api/v1/session", json=body).status_code == 200
    return browser


def role_of(client):
    return client.get("/api/v1/session").json.get("role")


def sql(app, statement):
    with app.extensions["store"].transaction() as session:
        result = session.execute(text(statement))
        return result.all() if result.returns_rows else None


def test_the_first_run_token_signs_in_with_a_cookie_that_scripts_cannot_read(app):
    token = app.extensions["store"].settings.ensure_token()
    response = attempt(app, token=f" {token}\n")
    assert response.json == {"name": "owner", "role": "admin", "account_id": None}
    cookie = response.headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=Lax" in cookie
    assert "Secure" not in cookie and token not in cookie

    behind_tls = app.test_client().post(
        "/api/v1/session", json={"token": token}, headers={"Origin": "https://earmark.example"}
    )
    assert "Secure" in behind_tls.headers["Set-Cookie"]


@pytest.mark.parametrize("token", ["wrong", "", "é\0"])
def test_a_wrong_token_is_refused(app, token):
    assert attempt(app, token=token).status_code == (401 if token else 400)
    response = bearer(app, token).get("/api/v1/session")
    assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_a_token_in_the_address_counts_for_nothing(app):
    token = app.extensions["store"].settings.ensure_token()
    assert app.test_client().get(f"/api/v1/session?token={token}").status_code == 401


def test_a_form_on_another_site_cannot_sign_a_visitor_in(app):
    body = f'{{"token": "{app.extensions["store"].settings.ensure_token()}"}}'
    response = app.test_client().post("/api/v1/session", data=body, content_type="text/plain")
    assert response.status_code == 415
    assert "Set-Cookie" not in response.headers


def test_names_ignore_case_and_passwords_ignore_how_accents_are_encoded(app, owner):
    new_account(owner, name="Rédaction", password="caf\u00e9 au lait")
    assert attempt(app, name=" RE\u0301DACTION", password="cafe\u0301 au lait").status_code == 200
    assert attempt(app, name="Rédaction", password="CAFÉ AU LAIT").status_code == 401
    twin = owner.post("/api/v1/accounts", json={"name": "rédaction", "password": PASSWORD})
    assert twin.status_code == 409


def test_a_short_password_is_refused_without_being_echoed(owner):
    response = owner.post("/api/v1/accounts", json={"name": "brief", "password": "s3cr3t"})
    assert response.status_code == 400
    assert "8 characters" in response.text and "s3cr3t" not in response.text


def test_the_database_holds_no_secret(app, owner):
    browser = signed_in(app, name=new_account(owner)["name"], password=PASSWORD)
    token = browser.post("/api/v1/tokens", json={"name": "script"}).json["token"]
    attempt(app, name=PASSWORD, password="typed into the wrong box")
    tables = ["accounts", "credentials", "password_attempts"]
    stored = str([sql(app, f"SELECT * FROM {table}") for table in tables])
    assert "scrypt:" in stored
    assert not [s for s in (PASSWORD, token, browser.get_cookie(COOKIE).value) if s in stored]


def test_a_burst_of_wrong_passwords_is_throttled_for_a_while_at_that_address(app, owner):
    name = new_account(owner)["name"]
    with ThreadPoolExecutor(8) as pool:
        burst = pool.map(lambda n: attempt(app, name=name, password=f"wrong {n}"), range(8))
    assert sorted(response.status_code for response in burst) == [401] * 5 + [429] * 3

    refused = attempt(app, name=name.upper(), password=PASSWORD)
    assert refused.status_code == 429
    assert 0 < int(refused.headers["Retry-After"]) <= 600
    assert attempt(app, "127.0.0.2", name=name, password=PASSWORD).status_code == 200
    sql(app, "UPDATE password_attempts SET created_at = created_at - interval '10 min'")
    assert attempt(app, name=name, password=PASSWORD).status_code == 200


@pytest.mark.parametrize(
    ("limit", "tries"),
    [
        ("MAX_FOR_NAME", [("nobody", f"127.0.1.{n}") for n in range(3)]),
        ("MAX_FROM_ADDRESS", [(f"nobody {n}", "127.0.2.1") for n in range(3)]),
    ],
)
def test_changing_name_or_address_does_not_escape_the_throttle(app, monkeypatch, limit, tries):
    monkeypatch.setattr(f"earmark.store.access.accounts.{limit}", 2)
    answers = [attempt(app, address, name=name, password="wrong") for name, address in tries]
    assert [answer.status_code for answer in answers] == [401, 401, 429]


@pytest.mark.parametrize(
    ("peer", "status"), [("127.0.0.1", 401), ("172.17.0.1", 401), ("11.0.0.1", 429)]
)
def test_people_behind_a_local_proxy_are_throttled_apart(app, monkeypatch, peer, status):
    def through(forwarded):
        environ = {"REMOTE_ADDR": peer, "HTTP_X_FORWARDED_FOR": forwarded}
        body = {"name": f"behind {peer}", "password": "wrong"}
        return (
            app.test_client().post("/api/v1/session", json=body, environ_base=environ).status_code
        )

    monkeypatch.setattr("earmark.store.access.accounts.MAX_FOR_NAME_FROM_ADDRESS", 1)
    assert (through("192.0.2.1"), through("192.0.2.9, 192.0.2.1")) == (401, 429)
    assert through("192.0.2.2") == status


def test_a_session_ends_on_the_server_when_signed_out_or_old(app, owner):
    name = new_account(owner)["name"]
    browser, other = (signed_in(app, name=name, password=PASSWORD) for _ in range(2))
    secret = browser.get_cookie(COOKIE).value
    assert browser.delete("/api/v1/session").status_code == 204
    browser.set_cookie(COOKIE, secret)
    assert (role_of(browser), role_of(other)) == (None, "editor")
    sql(app, "UPDATE credentials SET created_at = created_at - interval '30 days'")
    assert role_of(other) is None


def test_a_new_first_run_token_signs_browsers_out(app):
    settings = app.extensions["store"].settings
    secret = signed_in(app, token=settings.ensure_token()).get_cookie(COOKIE).value
    restarted = create_app(Settings(settings.data, settings.database_url, token="replaced"))
    browser = restarted.test_client()
    browser.set_cookie(COOKIE, secret)
    assert role_of(browser) is None
    restarted.extensions["store"].engine.dispose()


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions_and_tokens(app, owner):
    account = new_account(owner)
    name = account["name"]
    browser, other = (signed_in(app, name=name, password=PASSWORD) for _ in range(2))
    script = bearer(app, other.post("/api/v1/tokens", json={"name": "script"}).json["token"])
    change = {"current": "not this", "new": "a new password"}
    assert browser.put("/api/v1/session/password", json=change).status_code == 403
    change["current"] = PASSWORD
    assert browser.put("/api/v1/session/password", json=change).status_code == 204
    assert (role_of(browser), role_of(other), role_of(script)) == ("editor", None, None)
    assert attempt(app, name=name, password=PASSWORD).status_code == 401

    owner.patch(f"/api/v1/accounts/{account['id']}", json={"password": "set by an admin"})
    assert role_of(browser) is None
    assert attempt(app, name=name, password="set by an admin").status_code == 200


def test_sessions_and_tokens_follow_their_account(app, owner):
    account = new_account(owner)
    address = f"/api/v1/accounts/{account['id']}"
    browser = signed_in(app, name=account["name"], password=PASSWORD)
    script = bearer(app, browser.post("/api/v1/tokens", json={"name": "script"}).json["token"])

    owner.patch(address, json={"role": "viewer"})
    assert (role_of(browser), role_of(script)) == ("viewer", "viewer")
    assert [token["role"] for token in browser.get("/api/v1/tokens").json["items"]] == ["viewer"]
    owner.patch(address, json={"role": "admin"})
    assert (role_of(browser), role_of(script)) == ("admin", "editor")
    assert owner.delete(address).status_code == 204
    assert (role_of(browser), role_of(script)) == (None, None)


def test_revoking_a_token_ends_the_sessions_and_tokens_that_were_made_with_it(app, owner):
    token = owner.post("/api/v1/tokens", json={"name": "kiosk", "role": "viewer"}).json
    script, browser = bearer(app, token["token"]), signed_in(app, token=token["token"])
    assert (role_of(script), role_of(browser)) == ("viewer", "viewer")
    [listed] = script.get("/api/v1/tokens").json["items"]
    assert listed["used_at"] and "token" not in listed
    heir = bearer(app, browser.post("/api/v1/tokens", json={"name": "heir"}).json["token"])
    assert [each["name"] for each in browser.get("/api/v1/tokens").json["items"]] == [
        "kiosk",
        "heir",
    ]

    assert owner.delete(f"/api/v1/tokens/{token['id']}").status_code == 204
    assert (role_of(script), role_of(browser), role_of(heir)) == (None, None, None)


def test_a_token_reaches_neither_above_its_role_nor_into_another_account(app, owner):
    browser, stranger = (
        signed_in(app, name=new_account(owner)["name"], password=PASSWORD) for _ in range(2)
    )
    strong = browser.post("/api/v1/tokens", json={"name": "strong"}).json
    weak = browser.post("/api/v1/tokens", json={"name": "weak", "role": "viewer"}).json
    script = bearer(app, weak["token"])

    assert script.post("/api/v1/tokens", json={"name": "up", "role": "editor"}).status_code == 403
    assert script.delete(f"/api/v1/tokens/{strong['id']}").status_code == 404
    assert stranger.delete(f"/api/v1/tokens/{weak['id']}").status_code == 404
    assert stranger.get("/api/v1/tokens").json["items"] == []
    assert [t["name"] for t in browser.get("/api/v1/tokens").json["items"]] == ["strong", "weak"]
