"""The launcher, with a real Chromium, and with stand-ins for browsers that fail."""

import json
import shlex
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import platformdirs
import pytest
from playwright.sync_api import expect

from backtrail.capture import browser
from backtrail.capture.browser import browser_flags, open_browser
from backtrail.capture.browser_profile import Profile
from backtrail.errors import BacktrailError
from backtrail.replay import chromium
from backtrail.replay.chromium import QUIET_FLAGS, find_chromium, installed_browsers
from backtrail.ui.replay_hosts import replay_url
from tests.support.browsing import LOOPBACK_ONLY, browsing
from tests.support.exchanges import page
from tests.support.extension import served
from tests.support.origin import Origin
from tests.support.service import browse, eventually, kill_family, make_home, opened, traces

REAL = shlex.join(
    [str(find_chromium()), "--headless", "--remote-debugging-port=0", *QUIET_FLAGS, LOOPBACK_ONLY]
)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A user's folder, and a function that installs a browser, as a script, for that user alone."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("DISPLAY", ":none")
    monkeypatch.delenv("BACKTRAIL_CHROMIUM", raising=False)
    which = chromium.shutil.which

    def own(name):
        found = which(name, path=tmp_path / "bin")
        return found if found and Path(found).is_relative_to(tmp_path) else None

    monkeypatch.setattr(chromium.shutil, "which", own)

    def install(path, script="exit 0"):
        program = tmp_path / path
        program.parent.mkdir(parents=True, exist_ok=True)
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o700)
        return program

    return install


@contextmanager
def launched(app):
    window = open_browser(app.backtrail.home.path, app.url, app.backtrail.token)
    try:
        yield window
    finally:
        kill_family(window.process)


def first_page(window):
    """Its address, once it is one of the app's."""
    port = (window.profile.folder / "DevToolsActivePort").read_text().split()[0]

    def app_tabs():
        tabs = httpx.get(f"http://127.0.0.1:{port}/json").json()
        return [tab["url"] for tab in tabs if tab["title"].endswith("· Backtrail")]

    return eventually(app_tabs)[0]


def test_the_next_browser_is_tried_and_stays_the_first_choice(machine, app):
    machine("bin/chromium", "exit 127")
    brave = machine("bin/brave-browser", f'exec {REAL} "$@"')
    with launched(app) as window:
        assert (window.profile.program, window.has_extension) == (brave, True)
        assert first_page(window) == f"{app.url}/"
    first, other = Profile.for_each(installed_browsers(), app.backtrail.home.path)
    assert first == window.profile
    assert other.folder != first.folder


def test_a_browser_that_loads_no_extension_is_shown_how_to(machine, app):
    machine("bin/google-chrome", f'exec {REAL} --disable-extensions "$@"')
    with launched(app) as window:
        assert not window.has_extension
        html = app.client.get(first_page(window)).text
    assert "Load the extension, once" in html
    assert str(window.profile.extension) in html


def test_no_browser_no_screen_and_browsers_that_fail_are_clear_errors(
    machine, tmp_path, monkeypatch
):
    def open_one():
        open_browser(tmp_path, "http://127.0.0.1:1", "00")

    with pytest.raises(BacktrailError, match="Chromium was not found"):
        open_one()
    machine("bin/chromium", "echo 'libnss3.so: not found' >&2; exit 127")
    machine("bin/microsoft-edge", "exit 3")
    with pytest.raises(
        BacktrailError, match=r"(?s)status 127.*libnss3.so: not found.*edge.*status 3"
    ):
        open_one()
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.delenv("DISPLAY")
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    with pytest.raises(BacktrailError, match="no screen"):
        open_one()
    monkeypatch.setenv("BACKTRAIL_CHROMIUM", str(tmp_path / "missing"))
    with pytest.raises(BacktrailError, match="not a program"):
        open_one()


