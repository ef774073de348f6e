"""The dedicated profile, in a real Chromium that the launcher itself starts."""

import json
import shutil
import sys
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

import httpx
import platformdirs
import psutil
import pytest
from playwright.sync_api import Error as PlaywrightError

from backtrail.capture import browser
from backtrail.capture.browser import browser_flags, open_browser, profile_folder
from backtrail.capture.proxy import start_page
from backtrail.capture.proxy.settings import ProxySettings
from backtrail.errors import BacktrailError
from backtrail.ingest.privacy.pause import UNTIL_RESUMED
from backtrail.ingest.privacy.rules import RuleSet
from tests.support.browsing import LOOPBACK_ONLY
from tests.support.origin import Origin, Reply
from tests.support.proxying import KEY, PATIENCE, Rig
from tests.support.service import eventually

# With `loopback_only` in the proxy, this keeps Chromium's own requests on this machine.
FLAGS = ["--headless", "--remote-debugging-port=0", LOOPBACK_ONLY]
SITE = {
    "/": "<title>First</title><link rel=stylesheet href=/a.css>",
    "/a.css": Reply("p{}", "text/css", headers={"cache-control": "max-age=9999"}),
    "/bare": "<title>Bare</title>",
    "/unread": Reply("<title>Next</title>", headers={"cache-control": "max-age=9999"}),
    "/hints": """<link rel=prefetch href=/unread>
        <script type=speculationrules>{"prefetch": [{"urls": ["/unread"]}]}</script>""",
}


class Window:
    def __init__(self, opened, driver):
        self.has_extension = opened.has_extension
        self.context = driver.contexts[0]
        self.page = eventually(lambda: self.context.pages)[0]
        self.page.set_default_timeout(PATIENCE * 1000)

    def until(self, condition):
        return eventually(lambda: self.page.wait_for_timeout(20) or condition())

    def try_loading(self, url):
        # In a new tab: a failed load's error page would interrupt the next attempt.
        with closing(self.context.new_page()) as page, suppress(PlaywrightError):
            return page.goto(url).ok


@contextmanager
def browsing(playwright, rig, url, flags=()):
    profile = rig.home / "profile"
    (profile / "DevToolsActivePort").unlink(missing_ok=True)
    settings = replace(rig.settings, port=rig.proxy.port)
    opened = open_browser(settings, url, profile=profile, flags=[*FLAGS, *flags])
    family = psutil.Process(opened.process.pid).children(recursive=True)
    try:
        port = (profile / "DevToolsActivePort").read_text().split()[0]
        devtools = f"http://127.0.0.1:{port}"
        # Playwright hangs if it attaches to a page in the middle of its first navigation.
        eventually(
            lambda: "First" in [tab["title"] for tab in httpx.get(f"{devtools}/json").json()]
        )
        yield Window(opened, playwright.chromium.connect_over_cdp(devtools))
    finally:
        opened.process.terminate()
        opened.process.wait()
        psutil.wait_procs(family, timeout=1)


@pytest.fixture(scope="module")
def app():
    with Origin({"/": "<title>App</title>"}, tls=False) as origin:
        yield origin


@pytest.fixture(scope="module")
def site():
    with Origin(SITE) as origin:
        yield origin


@pytest.fixture(scope="module")
def plain():
    with Origin(SITE, tls=False) as origin:
        yield origin


