"""Replay's time to the load event, beside pywb's: python -m benchmarks.replaying DATA

Both show the page in a frame under a banner. A resource is a distinct address that the page asked
for and got, so neither tool's own files count.
"""

import re
import statistics

import httpx

from backtrail.replay.interface import LibraryInterface
from backtrail.replay.playback import SCRIPT_PATH
from backtrail.store.archive import Archive
from backtrail.ui.replay_hosts import is_replay_host, viewer_url
from benchmarks.measuring import chromium, exchanges, run_on_data, say
from tests.support.peers import pywb
from tests.support.service import Service, make_home, run

LOADS = 4  # the first only warms up, and counts the resources
QUIET_MILLISECONDS = 1500
FEWEST_CAPTURES = 10
# A replay sets the page's clock back, but not this one.
_LOADED_AT = "performance.timeOrigin + performance.getEntriesByType('navigation')[0].loadEventStart"
_PYWB_RESOURCE = re.compile(r"/all/\d*[a-z]{2}_/(.+)")


def recordings(data):
    """The WARC files; pywb would index the others' formats differently, or not at all."""
    return sorted(
        p for p in (data / "archives").glob("*/*") if re.search(r"\.warc(\.gz)?$", p.name)
    )


def first_pages(files, folder):
    """Of each recording with more than a few captures, the first visit to an HTML page."""
    for number, file in enumerate(files):
        archive = Archive(folder / str(number), b"key", writable=True)
        for exchange in exchanges(file):
            archive.add(exchange)
        pages = [visit for visit in archive.catalog.all_visits() if "html" in visit.media_type]
        if pages and archive.catalog.count_captures() >= FEWEST_CAPTURES:
            yield file, min(pages, key=lambda visit: visit.time)
        archive.close()


def load(browser, url, resource_of, sign_in_link=None, *, linger):
    """Milliseconds until the replayed page's load event, and the resources served soon after."""
    with browser.new_context() as context:
        page, served = context.new_page(), set()
        if sign_in_link:
            page.goto(sign_in_link)
        page.on("response", lambda answer: answer.ok and served.add(resource_of(answer.url)))
        page.goto(url, wait_until="commit")
        start = page.evaluate("performance.timeOrigin")
        frame = page.wait_for_selector("iframe", state="attached").content_frame()
        frame.wait_for_url(lambda address: bool(resource_of(address)), wait_until="load")
        took = frame.evaluate(_LOADED_AT) - start
        page.wait_for_timeout(QUIET_MILLISECONDS * linger)
        return took, served - {None}


def measure(data, folder):
    chosen = dict(first_pages(recordings(data), folder / "trials"))
    home = make_home(folder / "home")
    run(home, "import", *chosen)
    totals = {}
    with (
        Service(home) as service,
        pywb(folder / "pywb", files=chosen) as port,
        chromium() as browser,
    ):
        theirs = f"http://127.0.0.1:{port}/all"
        for file, visit in chosen.items():
            visit = service.client.get(LibraryInterface).visit(visit.url, visit.time)
            tools = {
                "Backtrail": (
                    viewer_url(home.key, visit.id, httpx.URL(service.url).port),
                    _ours,
                    service.link,
                ),
                "pywb": (f"{theirs}/{visit.time:%Y%m%d%H%M%S}/{visit.url}", _theirs),
            }
            loads = {name: [] for name in tools}
            for turn in range(LOADS):
                for name, tool in tools.items():
                    loads[name].append(load(browser, *tool, linger=not turn))
            line = []
            for name, ((_, served), *timed) in loads.items():
                took = statistics.median(took for took, _ in timed)
                totals.setdefault(name, []).append((took, len(served)))
                line.append(f"{name} {took:.0f} ms, {len(served)} resources")
            say(f"{file.name}: {'; '.join(line)}")
    for name, results in totals.items():
        took, served = map(sum, zip(*results, strict=True))
        say(f"{name} in all: {took:.0f} ms, {served} resources")


def _ours(url):
    address = httpx.URL(url)
    is_page = is_replay_host(address.host) and address.host.count(".") > 1
    return url if is_page and address.path != SCRIPT_PATH else None


def _theirs(url):
    return match[1] if (match := _PYWB_RESOURCE.search(url)) else None


if __name__ == "__main__":
    run_on_data(measure, __doc__)
