"""A service that meets a catalog of an earlier format records while it makes the new one."""

import re
import sqlite3
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import pairwise

import httpx
import pytest

from backtrail.app.features import open_home
from backtrail.app.serving import serving
from backtrail.app.session import session
from backtrail.forget.service import Forgetting
from backtrail.ingest.pipeline import Pipeline
from backtrail.progress import unwatched
from backtrail.store import cataloguer, recovery
from backtrail.store.archive import Archive
from backtrail.store.exchange import make_id
from backtrail.store.selection import Selection
from backtrail.upkeep.cataloguing import Cataloguing
from backtrail.upkeep.cleaning import Cleaning
from backtrail.upkeep.service import Upkeep
from tests.support.exchanges import at, page, part
from tests.support.service import Service, eventually, opened, run, traces

pytestmark = pytest.mark.usefixtures("inline_workers")

PAGES = 12
STYLE = "https://old.test/site.css"
PRIVATE = f"https://old.test/{PAGES - 1}"


class StopError(Exception):
    pass


@pytest.fixture
def outdated(home):
    with (
        home.lock(),
        closing(Archive(home.path, home.key, writable=True, max_file_bytes=3000)) as old,
    ):
        for number in range(PAGES):
            url = f"https://old.test/{number}"
            old.add(page(url, f"Written{number}x long ago", time=number * 1000))
            old.add(part(STYLE, f"p {{ top: {number // 5} }}", url, time=number * 1000 + 1))
        old.database.set_version(1)
    return home


@contextmanager
def as_service(home):
    with home.lock(), closing(open_home(home, is_service=True)) as backtrail:
        assert backtrail.archive.cataloguer.waiting
        yield backtrail


def catalog_files(backtrail, count):
    goal = len(backtrail.archive.cataloguer.waiting) - count

    def stop(_):
        if len(backtrail.archive.cataloguer.waiting) == goal:
            raise StopError

    with pytest.raises(StopError):
        backtrail.eraser.await_catalog(stop)


def test_recording_goes_on_and_a_stop_loses_nothing(outdated):
    with as_service(outdated) as backtrail:
        files = backtrail.get(Upkeep).status().background["catalog"]
        assert backtrail.get(Cleaning).is_offered
        assert backtrail.intake.record(page("https://new.test/", "Fresh")).capture.is_visit
        catalog_files(backtrail, 2)
    with as_service(outdated) as backtrail:
        assert backtrail.get(Upkeep).status().background["catalog"] == files - 2
        assert backtrail.get(Upkeep).check().faults == []
        assert backtrail.archive.catalog.count_visits() == PAGES + 1
        assert "catalog" not in backtrail.get(Upkeep).status().background
    assert not outdated.new_catalog_mark.exists()


def test_a_file_that_was_half_catalogued_is_finished(outdated, monkeypatch):
    monkeypatch.setattr(recovery, "_BATCH", 2)
    with as_service(outdated) as backtrail, monkeypatch.context() as patch:
        patch.setattr(recovery, "_finish_scan", lambda *_: sqlite3.connect("/"))
        with pytest.raises(Exception, match="unable to open"):
            backtrail.eraser.await_catalog()
        assert backtrail.archive.catalog.count_captures()
    with opened(outdated) as backtrail:
        assert backtrail.archive.catalog.count_captures() == 2 * PAGES


def test_one_large_file_does_not_hold_up_recording_and_is_taken_up_where_it_was_left(
    home, monkeypatch
):
    monkeypatch.setattr(recovery, "_BATCH", 2)
    monkeypatch.setattr(cataloguer, "_AT_ONCE", 1000)
    with home.lock(), closing(Archive(home.path, home.key, writable=True)) as old:
        for number in range(PAGES):
            old.add(page(f"https://old.test/{number}", number, time=number))
        old.database.set_version(1)
    shares = []

    def stop_halfway(progress):
        shares.append(progress.done / progress.total)
        if shares[-1] > 0.5:
            raise StopError

    with as_service(home) as backtrail, pytest.raises(StopError):
        backtrail.eraser.await_catalog(stop_halfway)
    with as_service(home) as backtrail:
        backtrail.eraser.await_catalog(lambda each: shares.append(each.done / each.total))
        assert backtrail.archive.catalog.count_visits() == PAGES
        assert backtrail.get(Upkeep).check().faults == []
    assert len(set(shares)) > 5
    assert all(earlier < later + 0.05 for earlier, later in pairwise(shares))


