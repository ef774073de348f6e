"""What a paused or forgotten page goes on loading through the proxy."""

import asyncio
import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from backtrail.capture.extension.service import Extension
from tests.support.extension import served
from tests.support.origin import Origin
from tests.support.service import eventually, make_home, opened, traces


class Tabs:
    """A browser's requests to a site whose pages end only while `flowing` is set."""

    def __init__(self, backtrail):
        self.backtrail = backtrail
        self.flowing = threading.Event()
        self.flowing.set()
        self.start = b"Some text"
        self.origin = Origin(self._site, tls=False)
        self.client = httpx.Client(proxy=backtrail.server.proxy_url, timeout=60)

    def follow(self, backtrail):
        """Go on with the same tabs through another run of the service."""
        self.client.close()
        self.backtrail = backtrail
        self.client = httpx.Client(proxy=backtrail.server.proxy_url, timeout=60)

    def request(self, path, purpose, referrer=""):
        headers = {"Sec-Fetch-Dest": purpose, "Referer": referrer and self.origin.url(referrer)}
        return {"method": "GET", "url": self.origin.url(path), "headers": headers}

    def get(self, *request):
        self.client.request(**self.request(*request))

    @contextmanager
    def loading(self, path):
        self.flowing.clear()
        with self.client.stream(**self.request(path, "document")) as response:
            yield
            self.flowing.set()
            response.read()

    def await_stored(self, path):
        eventually(lambda: self.backtrail.archive.catalog.holds(self.origin.url(path)))

    async def _site(self, scope, receive, send):
        is_page = not scope["path"].endswith(".json")
        headers = [(b"content-type", b"text/html" if is_page else b"application/json")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": self.start, "more_body": True})
        while is_page and not self.flowing.is_set():
            await asyncio.sleep(0.01)
        await send({"type": "http.response.body", "body": b""})


@pytest.fixture(scope="module")
def tabs(tmp_path_factory):
    with opened(make_home(tmp_path_factory.mktemp("home"))) as backtrail, served(backtrail):
        tabs = Tabs(backtrail)
        with tabs.origin, tabs.client:
            yield tabs


def forgotten(tabs, path):
    tabs.get(path, "document")
    tabs.await_stored(path)
    tabs.backtrail.get(Extension).forget_page(tabs.origin.url(path))


def opened_in_a_pause(tabs, path):
    tabs.backtrail.policy.pause()
    tabs.get(path, "document")
    tabs.backtrail.policy.resume()


def loading_at_a_pause(tabs, path):
    with tabs.loading(path):
        tabs.backtrail.policy.pause()
        tabs.backtrail.policy.resume()


def routed_to_in_a_pause(tabs, path):
    tabs.get("/app", "document")
    tabs.await_stored("/app")
    tabs.backtrail.policy.pause()
    tabs.get("/route.json", "empty", path)
    tabs.backtrail.policy.resume()


@pytest.mark.parametrize(
    "leave_out", [forgotten, opened_in_a_pause, loading_at_a_pause, routed_to_in_a_pause]
)
def test_a_tab_stays_out_until_its_page_is_opened_again(tabs, leave_out):
    name = leave_out.__name__
    path = f"/qzx{name}"
    leave_out(tabs, path)
    tabs.get(f"{path}.json", "empty", path)
    tabs.get(f"/after/{name}", "document", path)
    tabs.await_stored(f"/after/{name}")
    assert traces(tabs.backtrail.home.path, path) == []

    with tabs.loading(path):
        tabs.get(f"{path}/early.json", "empty", path)
        tabs.await_stored(f"{path}/early.json")
    tabs.await_stored(path)


@pytest.mark.parametrize("leave_out", [forgotten, opened_in_a_pause])
def test_the_next_page_of_the_site_keeps_the_parts_that_overtake_it(tabs, leave_out):
    name = leave_out.__name__
    leave_out(tabs, f"/before-{name}")
    picture = tabs.origin.url(f"/{name}.json", "cdn.localhost")
    stranger = tabs.origin.url("/qzxstranger.json", "cdn.localhost")
    tabs.start = f"Some text <img src={picture}>".encode()
    with tabs.loading(f"/slow-{name}"):
        for url in (stranger, picture):
            tabs.client.request(**tabs.request("", "image", "/") | {"url": url})
        eventually(lambda: tabs.backtrail.archive.catalog.holds(picture))
    assert not tabs.backtrail.archive.catalog.holds(stranger)


def test_later_routes_of_a_page_from_a_pause_stay_out(tabs):
    opened_in_a_pause(tabs, "/chat")
    tabs.get("/qzxanswer.json", "empty", "/chat/qzxthread")
    tabs.get("/elsewhere", "document", "/chat/qzxthread")
    tabs.await_stored("/elsewhere")
    tabs.get("/qzxanswer-again.json", "empty", "/chat/qzxthread")
    tabs.get("/last", "document")
    tabs.await_stored("/last")
    assert traces(tabs.backtrail.home.path, "qzxanswer", "qzxthread") == []


def test_a_page_from_a_pause_stays_out_after_a_restart_until_it_is_opened_again(home):
    def poll(name):
        """To another site, which hears only the origin, then from the page and from its route."""
        third = tabs.origin.url(f"/{name}-third.json", "cdn.localhost")
        tabs.client.request(**tabs.request("", "empty", "/") | {"url": third})
        tabs.get(f"/{name}.json", "empty", "/qzxpaused")
        tabs.get(f"/{name}-route.json", "empty", "/qzxpaused/route")
        return third

    def catch_up(name):
        elsewhere = tabs.origin.url(f"/{name}", "elsewhere.localhost")
        tabs.client.request(**tabs.request("", "document") | {"url": elsewhere})
        eventually(lambda: tabs.backtrail.archive.catalog.holds(elsewhere))

    with ExitStack() as stack:
        with opened(home) as backtrail, served(backtrail):
            tabs = Tabs(backtrail)
            stack.enter_context(tabs.origin)
            stack.callback(lambda: tabs.client.close())
            opened_in_a_pause(tabs, "/qzxpaused")
            catch_up("first")
        with opened(home) as backtrail, served(backtrail):
            tabs.follow(backtrail)
            poll("qzxpoll")
            catch_up("second")
            assert traces(home.path, "qzxpaused", "qzxpoll", f"127.0.0.1:{tabs.origin.port}") == []
            tabs.get("/qzxpaused", "document")
            tabs.await_stored("/qzxpaused")
        with opened(home) as backtrail, served(backtrail):
            tabs.follow(backtrail)
            third = poll("wanted")
            tabs.await_stored("/wanted.json")
            eventually(lambda: backtrail.archive.catalog.holds(third))