@pytest.mark.parametrize(
    ("path", "script", "profiles"),
    [
        ("bin/chromium-browser", 'exec /snap/bin/chromium "$@"', "snap/chromium/common"),
        (
            ".local/share/flatpak/exports/bin/com.brave.Browser",
            "",
            ".var/app/com.brave.Browser/data",
        ),
        ("Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge", "", "data"),
        ("Local/Google/Chrome/Application/chrome.exe", "", "data"),
    ],
)
def test_each_system_has_its_places(machine, tmp_path, monkeypatch, path, script, profiles):
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path / "Local"))
    program = machine(path, script)
    (profile,) = Profile.for_each(installed_browsers(), tmp_path / "home")
    assert profile.program == program
    assert profile.folder.parent == tmp_path / profiles / "backtrail-browser"


def test_a_profile_of_the_first_release_loses_only_what_served_the_proxy(machine, app):
    (profile,) = Profile.for_each([machine("bin/chromium")], app.backtrail.home.path)
    (old_extension := profile.folder / "Backtrail extension").mkdir(parents=True)
    preferences = profile.folder / "Default" / "Preferences"
    preferences.parent.mkdir()
    proxy = {"mode": "fixed_servers", "server": app.url, "bypass_list": "<-loopback>"}
    entry = {
        "path": str(old_extension),
        "location": 8,
        "regular_only_preferences": {"proxy": proxy},
    }
    stored = {"incognito": {"mode_availability": 1}, "extensions": {"settings": {"a" * 32: entry}}}
    preferences.write_text(json.dumps(stored | {"homepage": "mine"}))
    machine("bin/chromium", f'exec {REAL} "$@"')
    with launched(app) as window:
        assert (window.profile, window.has_extension) == (profile, True)
    assert not old_extension.exists()
    assert "fixed_servers" not in preferences.read_text()
    kept = json.loads(preferences.read_text())
    assert (kept["homepage"], kept.get("incognito", {})) == ("mine", {})


@pytest.mark.parametrize("can_sandbox", [False, True])
def test_the_browser_keeps_its_protections(tmp_path, monkeypatch, can_sandbox):
    monkeypatch.setattr(browser, "can_sandbox", lambda: can_sandbox)
    flags = browser_flags(Profile(Path("chromium"), tmp_path))
    assert ("--no-sandbox" not in flags) == can_sandbox
    assert [flag for flag in flags if flag.startswith(("--disable", "--ignore", "--proxy"))] == []


def test_each_home_has_a_profile_outside_it(tmp_path):
    default_home = platformdirs.user_data_path("backtrail")
    (one,), (other,) = (Profile.for_each([Path("chromium")], h) for h in (default_home, tmp_path))
    assert not one.folder.is_relative_to(default_home)
    assert one.folder != other.folder


def test_with_a_host_it_records_over_tls_but_nothing_of_another_home(playwright, home, tmp_path):
    with (
        opened(make_home(tmp_path / "other")) as other,
        served(other),
        Origin({"/": "<p>A heron stands in the shallows.</p>"}) as site,
        browsing(playwright, home, tmp_path, "--host", "0.0.0.0") as (service, context),
    ):
        (visit,) = browse(other, page("https://other.test/", "The qzxother home holds this."))
        tab = context.pages[0]
        assert tab.url.startswith("https://127.0.0.1:")
        tab.goto(f"{service.url}/setup")
        expect(tab.locator(".notice.scripts")).to_be_visible(timeout=60_000)
        expect(tab.get_by_text("Pairing code")).to_be_hidden()
        tab.goto(f"{other.server.url}/setup?token={other.token}")
        expect(tab.locator(".notice.elsewhere")).to_be_visible(timeout=60_000)
        for url in (f"{other.server.url}/?q=qzxother", replay_url(other, visit.id)):
            context.new_page().goto(url)
        context.new_page().goto(site.url("/"))
        eventually(lambda: tab.wait_for_timeout(50) or service.search("heron"))
        assert [each.url for each in service.archive.catalog.all_visits()] == [site.url("/")]
    assert traces(home.path, "qzxother", "Pairing code") == []
