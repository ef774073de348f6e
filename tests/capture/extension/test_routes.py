import json
from datetime import UTC, datetime

import pytest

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
