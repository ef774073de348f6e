import io
import json
import zipfile
from datetime import UTC, datetime

import pytest

from backtrail.capture.extension.package import Pairing, write_unpacked
from backtrail.ui.replay_hosts import replay_url, viewer_url
from backtrail.ui.tokens import extension_token


def as_extension(app):
    token = extension_token(app.backtrail.token)
    return {"Authorization": f"Bearer {token}", "Origin": "moz-extension://abc"}


def capture(**changes):
    now = datetime.now(UTC).isoformat()
    view = {"url": "https://example.org/", "time": now}
    return {"kind": "snapshot", "view": view, "time": now, "html": "<p>Hello"} | changes


def test_the_extensions_token_opens_its_own_addresses_only(app):
    headers = as_extension(app)
    assert app.client.post("/api/extension/orders", headers=headers).status_code == 200
    del headers["Origin"]
    for path in ("/", "/api/search", "/api/status", "/setup/extension"):
        assert app.client.get(path, headers=headers).status_code == 401
    assert app.client.get("/api/extension/%2e%2e/search", headers=headers).status_code == 404
    from_a_site = headers | {"Origin": "https://example.org"}
    assert app.client.post("/api/extension/orders", headers=from_a_site).status_code == 403


def test_the_set_up_page_gives_a_code_and_a_package_without_secrets(app):
    page = app.page("/setup/extension")
    code = page.css_first("#pairing-code").attributes["value"]
    assert code == f"{app.url}/#{extension_token(app.backtrail.token)}"
    assert app.backtrail.token not in page.html
    link = page.css_first("a[href*='.zip']").attributes["href"]
    package = zipfile.ZipFile(io.BytesIO(app.client.get(link).content))
    assert json.loads(package.read("manifest.json"))["incognito"] == "not_allowed"
    assert "settings.json" not in package.namelist()


@pytest.mark.parametrize(
    "changes",
    [
        {"kind": "history"},
        {"view": {"url": "file:///notes.html", "time": "2026-01-01T00:00:00Z"}},
        {"time": "9999-12-31T23:59:59-12:00"},
        {"html": ""},
        {"version": 3},
        {"kind": "files", "exchanges": [{"url": "https://example.org/"}]},
        {"html": "\ud800"},
        {"kind": "screenshot", "image": "PHN2Zy8+"},
        {"kind": "reading", "spell": {"seconds": -1}},
        {"kind": "reading", "spell": {"seconds": float("nan")}},
    ],
)
def test_a_bad_capture_gets_one_line_and_stores_nothing(app, changes):
    headers = as_extension(app) | {"Content-Type": "application/json"}
    answer = app.client.post(
        "/api/extension/capture", content=json.dumps(capture(**changes)), headers=headers
    )
    assert answer.status_code == 400
    assert "\n" not in answer.json()["error"]
    assert app.backtrail.archive.catalog.count_captures() == 0


def test_backtrails_own_pages_are_not_recorded(app):
    server = app.backtrail.server
    elsewhere = viewer_url(b"the key of another home", "0" * 32, 8123)
    for url in (replay_url(app.backtrail, "0" * 32), f"{server.proxy_url}/blocked", elsewhere):
        view = capture()["view"] | {"url": url}
        answer = app.client.post("/api/extension/capture", json=capture(view=view))
        assert answer.json()["skipped"] == "part of Backtrail"


def test_the_set_up_page_names_only_a_folder_that_holds_this_homes_extension(app, tmp_path):
    for name, token in (("ours", app.backtrail.token), ("theirs", "another token")):
        write_unpacked(tmp_path / name, Pairing.of(app.url, token))
        page = app.page("/setup", load=str(tmp_path / name))
        assert (str(tmp_path) in page.html) == (name == "ours")