def test_a_command_without_a_service_says_how_far_it_is(outdated, monkeypatch, caplog):
    monkeypatch.setattr(recovery, "_SILENT_SECONDS", 0)
    with opened(outdated):
        percents = [int(each) for each in re.findall(r"archive: (\d+)%", caplog.text)]
    assert percents == sorted(set(percents))
    assert percents[0] == 0 and percents[-1] > 70


def test_half_a_record_from_before_the_upgrade_is_no_fault(outdated):
    newest = max(outdated.path.glob("warc/*"))
    newest.write_bytes(newest.read_bytes() + newest.read_bytes()[:100])
    with as_service(outdated) as backtrail:
        backtrail.intake.record(page("https://new.test/", "Fresh"))
        assert backtrail.get(Upkeep).check().faults == []


def test_a_forget_waits_for_the_pages_that_are_not_catalogued_yet(outdated):
    with as_service(outdated) as backtrail:
        forgetting = backtrail.get(Forgetting)
        forgetting.forget(forgetting.preview(Selection(site="old.test")).token)
    assert traces(outdated.path, "old.test", "Written11x") == []


def record_private_page(backtrail):
    """Its stylesheet repeats one that is catalogued, and an old visit to it is not yet."""
    catalog_files(backtrail, 1)
    known = {"visit": make_id("private"), "page_url": PRIVATE}
    backtrail.intake.record(page(PRIVATE, "Confidential", is_visit=True, time=10**6, **known))
    backtrail.intake.record(part(STYLE, "p { top: 0 }", PRIVATE, time=10**6, **known))
    backtrail.pipeline.settle(unwatched)
    assert traces(backtrail.home.derived, "Confidential")


def test_a_private_page_goes_at_once_and_the_rest_is_catalogued_later(outdated):
    with as_service(outdated) as backtrail:
        record_private_page(backtrail)
        backtrail.intake.retract(make_id("private"), PRIVATE)
        assert traces(outdated.path, "Confidential") == []
        assert not backtrail.archive.catalog.visits_of(PRIVATE)
        backtrail.intake.record(page("https://new.test/", "Fresh"))
    with opened(outdated) as backtrail:
        assert backtrail.archive.catalog.count_captures() == 2 * PAGES + 1
        assert backtrail.get(Upkeep).check().faults == []


@pytest.mark.parametrize("step", ["_write_journal", "_apply"])
def test_its_erasure_outlives_a_crash(outdated, monkeypatch, step):
    def crash(*_):
        raise StopError

    with as_service(outdated) as backtrail:
        record_private_page(backtrail)
        monkeypatch.setattr(backtrail.eraser, step, crash)
        with pytest.raises(StopError):
            backtrail.intake.retract(make_id("private"), PRIVATE)
    with outdated.lock(), closing(open_home(outdated, is_service=True)) as backtrail:
        assert traces(outdated.path, "Confidential") == []
        backtrail.eraser.await_catalog()
        assert backtrail.archive.catalog.count_captures() == 2 * PAGES


def test_an_early_copy_is_not_taken_for_what_the_browser_has_cached(outdated):
    with as_service(outdated) as backtrail:
        catalog_files(backtrail, 1)
        assert backtrail.archive.catalog.cached_copy(STYLE, at(10**6))
        lacking = backtrail.intake.admit_cached(make_id(1), "https://old.test/", [STYLE], at(10**6))
        assert lacking == [STYLE]


def test_every_page_says_how_far_it_is(outdated, monkeypatch):
    monkeypatch.setattr(Cataloguing, "_run", lambda _: None)
    config = replace(outdated.config(), port=0, proxy_port=0)
    with as_service(outdated) as backtrail, serving(backtrail, config):
        catalog_files(backtrail, 2)
        headers = {"Authorization": f"Bearer {backtrail.token}"}
        text = httpx.get(f"{backtrail.server.url}/storage", headers=headers).text
        sizes = [path.stat().st_size for path in sorted(outdated.path.glob("warc/*"))[:-1]]
        assert f"first: {100 * sum(sizes[:2]) // sum(sizes)}% done" in text
        assert "Cataloguing WARC files" in text


def test_a_search_says_that_pages_are_still_being_indexed(outdated, monkeypatch):
    monkeypatch.setattr(Pipeline, "is_started", True)
    with session(outdated):
        assert f"{PAGES} visits still to index" in run(outdated, "search", "long ago").err


def test_the_service_finishes_by_itself(outdated):
    with Service(outdated) as service:
        eventually(lambda: service.search("Written11x"))
        eventually(lambda: not outdated.new_catalog_mark.exists())
        assert "cataloguing" not in service.get("/storage").text
