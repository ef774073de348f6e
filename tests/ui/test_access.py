import httpx
import pytest

from backtrail.app.web import MAX_BODY_BYTES
from backtrail.ui.tokens import invitation
from tests.support.exchanges import page
from tests.support.origin import Origin
from tests.support.service import browse


@pytest.fixture(scope="module")
def visit(app):
    return browse(app.backtrail, page("https://diary.example/", "a secret marmalade"))[0].id


@pytest.fixture
def stranger(app):
    with httpx.Client(base_url=app.url, timeout=90) as client:
        yield client


@pytest.fixture
def browser(app, stranger):
    """A client that has only the cookie."""
    stranger.get(app.link)
    return stranger


@pytest.mark.parametrize("authorization", ["", "Bearer", "Bearer wrong", "Bearer \xe9", "Basic {}"])
def test_nothing_opens_without_the_token(app, stranger, visit, authorization):
    headers = {"Authorization": authorization.format(app.backtrail.token).encode("latin-1")}
    for path in (
        *("/", "/?token=wrong", "/?token=", "/api/search", "/api/status", "/openapi.json"),
        *("/rules", "/recording", "/setup/backtrail-ca.crt", "/no-such-page"),
        *(f"/copy/{visit}", f"/copy/{visit}/page"),
        *(f"/page/{visit}", f"/read/{visit}", "/web/20260301120000/https://diary.example/"),
    ):
        response = stranger.get(path, headers=headers)
        assert response.status_code == 401, path
        assert "set-cookie" not in response.headers
        assert "marmalade" not in response.text
    assert stranger.post("/pause", headers=headers).status_code == 401
    assert app.backtrail.policy.paused_until is None


def test_open_paths_tell_a_stranger_nothing(stranger):
    assert stranger.get("/static/frame.css").status_code == 200
    assert "--paper:" in stranger.get("/static/palette.css").text
    for path in ("/static/%2e%2e/access.py", "/static/%2e%2e/rules", "/feeds/%2e%2e/rules"):
        response = stranger.get(path)
        assert response.status_code == 404
        assert "Recording" not in response.text


def test_the_link_signs_in_and_leaves_the_address(app, stranger):
    response = stranger.get(f"/rules?url=a%2Fb&token={app.backtrail.token}&token=its-own")
    assert response.headers["location"] == f"{app.url}/rules?url=a%2Fb&token=its-own"
    assert "HttpOnly" in response.headers["set-cookie"]
    assert "SameSite=lax" in response.headers["set-cookie"]
    assert stranger.get("/").status_code == 200


@pytest.mark.parametrize(
    ("host", "age", "status"), [("127.0.0.1", 0, 303), ("127.0.0.1", 2, 401), ("localhost", 0, 401)]
)
def test_an_invitation_holds_briefly_for_one_host(app, stranger, host, age, status):
    key = invitation(app.backtrail.token, host, age)
    assert stranger.get(f"/?token={key}").status_code == status
    assert httpx.get(app.url, headers={"Authorization": f"Bearer {key}"}).status_code == 401


def test_signing_in_never_leads_to_another_site(app, stranger):
    response = stranger.get(f"{app.url}//other.example/?token={app.backtrail.token}")
    assert response.headers["location"] == f"{app.url}//other.example/"


def test_the_cookie_does_not_give_away_the_token(app, browser):
    ((name, value),) = browser.cookies.items()
    assert app.backtrail.token not in name + value
    for path in ("/", "/setup", "/storage", "/api/status"):
        assert app.backtrail.token not in browser.get(path).raise_for_status().text
    assert httpx.get(app.url, headers={"Authorization": f"Bearer {value}"}).status_code == 401


def test_one_browser_stays_signed_in_to_two_homes(app, new_app, browser):
    assert browser.get(new_app.url).status_code == 401
    browser.get(new_app.link)
    assert [browser.get(each.url).status_code for each in (app, new_app)] == [200, 200]


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:1", 200),
        ("LOCALHOST", 200),
        ("[::1]:1", 200),
        ("desk.example:1", 200),
        ("rebound.example:1", 403),
        ("127.0.0.1.rebound.example", 403),
        ("localhost:1@rebound.example", 403),
        ("rebound.example/.localhost", 404),
        ("[a.localhost]", 403),
        ("", 403),
        ("guess.localhost:1", 404),
    ],
)
def test_only_its_own_names_reach_the_app(app, monkeypatch, host, status):
    monkeypatch.setattr(app.backtrail.server, "network_hosts", ("desk.example",))
    assert app.client.get("/api/search", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "http://visit.localhost"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "empty"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_other_origins_neither_read_nor_change(app, browser, headers):
    for client in (browser, app.client):
        assert client.get("/api/search", headers=headers).status_code == 403
        assert client.post("/pause", headers=headers).status_code == 403
    assert app.backtrail.policy.paused_until is None


def test_another_site_may_only_link_to_the_app(app, browser):
    arriving = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert browser.get("/", headers=arriving).status_code == 200
    assert browser.post("/resume", headers=arriving).status_code == 403


def test_a_change_by_cookie_must_name_its_origin(app, browser):
    assert browser.post("/resume").status_code == 403
    assert browser.post("/resume", headers={"Origin": app.url}).status_code == 303


def test_an_extension_needs_the_token(app, browser):
    headers = {"Origin": "moz-extension://any"}
    assert app.client.get("/api/status", headers=headers).status_code == 200
    assert browser.get("/api/status", headers=headers).status_code == 403


def test_nothing_is_cached_or_framed(app, visit):
    for path in ("/", "/api/search", f"/read/{visit}", f"/page/{visit}", "/no-such-page"):
        headers = app.client.get(path).headers
        assert headers["cache-control"] == "no-store"
        assert "frame-ancestors 'none'" in headers["content-security-policy"]


def test_a_large_request_is_refused(app):
    body = b"pattern=" + b"a" * MAX_BODY_BYTES
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    assert app.client.post("/rules", content=body, headers=headers).status_code == 413
    assert app.client.post("/rules", content=iter([body]), headers=headers).status_code == 413


def test_a_page_on_another_port_gets_nowhere_in_a_signed_in_browser(app, tab, visit):
    markup = f"<iframe src='{app.url}/'></iframe><form method=post action='{app.url}/pause'>"
    with Origin({"/": markup}, tls=False, http2=False) as neighbour:
        tab.goto(neighbour.url())
        assert "marmalade" not in tab.frames[1].content()
        reading = "url => fetch(url, {credentials: 'include'}).then(() => 'read', () => 'refused')"
        assert tab.evaluate(reading, f"{app.url}/api/search") == "refused"
        tab.evaluate("void setTimeout(() => document.forms[0].submit())")
        tab.get_by_text("Other sites cannot use Backtrail.").wait_for()
    assert app.backtrail.policy.paused_until is None
