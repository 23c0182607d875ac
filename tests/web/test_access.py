"""Signing in, roles, tokens, and the content security policy."""

import httpx
import pytest
from playwright.sync_api import expect

from earmark.web.app import PAGES
from tests.support.pages import visit

PASSWORD = "a long enough password"

# For each page, a control that each role adds to those of the role before it.
CONTROLS = {
    "/search?q=music&collection=roles": {"viewer": "Export", "editor": "Yes, it is"},
    "/library?collection=roles": {"editor": "More for this collection"},
    "/recordings/<id>": {"viewer": "Export labels", "editor": "Import labels"},
    "/upload": {"editor": "Choose files", "admin": "Add a folder"},
    "/review": {"editor": "Teach a new sound"},
    "/models": {"editor": "Train now", "admin": "Change"},
    "/system?tab=accounts": {"admin": "New account"},
    "/system?tab=tokens": {"viewer": "New token"},
    "/docs": {},
}
ROLES = ["viewer", "editor", "admin"]


@pytest.fixture(scope="module")
def recording_id(add_concert):
    return add_concert("roles", "concert.wav", seed=10)


def sign_in(page, name, password=PASSWORD):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


@pytest.mark.parametrize("role", ROLES)
def test_each_role_gets_its_own_controls_and_no_refusal(page, server, recording_id, role):
    account = {"name": f"the {role}", "password": PASSWORD, "role": role}
    server.client.post("/api/v1/accounts", json=account).raise_for_status()
    page.goto(server.url)
    sign_in(page, account["name"])
    expect(page.get_by_role("navigation", name="Pages")).to_be_visible()
    refused = []
    page.on("response", lambda answer: answer.status >= 400 and refused.append(answer.url))

    for path, controls in CONTROLS.items():
        visit(page, server.url + path.replace("<id>", str(recording_id)))
        for needed, name in controls.items():
            is_shown = page.get_by_role("button", name=name, exact=True).count() > 0
            assert is_shown == (ROLES.index(role) >= ROLES.index(needed)), (path, name)
    assert refused == []


def test_an_admin_makes_an_account_that_signs_in_and_is_later_removed(page, go, server, get):
    go("/system?tab=accounts")
    page.get_by_role("button", name="New account").click()
    sign_in(page, "night shift")
    expect(page.get_by_role("row", name="night shift")).to_contain_text("editor")
    page.get_by_role("button", name="Sign out").click()
    expect(page).to_have_title("Sign in · Earmark")

    sign_in(page, "night shift", "not the password")
    expect(page.get_by_role("alert")).to_be_visible()
    sign_in(page, "night shift")
    expect(page.locator(".who")).to_contain_text("night shift")
    expect(page).to_have_title("Search · Earmark")

    [account] = [each for each in get("/accounts") if each["name"] == "night shift"]
    server.client.delete(f"/api/v1/accounts/{account['id']}").raise_for_status()
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_role("alert")).to_have_text("Your session has ended.")


def test_a_token_works_until_it_is_revoked(page, go, server):
    go("/system?tab=tokens")
    page.get_by_role("button", name="New token").click()
    page.get_by_label("Name").fill("catalogue export")
    page.keyboard.press("Enter")
    token = page.get_by_role("textbox", name="Token", exact=True).input_value()
    page.get_by_role("button", name="Close").click()

    def status():
        headers = {"Authorization": f"Bearer {token}"}
        return server.client.get("/api/v1/classes", headers=headers).status_code

    assert status() == 200
    row = page.get_by_role("row", name="catalogue export")
    row.get_by_role("button", name="Revoke").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(row).to_have_count(0)
    assert status() == 401


@pytest.mark.parametrize("path", [*PAGES, "/static/main.js", "/api/v1/classes", "/nowhere"])
def test_every_answer_allows_nothing_inline_or_from_other_hosts(server, path):
    answer = httpx.get(server.url + path.replace("<recording_id>", "1"), trust_env=False)
    rules = [rule.split() for rule in answer.headers["Content-Security-Policy"].split(";")]
    assert ["default-src", "'none'"] in rules
    assert {word for _, *words in rules for word in words} == {"'none'", "'self'", "'script'"}


def test_the_api_reference_lists_every_call_and_tries_one(page, go, server):
    paths = server.client.get("/openapi.json").json()["paths"]
    go("/docs")
    expect(page.locator(".operation")).to_have_count(sum(map(len, paths.values())))
    page.get_by_label("Filter the calls").fill("get /api/v1/classes/{")
    operation = page.locator(".operation:visible")
    operation.locator("summary").click()
    operation.get_by_label("name").fill("music")
    operation.get_by_role("button", name="Try it").click()
    expect(operation.locator(".answer")).to_contain_text('"name": "music"')
