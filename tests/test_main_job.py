"""Record a site in the window that `browse` opens, find it, and see it after its server is gone."""

import base64

import brotli
import pytest
import zstandard
from playwright.sync_api import expect

from tests.support.browsing import browsing
from tests.support.origin import Origin, Reply
from tests.support.service import eventually, make_home, run, traces

PIXEL = base64.b64decode("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==")
PAGE = """<!doctype html><html lang=en><title>The lighthouse keeper</title>
<link rel=stylesheet href=/style.css>
<h1>The lighthouse keeper</h1>
<p>He polished the great lens with vinegar every Tuesday.</p>
<img id=responsive srcset="/one.gif 1x, /two.gif 2x" alt="">
<iframe src="{other}/frame"></iframe>
<ul id=parts></ul>
<script src="{other}/zstd.js"></script>
<script type=module src=/main.js></script>"""
MAIN = """import { imported } from './imported.js';
const secret = ['zebra', 'fish'].join('');
const show = text => parts.append(Object.assign(document.createElement('li'), {textContent: text}));
show(imported);
show(window.fromOtherOrigin);
show((await import('./late.js')).late);
show(await (await fetch(`/data?_=${Date.now()}${Math.random()}`)).text());
for (const body of [`left ${secret}`, `right ${secret}`])
  show(await (await fetch('/ask', {method: 'POST', body})).text());
history.pushState(null, '', '/chapter/2');
show(await (await fetch(`text?access_token=${secret}0123456789abcdef`)).text());
const background = new Image();
background.src = getComputedStyle(document.body).backgroundImage.slice(5, -2);
await Promise.all([background.decode(), responsive.decode()]);
show('pictures');"""
PARTS = ["module", "zstd", "dynamic", "fresh", "left", "right", "routed", "pictures"]


def script(text):
    return Reply(text, "text/javascript")


@pytest.fixture
def origins():
    other = {
        "/frame": "<title>Frame</title><p>Inside the frame</p>",
        "/zstd.js": Reply(
            zstandard.compress(b"window.fromOtherOrigin = 'zstd'"),
            "text/javascript",
            headers={"content-encoding": "zstd"},
        ),
    }
    with Origin(other, names=["cdn.localhost"]) as second:
        site = {
            "/": Reply(
                brotli.compress(PAGE.format(other=second.url("", "cdn.localhost")).encode()),
                headers={"content-encoding": "br", "set-cookie": "session=zebrafishcookie; Secure"},
            ),
            "/style.css": Reply(
                "h1 { color: rgb(1, 2, 3) } body { background: url(back.gif) }",
                "text/css",
                headers={"cache-control": "max-age=9999"},
            ),
            **{f"/{name}.gif": Reply(PIXEL, "image/gif") for name in ("one", "two", "back")},
            "/door": "<p>Come in</p>",
            "/main.js": script(MAIN),
            "/imported.js": script("export const imported = 'module'"),
            "/late.js": script("export const late = 'dynamic'"),
            "/data": Reply("fresh", "text/plain"),
            "/ask": lambda request: Reply(request.body.split()[0], "text/plain"),
            "/chapter/text": Reply("routed", "text/plain"),
        }
        with Origin(site, names=["keeper.localhost"]) as first:
            yield first, second


def assert_every_part_works(document):
    expect(document.locator("#parts li")).to_have_text(PARTS, timeout=60_000)
    expect(document.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
    expect(document.frame_locator("iframe").locator("p")).to_have_text("Inside the frame")


def test_record_search_and_replay(playwright, origins, tmp_path):
    home = make_home(tmp_path / "home")
    url = origins[0].url("/", "keeper.localhost")
    with browsing(playwright, home, tmp_path) as (service, browser):
        app, tab = browser.pages[0], browser.new_page()
        tab.goto(url + "door")  # a tab's first page can outrun Chromium's debugger
        eventually(lambda: tab.wait_for_timeout(50) or service.search("come"))
        tab.goto(url)
        assert_every_part_works(tab)
        tab.close()
        eventually(lambda: service.search("vinegar"))
        catalog = service.archive.catalog
        eventually(lambda: catalog.holds(url + "back.gif") and catalog.holds(url + "one.gif"))
        # They stay up, but with nothing to serve, so that any request would be seen.
        for origin in origins:
            origin.site = {}
            origin.drop_connections()
        contacts = [origin.connections for origin in origins]

        app.get_by_role("searchbox").fill("polished the lens with vinegar")
        app.keyboard.press("Enter")
        app.get_by_role("link", name="The lighthouse keeper").first.click()
        assert_every_part_works(app.frame_locator("iframe"))

        assert [origin.connections for origin in origins] == contacts
        hosts = {host for host, _, _ in catalog.use_by_host()}
        assert hosts == {"keeper.localhost", "cdn.localhost"}
        assert [result["url"] for result in service.search("frame")] == [url]
    assert traces(home.path, "zebrafish") == []
    run(home, "check")