class TestOneSitting:
    @pytest.fixture(scope="class")
    @staticmethod
    def rig(tmp_path_factory, app):
        with Rig(tmp_path_factory.mktemp("home"), app_port=app.port) as rig:
            yield rig

    @pytest.fixture(scope="class")
    @staticmethod
    def window(playwright, rig, site):
        with browsing(playwright, rig, site.url("/?first")) as window:
            yield window

    def test_the_first_page_is_trusted_and_recorded_though_on_loopback(self, window, rig, site):
        assert window.has_extension
        assert rig.recorded(site.url("/?first")).protocol == "h2"
        assert rig.recorded(site.url("/a.css")).body == b"p{}"
        assert not [exchange for exchange in rig.exchanges if "backtrail" in exchange.url]

    def test_own_pages_go_round_the_proxy(self, window, app):
        for host in ("127.0.0.1", "a.b.localhost"):
            window.page.goto(app.url(host=host))
        assert len(app.requests) >= 2
        assert not [request for request in app.requests if "via" in request.headers]

    def test_a_private_window_works_and_is_not_recorded(self, window, rig, plain):
        open_private = "url => chrome.windows.create({url, incognito: true})"
        worker = window.until(lambda: window.context.service_workers)[0]
        worker.evaluate(open_private, plain.url("/bare?private"))
        window.until(lambda: "/bare?private" in [request.target for request in plain.requests])
        window.page.goto(plain.url("/bare?ordinary"))
        rig.recorded(plain.url("/bare?ordinary"))
        assert rig.all_of(plain.url("/bare?private")) == []

    def test_pages_are_not_fetched_ahead(self, window, rig, site):
        window.page.goto(site.url("/hints"), wait_until="networkidle")
        assert "/unread" not in [request.target for request in site.requests]
        window.page.goto(site.url("/unread"))
        assert rig.recorded(site.url("/unread")).request_headers.get("sec-fetch-dest") == "document"

    def test_what_was_cached_during_a_pause_is_recorded_after_it(self, window, rig, site):
        rig.proxy.update(RuleSet(), UNTIL_RESUMED)
        window.page.goto(site.url(host="localhost"))
        rig.proxy.update(RuleSet(), None)
        stylesheet = site.url("/a.css", "localhost")

        def is_recorded():
            window.page.goto(site.url(f"/?{len(site.requests)}", "localhost"))
            return rig.all_of(stylesheet)

        window.until(is_recorded)

    def test_browsing_goes_on_without_the_proxy_and_recording_resumes(self, window, rig, plain):
        rig.proxy.stop()
        window.until(lambda: window.try_loading(plain.url("/bare?direct")))
        with Rig(rig.home, port=rig.proxy.port, app_port=rig.settings.app_port) as again:
            url = plain.url("/bare?again")
            window.until(lambda: window.try_loading(url) and again.all_of(url))


def test_a_second_launch_on_another_port_records_its_first_page(playwright, tmp_path, site):
    for _ in range(2):
        with Rig(tmp_path) as rig, browsing(playwright, rig, site.url()) as window:
            assert window.has_extension
            rig.recorded(site.url())
            rig.recorded(site.url("/a.css"))  # which the first launch left in the cache


def test_without_extensions_all_is_recorded_and_private_windows_are_off(
    playwright, tmp_path, monkeypatch, site, plain
):
    monkeypatch.setattr(start_page, "_WAITS", (0,))
    with Rig(tmp_path) as rig, browsing(playwright, rig, site.url(), ["--disable-extensions"]) as w:
        assert not w.has_extension
        rig.recorded(site.url())
        w.page.goto("chrome://prefs-internals")
        preferences = json.loads(w.page.inner_text("pre"))
        assert preferences["incognito"]["mode_availability"]["value"] == 1
        rig.proxy.stop()
        w.until(lambda: w.try_loading(plain.url("/bare")))


def test_no_browser_no_screen_and_a_browser_that_fails_are_clear_errors(tmp_path, monkeypatch):
    def open_one():
        open_browser(ProxySettings(tmp_path, KEY), "http://127.0.0.1/", profile=tmp_path / "p")

    monkeypatch.setenv("BACKTRAIL_CHROMIUM", str(tmp_path / "missing"))
    with pytest.raises(BacktrailError, match="not a program"):
        open_one()
    monkeypatch.setenv("BACKTRAIL_CHROMIUM", shutil.which("false"))
    monkeypatch.setenv("DISPLAY", ":none")
    with pytest.raises(BacktrailError, match="ended with status 1"):
        open_one()
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.delenv("DISPLAY")
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    with pytest.raises(BacktrailError, match="no screen"):
        open_one()


@pytest.mark.parametrize("can_sandbox", [False, True])
def test_the_sandbox_is_on_wherever_it_can_be(tmp_path, monkeypatch, can_sandbox):
    monkeypatch.setattr(browser, "can_sandbox", lambda: can_sandbox)
    flags = browser_flags(ProxySettings(tmp_path, KEY), tmp_path)
    assert ("--no-sandbox" not in flags) == can_sandbox


def test_each_home_has_a_profile_outside_it(tmp_path):
    default_home = platformdirs.user_data_path("backtrail")
    assert not profile_folder(default_home).is_relative_to(default_home)
    assert profile_folder(tmp_path) != profile_folder(default_home)
