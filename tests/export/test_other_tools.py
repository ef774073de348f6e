"""Exports, replayed by ReplayWeb.page and pywb."""

import json
import subprocess
import zlib

import pytest
import zstandard
from playwright.sync_api import expect

from backtrail.export.cdx import sort_key
from backtrail.export.service import Exporter
from backtrail.store.digests import digest_of_request
from backtrail.store.selection import Selection
from tests.support.exchanges import exchange, note, page, part
from tests.support.peers import pywb, pywb_programs, replayweb
from tests.support.service import browse, make_home, opened

SHOP, SEEN = "https://shop.test/kettles?sort=a%2Cb", "https://app.test/inbox"
SCRIPT = """
for (const [id, type, body] of [
  ["a", "application/json", '{"ask":{"about":"price list","n":[1,2]}}'],
  ["b", "application/json", '{"ask":{"about":"stock"}}'],
  ["c", "application/x-www-form-urlencoded", "ask=colour+chart"],
]) fetch("/api", { method: "POST", headers: { "Content-Type": type }, body })
  .then((answer) => answer.text()).then((text) => (document.getElementById(id).textContent = text));
"""
STYLE = "h1 { color: rgb(1, 2, 3) }" + " " * 1024  # long enough to be shared


def posted(key, type, body, answer):
    request = {"Referer": SHOP, "Sec-Fetch-Dest": "empty", "Content-Type": type}
    digest = digest_of_request(key, body)
    return exchange(
        "https://shop.test/api",
        answer,
        type="text/plain",
        time=1,
        method="POST",
        request=request,
        request_digest=digest,
    )


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    markup = (
        "<title>Kettles</title><link rel=stylesheet href=/shop.css><h1>Copper kettles</h1>"
        "<p id=a></p><p id=b></p><p id=c></p><script src=/shop.js></script>"
    )
    with opened(make_home(folder / "home")) as backtrail:
        key, code = backtrail.archive.key, {"type": "text/javascript", "destination": "script"}
        css = {"type": "text/css", "destination": "style"}
        deflated, zstd = ({"Content-Encoding": name} for name in ("deflate", "zstd"))
        seen = "<title>Inbox</title><link rel=stylesheet href=/app.css><h1>{} letters</h1>"
        *_, visit = browse(
            backtrail,
            exchange(SHOP, zstandard.compress(markup.encode()), headers=zstd),
            part("https://shop.test/shop.css", STYLE, SHOP, **css),
            part(
                "https://shop.test/shop.js",
                zlib.compress(SCRIPT.encode()),
                SHOP,
                headers=deflated,
                **code,
            ),
            posted(
                key, "application/json", b'{"ask":{"about":"price list","n":[1,2]}}', "Ten pounds"
            ),
            posted(key, "application/json", b'{"ask":{"about":"stock"}}', "Three left"),
            posted(key, "application/x-www-form-urlencoded", b"ask=colour+chart", "Red"),
            page("https://other.test/", "Elsewhere", time=50),
            part("https://app.test/app.css", STYLE, SEEN, time=61, **css),
            note(SEEN, seen.format("No"), "snapshot", type="text/html", time=60),
        )
        browse(
            backtrail,
            note(SEEN, seen.format("Two"), "snapshot", visit.id, type="text/html", time=65),
        )
        for name in ("all.wacz", "all.warc.gz"):
            backtrail.get(Exporter).export(Selection(), folder / name)
    return folder


def expect_shop(frame):
    expect(frame.locator("h1")).to_have_text("Copper kettles")
    expect(frame.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
    expect(frame.locator("p")).to_have_text(["Ten pounds", "Three left", "Red"])


def expect_inbox(frame):
    expect(frame.locator("h1")).to_have_text("Two letters")
    expect(frame.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")


def test_replayweb_page_lists_and_opens_the_pages(exports, chromium):
    with replayweb(exports / "all.wacz") as server, chromium.new_context() as context:
        tab = context.new_page()
        for title, check in (("Kettles", expect_shop), ("Inbox", expect_inbox)):
            tab.goto(server.url(f"/?source={server.url('/all.wacz')}#view=pages"))
            tab.get_by_role("link", name=f"{title} https://").click(timeout=60_000)
            check(tab.frame_locator("wr-coll-replay iframe"))


@pytest.mark.parametrize("name", ["all.wacz", "all.warc.gz"])
def test_pywb_opens_the_pages(exports, chromium, tmp_path, name):
    with pywb(tmp_path / "pywb", files=[exports / name]) as port, chromium.new_context() as context:
        tab = context.new_page()
        for url, check in ((SHOP, expect_shop), (SEEN, expect_inbox)):
            tab.goto(f"http://127.0.0.1:{port}/all/2026/{url}")
            check(tab.frame_locator("#replay_iframe"))


def test_the_index_has_the_keys_that_pywb_looks_up():
    urls = [
        "https://WWW2.Example.com:8443/A//b/?z=1&a-b=2&a=%2C&a&",
        "http://127.0.0.1:8000/caf%C3%A9%20x?q=100%25+%23&r=%2541",
        "https://example.com./?",
        "https://xn--bcher-kva.test/a%2Fb;c=d?e=f%26g",
    ]
    script = (
        "import json, sys; from pywb.utils.canonicalize import canonicalize;"
        "print(json.dumps([canonicalize(url) for url in sys.argv[1:]]))"
    )
    theirs = subprocess.check_output([pywb_programs() / "python", "-c", script, *urls])
    assert list(map(sort_key, urls)) == json.loads(theirs)
