"""Each kind of browser with only the extension, and HTTPS sites for it to read."""

import io
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest
from PIL import Image, PngImagePlugin

from backtrail.capture.extension.inbox import Receipt
from backtrail.capture.extension.service import Extension
from backtrail.forget.service import Forgetting
from backtrail.store.selection import Selection
from backtrail.ui.replay_hosts import replay_url
from tests.support.extension import served
from tests.support.origin import Origin, Reply
from tests.support.remote import KINDS, remote_browser
from tests.support.service import eventually, make_home, opened

HOSTS = [f"{name}.localhost" for name in ("news", "shop", "app", "bank", "cdn", "embed", "worker")]
HOSTS += [f"{name}.localhost" for name in ("diary", "prize", "casino", "parked")]
CACHED = {"cache-control": "max-age=9999"}


def picture(request):
    """Nine pixels wide, with its own address among its bytes."""
    about, file = PngImagePlugin.PngInfo(), io.BytesIO()
    about.add_text("Comment", request.target)
    Image.new("RGB", (9, 9), "teal").save(file, "PNG", pnginfo=about)
    return Reply(file.getvalue(), "image/png", headers=CACHED)


def font(_):
    path = subprocess.check_output(["fc-match", "--format=%{file}", "serif"], text=True)
    headers = CACHED | {"access-control-allow-origin": "*"}
    return Reply(Path(path).read_bytes(), "font/ttf", headers=headers)


def data(request):
    return Reply(
        f'["{request.target}"]', "application/json", headers={"access-control-allow-origin": "*"}
    )


class Reading:
    """A browser, the home that it records into, and the one server behind all of `HOSTS`."""

    def __init__(self, kind, browser, backtrail, origin, viewer):
        self.browser, self.backtrail, self.origin = browser, backtrail, origin
        self.has_scripts = kind != "chromium"
        self.archive = backtrail.archive
        self.viewer = viewer

    def url(self, host, path):
        return self.origin.url(path, f"{host}.localhost")

    def publish(self, host, path, reply, **headers):
        """HTML gets a head, and `CDN` in it stands for that origin. Returns the address."""
        if isinstance(reply, str):
            html = f"<!doctype html><meta charset=utf-8><title>{path}</title>{reply}"
            reply = Reply(html.replace("CDN", self.url("cdn", "")), headers=headers)
        self.origin.site[path.partition("?")[0]] = reply
        return self.url(host, path)

    def open_watched(self, url):
        """In a tab that has had a page recorded. A new one can outrun Chromium's debugger."""
        door = self.publish("news", f"/first?{len(self.origin.requests)}", "<p>Come in</p>")
        tab = self.browser.open(door)
        self.visit(door)
        self.browser.do("update", tab, {"url": url})
        return self.browser.loaded(tab, url)

    def requests_for(self, target):
        return [each for each in self.origin.requests if each.target == target]

    def visit(self, url, number=0, *, using=()):
        """Once it is there with a snapshot, if it is a web page, and with these files."""

        def whole():
            for visit in self.archive.catalog.visits_of(url)[number:][:1]:
                is_seen = "html" not in visit.media_type or self.backtrail.snapshots.is_seen(
                    visit.id
                )
                files = self.files_of(visit)
                self.missing = missing = [f for f in using if not any(f in each for each in files)]
                is_placed = self.archive.catalog.events(visit.id, "navigation")
                return is_seen and is_placed and not missing and visit
            return None

        self.missing = "the visit"
        try:
            return eventually(whole)
        except AssertionError:
            raise AssertionError(f"{url} lacks {self.missing}") from None

    def files_of(self, visit):
        needed = self.archive.catalog.captures(self.archive.uses.needed_by([visit.id]))
        return {each.url for each in needed if not each.kind}

    def settle(self):
        """Return once a page that is opened now has been recorded, and so all before it."""
        path = f"/last?{len(self.origin.requests)}"
        url = self.publish(
            "news", path, f"<p>The last word for now</p><img src=/picture{path[5:]}>"
        )
        tab = self.browser.open(url)
        self.visit(url, using=["/picture"])
        self.browser.do("close", tab)

    @contextmanager
    def delayed(self):
        """The messages that wait as if Backtrail were down. They arrive when this ends."""
        inbox, waiting, lock = self.backtrail.get(Extension).inbox, [], threading.Lock()
        receive, is_down = inbox.receive, True

        def hold(message):
            with lock:
                if not is_down:
                    return receive(message)
                waiting.append(message)
                return Receipt(lacking=tuple(getattr(message, "cached", ())))

        with patch.object(inbox, "receive", hold):
            yield waiting
            with lock:
                is_down = False
                for message in waiting:
                    receive(message)

    def forget(self, **selection):
        forgetting = self.backtrail.get(Forgetting)
        forgetting.forget(forgetting.preview(Selection(**selection)).token)

    @contextmanager
    def replay(self, visit):
        """Its frame. Meanwhile the sites are gone."""
        site, self.origin.site = self.origin.site, {}
        tab = self.viewer.new_page()
        try:
            tab.goto(replay_url(self.backtrail, visit.id))
            yield tab.frame_locator("iframe")
        finally:
            tab.close()
            self.origin.site = site


@pytest.fixture(scope="module", params=KINDS)
def running(request, chromium, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    with (
        opened(make_home(folder / "home")) as backtrail,
        served(backtrail),
        Origin({"/picture": picture, "/font": font, "/data": data}, names=HOSTS) as origin,
        remote_browser(
            request.param, folder, backtrail, https=[(host, origin.port) for host in HOSTS]
        ) as browser,
        chromium.new_context() as viewer,
    ):
        viewer.request.get(f"{backtrail.server.url}/?token={backtrail.token}")
        eventually(lambda: backtrail.snapshots.is_in_touch)
        yield Reading(request.param, browser, backtrail, origin, viewer)


@pytest.fixture
def reading(running):
    yield running
    running.browser.close_tabs()
    running.backtrail.policy.resume()
