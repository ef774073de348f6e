import json
import os
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from backtrail.capture.importers.history_intake import OWN_PAGE
from backtrail.capture.importers.service import Importer
from backtrail.errors import UsageError
from backtrail.export.service import Exporter
from backtrail.ingest.annotations import StarKeeper
from backtrail.search.indexing import indexer
from backtrail.search.service import Searcher
from backtrail.search.tantivy_part import Part
from backtrail.spam.service import Spam
from backtrail.store.eraser import ForgetRequest
from backtrail.store.exchange import Source
from backtrail.store.selection import Selection
from tests.support.exchanges import at, page
from tests.support.fetching import RawServer, raw_reply
from tests.support.histories import chromium_history
from tests.support.service import browse, found_urls, make_home, opened, traces, write_warc
from tests.support.warcs import write_files

A, B = "https://a.example/otters", "https://b.example/"


def visits(backtrail):
    return sorted((v.time, v.url, v.source) for v in backtrail.archive.catalog.all_visits())


def test_history_is_searchable_by_title_and_time_and_never_doubles(backtrail, tmp_path):
    browse(backtrail, page(B, "Recorded by the proxy", time=1001))
    signed = f"{A}?access_token=hunter2"
    history = chromium_history(
        tmp_path / "History", (A, "Sea otters", 0), (B, "", 1000), (signed, "", 2000)
    )
    report = backtrail.get(Importer).import_files([history])
    assert (report.visits, report.known, report.problems) == (2, 1, [])
    (found,) = backtrail.get(Searcher).search("sea otters", until=at(10))["results"]
    assert (found["url"], found["source"]) == (A, "history")
    assert found["visited"] == "2026-03-01T12:00:00Z"

    chromium_history(history, (A, "(3) Sea otters", 30), (signed, "New", 2030), (B, "", 5000))
    assert backtrail.get(Importer).import_files([history]).visits == 3
    assert backtrail.get(Importer).import_files([history]).visits == 0
    assert traces(backtrail.home.path, "hunter2") == []

    backtrail.get(Exporter).export(Selection(), tmp_path / "all.wacz")
    with opened(make_home(tmp_path / "other")) as other:
        assert other.get(Importer).import_files([tmp_path / "all.wacz"]).problems == []
        assert visits(other) == visits(backtrail)
        assert A in found_urls(other, "sea otters")


def test_private_and_forgotten_pages_stay_out_even_as_referrers(backtrail, tmp_path):
    history = chromium_history(tmp_path / "History", (A, "Sea otters", 0))
    backtrail.get(Importer).import_files([history])
    backtrail.eraser.erase(ForgetRequest(backtrail.get(Searcher).select(Selection(url=A))))
    chromium_history(
        history,
        (f"{B}1", "", 1, 1),
        ("https://mail.google.com/mail/u/0/#inbox", "Your test results", 2),
        (f"{B}2", "", 3, 3),
        (f"{backtrail.server.url}/?q=otters", "Search", 4),
        (f"{B}3", "", 5, 5),
        (f"{B}4", "", 6, 6),
    )
    report = backtrail.get(Importer).import_files([history])
    assert report.dropped == {"forgotten earlier": 1, "webmail or messenger": 1, OWN_PAGE: 1}
    kept = backtrail.archive.catalog.captures(
        [v.id for v in backtrail.archive.catalog.all_visits()]
    )
    assert [(each.url, each.referrer) for each in kept] == [
        *((f"{B}{n}", "") for n in (1, 2, 3)),
        (f"{B}4", f"{B}3"),
    ]
    assert traces(backtrail.home.path, "otters", "test results", "/mail/u/0") == []


def test_undated_bookmarks_do_not_double_when_exported_again(backtrail, tmp_path):
    path = tmp_path / "bookmarks.html"
    path.write_text(f'<!DOCTYPE NETSCAPE-Bookmark-file-1><DT><A HREF="{A}">Otters</A>')
    for seconds in (0, 9000):
        os.utime(path, (0, at(seconds).timestamp()))
        backtrail.get(Importer).import_files([path])
    assert visits(backtrail) == [(at(0), A, Source.HISTORY)]


def is_locked(database):
    """Whether another process would be kept from taking it out of WAL mode."""
    take = "import sqlite3, sys; sqlite3.connect(sys.argv[1], 0).execute(sys.argv[2])"
    arguments = [sys.executable, "-c", take, database.path, "PRAGMA journal_mode = DELETE"]
    return b"locked" in subprocess.run(arguments, capture_output=True, check=False).stderr


