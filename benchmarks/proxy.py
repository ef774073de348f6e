"""Browsing through the running service, beside pywb: python -m benchmarks.proxy DATA

It makes its own traffic, on loopback. At the end `web` is imported and searched meanwhile.
"""

import argparse
import asyncio
import logging
import multiprocessing
import os
import ssl
import statistics
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import cycle
from pathlib import Path

import httpx

from backtrail.store.archive import Archive
from backtrail.upkeep.interface import UpkeepInterface
from benchmarks.measuring import (
    api_client,
    chromium,
    cpu_seconds,
    milliseconds,
    queries,
    say,
    size_of,
    spread,
)
from tests.support.origin import Origin, Reply, origin_ca, write_origin_ca
from tests.support.peers import pywb
from tests.support.service import Service, command, eventually, make_home

BODY_BYTES = 20_000
RESOURCES = 100
ROUND_TRIP = 0.040
CLIENTS, REQUESTS, LOADS = 8, 2000, 9
READING_SECONDS = 1.0  # between two pages
SEARCH_INTERVAL = 0.5
_REQUEST = b"GET /%d HTTP/1.1\r\nHost: localhost:%d\r\nConnection: keep-alive\r\n\r\n"
_TIMING = """[performance.getEntriesByType('navigation')[0].loadEventStart,
    performance.getEntriesByType('resource').filter(each => each.responseStatus == 200).length]"""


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
    page = Origin(
        {
            "/": lambda _: f"<title>Pictures</title><p>{os.urandom(8).hex()}</p>{images}",
            "/image": lambda _: Reply(os.urandom(BODY_BYTES), "image/png"),
        }
    )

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


async def fetch_many(proxy_port, origin_port, count):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    reader, writer = await asyncio.open_connection("127.0.0.1", proxy_port or origin_port)
    if proxy_port:
        writer.write(b"CONNECT localhost:%d HTTP/1.1\r\n\r\n" % origin_port)
        await reader.readuntil(b"\r\n\r\n")
    await writer.start_tls(tls, server_hostname="localhost")
    for number in range(count):
        writer.write(_REQUEST % (number, origin_port))
        assert (await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 200")
        await reader.readexactly(BODY_BYTES)
    writer.transport.abort()


async def request_rate(proxy_port, origin_port):
    start = time.perf_counter()
    each = REQUESTS // CLIENTS
    await asyncio.gather(*(fetch_many(proxy_port, origin_port, each) for _ in range(CLIENTS)))
    return REQUESTS / (time.perf_counter() - start)


def measure_rate(service, catalog, origin_port):
    say(f"no proxy: {asyncio.run(request_rate(None, origin_port)):.0f} requests/s")
    start, cpu = time.perf_counter(), cpu_seconds(service.process.pid)
    rate = asyncio.run(request_rate(httpx.URL(service.proxy).port, origin_port))
    eventually(lambda: catalog.count_captures() == REQUESTS)
    archived = REQUESTS / (time.perf_counter() - start)
    cpu = (cpu_seconds(service.process.pid) - cpu) / REQUESTS * 1000
    say(f"Backtrail: {rate:.0f} requests/s, {archived:.0f} archived/s, {cpu:.2f} ms of CPU each")


def measure_pywb_rate(folder, origin_port):
    """In place of warcprox, which refuses origins on this machine."""
    with pywb(folder, "--proxy", "all", "--proxy-record", "--live") as port:
        rate = asyncio.run(request_rate(port, origin_port))
        eventually(lambda: size_of(folder) > REQUESTS * BODY_BYTES / 10**6)
    say(f"pywb's recording proxy: {rate:.0f} requests/s")


def load_time(browser, url, server=None):
    """Milliseconds to the load event, from a cold cache and connection."""
    proxy = server and {"server": server, "bypass": "<-loopback>"}
    with browser.new_context(proxy=proxy, ignore_https_errors=True) as context:
        page = context.new_page()
        time.sleep(READING_SECONDS)
        page.goto(url)
        took, served = page.evaluate(_TIMING)
        assert served >= RESOURCES
        return took


def keep_searching(service, asked, stopping):
    times = []
    with api_client(service) as client:
        for words in cycle(asked):
            if stopping.wait(SEARCH_INTERVAL):
                break
            times.append(milliseconds(client.get, "/api/search", params={"q": words}))
    return times


def browse_during_import(service, browser, url, data):
    loads, stopping = [], threading.Event()
    start = time.perf_counter()
    arguments = command(service.home, "import", data / "web.warc.gz")
    with ThreadPoolExecutor() as pool, subprocess.Popen(arguments) as importing:
        searches = pool.submit(keep_searching, service, queries(data, "web"), stopping)
        try:
            while importing.poll() is None:
                loads.append(load_time(browser, url, service.proxy))
        finally:
            stopping.set()
    assert importing.returncode == 0
    took = time.perf_counter() - start
    say(f"the import took {took:.0f} s; searches meanwhile: {spread(searches.result())}")
    return loads


def measure_loads(service, catalog, url, data):
    with chromium() as browser:
        turns = [
            (load_time(browser, url), load_time(browser, url, service.proxy)) for _ in range(LOADS)
        ]
        direct, recording = zip(*turns, strict=True)
        importing = browse_during_import(service, browser, url, data)
    for name, times in (("no proxy", direct), ("recording", recording), ("importing", importing)):
        middle = statistics.median(times)
        say(
            f"{name}: median {middle:.0f} ms, {middle / statistics.median(direct):.2f}x; "
            f"the slowest of {len(times)} loads {max(times):.0f} ms"
        )
    loads = len(recording) + len(importing)
    pictures = "SELECT count(*) FROM captures WHERE url LIKE ?"
    eventually(lambda: catalog.database.value(pictures, [f"{url}image%"]) == loads * RESOURCES)
    assert len(catalog.visits_of(url)) == loads
    assert not service.client.get(UpkeepInterface).status().troubles
    say("every page and picture is in the archive")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as name:
        folder, spawning = Path(name), multiprocessing.get_context("spawn")
        ports = spawning.Queue()
        spawning.Process(target=run_origins, args=(folder, ports), daemon=True).start()
        quick_port, slow_port = ports.get()
        home = make_home(folder / "home", meaning=True, layout=True)
        with (
            Service(home, "--upstream-ca", folder / "origin-ca.pem") as service,
            closing(Archive(home.path, home.key)) as archive,
        ):
            measure_rate(service, archive.catalog, quick_port)
            measure_pywb_rate(folder / "pywb", quick_port)
            measure_loads(service, archive.catalog, f"https://localhost:{slow_port}/", data)


if __name__ == "__main__":
    main()
