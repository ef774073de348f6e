"""The cost of importing a browser's history, and of importing it again.

    python -m benchmarks.history DATA [VISITS] [--beside SRC]

The history is made up, from the addresses and titles of the bookmarks in DATA/history. The
baseline copies the same rows into SQLite's full-text index, which keeps no archive and asks no
rules. Times are the whole command's processor time, and memory is resident size, workers included.
"""

import argparse
import json
import random
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from backtrail.page.urls import origin_of
from benchmarks.measuring import cost_of, exchanges, other_import, say, size_of
from tests.support.service import command, make_home

VISITS_A_PAGE = 3
START = 13_300_000_000 * 10**6  # in 2022, as Chromium counts


def write_history(path, data, visits):
    samples = list(exchanges(data / "history"))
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


def baseline(history):
    with closing(sqlite3.connect(history)) as database:
        database.executescript(
            """CREATE VIRTUAL TABLE temp.found USING fts5 (url, title, time);
               INSERT INTO found SELECT u.url, title, visit_time
               FROM visits AS v JOIN urls AS u ON u.id = v.url;"""
        )


def report(label, cost, rows):
    say(f"{label}: {cost.cpu / rows * 1000:.2f} ms of CPU a row, {cost.megabytes:.0f} MB at most")


def measure(folder, data, rows, beside):
    history, home = folder / "History", make_home(folder / "home")
    write_history(history, data, rows)
    start = time.process_time()
    baseline(history)
    say(f"SQLite's full-text index: {(time.process_time() - start) / rows * 1000:.3f} ms a row")
    report("Import", cost_of(command(home, "import", history)), rows)
    say(f"WARC {size_of(home.path / 'warc'):.0f} MB, derived {size_of(home.derived):.0f} MB")
    report("Import again", cost_of(command(home, "import", history)), rows)
    if beside:
        report(str(beside), other_import(beside, history), rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("visits", type=int, nargs="?", default=60_000)
    parser.add_argument("--beside", type=Path, help="the `src` folder of another release")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), options.data, options.visits, options.beside)


if __name__ == "__main__":
    main()
