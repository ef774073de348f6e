"""Kills Backtrail as it records, imports, forgets, syncs and upgrades, and looks for losses.

Usage: python -m benchmarks.kills [KILLS [SEED]]

After each kill the home is opened again and checked, and every page that it ever took in is read
back. A kill that came when the work had ended is not counted.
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

from backtrail.bookmarks.interface import BookmarksInterface
from backtrail.capture.importers.service import Importer
from backtrail.page.urls import page_key
from backtrail.search.service import Searcher
from backtrail.store.home import Home
from backtrail.sync.interface import BucketAccess
from backtrail.sync.service import Sync
from backtrail.upkeep.service import Upkeep
from tests import test_released_formats as released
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
_MUTE = {"stdout": subprocess.DEVNULL}
ROUNDS_A_HOME = 5
PASSPHRASE = "a benchmark's passphrase"


def text(marker: str) -> str:
    return f"{marker} " + random.Random(marker).randbytes(3000).hex(" ", 4)


class Trial:
    """A home, another that syncs with it, and what they have to hold."""

    def __init__(self, folder: Path, origin: Origin, chance: random.Random) -> None:
        self.folder, self.origin, self.chance = folder, origin, chance
        self.home: Home = make_home(folder / "home")
        self.numbers = itertools.count()
        self.promised: dict[str, str] = {}  # address and marker
        self.sites: list[str] = []
        self.forgotten: list[str] = []
        self.tally: Counter[str] = Counter()
        self.other, self.target = make_home(folder / "other"), folder / "target"
        for home in (self.home, self.other):
            with opened(home) as backtrail:
                backtrail.get(Sync).join(str(self.target), BucketAccess(), PASSPHRASE)
                backtrail.get(Sync).sync()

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
            self.tally["kills during recording"] += 1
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
        size = _warc_bytes(self.home)
        importing = command(self.home, "import", file)
        self._kill("import", importing, lambda: _warc_bytes(self.home) > size, within=0.4)
        self.verify()
        with opened(self.home) as backtrail:
            backtrail.get(Importer).import_files([file])
            visits = sum(len(backtrail.archive.catalog.visits_of(url)) for url in pages)
        self.tally["pages missing or doubled after importing again"] += abs(visits - len(pages))
        self.promised |= pages
        self.sites.append(site)

    def kill_sending(self) -> None:
        files = set(self.target.rglob("*"))
        syncing = command(self.home, "sync", "now")
        self._kill("sending", syncing, lambda: set(self.target.rglob("*")) - files, within=0.02)
        with opened(self.home) as backtrail:
            self.tally["problems of a later sync"] += len(backtrail.get(Sync).sync().problems)

    def kill_receiving(self) -> None:
        size, syncing = _warc_bytes(self.other), command(self.other, "sync", "now")
        self._kill("receiving", syncing, lambda: _warc_bytes(self.other) != size, within=0.3)
        with opened(self.other) as backtrail:
            self.tally["problems of a later sync"] += len(backtrail.get(Sync).sync().problems)
        self.verify(self.other)
        self._look_for_traces(self.other)

    def kill_forget(self) -> None:
        self.forgotten.append(site := self.sites.pop())
        has_begun, within = self.home.journal.exists, 0.15
        if len(self.forgotten) % 2:  # in so many files that they are padded, not rewritten
            self._spread(site)
            has_begun, within = (self.home.path / "warc" / ".padding.json").exists, 0.3
        self._kill(
            "forget", command(self.home, "forget", "--site", site, "--yes"), has_begun, within
        )
        self.promised = {url: m for url, m in self.promised.items() if site not in url}
        self.verify()
        self._look_for_traces(self.home)

    def kill_cataloguing(self) -> None:
        """Of a service that has met a catalog of an earlier format, and several WARC files."""
        with opened(self.home) as backtrail:
            backtrail.archive.files.begin_next()
            backtrail.archive.database.set_version(1)
        serving, mark = ("serve", "--port", 0, "--proxy-port", 0), self.home.new_catalog_mark
        process = subprocess.Popen(command(self.home, *serving), stderr=subprocess.PIPE, **_MUTE)
        with process.stderr:
            assert b"Cataloguing" in process.stderr.readline()
            time.sleep(self.chance.uniform(0, 0.04))
            kill_family(process)
        self.tally["kills during cataloguing"] += mark.exists()
        self.verify()
        self._look_for_traces(self.home)

    def kill_migration(self) -> None:
        """Of the first command that opens the home which release 0.1.0 left."""
        with tempfile.TemporaryDirectory() as folder:
            old = released.Home(Path(folder)).unpack("as left")
            has_begun = (old.path / "settings.sqlite-wal").exists
            within = self.chance.choice([0.05, 0.5])  # the settings, or the derived data too
            self._kill("migration", [*old.command, "status"], has_begun, within, old.env)
            with opened(Home(old.path)) as backtrail:
                for url, *_ in released.PAGES:
                    visits = backtrail.archive.visit_lists.of_page(page_key(url))
                    self.tally["pages lost"] += not visits
                    self.tally["pages verified"] += 1
                self.tally["faults found by check"] += len(backtrail.get(Upkeep).check().faults)
                names = {each.name for each in backtrail.get(BookmarksInterface).all()}
            self.tally["bookmarks lost"] += len(released.BOOKMARKS.keys() - names)

    def verify(self, home: Home | None = None) -> None:
        with opened(home or self.home) as backtrail:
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

    def _spread(self, site: str) -> None:
        with opened(self.home) as backtrail:
            for _ in range(5):
                for host in (site, "between.test"):
                    marker = f"{host[:-5]}s{next(self.numbers)}x"
                    url = f"https://{host}/{marker}"
                    backtrail.intake.admit(page(url, text(marker)))
                    self.promised[url] = marker
                backtrail.archive.files.begin_next()

    def _look_for_traces(self, home: Home) -> None:
        for site in self.forgotten:
            self.tally["files with traces of a forgotten site"] += len(traces(home.path, site[:-5]))

    def _kill(self, work: str, arguments: list, has_begun, within: float, env=None) -> None:
        process = subprocess.Popen(arguments, stderr=subprocess.DEVNULL, env=env, **_MUTE)
        while not has_begun() and process.poll() is None:
            time.sleep(0.002)
        time.sleep(self.chance.uniform(0, within))
        self.tally[f"kills during {work}"] += process.poll() is None
        kill_family(process)


def _warc_bytes(home: Home) -> int:
    with suppress(FileNotFoundError):  # a forget has just replaced one
        return sum(path.stat().st_size for path in home.path.glob("warc/*"))
    return -1


def main(kills: int = 200, seed: int = 1) -> None:
    chance, tally = random.Random(seed), Counter()

    def done() -> int:
        return sum(count for name, count in tally.items() if name.startswith("kills"))

    site = {"/page": lambda request: f"<p>{text(request.target.partition('?')[2])}</p>"}
    with Origin(site) as origin:
        while done() < kills:
            with tempfile.TemporaryDirectory() as folder:
                trial = Trial(Path(folder), origin, chance)
                for _ in range(ROUNDS_A_HOME):
                    trial.kill_recording()
                    trial.kill_import()
                    trial.kill_sending()
                    trial.kill_receiving()
                    trial.kill_forget()
                    trial.kill_cataloguing()
                    trial.kill_migration()
                    tally.update(trial.tally)
                    trial.tally.clear()
                    print(f"{done()} kills", dict(tally), file=sys.stderr)
                    if done() >= kills:
                        break
    for name, count in sorted(tally.items()):
        print(f"{count:8,}  {name}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
