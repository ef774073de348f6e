"""Signing in and out, in real browsers."""

from contextlib import closing

import httpx
import pytest
from playwright.sync_api import expect

from backtrail.store.settings import open_settings
from backtrail.ui.sign_in.schema import SCHEMA
from backtrail.ui.sign_in.sessions import APP, Sessions
from backtrail.ui.tokens import proxy_password
from tests.support.browsing import launch_options
from tests.support.origin import Origin

SIGNED_OUT = "This browser is not signed in"


def heading(tab):
    return expect(tab.get_by_role("heading", level=1))


@pytest.mark.parametrize("has_scripts", [True, False])
def test_another_port_is_sent_nothing_and_plain_links_work(app, chromium, has_scripts):
    with (
        chromium.new_context(java_script_enabled=has_scripts) as context,
        Origin({"/": f"<a href='{app.url}/rules'>Rules</a>"}, tls=False, http2=False) as neighbour,
    ):
        tab = context.new_page()
        tab.goto(app.link)
        assert tab.url == f"{app.url}/"
        tab.goto(neighbour.url())
        for request in neighbour.requests:
            assert not {"cookie", "authorization"} & set(request.headers)
        with tab.expect_response(f"{app.url}/rules") as answer:
            tab.click("a")
        assert answer.value.status == 200
        tab.goto(f"{app.url}/storage".replace("127.0.0.1", "localhost"))
        heading(tab).to_have_text("Storage")
        assert context.cookies() == []


def test_a_scripts_cookie_stays_on_its_port(app):
    with httpx.Client() as script, Origin({"/": ""}, tls=False, http2=False) as neighbour:
        assert script.get(app.link, follow_redirects=True).status_code == 200
        script.get(neighbour.url())
    assert "cookie" not in neighbour.requests[0].headers


def test_a_browser_stays_signed_in_over_a_restart_until_it_is_signed_out(app, playwright, tmp_path):
    def restarted():
        return playwright.chromium.launch_persistent_context(tmp_path, **launch_options())

    with restarted() as context:
        context.pages[0].goto(app.link)
        while not context.pages[0].evaluate("localStorage.credential"):
            context.pages[0].wait_for_timeout(50)
    with restarted() as context:
        tab = context.pages[0]
        tab.goto(f"{app.url}/rules?url=a.example#check", wait_until="commit")
        heading(tab).to_have_text("Rules")
        assert tab.url == f"{app.url}/rules?url=a.example#check"
        app.backtrail.get(Sessions).end_all()
        tab.goto(f"{app.url}/storage", wait_until="commit")
        heading(tab).to_have_text(SIGNED_OUT)
        tab.goto(app.link)
        assert tab.goto(f"{app.url}/rules").status == 200


def test_signing_out_ends_one_browser_or_all(app, chromium):
    with chromium.new_context() as one, chromium.new_context() as two, httpx.Client() as script:
        tabs = [context.new_page() for context in (one, two)]
        for tab in tabs:
            tab.goto(f"{app.url}/sign-out?token={app.backtrail.token}")
        script.get(app.link)
        tabs[0].get_by_role("button", name="Sign out", exact=True).click()
        heading(tabs[0]).to_have_text(SIGNED_OUT)
        assert [tab.goto(f"{app.url}/sign-out").status for tab in tabs] == [401, 200]
        tabs[1].get_by_role("button", name="Sign out everywhere").click()
        heading(tabs[1]).to_have_text(SIGNED_OUT)
        assert tabs[1].goto(app.url).status == script.get(app.url).status_code == 401
    assert app.client.get("/").status_code == 200


@pytest.mark.parametrize("pasted", ["{token}", " {token}\n", "{link}", "App   {link} "])
def test_the_link_or_its_token_can_be_pasted(app, pasted):
    pasted = pasted.format(token=app.backtrail.token, link=app.link)
    with httpx.Client(base_url=app.url, follow_redirects=True) as client:
        assert 'name="next" value="/rules?url=a"' in client.get("/rules?url=a").text
        refused = client.post("/sign-in", data={"token": "wrong", "next": "/rules?url=a"})
        assert (refused.status_code, 'value="/rules?url=a"' in refused.text) == (401, True)
        response = client.post("/sign-in", data={"token": pasted, "next": "/rules?url=a"})
    assert (response.status_code, response.url) == (200, f"{app.url}/rules?url=a")


@pytest.mark.parametrize("target", ["//other.example/", ".other.example", "@other.example"])
def test_the_form_leads_to_no_other_site(app, target):
    response = httpx.post(f"{app.url}/sign-in", data={"token": app.link, "next": target})
    assert response.headers["location"] == f"{app.url}/"


def test_the_proxy_password_opens_nothing_else(app):
    password = proxy_password(app.backtrail.token)
    assert httpx.get(f"{app.url}/?token={password}").status_code == 401
    assert httpx.get(app.url, auth=("me", password)).status_code == 401
    assert httpx.get(app.url, headers={"Authorization": f"Bearer {password}"}).status_code == 401


def test_a_session_outlives_a_restart_but_not_the_token(tmp_path):
    with closing(open_settings(tmp_path / "settings.sqlite", [SCHEMA])) as settings:
        sessions = Sessions(settings, "old")
        credential = sessions.credential(session := sessions.start(), APP)
        assert Sessions(settings, "old").verify(credential, APP) == session
        assert Sessions(settings, "new").verify(credential, APP) is None
        assert len(Sessions(settings, "new")) == 0
