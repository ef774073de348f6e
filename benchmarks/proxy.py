"""The proxy's speed while it writes an archive, beside no proxy.

    python benchmarks/proxy.py

It makes its own traffic, on loopback.
"""

import asyncio
import logging
import multiprocessing
import os
import ssl
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from backtrail.archive.archive import Archive
from backtrail.capture.defaults import DEFAULT_RULES
from backtrail.capture.proxy import Proxy
from backtrail.capture.proxy_settings import ProxySettings
from backtrail.capture.rules import RuleSet
from backtrail.replay.chromium import QUIET_FLAGS, can_sandbox, find_chromium

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.support.origin import Origin, Reply, origin_ca, write_origin_ca

BODY_BYTES = 20_000
RESOURCES = 100
ROUND_TRIP = 0.040
CLIENTS, REQUESTS, LOADS = 8, 1000, 5


async def answer_quickly(reader, writer):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: image/png\r\nContent-Length: %d\r\n\r\n" % BODY_BYTES
    filler = os.urandom(BODY_BYTES - 16)
    with suppress(asyncio.IncompleteReadError, OSError):
        while await reader.readuntil(b"\r\n\r\n"):
            writer.write(head + os.urandom(16) + filler)


async def delay(reader, writer):
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while data := await reader.read(2**18):
            loop.call_later(ROUND_TRIP / 2, writer.write, data)
    loop.call_later(ROUND_TRIP, writer.close)


async def serve_origins(folder, ports):
    """A quick server, and a page behind a slow line."""
    images = "".join(f"<img src=/image?{number}>" for number in range(RESOURCES))
    page = Origin({"/": images, "/image": lambda _: Reply(os.urandom(BODY_BYTES), "image/png")})

    async def slow_line(reader, writer):
        await asyncio.sleep(ROUND_TRIP)  # TCP's handshake
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", page.port)
        await asyncio.gather(delay(reader, far_writer), delay(far_reader, writer))

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    origin_ca().issue_cert("localhost").configure_cert(tls)
    write_origin_ca(folder)
    quick = await asyncio.start_server(answer_quickly, "127.0.0.1", 0, ssl=tls)
    slow = await asyncio.start_server(slow_line, "127.0.0.1", 0)
    ports.put([server.sockets[0].getsockname()[1] for server in (quick, slow)])
    await quick.serve_forever()


def run_origins(folder, ports):
    logging.disable()
    asyncio.run(serve_origins(folder, ports))


@contextmanager
def backtrail(folder):
    archive = Archive(folder, b"key", writable=True)
    trusted = folder / "origin-ca.pem"
    settings = ProxySettings(folder, b"key", port=0, upstream_ca=trusted, loopback_only=True)
    proxy = Proxy(settings, archive.add, lambda host, reason: None)
    proxy.update(RuleSet(DEFAULT_RULES), None)
    proxy.start()
    try:
        yield proxy.port, proxy.pid
    finally:
        proxy.stop()
        archive.close()


async def fetch_many(proxy_port, origin_port, count):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    reader, writer = await asyncio.open_connection("127.0.0.1", proxy_port)
    writer.write(b"CONNECT localhost:%d HTTP/1.1\r\n\r\n" % origin_port)
    await reader.readuntil(b"\r\n\r\n")
    await writer.start_tls(tls, server_hostname="localhost")
    for number in range(count):
        writer.write(b"GET /%d HTTP/1.1\r\nHost: localhost\r\n\r\n" % number)
        assert (await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 200")
        await reader.readexactly(BODY_BYTES)
    writer.transport.abort()


async def request_rate(proxy_port, origin_port):
    start = time.perf_counter()
    each = REQUESTS // CLIENTS
    await asyncio.gather(*(fetch_many(proxy_port, origin_port, each) for _ in range(CLIENTS)))
    return REQUESTS / (time.perf_counter() - start)


def load_times(proxies, url):
    """Median milliseconds to the load event, from a cold cache and connection, taking turns."""
    times = {name: [] for name in proxies}
    confined = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_chromium(),
            chromium_sandbox=can_sandbox(),
            args=[*QUIET_FLAGS, confined],
        )
        for name, port in [*proxies.items()] * LOADS:
            proxy = {"server": f"127.0.0.1:{port}", "bypass": "<-loopback>"}
            with browser.new_context(proxy=port and proxy, ignore_https_errors=True) as context:
                page = context.new_page()
                page.goto(url)
                timing = "performance.getEntriesByType('navigation')[0].loadEventStart"
                times[name].append(page.evaluate(timing))
    return {name: statistics.median(values) for name, values in times.items()}


def main():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        spawning = multiprocessing.get_context("spawn")
        ports = spawning.Queue()
        spawning.Process(target=run_origins, args=(folder, ports), daemon=True).start()
        quick_port, slow_port = ports.get()
        port, pid = stack.enter_context(backtrail(folder))

        process = psutil.Process(pid)
        before = sum(process.cpu_times()[:2])
        rate = asyncio.run(request_rate(port, quick_port))
        cpu = (sum(process.cpu_times()[:2]) - before) / REQUESTS
        memory = process.memory_info().rss / 10**6
        print(f"{rate:.0f} requests/s; the proxy: {cpu * 1000:.2f} ms CPU each, {memory:.0f} MB")

        times = load_times({"no proxy": None, "Backtrail": port}, f"https://localhost:{slow_port}/")
        for name, milliseconds in times.items():
            print(f"{name}: page in {milliseconds:.0f} ms, {milliseconds / times['no proxy']:.2f}x")


if __name__ == "__main__":
    main()
