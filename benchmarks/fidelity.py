"""Whether replays show what was seen: python -m benchmarks.fidelity FOLDER [APPLICATION…]

Each application is read in Chromium by each way of recording, and then stopped. A replay shows the
text if it shows 98% of the visible words, and looks the same if 98% of the first screen's pixels
do. ReplayWeb.page and pywb get the proxy's traffic. FOLDER keeps the builds and the screenshots.
"""

import argparse
import io
import json
import shutil
import time
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from PIL import Image, ImageChops
from playwright.sync_api import Error as BrowserError
from playwright.sync_api import sync_playwright
from starlette.staticfiles import StaticFiles

from backtrail.capture.extension.package import Pairing, write_unpacked
from benchmarks.applications import BUILDERS
from benchmarks.measuring import say
from tests.support.browsing import launch_options
from tests.support.origin import Origin
from tests.support.peers import pywb, replayweb
from tests.support.service import Service, make_home, run

WAYS = ("proxy", "extension", "extension with scripts")
SIZE = {"width": 1280, "height": 720}
ENOUGH = 0.98
READING_MS, PATIENCE_SECONDS = 4000, 12
# What Backtrail serves to Firefox, Safari and phones, laid out by the engine that the reader used.
FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:150.0) Gecko/20100101 Firefox/150.0"
_VISIBLE_WORDS = """() => {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), texts = [];
    const options = {opacityProperty: true, visibilityProperty: true};
    while (walker.nextNode()) {
        const {parentElement, data} = walker.currentNode;
        if (parentElement.checkVisibility(options)) texts.push(data);
    }
    return texts.join(" ").match(/[\\p{L}\\p{N}]+/gu) ?? [];
}"""
# Gives the frame the size that the page had, so that no banner counts against anyone.
_FILL = """(frame) => {
    frame.style.cssText = "position:fixed;inset:0;width:100vw;height:100vh;z-index:99999;" +
        "border:0;margin:0;padding:0;background:white";
}"""


def built(builder, folder):
    site, steps = folder / builder.__name__, folder / f"{builder.__name__}.json"
    if not steps.exists():
        shutil.rmtree(site, ignore_errors=True)
        site.mkdir(parents=True)
        steps.write_text(json.dumps(builder(site)))
    return site, json.loads(steps.read_text())


def read(playwright, service, way, sites, folder):
    """What was seen: each page's application, address, time, words and screenshot."""
    flags = [f"--proxy-server={service.proxy}", "--proxy-bypass-list=<-loopback>"]
    if way != "proxy":
        pairing = Pairing.of(service.url, service.token)
        write_unpacked(folder / "extension", pairing, scripts=way != "extension")
        flags = [f"--load-extension={folder / 'extension'}"]
    options = launch_options(*flags) | {"ignore_default_args": ["--disable-extensions"]}
    seen = []
    with ExitStack() as stack:
        launch = playwright.chromium.launch_persistent_context
        context = stack.enter_context(launch(folder / "profile", viewport=SIZE, **options))
        tab = context.new_page()
        tab.wait_for_timeout(READING_MS)
        for name, (site, (path, *clicks)) in sites.items():
            origin = stack.enter_context(Origin(_served(site), tls=False))
            for click in (None, *clicks):
                tab.click(click) if click else tab.goto(origin.url(path))
                tab.mouse.move(0, SIZE["height"] - 1)
                moment = datetime.now(UTC)
                tab.wait_for_timeout(READING_MS)
                seen.append((name, tab.url, moment, tab.evaluate(_VISIBLE_WORDS), tab.screenshot()))
        tab.goto("about:blank")
        tab.wait_for_timeout(READING_MS)
    return seen


def _served(site):
    files = StaticFiles(directory=site, html=True)

    async def app(scope, receive, send):
        if scope["type"] == "http":
            await files(scope, receive, send)

    return app


def compare(tab, address, selector, words, picture):
    """The shares of words and of pixels that agree in the end, and the replay's picture."""
    tab.goto("about:blank")
    tab.goto(address, wait_until="commit")
    text, look, shown = 0, 0, b""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while min(text, look) < ENOUGH and time.monotonic() < deadline:
        tab.wait_for_timeout(1500)
        with suppress(BrowserError):  # it may be on its way to a snapshot
            element = tab.wait_for_selector(selector, timeout=3000)
            element.evaluate(_FILL)
            lost = Counter(words) - Counter(element.content_frame().evaluate(_VISIBLE_WORDS))
            text, shown = 1 - lost.total() / len(words), tab.screenshot()
            look = _same_pixels(picture, shown)
    return text, look, shown


def _same_pixels(first, second):
    pictures = (Image.open(io.BytesIO(each)).convert("L") for each in (first, second))
    counts = ImageChops.difference(*pictures).histogram()
    return sum(counts[:32]) / sum(counts)


def players(stack, service, way, folder):
    """By name: its user agent, its address for a page at a time, and the selector of its frame."""

    def ours(url, stamp):
        return f"{service.url}/web/{stamp}/{url}"

    found = {"viewer": (None, ours, "iframe"), "script-free copy": (FIREFOX, ours, "iframe")}
    if way == "proxy":
        run(service.home, "export", file := folder / "all.wacz")
        server = stack.enter_context(replayweb(file))
        start = server.url(f"/?source={server.url('/all.wacz')}#view=replay")
        port = stack.enter_context(pywb(folder / "pywb", files=[file]))
        found["ReplayWeb.page"] = (
            None,
            lambda url, stamp: f"{start}&url={quote(url, safe='')}&ts={stamp}",
            "wr-coll-replay iframe",
        )
        found["pywb"] = (
            None,
            lambda url, stamp: f"http://127.0.0.1:{port}/all/{stamp}/{url}",
            "#replay_iframe",
        )
    return found


def measure(playwright, way, sites, folder, only):
    shutil.rmtree(folder, ignore_errors=True)
    with Service(make_home(folder / "home")) as service, ExitStack() as stack:
        seen = read(playwright, service, way, sites, folder)
        browser = stack.enter_context(playwright.chromium.launch(**launch_options()))
        for player, (agent, address, selector) in players(stack, service, way, folder).items():
            if only and player not in only:
                continue
            with browser.new_context(viewport=SIZE, user_agent=agent) as context:
                context.request.get(service.link)
                tab, scores = context.new_page(), []
                for number, (name, url, moment, words, picture) in enumerate(seen):
                    link = address(url, f"{moment:%Y%m%d%H%M%S}")
                    text, look, shown = compare(tab, link, selector, words, picture)
                    scores.append((text >= ENOUGH, look >= ENOUGH))
                    if not all(scores[-1]):
                        say(f"  {player}, {name} {url}: words {text:.2f}, pixels {look:.2f}")
                        (folder / f"{number} seen.png").write_bytes(picture)
                        (folder / f"{number} {player}.png").write_bytes(shown)
            texts, looks = map(sum, zip(*scores, strict=True))
            say(f"{way}, {player}: of {len(seen)} pages, text {texts}, look {looks}")


if __name__ == "__main__":
    builders = {builder.__name__: builder for builder in BUILDERS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("applications", nargs="*", default=list(builders))
    parser.add_argument("--way", action="append", choices=WAYS)
    parser.add_argument("--player", action="append", help="only this one, such as pywb")
    arguments = parser.parse_args()
    kept = arguments.folder.resolve()
    chosen = {name: built(builders[name], kept) for name in arguments.applications}
    with sync_playwright() as driver:
        for each in arguments.way or WAYS:
            measure(driver, each, chosen, kept / each, arguments.player)
