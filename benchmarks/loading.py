"""How much longer a page takes to load while it is recorded: python -m benchmarks.loading [DATA]

No driver is attached to the browsers, since that slows every load and hides a recorder's cost.
Two extensions that record nothing show what Chromium's interfaces cost by themselves.
Rendering and embedding are on. With DATA, `web` is also imported while the default mode records.
"""

import argparse
import asyncio
import json
import logging
import multiprocessing
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, suppress
from io import BytesIO
from itertools import count
from pathlib import Path

from PIL import Image

from benchmarks.measuring import say
from tests.support.origin import Origin, Reply, origin_ca, write_origin_ca
from tests.support.remote import remote_browser
from tests.support.service import Service, command, eventually, make_home

RESOURCES = 100
ROUND_TRIP = 0.040
READING_SECONDS = 4  # from opening one page to opening the next
HOSTS = [f"site{number}.localhost" for number in range(12)]
# Each with the browser that it uses, and the set-up that it is compared with.
SET_UPS = {
    "Chromium": ("chromium", "Chromium"),
    "webRequest alone": ("chromium", "Chromium"),
    "extension": ("chromium", "Chromium"),
    "debugger alone": ("chromium", "Chromium"),
    "extension with scripts": ("chromium-scripts", "Chromium"),
    "proxy": ("chromium", "Chromium"),
    "Firefox": ("firefox", "Firefox"),
    "extension in Firefox": ("firefox", "Firefox"),
}
IDLE_EXTENSIONS = {
    "webRequest alone": (["webRequest"], ""),
    "debugger alone": (
        ["debugger"],
        """chrome.debugger.onEvent.addListener(() => {});
        chrome.tabs.onCreated.addListener(async ({id: tabId}) => {
            await chrome.debugger.attach({tabId}, "1.3");
            await chrome.debugger.sendCommand({tabId}, "Network.enable");
        });""",
    ),
}
_TIMING = """[location.href, performance.getEntriesByType('navigation')[0].loadEventStart,
    [...document.images].filter(image => image.naturalWidth).length]"""


def page(request):
    """Half of its pictures are another site's. They are new unless the page is `?cached`."""
    name = "cached" if "cached" in request.target else os.urandom(4).hex()
    other = f"//cdn.localhost:{request.headers['host'].partition(':')[2]}"
    images = (f"<img src={other * (n % 2)}/image?{name}{n}>" for n in range(RESOURCES))
    return f"<!doctype html><title>Pictures</title><p>{os.urandom(16).hex()}</p>{''.join(images)}"


def noise():
    """A picture of 20 KB."""
    Image.frombytes("RGB", (82, 82), os.urandom(82 * 82 * 3)).save(file := BytesIO(), "PNG")
    return file.getvalue()


async def delay(reader, writer):
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while data := await reader.read(2**18):
            loop.call_later(ROUND_TRIP / 2, writer.write, data)
    loop.call_later(ROUND_TRIP, writer.close)


async def serve_behind_slow_line(ports, ca):
    picture, cached = noise(), {"cache-control": "max-age=9999"}
    site = {
        "/": page,
        "/image": lambda _: Reply(picture + os.urandom(8), "image/png", headers=cached),
    }
    origin = Origin(site, names=[*HOSTS, "cdn.localhost"], ca=ca)

    async def slow_line(reader, writer):
        await asyncio.sleep(ROUND_TRIP)  # TCP's handshake
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", origin.port)
        await asyncio.gather(delay(reader, far_writer), delay(far_reader, writer))

    server = await asyncio.start_server(slow_line, "127.0.0.1", 0)
    ports.put(server.sockets[0].getsockname()[1])
    await server.serve_forever()


def run_origin(ports, ca):
    logging.disable()
    asyncio.run(serve_behind_slow_line(ports, ca))


