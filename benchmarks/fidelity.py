"""Whether replays show what was seen: python -m benchmarks.fidelity FOLDER [APPLICATION…]

Each application is read in Chromium by each way of recording, and then stopped. A replay shows the
text if it shows 98% of the visible words, and looks the same if 98% of the first screen's pixels
do. Firefox is compared with the live page in Firefox. ReplayWeb.page and pywb get an export of the
same recording. FOLDER keeps the builds, recordings, screenshots and scores, so a run can be made in
parts: the totals are of all that it holds.
"""

import argparse
import base64
import io
import json
import pickle
import shutil
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from PIL import Image, ImageChops
from playwright.sync_api import Error as BrowserError
from playwright.sync_api import sync_playwright

from backtrail.capture.extension.package import Pairing, write_unpacked
from benchmarks.applications import APPLICATIONS
from benchmarks.measuring import say
from tests.support.browsing import launch_options
from tests.support.marionette import firefox
from tests.support.peers import pywb, replayweb
from tests.support.service import Service, eventually, make_home, run

WAYS = ("proxy", "extension", "scripts")
PLAYERS = ("Chromium", "Firefox", "ReplayWeb.page", "pywb")
WIDTH, HEIGHT = 1280, 720
ENOUGH = 0.98
READING_SECONDS, PATIENCE_SECONDS = 4, 25
_VISIBLE_WORDS = """(() => {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), texts = [];
    const options = {opacityProperty: true, visibilityProperty: true};
    while (walker.nextNode()) {
        const {parentElement, data} = walker.currentNode;
        if (parentElement.checkVisibility(options)) texts.push(data);
    }
    return texts.join(" ").match(/[\\p{L}\\p{N}]+/gu) ?? [];
})()"""
# Gives the frame the size that the page had, so that no banner counts against anyone.
_FILL = """(frame) => {
    frame.style.cssText = "position:fixed;inset:0;width:100vw;height:100vh;z-index:99999;" +
        "border:0;margin:0;padding:0;background:white";
}"""


class Seen(NamedTuple):
    url: str
    time: datetime
    words: list[str]
    picture: bytes


class ChromiumTab:
    def __init__(self, page):
        self.evaluate, self.screenshot, self._page = page.evaluate, page.screenshot, page

    def goto(self, url):
        self._page.goto(url, wait_until="commit")

    def wait(self, seconds):
        self._page.wait_for_timeout(seconds * 1000)

    def framed_words(self, selector):
        element = self._page.wait_for_selector(selector, timeout=3000)
        element.evaluate(_FILL)
        return element.content_frame().evaluate(_VISIBLE_WORDS)


class FirefoxTab:
    def __init__(self, browser):
        self.evaluate, self.goto, self.wait = browser.evaluate, browser.goto, time.sleep
        self._browser = browser
        across, down = browser.evaluate("[outerWidth - innerWidth, outerHeight - innerHeight]")
        browser.send("SetWindowRect", width=WIDTH + across, height=HEIGHT + down)

    def screenshot(self):
        return base64.b64decode(self._browser.send("TakeScreenshot", full=False))

    def framed_words(self, selector):
        self.evaluate(f"({_FILL})(document.querySelector('{selector}'))")
        self._browser.send("SwitchToFrame", id=0)
        try:
            return self.evaluate(_VISIBLE_WORDS)
        finally:
            self._browser.send("SwitchToFrame", id=None)


def read(tab, application, url):
    """What a reader sees of an application: each page, once it has stopped changing."""
    tab.goto(url)
    if application.sign_in:
        _settled_words(tab, application.ready)
        tab.evaluate(application.sign_in)
    for selector in (None, *application.clicks):
        if selector:
            tab.evaluate(f"document.querySelector({json.dumps(selector)}).click()")
        moment, words = datetime.now(UTC), _settled_words(tab, application.ready)
        address = tab.evaluate("location.href") if selector else url
        yield Seen(address, moment, words, tab.screenshot())


def _settled_words(tab, ready):
    def unchanged():
        with suppress(BrowserError, AssertionError):  # it is between two pages
            words = tab.evaluate(f"document.querySelector('{ready}') && {_VISIBLE_WORDS}")
            tab.wait(READING_SECONDS)
            return words == tab.evaluate(_VISIBLE_WORDS) and words

    tab.wait(1)
    return eventually(unchanged, 120)


def record(playwright, way, names, folder):
    """Adds the applications to this way's archive."""
    with Service(make_home(folder / way / "home")) as service, ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        flags = [f"--proxy-server={service.proxy}", "--proxy-bypass-list=<-loopback>"]
        if way != "proxy":
            pairing = Pairing.of(service.url, service.token)
            write_unpacked(scratch / "extension", pairing, scripts=way == "scripts")
            flags = [f"--load-extension={scratch / 'extension'}"]
        options = launch_options(*flags) | {"ignore_default_args": ["--disable-extensions"]}
        launch = playwright.chromium.launch_persistent_context
        context = launch(
            scratch / "profile", viewport={"width": WIDTH, "height": HEIGHT}, **options
        )
        tab = ChromiumTab(stack.enter_context(context).new_page())
        tab.wait(READING_SECONDS)
        for name in names:
            with APPLICATIONS[name].running(folder) as url:
                seen = list(read(tab, APPLICATIONS[name], url))
                tab.goto("about:blank")
                tab.wait(READING_SECONDS)
            _save(folder / way / f"{name}.seen", seen)


