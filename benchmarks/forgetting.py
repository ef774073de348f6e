"""What it costs to know who used what: python -m benchmarks.forgetting [--visits N]

Each visit uses 50 resources, 45 of them shared with its site's other pages and so cached. It is
measured as the extension reports them, and as the proxy does, whose uses have to be inferred.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from backtrail.forget.service import Forgetting
from backtrail.progress import unwatched
from backtrail.store.exchange import make_id
from backtrail.store.selection import Selection
from benchmarks.measuring import command_cost, say
from tests.support.exchanges import at, page, part
from tests.support.service import Service, make_home, opened, run

SHARED, OWN, PAGES_A_SITE = 45, 5, 500
OFTEN = "https://site0.test/live"


def record(backtrail, number, url, knows_tabs, cache):
    site, moment = "/".join(url.split("/")[:3]), (number - 2_000_000) * 100
    shared = [f"{site}/shared/{each}.{'png' if each % 3 else 'js'}" for each in range(SHARED)]
    own = [f"https://cdn.test/{number}/{each}.png" for each in range(OWN)]
    markup = "".join(f"<img src={each}>" for each in (*shared, *own))
    known = {"visit": make_id(number), "page_url": url} if knows_tabs else {}
    document = page(url, f"Page number {number}", markup=markup, time=moment, **known)
    backtrail.archive.add(replace(document, is_visit=knows_tabs))
    for each in own + shared * (site not in cache):
        kind = "text/javascript" if each.endswith(".js") else "image/png"
        referrer = url if each.startswith(site) else f"{site}/"
        backtrail.archive.add(part(each, each, referrer, type=kind, time=moment + 1, **known))
    if knows_tabs and site in cache:
        backtrail.intake.admit_cached(known["visit"], url, shared, at(moment + 1))
    cache.add(site)


def cpu_of(action, *arguments):
    start = time.process_time()
    action(*arguments)
    return time.process_time() - start


def measure(backtrail, visits, revisits, knows_tabs):
    cache = set()
    for number in range(visits):
        url = f"https://site{number // PAGES_A_SITE}.test/{number}"
        if not (is_revisit := number * revisits % visits < revisits):
            once = url
        record(backtrail, number, OFTEN if is_revisit else url, knows_tabs, cache)
    backtrail.pipeline.settle(unwatched)
    linking = cpu_of(backtrail.archive.linker.catch_up)
    preview = backtrail.get(Forgetting).preview
    one, often = (cpu_of(preview, Selection(url=each)) for each in (once, OFTEN))
    size = (backtrail.home.derived / "catalog.sqlite").stat().st_size
    say(
        f"{'extension' if knows_tabs else 'proxy'}, {visits} visits: "
        f"{linking / visits * 1000:.2f} ms of CPU and {size / visits / 1000:.1f} kB of catalog a "
        f"visit; previewing takes {one:.3f} s of CPU for one visit, {often:.2f} s for {revisits}"
    )


def forget(home):
    with Service(home) as service:
        run(home, "index")
        cost = command_cost(service, "forget", "--url", OFTEN, "--yes")
    say("  the whole command that forgets those takes {:.2f} s, {:.2f} s of CPU".format(*cost))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visits", type=int, default=30_000)
    parser.add_argument("--revisits", type=int, default=2000, help="fewer than the visits")
    options = parser.parse_args()
    for knows_tabs in (True, False):
        with tempfile.TemporaryDirectory() as folder:
            with opened(home := make_home(Path(folder))) as backtrail:
                measure(backtrail, options.visits, options.revisits, knows_tabs)
            forget(home)
