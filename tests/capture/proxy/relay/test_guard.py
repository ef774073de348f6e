import socket
import threading
from dataclasses import replace
from datetime import UTC, datetime

import h2.events
import httpx
import pytest

from backtrail.capture.proxy.settings import Allowed
from backtrail.ingest.privacy.rules import RuleSet
from backtrail.spam.gate import SUSPECTED, SpamGate
from tests.support.origin import Origin, Reply
from tests.support.proxying import Http2Peer
from tests.support.service import eventually
from tests.support.spam import gate_against

MIB = 2**20
NAVIGATION = {"Sec-Fetch-Dest": "document", "Sec-Fetch-Mode": "navigate"}
SITE = {"/": Reply("Buy now", headers={"X-Parked": "yes"}), "/good": "Hello"}
GATE = gate_against("x-parked: yes")


class Meter:
    """Stands before an origin, and counts the bytes that are taken from it."""

    def __init__(self, origin):
        self.taken, self.closed = 0, threading.Event()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"{origin.scheme}://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._relay, args=[origin.port], daemon=True).start()

    def _relay(self, port):
        with self._listener, self._listener.accept()[0] as proxy:
            with socket.create_connection(("127.0.0.1", port)) as server:
                threading.Thread(target=self._copy, args=[server, proxy], daemon=True).start()
                self._copy(proxy, server)
            self.closed.set()

    def _copy(self, source, sink):
        try:
            while data := source.recv(2**16):
                sink.sendall(data)
                self.taken += len(data)
        except OSError:
            return


async def enormous(scope, receive, send):
    fields = {"content-type": "text/html", "content-length": str(200 * MIB), "x-parked": "yes"}
    headers = [(name.encode(), value.encode()) for name, value in fields.items()]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    for _ in range(200):
        await send({"type": "http.response.body", "body": bytes(MIB), "more_body": True})
    await send({"type": "http.response.body"})


async def endless(scope, receive, send):
    await send({"type": "http.response.start", "status": 200, "headers": []})
    await send({"type": "http.response.body", "body": b"x", "more_body": True})
    while (await receive())["type"] != "http.disconnect":
        pass


@pytest.fixture(scope="module")
def origin():
    with Origin(SITE) as origin:
        yield origin


@pytest.mark.parametrize(("tls", "http2"), [(False, False), (True, False), (True, True)])
def test_of_a_huge_response_only_what_was_in_flight_arrives(rig, tls, http2):
    rig.proxy.set_gate(GATE)
    with Origin({"/": enormous}, tls=tls) as origin, rig.client(http2=http2) as browser:
        meter = Meter(origin)
        response = browser.get(meter.url, headers=NAVIGATION)
        assert (response.status_code, response.http_version == "HTTP/2") == (303, http2)
        eventually(meter.closed.is_set)
        assert meter.taken < 16 * MIB
    (blocked,) = eventually(lambda: rig.gated)
    assert blocked.reason == SUSPECTED
    assert blocked.head.response_headers.get("content-length") == str(200 * MIB)
    assert rig.all_of(meter.url + "/") == []


def test_other_streams_of_the_connection_go_on(rig):
    rig.proxy.set_gate(GATE)
    with Origin({"/": enormous, "/events": endless, "/good": "Hello"}) as origin:
        meter = Meter(origin)
        with rig.connect(meter.url, "h2") as connection:
            browser = Http2Peer(connection)
            browser.wait_for(h2.events.DataReceived, browser.request(f"{meter.url}/events"))
            assert browser.status(browser.request(f"{meter.url}/")) == 303
            assert browser.status(browser.request(f"{meter.url}/good")) == 200
            assert not meter.closed.is_set()
            assert meter.taken < 16 * MIB


def test_the_page_says_why_and_its_button_opens_the_site(rig, origin, http2):
    rig.proxy.set_gate(GATE)
    url = origin.url("/?q=<b>&x=1")
    with rig.client(http2=http2) as browser:
        refusal = browser.get(url, headers=NAVIGATION)
        assert "signature" not in refusal.text
        page = browser.get(refusal.headers["location"])
        assert SUSPECTED in page.text
        assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
        assert browser.get(url, headers=NAVIGATION).status_code == 303
        assert browser.post(page.url, follow_redirects=True).text == "Buy now"
    eventually(lambda: Allowed(str(refusal.url)) in rig.gated)
    rig.recorded(str(refusal.url))
    assert not [each for each in rig.exchanges if "signature" in each.url]


def test_only_the_address_that_was_sealed_can_be_opened(rig, origin):
    rig.proxy.set_gate(GATE)
    with rig.client() as browser:
        page = httpx.URL(browser.get(origin.url(), headers=NAVIGATION).headers["location"])
        for name, value in ("url", "https://b.example/"), ("signature", "é"), ("reason", "<b>"):
            assert browser.post(page.copy_set_param(name, value)).status_code == 404
    assert httpx.get(page, trust_env=False).status_code == 403  # browsers go round a proxy for this
    assert not [each for each in rig.gated if isinstance(each, Allowed)]


@pytest.mark.parametrize(
    ("method", "headers"),
    [
        ("GET", {"Sec-Fetch-Dest": "iframe", "Sec-Fetch-Mode": "navigate"}),
        ("GET", {"Sec-Fetch-Dest": "empty", "Sec-Fetch-Mode": "cors"}),
        ("GET", {"User-Agent": "Mozilla/5.0", "Accept": "image/png"}),
        ("POST", NAVIGATION),
    ],
)
def test_only_top_level_pages_are_judged(rig, origin, method, headers):
    rig.proxy.set_gate(SpamGate({"127.0.0.1": True}))
    with rig.client() as browser:
        assert browser.request(method, origin.url(), headers=headers).text == "Buy now"


@pytest.mark.parametrize(
    "gate",
    [gate_against("x-parked: yes", blocks=False), SpamGate(model=replace(GATE.model, scorer=None))],
    ids=["unproved", "broken"],
)
def test_an_unproved_or_broken_model_lets_the_page_through(rig, origin, gate):
    rig.proxy.set_gate(gate)
    with rig.client() as browser:
        assert browser.get(origin.url(), headers=NAVIGATION).text == "Buy now"


def test_a_pause_leaves_the_gate_shut_and_unlogged(rig, origin):
    rig.proxy.set_gate(GATE)
    rig.proxy.update(RuleSet(), datetime.max.replace(tzinfo=UTC))
    with rig.client() as browser:
        assert browser.get(origin.url(), headers=NAVIGATION).status_code == 303
        rig.proxy.update(RuleSet(), None)
        browser.get(origin.url("/good"))
    rig.recorded(origin.url("/good"))
    assert rig.gated == []
