"""Kills Backtrail at random moments of recording, import and forget, and looks for losses.

Usage: python -m benchmarks.kills [KILLS [SEED]]

After each kill the home is opened again and checked, and every page that it ever took in is read
back. A command that had ended before its kill came is not counted.
"""

import itertools
import random
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import httpx

from backtrail.capture.importers.service import Importer
from backtrail.search.service import Searcher
from backtrail.store.home import Home
from backtrail.upkeep.service import Upkeep
from tests.support.exchanges import page
from tests.support.origin import Origin, write_origin_ca
from tests.support.service import (
    Service,
    command,
    kill_family,
    make_home,
    opened,
    traces,
    write_warc,
)

GRACE = 1.0  # what finished loading this long before a kill must be there
IMPORTED_PAGES = 60
KILLS_PER_HOME = 15


def text(marker: str) -> str:
    return f"{marker} " + random.Random(marker).randbytes(3000).hex(" ", 4)


class Trial:
    """One home, and what it has to hold."""

    def __init__(self, folder: Path, origin: Origin, chance: random.Random) -> None:
        self.folder, self.origin, self.chance = folder, origin, chance
        self.home: Home = make_home(folder / "home")
        self.numbers = itertools.count()
        self.promised: dict[str, str] = {}  # address and marker
        self.sites: list[str] = []
        self.tally: Counter[str] = Counter()

    def kill_recording(self) -> None:
        loaded: dict[str, tuple[str, float]] = {}
        with Service(self.home, "--upstream-ca", write_origin_ca(self.folder)) as service:
            trust = ssl.create_default_context(cafile=service.ca)

            def browse() -> None:
                client = httpx.Client(proxy=service.proxy, verify=trust)
                with client, suppress(httpx.HTTPError):
                    while True:
                        marker = f"live{next(self.numbers)}x"
                        url = self.origin.url(f"/page?{marker}")
                        client.get(url).raise_for_status()
                        loaded[url] = marker, time.monotonic()
                        time.sleep(0.01)

            browser = threading.Thread(target=browse)
            browser.start()
            time.sleep(GRACE + self.chance.uniform(0.2, 1.2))
            killed = time.monotonic()
            service.kill()
            browser.join()
        self.promised |= {url: m for url, (m, at) in loaded.items() if at < killed - GRACE}
        self.verify()

    def kill_import(self) -> None:
        site = f"site{next(self.numbers)}x.test"
        # Pages that will stay lie between those that will be forgotten.
        hosts = itertools.cycle([site, f"kept{next(self.numbers)}x.test"])
        pages = {
            f"https://{host}/{n}": f"{host[:-5]}n{n}x"
            for n, host in zip(range(IMPORTED_PAGES), hosts, strict=False)
        }
        file = write_warc(self.folder / "in.warc.gz", *(page(u, text(m)) for u, m in pages.items()))
        size = self._warc_bytes()
        self._kill(["import", file], lambda: self._warc_bytes() > size, within=0.4)
        self.verify()
        with opened(self.home) as backtrail:
            backtrail.get(Importer).run([file])
            visits = sum(len(backtrail.archive.catalog.visits_of(url)) for url in pages)
        self.tally["pages missing or doubled after importing again"] += abs(visits - len(pages))
        self.promised |= pages
        self.sites.append(site)

    def kill_forget(self) -> None:
        site = self.sites.pop()
        journal = self.home.path / "forgetting.json"
        self._kill(["forget", "--site", site, "--yes"], journal.exists, within=0.06)
        self.promised = {url: m for url, m in self.promised.items() if site not in url}
        self.verify()
        self.tally["files with traces of a forgotten site"] += len(
            traces(self.home.path, site[:-5])
        )

    def verify(self) -> None:
        with opened(self.home) as backtrail:
            backtrail.get(Searcher).settle()
            self.tally["faults found by check"] += len(backtrail.get(Upkeep).check().faults)
            recent = backtrail.get(Searcher).search("", limit=10**6)["results"]
            listed = {result["url"] for result in recent}
            for url, marker in self.promised.items():
                visit = backtrail.archive.catalog.nearest_visit(url)
                is_whole = visit and text(marker).encode() in backtrail.archive.read(visit.id).body
                self.tally["pages lost"] += not is_whole
                self.tally["pages missing from search"] += url not in listed
                self.tally["pages verified"] += 1

    def _kill(self, arguments: list, has_begun, within: float) -> None:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(command(self.home, *arguments), **quiet)
        while not has_begun() and process.poll() is None:
            time.sleep(0.002)
        time.sleep(self.chance.uniform(0, within))
        self.tally[f"kills during {arguments[0]}"] += process.poll() is None
        kill_family(process)

    def _warc_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.home.path.glob("warc/*"))


def main(kills: int = 200, seed: int = 1) -> None:
    chance, tally = random.Random(seed), Counter()

    def done() -> int:
        return sum(count for name, count in tally.items() if name.startswith("kills"))

    site = {"/page": lambda request: f"<p>{text(request.target.partition('?')[2])}</p>"}
    with Origin(site) as origin:
        while done() < kills:
            with tempfile.TemporaryDirectory() as folder:
                trial = Trial(Path(folder), origin, chance)
                for _ in range(min(KILLS_PER_HOME, kills - done() + 2) // 3):
                    trial.kill_recording()
                    trial.tally["kills during recording"] += 1
                    trial.kill_import()
                    trial.kill_forget()
                tally.update(trial.tally)
            print(f"{done()} kills", dict(tally), file=sys.stderr)
    for name, count in sorted(tally.items()):
        print(f"{count:8,}  {name}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
