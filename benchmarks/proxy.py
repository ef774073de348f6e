"""The proxy's requests a second, beside pywb's: python -m benchmarks.proxy

It makes its own traffic, on loopback. `benchmarks.loading` measures what a page's load costs.
"""

import asyncio
import logging
import multiprocessing
import os
import ssl
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx

from backtrail.store.archive import Archive
from benchmarks.measuring import (
    cpu_seconds,
    say,
    size_of,
)
from tests.support.origin import origin_ca, write_origin_ca
from tests.support.peers import pywb
from tests.support.service import Service, eventually, make_home

BODY_BYTES = 20_000
CLIENTS, REQUESTS = 8, 2000
_REQUEST = b"GET /%d HTTP/1.1\r\nHost: localhost:%d\r\nConnection: keep-alive\r\n\r\n"


async def answer_quickly(reader, writer):
    head = b"HTTP/1.1 200 OK\r\nContent-Type: image/png\r\nContent-Length: %d\r\n\r\n" % BODY_BYTES
    filler = os.urandom(BODY_BYTES - 16)
    with suppress(asyncio.IncompleteReadError, OSError):
        while await reader.readuntil(b"\r\n\r\n"):
            writer.write(head + os.urandom(16) + filler)


async def serve_origin(folder, ports):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    origin_ca().issue_cert("localhost").configure_cert(tls)
    write_origin_ca(folder)
    server = await asyncio.start_server(answer_quickly, "127.0.0.1", 0, ssl=tls)
    ports.put(server.sockets[0].getsockname()[1])
    await server.serve_forever()


def run_origin(folder, ports):
    logging.disable()
    asyncio.run(serve_origin(folder, ports))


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
    httpx.get(service.url, proxy=service.proxy, timeout=60)  # its first client starts the proxy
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


def main():
    with tempfile.TemporaryDirectory() as name:
        folder, spawning = Path(name), multiprocessing.get_context("spawn")
        ports = spawning.Queue()
        spawning.Process(target=run_origin, args=(folder, ports), daemon=True).start()
        quick_port = ports.get()
        home = make_home(folder / "home", meaning=True, layout=True)
        with (
            Service(home, "--upstream-ca", folder / "origin-ca.pem") as service,
            closing(Archive(home.path, home.key)) as archive,
        ):
            measure_rate(service, archive.catalog, quick_port)
            measure_pywb_rate(folder / "pywb", quick_port)


if __name__ == "__main__":
    main()
