"""How long a large browser history takes to import, and to import again.

    python -m benchmarks.history DATA [VISITS]

The history is made up, from the addresses and titles of the bookmarks in DATA/history. The
baseline copies the same rows into SQLite's full-text index, which keeps no archive and asks no
rules. Times are processor seconds and memory is resident size, workers included.
"""

import json
import os
import random
import sqlite3
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from pathlib import Path

import psutil

from backtrail.app.features import open_home
from backtrail.capture.fetcher.service import Fetching
from backtrail.capture.importers.reading import read_exchanges
from backtrail.capture.importers.service import Importer
from backtrail.page.urls import origin_of
from backtrail.store.exchange import Exchange
from backtrail.store.home import Home

VISITS_A_PAGE = 3
START = 13_300_000_000 * 10**6  # in 2022, as Chromium counts


def write_history(path, data, visits):
    files = [data / "history"]
    samples = [e for f in files for e in read_exchanges(f, b"") if isinstance(e, Exchange)]
    words = [word for each in samples for word in json.loads(each.body)["title"].split()]
    chance, pages = random.Random(0), visits // VISITS_A_PAGE
    urls = (
        (n, f"{origin_of(chance.choice(samples).url)}/{n}", " ".join(chance.sample(words, 8)))
        for n in range(pages)
    )
    rows = (  # half of them by a link on the page before
        (n, chance.randrange(pages), START + n * 200 * 10**6, n % 2 * (n - 1))
        for n in range(1, visits + 1)
    )
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE urls (id INTEGER PRIMARY KEY, url, title)")
        database.execute(
            "CREATE TABLE visits (id INTEGER PRIMARY KEY, url, visit_time, from_visit)"
        )
        database.executemany("INSERT INTO urls VALUES (?, ?, ?)", urls)
        database.executemany("INSERT INTO visits VALUES (?, ?, ?, ?)", rows)


def processor_seconds():
    workers = psutil.Process().children(recursive=True)
    return sum(os.times()[:4]) + sum(sum(each.cpu_times()[:2]) for each in workers)


def measure(label, work, rows):
    """With the most memory that this process and its workers held together."""
    start, most = processor_seconds(), 0
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        while wait([working], 0.5).not_done:
            most = max(most, megabytes())
        working.result()
    seconds, most = processor_seconds() - start, max(most, megabytes())
    print(f"{label:<16}{seconds:7.1f} s{seconds / rows * 1000:7.3f} ms a row{most:6.0f} MB")


def megabytes():
    family = (psutil.Process(), *psutil.Process().children(recursive=True))
    return sum(map(_resident_bytes, family)) / 1e6


def _resident_bytes(process):
    with suppress(psutil.NoSuchProcess):
        return process.memory_info().rss
    return 0


def baseline(history):
    with closing(sqlite3.connect(history)) as database:
        database.executescript(
            """CREATE VIRTUAL TABLE temp.found USING fts5 (url, title, time);
               INSERT INTO found SELECT u.url, title, visit_time
               FROM visits AS v JOIN urls AS u ON u.id = v.url;"""
        )


def main(data, visits):
    with tempfile.TemporaryDirectory() as name:
        history, folder = Path(name, "History"), Path(name, "home")
        write_history(history, data, visits)
        folder.mkdir()
        (folder / "config.toml").write_text("meaning = false\nlayout = false\n")
        home = Home.at(folder)
        measure("FTS5 baseline", lambda: baseline(history), visits)
        with home.lock(), closing(open_home(home)) as backtrail:
            measure("import", lambda: backtrail.get(Importer).run([history]), visits)
            measure("import again", lambda: backtrail.get(Importer).run([history]), visits)
            measure("list unfetched", backtrail.get(Fetching).count_without_copy, visits)
            kept, size = backtrail.archive.catalog.count_visits(), backtrail.disk.used()
            print(f"{kept:,} visits in {size / 1e6:.0f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 200_000)
