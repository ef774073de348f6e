import gzip
import json
import sqlite3
import tempfile
from contextlib import closing

import pytest

from backtrail.capture.importers.profiles import find_profiles
from backtrail.capture.importers.reading import read_exchanges
from backtrail.store.exchange import Event, Source
from tests.support.exchanges import at
from tests.support.histories import (
    FIRST_HOP,
    FRAME,
    LAST_HOP,
    chromium_history,
    firefox_history,
    safari_history,
    visit_in_chromium,
)
from tests.support.warcs import KEY, read, zipped

A, B, HOP, AD = (f"https://{name}.example/" for name in ("a", "b", "hop", "ad"))


def visits(path, content=None):
    exchanges, problems = read(path) if content is None else read(path, content)
    assert problems == []
    assert {(each.source, each.event) for each in exchanges} == {(Source.HISTORY, Event("history"))}
    return [
        (each.url, json.loads(each.body)["title"], each.time, each.request_headers.get("referer"))
        for each in exchanges
    ]


def test_chromium_without_hops_frames_or_its_own_pages(tmp_path):
    path = chromium_history(
        tmp_path / "anything",
        (A, "Ä", 0),
        (HOP, "B", 5, 1, FIRST_HOP),
        (B, "B", 5, 2, LAST_HOP),
        (AD, "", 6, 3, FRAME),
        ("chrome://settings/", "Settings", 7),
    )
    assert visits(path) == [(A, "Ä", at(0), ""), (B, "B", at(5), A)]


def test_firefox(tmp_path):
    path = firefox_history(
        tmp_path / "anything",
        (A, None, 0, 0, 2, 0),
        (HOP, None, 5, 1, 1, 1),
        (B, "B", 5, 2, 6, 0),
        (AD, "framed", 6, 3, 8, 1),
        (AD + "moved", "framed", 6, 4, 5, 1),
        (AD + "setup.exe", "downloaded", 7, 3, 7, 0),
    )
    assert visits(path) == [(A, "", at(0), ""), (B, "B", at(5), A)]


def test_safari(tmp_path):
    path = safari_history(
        tmp_path / "anything", (HOP, "", 0, 1, 2), (B, "B", 0.5, 1, None), (AD, "", 1, 0, None)
    )
    assert visits(path) == [(B, "B", at(0.5), "")]


@pytest.mark.parametrize("journal", ["WAL", "TRUNCATE"])
def test_an_open_database_is_read_whole_and_left_as_it_was(tmp_path, monkeypatch, journal):
    path = chromium_history(tmp_path / "profile" / "History", (A, "A", 0))
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with closing(sqlite3.connect(path)) as browser:
        browser.executescript(f"PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = {journal}")
        with browser:
            visit_in_chromium(browser, B, "B", 1)
        visit_in_chromium(browser, AD, "Not committed", 2)

        def files():
            return {f: (f.read_bytes(), f.stat().st_mtime_ns) for f in path.parent.iterdir()}

        before = files()
        reading = read_exchanges(path.parent, KEY)
        assert next(reading).url == A
        assert list(scratch.iterdir()) == []
        assert [each.url for each in reading] == [B]
        assert files() == before


def test_packed(tmp_path):
    content = chromium_history(tmp_path / "History", (A, "A", 0)).read_bytes()
    for packed in (gzip.compress(content), zipped({"Default/History": content})):
        assert visits(tmp_path / "packed", packed) == [(A, "A", at(0), "")]


def test_odd_rows_cost_only_themselves(tmp_path):
    path = chromium_history(tmp_path / "History", *((f"{A}{n}", "", n, 2) for n in range(5)))
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            """UPDATE urls SET title = CAST(x'41ff' AS TEXT) WHERE id = 1;
               UPDATE visits SET transition = 3 WHERE id = 2; -- and it came from itself
               UPDATE visits SET visit_time = 'soon' WHERE id = 3;
               UPDATE visits SET visit_time = 9e18 WHERE id = 4;
               UPDATE urls SET url = NULL WHERE id = 5;"""
        )
    assert visits(path) == [(f"{A}0", "A\ufffd", at(0), "")]


def test_a_title_that_is_an_address_loses_its_secrets(tmp_path):
    path = chromium_history(tmp_path / "History", (A, "a.example/in?password=hunter2"))
    assert visits(path)[0][1] == "a.example/in?password=REDACTED"


def test_what_is_no_history_is_one_line(tmp_path):
    with closing(sqlite3.connect(tmp_path / "Cookies")) as database:
        database.executescript(
            """CREATE TABLE urls (id, url, title);
               CREATE VIEW visits AS WITH n(id) AS (SELECT 1 UNION SELECT id + 1 FROM n)
               SELECT id, 1 AS url, 1 AS visit_time FROM n;"""
        )
    assert read(tmp_path / "Cookies")[1][0].message == "It is a database, but no browser's history."
    whole = chromium_history(tmp_path / "History", (A, "A", 0)).read_bytes()
    assert (
        read(tmp_path / "cut", whole[:5000])[1][0].message == "The database is cut off or damaged."
    )


def test_a_profile_folder_gives_its_history_alone(tmp_path):
    history = chromium_history(tmp_path / "History", (A, "A", 0))
    with closing(sqlite3.connect(tmp_path / "Cookies")) as database:
        database.execute("CREATE TABLE cookies (name)")
    (tmp_path / "Preferences").write_text("{}")
    (tmp_path / "Extensions").mkdir()
    (tmp_path / "Extensions" / "popup.html").write_text("<html>")
    assert visits(tmp_path) == visits(history) != []


def test_profiles_are_found_on_every_system(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "LOCALAPPDATA", "APPDATA"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in (
        ".config/google-chrome/Profile 1/History",
        ".config/google-chrome/System Profile/History",
        "snap/firefox/common/.mozilla/firefox/x1y2.default-release/places.sqlite",
        "Library/Application Support/BraveSoftware/Brave-Browser/Default/History",
        "Library/Safari/History.db",
        "AppData/Local/Microsoft/Edge/User Data/Default/History",
    ):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    state = {"profile": {"info_cache": {"Profile 1": {"name": "Work"}}}}
    (tmp_path / ".config/google-chrome/Local State").write_text(json.dumps(state))
    assert sorted((each.browser, each.name) for each in find_profiles()) == [
        ("Brave", "Default"),
        ("Chrome", "Work"),
        ("Edge", "Default"),
        ("Firefox", "default-release"),
        ("Safari", ""),
    ]
