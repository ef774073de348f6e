"""Browser history databases, made as the browsers make them. Times are seconds after NOON."""

import sqlite3
from contextlib import closing

from tests.support.exchanges import at

LINK, FRAME = 0x30000000, 0x30000003  # Chromium's transitions
FIRST_HOP, LAST_HOP = 0x10000000, 0xA0000000


def chromium_history(path, *visits):
    """Each visit is the arguments of `visit_in_chromium`. An existing file is added to."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            """CREATE TABLE IF NOT EXISTS urls (id INTEGER PRIMARY KEY, url UNIQUE, title);
               CREATE TABLE IF NOT EXISTS visits (id INTEGER PRIMARY KEY, url INTEGER,
                   visit_time INTEGER, from_visit INTEGER, transition INTEGER);"""
        )
        for visit in visits:
            visit_in_chromium(database, *visit)
    return path


def visit_in_chromium(database, url, title="", time=0, from_visit=0, transition=LINK):
    (url_id,) = database.execute(
        "INSERT INTO urls VALUES (NULL, ?1, ?2) ON CONFLICT DO UPDATE SET title = ?2 RETURNING id",
        [url, title],
    ).fetchone()
    micros = (int(at(time).timestamp()) + 11_644_473_600) * 10**6
    database.execute(
        "INSERT INTO visits VALUES (NULL, ?, ?, ?, ?)", [url_id, micros, from_visit, transition]
    )


def firefox_history(path, *visits):
    """Each is (url, title, time, from_visit, visit_type, hidden)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            """CREATE TABLE moz_places (id INTEGER PRIMARY KEY, url, title, hidden);
               CREATE TABLE moz_historyvisits (
                   id INTEGER PRIMARY KEY, from_visit, place_id, visit_date, visit_type);"""
        )
        for number, (url, title, time, from_visit, kind, hidden) in enumerate(visits, 1):
            place, micros = [number, url, title, hidden], int(at(time).timestamp()) * 10**6
            database.execute("INSERT INTO moz_places VALUES (?, ?, ?, ?)", place)
            visit = [number, from_visit, number, micros, kind]
            database.execute("INSERT INTO moz_historyvisits VALUES (?, ?, ?, ?, ?)", visit)
    return path


def safari_history(path, *visits):
    """Each is (url, title, time, load_successful, redirect_destination)."""
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            """CREATE TABLE history_items (id INTEGER PRIMARY KEY, url);
               CREATE TABLE history_visits (id INTEGER PRIMARY KEY, history_item, visit_time, title,
                   load_successful, redirect_destination);"""
        )
        for number, (url, title, time, *rest) in enumerate(visits, 1):
            database.execute("INSERT INTO history_items VALUES (?, ?)", [number, url])
            visit = [number, number, at(time).timestamp() - 978_307_200, title, *rest]
            database.execute("INSERT INTO history_visits VALUES (?, ?, ?, ?, ?, ?)", visit)
    return path