class Reader:
    def __init__(self, browser, port):
        self._browser, self._port, self._numbers = browser, port, count()
        time.sleep(2 * READING_SECONDS)  # the browser is still starting
        self._tab = browser.open(self._url(HOSTS[0], "cached"))
        time.sleep(READING_SECONDS)
        self.opened = []

    def load(self, host, kind):
        """Milliseconds to the load event. The page is left alone until that should be past."""
        url = self._url(host, kind)
        self._browser.run(self._tab, f"void setTimeout(() => location.assign('{url}'), 100)")
        time.sleep(READING_SECONDS)

        def timing():
            shown, took, pictures = self._browser.run(self._tab, _TIMING) or ("", 0, 0)
            return shown == url and pictures == RESOURCES and took

        self.opened.append(url)
        return eventually(timing)

    def _url(self, host, kind):
        return f"https://{host}:{self._port}/?{kind}{next(self._numbers)}"


def write_extension(folder, permissions, script):
    manifest = {"manifest_version": 3, "name": "Idle", "version": "1", "permissions": permissions}
    manifest |= {"host_permissions": ["<all_urls>"], "background": {"service_worker": "idle.js"}}
    folder.mkdir()
    (folder / "manifest.json").write_text(json.dumps(manifest))
    (folder / "idle.js").write_text(script)
    return folder


def measure(name, folder, port, loads, data):
    """Load times by kind: on a new site, on one with open connections, and from the cache."""
    (kind, baseline), times = SET_UPS[name], {}
    with ExitStack() as stack:
        service, recorder = None, {}
        if name in IDLE_EXTENSIONS:
            recorder = {"load": [write_extension(folder / "idle", *IDLE_EXTENSIONS[name])]}
        elif name != baseline:
            home = make_home(folder / "home", meaning=True, layout=True)
            service = stack.enter_context(Service(home, "--upstream-ca", write_origin_ca(folder)))
            recorder = {"proxy" if name == "proxy" else "service": service}
        https = [(host, port) for host in [*HOSTS[: loads + 1], "cdn.localhost"]]
        browser = stack.enter_context(remote_browser(kind, folder, https=https, **recorder))
        reader = Reader(browser, port)
        for how in ("cached", "warm"):
            times[how] = [reader.load(HOSTS[0], how) for _ in range(loads)]
        times["cold"] = [reader.load(host, "cold") for host in HOSTS[1 : loads + 1]]
        if data and name == "extension":
            with subprocess.Popen(command(home, "import", data / "web.warc.gz")) as importing:
                times["warm, importing"] = during = []
                while importing.poll() is None:
                    during.append(reader.load(HOSTS[0], "warm"))
        if service:
            time.sleep(2 * READING_SECONDS)
            whole = sum(is_whole(service.archive, url) for url in reader.opened)
            say(f"{name}: {whole} of {len(reader.opened)} pages are archived with every picture")
    return times


def is_whole(archive, url):
    visits = [visit.id for visit in archive.catalog.visits_of(url)]
    used = archive.catalog.captures(archive.uses.needed_by(visits))
    return len({each.url for each in used if "/image?" in each.url}) == RESOURCES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--loads", type=int, default=6, choices=range(1, len(HOSTS)))
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--only", nargs="+", default=list(SET_UPS), choices=list(SET_UPS))
    options = parser.parse_args()
    forking = multiprocessing.get_context("fork")  # so that both have the same authority
    ports = forking.Queue()
    forking.Process(target=run_origin, args=(ports, origin_ca()), daemon=True).start()
    port, times = ports.get(), defaultdict(list)
    for _ in range(options.rounds):
        for name in options.only:
            with tempfile.TemporaryDirectory() as folder:
                measured = measure(name, Path(folder), port, options.loads, options.data)
            for how, found in measured.items():
                times[name, how] += found
                say(f"  {name}, {how}: {' '.join(f'{each:.0f}' for each in found)}")
    for (name, how), found in list(times.items()):
        median, plain = statistics.median(found), times[SET_UPS[name][1], how.partition(",")[0]]
        ratio = f"{median / statistics.median(plain):.2f}x" if plain else ""
        say(f"{name}, {how}: median {median:.0f} ms {ratio}, slowest {max(found):.0f} ms")


if __name__ == "__main__":
    main()