@contextmanager
def playing(playwright, player, home):
    """Its tab, the selector of its frame, and its address for a page at a time."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if player == "Firefox":
            tab = FirefoxTab(stack.enter_context(firefox(scratch)))
        else:
            browser = stack.enter_context(playwright.chromium.launch(**launch_options()))
            tab = ChromiumTab(browser.new_page(viewport={"width": WIDTH, "height": HEIGHT}))
        if player in ("Chromium", "Firefox"):
            service = stack.enter_context(Service(home))
            tab.goto(service.link)
            eventually(lambda: tab.wait(1) or "token" not in tab.evaluate("location.href"))
            yield tab, "iframe", lambda url, stamp: f"{service.url}/web/{stamp}/{url}"
            return
        run(home, "export", file := scratch / "all.wacz")
        if player == "pywb":
            port = stack.enter_context(pywb(scratch / "pywb", files=[file]))
            start = f"http://127.0.0.1:{port}/all"
            yield tab, "#replay_iframe", lambda url, stamp: f"{start}/{stamp}/{url}"
        else:
            server = stack.enter_context(replayweb(file))
            start = server.url(f"/?source={server.url('/all.wacz')}#view=replay")
            yield (
                tab,
                "wr-coll-replay iframe",
                lambda url, stamp: f"{start}&url={quote(url, safe='')}&ts={stamp}",
            )


def compare(tab, address, selector, live):
    """The shares of words and of pixels that agree in the end, and the replay's picture."""
    tab.goto("about:blank")
    tab.goto(address)
    text, look, shown = 0, 0, b""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while min(text, look) < ENOUGH and time.monotonic() < deadline:
        tab.wait(3 if shown else 1.5)
        with suppress(BrowserError, AssertionError):  # it may be on its way to a snapshot
            lost = Counter(live.words) - Counter(tab.framed_words(selector))
            text, shown = 1 - lost.total() / len(live.words), tab.screenshot()
            look = _same_pixels(live.picture, shown)
    return text, look, shown


def _same_pixels(first, second):
    pictures = (Image.open(io.BytesIO(each)).convert("L") for each in (first, second))
    counts = ImageChops.difference(*pictures).histogram()
    return sum(counts[:32]) / sum(counts)


def replay(playwright, way, player, names, folder):
    with playing(playwright, player, make_home(folder / way / "home")) as (tab, selector, address):
        for name in names:
            seen = lives = _load(folder / way / f"{name}.seen")
            if player == "Firefox":
                if not (file := folder / f"{name}.firefox").exists():
                    with APPLICATIONS[name].running(folder) as url:
                        _save(file, list(read(tab, APPLICATIONS[name], url)))
                lives = _load(file)
            scores = []
            for number, (page, live) in enumerate(zip(seen, lives, strict=True)):
                link = address(page.url, f"{page.time:%Y%m%d%H%M%S}")
                text, look, shown = compare(tab, link, selector, live)
                scores.append((text >= ENOUGH, look >= ENOUGH))
                if not all(scores[-1]):
                    say(f"  {way}, {player}, {name} {page.url}: {text=:.2f}, {look=:.3f}")
                    for kind, picture in (("live", live.picture), ("replayed", shown)):
                        (folder / way / f"{name} {number} {player} {kind}.png").write_bytes(picture)
            (folder / way / f"{name} {player}.json").write_text(json.dumps(scores))


def report(folder):
    for way in WAYS:
        for player in PLAYERS:
            files = (folder / way).glob(f"* {player}.json")
            if scores := [score for file in files for score in json.loads(file.read_text())]:
                text, look = map(sum, zip(*scores, strict=True))
                print(f"{way}, {player}: of {len(scores)} pages, text {text}, look {look}")


def _save(file, pages):
    file.write_bytes(pickle.dumps([tuple(page) for page in pages]))


def _load(file):
    return [Seen(*page) for page in pickle.loads(file.read_bytes())]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("applications", nargs="*", default=list(APPLICATIONS))
    parser.add_argument("--way", action="append", choices=WAYS)
    parser.add_argument("--player", action="append", choices=PLAYERS)
    parser.add_argument("--keep", action="store_true", help="reuse the recordings in FOLDER")
    arguments = parser.parse_args()
    kept, chosen = arguments.folder.resolve(), arguments.applications
    with sync_playwright() as driver:
        for each in arguments.way or WAYS:
            if not arguments.keep:
                shutil.rmtree(kept / each, ignore_errors=True)
            if new := [name for name in chosen if not (kept / each / f"{name}.seen").exists()]:
                record(driver, each, new, kept)
            for program in arguments.player or PLAYERS:
                replay(driver, each, program, chosen, kept)
    report(kept)
