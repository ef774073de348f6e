"""The proxy's process stays under 150 MB, whoever stalls. HTTP/2 is in test_patches."""

import asyncio
import time

from tests.support.origin import Origin
from tests.support.proxying import MEMORY_LIMIT, WEBSOCKET_REQUEST, read_until
from tests.support.service import eventually

MIB = 2**20


class Firehose:
    """Sends 500 MB to every request, as fast as it is taken."""

    def __init__(self):
        self.sent, self.last_sent = 0, time.monotonic()

    async def __call__(self, scope, receive, send):
        if scope["type"] == "websocket":
            await send({"type": "websocket.accept"})
            message = {"type": "websocket.send", "bytes": bytes(MIB)}
        else:
            await send({"type": "http.response.start", "status": 200, "headers": []})
            message = {"type": "http.response.body", "body": bytes(MIB), "more_body": True}
        for _ in range(500):
            await send(message)
            await asyncio.sleep(0)
            self.sent, self.last_sent = self.sent + MIB, time.monotonic()

    def is_held_back(self):
        return self.sent and time.monotonic() - self.last_sent > 0.5


def take(connection, size):
    while size > 0:
        data = connection.recv(MIB)
        assert data
        size -= len(data)


def test_a_stalled_http1_download(rig):
    hose = Firehose()
    with Origin(hose) as origin, rig.connect(origin.url()) as browser:
        browser.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        eventually(hose.is_held_back)
        assert hose.sent < 100 * MIB
        assert rig.memory() < MEMORY_LIMIT


def test_a_busy_websocket(rig):
    with Origin(Firehose(), tls=False) as origin, rig.connect(origin.url()) as browser:
        browser.sendall(WEBSOCKET_REQUEST)
        take(browser, 150 * MIB)
        assert rig.memory() < MEMORY_LIMIT


def test_many_downloads_and_an_owner_that_takes_nothing(rig):
    rig.taking.clear()
    with Origin(Firehose(), tls=False) as origin:
        browsers = [rig.connect(origin.url()) for _ in range(10)]
        for browser in browsers:
            browser.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
            read_until(browser, b"\r\n\r\n")
        for browser in browsers * 4:
            take(browser, 5 * MIB)
            assert rig.memory() < MEMORY_LIMIT
        for browser in browsers:
            browser.close()
    rig.taking.set()
    eventually(lambda: len(rig.all_of(origin.url())) == 10)