def test_a_folder_is_imported_without_the_homes_own_files(backtrail, tmp_path):
    browse(backtrail, page(A, "Sea otters"))
    write_warc(tmp_path / "b.warc.gz", page(B, "Beavers"))
    (tmp_path / "link.warc").symlink_to(backtrail.settings.path)
    report = backtrail.get(Importer).import_files([tmp_path])
    assert is_locked(backtrail.settings) and is_locked(backtrail.archive.database)
    assert (report.files, report.visits, report.problems) == (1, 1, [])


@pytest.mark.parametrize(
    "name", ["settings.sqlite", "settings.sqlite-shm", "derived/catalog.sqlite"]
)
def test_the_homes_databases_are_refused_by_name(backtrail, tmp_path, name):
    (link := tmp_path / "link").symlink_to(backtrail.home.path / name)
    spam = backtrail.get(Spam)
    for read in (
        lambda path: backtrail.get(Importer).import_files([path]),
        spam.add_blocklist,
        spam.add_samples,
    ):
        for path in (link, link.resolve()):
            with pytest.raises(UsageError, match="own databases"):
                read(path)
    assert is_locked(backtrail.settings) and is_locked(backtrail.archive.database)


def test_a_page_browsed_meanwhile_does_not_count_as_imported(backtrail, tmp_path):
    def keep_browsing(progress):
        if progress.activity == "Importing":
            backtrail.intake.record(replace(page(B, "Live"), time=datetime.now(UTC)))

    path = write_warc(tmp_path / "old.warc", page(A, "Old"))
    assert backtrail.get(Importer).import_files([path], keep_browsing).visits == 1
    assert backtrail.archive.catalog.count_visits() > 1


def test_a_large_import_leaves_the_index_in_one_piece(backtrail, tmp_path, monkeypatch):
    monkeypatch.setattr(indexer, "_WORTH_COMPACTING", 3)
    pages = [page(f"https://a.example/{number}", "Sea otters") for number in range(3)]
    backtrail.get(Importer).import_files([write_warc(tmp_path / "pages.warc.gz", *pages)])
    words = backtrail.home.derived / "search" / "words"
    assert Part(words / "0").searcher.num_segments == 1
    assert Part(words / "inbox").frequency("words", "otters") == 0
    assert len(found_urls(backtrail, "otters")) == 3


def test_stars_join_the_visits_that_an_earlier_import_made(backtrail, tmp_path):
    def pocket(tags):
        rows = [(A, tags), (B, tags), ("https://mail.google.com/mail/u/0/", tags)]
        lines = [f"Title,{url},1600000000,{tags}" for url, tags in rows]
        marks = [
            {"url": url, "highlights": [{"quote": "hands", "created_at": 1}]} for url, _ in rows
        ]
        files = {"part.csv": "\n".join(["title,url,time_added,tags", *lines])}
        files |= {"annotations/part.json": json.dumps(marks)} if tags else {}
        return backtrail.get(Importer).import_files([write_files(tmp_path / "pocket", files)])

    assert (pocket("").visits, backtrail.get(StarKeeper).stars()) == (2, [])
    backtrail.eraser.erase(ForgetRequest(backtrail.get(Searcher).select(Selection(url=B))))
    report = pocket("sea|fur")
    assert (report.visits, report.stars, report.problems) == (0, 1, [])
    assert [each.count for each in report.skipped] == [2]
    (star,) = backtrail.get(StarKeeper).stars()
    assert (star.url, star.annotation.tags) == (A, ("fur", "sea"))
    assert [each.selector.exact for each in star.annotation.highlights] == ["hands"]
    assert (pocket("sea|fur").stars, len(visits(backtrail))) == (0, 1)


def test_an_article_in_an_export_is_searchable(backtrail, tmp_path):
    entry = {"is_archived": 0, "is_starred": 0, "url": A, "title": "Sea otters"}
    entry |= {"created_at": "2021-06-07T10:09:10+0200", "content": "<p>They hold hands.</p>"}
    write_files(tmp_path, {"wallabag.json": json.dumps([entry])})
    reports = [backtrail.get(Importer).import_files([tmp_path / "wallabag.json"]) for _ in range(2)]
    assert [report.visits for report in reports] == [1, 0]
    (found,) = backtrail.get(Searcher).search("hold hands")["results"]
    assert (found["url"], found["title"], found["source"]) == (A, "Sea otters", "imported")


def test_a_list_is_fetched_only_when_that_is_asked_for(backtrail, tmp_path):
    with RawServer({"/a": raw_reply("The narwhal")}, "127.0.0.1") as server:
        paths = [write_files(tmp_path, {"list.txt": server.url("/a")}) / "list.txt"]
        (problem,) = backtrail.get(Importer).import_files(paths).problems
        assert "--fetch" in problem and server.targets == []
        imported, fetched = backtrail.get(Importer).import_and_fetch(paths)
    assert (imported.problems, len(fetched.fetched)) == ([], 1)
