import json
import threading
from datetime import UTC, datetime

import pytest

from backtrail.capture.fetcher import run as fetching_run
from backtrail.capture.fetcher.addresses import AddressList
from backtrail.capture.fetcher.client import HAS_SIDE_EFFECT, NOT_A_PAGE
from backtrail.capture.fetcher.interface import FetchReport, NotFetched
from backtrail.capture.fetcher.service import Fetching
from backtrail.capture.importers.interface import ImportReport
from backtrail.capture.importers.jobs import Jobs
from backtrail.capture.importers.service import Importer
from backtrail.errors import BacktrailError
from backtrail.progress import unwatched
from backtrail.replay.library import Library
from backtrail.search.service import Searcher
from backtrail.store.eraser import ForgetRequest
from backtrail.store.exchange import Source
from backtrail.store.selection import Selection
from tests.support.exchanges import at
from tests.support.fetching import (
    RawServer,
    fetching_home,
    raw_reply,
    redirect,
    targets,
    without_proxies,
)
from tests.support.histories import chromium_history
from tests.support.origin import Origin, Reply, write_origin_ca
from tests.support.service import Service, found_urls, opened, run, run_json, traces

STYLED = "<title>Now</title><link rel=stylesheet href=/s.css><p>{}".format
SITE = {
    "/a": STYLED("The walrus hauls out."),
    "/b": STYLED("The narwhal dives."),
    "/old": redirect("/b", 301),
    "/s.css": Reply("p {}", "text/css"),
    "/setup.zip": Reply(b"PK", "application/zip"),
    "/broken": Reply("Oops", status=500),
}


@pytest.fixture
def backtrail(tmp_path, monkeypatch):
    without_proxies(monkeypatch)
    monkeypatch.setattr(fetching_run, "MIN_DELAY", 0)
    with fetching_home(tmp_path) as backtrail:
        yield backtrail


@pytest.fixture
def origin():
    with Origin(dict(SITE)) as origin:
        yield origin


def history_of(folder, *urls):
    return chromium_history(folder / "History", *((url, "Then", -n) for n, url in enumerate(urls)))


def reasons(missed):
    return {each.url.rpartition("/")[2]: each.reason for each in missed}


def test_fetch_page(backtrail, origin):
    started = datetime.now(UTC)
    visit = backtrail.get(Fetching).fetch_page(origin.url("/old"))
    assert (visit.url, visit.source) == (origin.url("/b"), Source.FETCHED)
    assert visit.time >= started
    assert found_urls(backtrail, "narwhal") == [visit.url]
    assert backtrail.get(Library).visit(origin.url("/old")) == visit
    assert backtrail.archive.catalog.holds(origin.url("/s.css"))
    for path, reason in (("/gone", "404 Not Found"), ("/login", "sign-in"), ("/setup.zip", "file")):
        with pytest.raises(BacktrailError, match=f"^127.0.0.1 was not fetched.*{reason}"):
            backtrail.get(Fetching).fetch_page(origin.url(path))
    assert backtrail.archive.catalog.count_captures() == 3


def test_a_password_in_an_address_is_never_sent(backtrail, origin):
    backtrail.get(Fetching).fetch_page(origin.url("/a").replace("//", "//ada:hunter2@"))
    assert [each.headers.get("referer") for each in origin.requests] == [None, origin.url("/a")]
    assert not any("authorization" in each.headers for each in origin.requests)


def test_history_is_fetched_once_and_found_by_when_it_was_visited(backtrail, origin, tmp_path):
    paths = ["/a", "/old", "/gone", "/broken", "/setup.zip", "/logout", "/x?password=1"]
    history = history_of(tmp_path, *map(origin.url, paths))
    _, report = backtrail.get(Importer).import_and_fetch([history])
    assert [each.url for each in report.fetched] == [origin.url("/a"), origin.url("/b")]
    assert reasons(report.failed) == {
        "gone": "The server answered 404 Not Found.",
        "broken": "The server answered 500 Internal Server Error.",
        "setup.zip": NOT_A_PAGE,
    }
    assert reasons(report.skipped) == {
        "logout": HAS_SIDE_EFFECT,
        "x?password=REDACTED": HAS_SIDE_EFFECT,
    }
    assert targets(origin) == ["/a", "/s.css", "/old", "/b", "/gone", "/broken", "/setup.zip"]

    (found,) = backtrail.get(Searcher).search("walrus", since=at(-60), until=at(60))["results"]
    assert (found["visited"], found["source"]) == ("2026-03-01T12:00:00Z", "fetched")
    assert backtrail.archive.catalog.visit(found["visit"]).time > at(60)

    origin.requests.clear()
    for _ in range(4):
        report = backtrail.get(Fetching).fetch_history()
    assert (targets(origin), report.failed_earlier) == (["/broken", "/broken"], 5)
    origin.site["/gone"] = "It is back."
    assert len(backtrail.get(Fetching).fetch_history(retry=True).fetched) == 1

    backtrail.eraser.erase(
        ForgetRequest(backtrail.get(Searcher).select(Selection(url=origin.url("/setup.zip"))))
    )
    assert traces(backtrail.home.path, "setup.zip") == []


def test_only_the_named_files_pages_are_fetched(backtrail, origin, tmp_path):
    backtrail.get(Importer).import_files([history_of(tmp_path / "1", origin.url("/a"))])
    backtrail.get(Importer).import_and_fetch([history_of(tmp_path / "2", origin.url("/b"))])
    assert targets(origin) == ["/b", "/s.css"]
    assert backtrail.get(Fetching).count_without_copy() == (1, 0)


def test_a_host_that_asks_for_a_long_rest_gets_it_across_runs(backtrail, tmp_path):
    with RawServer({"/1": raw_reply(status=429, **{"Retry-After": 3600})}) as server:
        history = history_of(tmp_path, server.url("/1"), server.url("/2"))
        assert len(backtrail.get(Importer).import_and_fetch([history])[1].failed) == 2
        assert backtrail.get(Fetching).count_without_copy() == (0, 2)
    assert server.targets == ["/1"]


def test_a_dead_host_is_not_tried_for_every_page(tmp_path, monkeypatch):
    async def look_up(host):
        asked.append(host)
        return []

    asked = []
    without_proxies(monkeypatch)
    with fetching_home(tmp_path, look_up=look_up) as backtrail:
        report = backtrail.get(Fetching).add([f"http://dead.localhost/{n}" for n in range(20)])
    assert [each.reason for each in report.failed] == ["The host's name was not found."] * 20
    assert len(asked) == 3


def test_hosts_are_fetched_side_by_side(backtrail):
    meeting = threading.Barrier(2, timeout=30)

    def page():
        meeting.wait()
        yield raw_reply("Met")

    with RawServer({"/": page}) as one, RawServer({"/": page}, "127.0.0.1") as other:
        assert len(backtrail.get(Fetching).add([one.url(), other.url()]).fetched) == 2


def test_a_page_forgotten_during_the_run_does_not_come_back(backtrail, tmp_path):
    def forget_all():
        backtrail.eraser.erase(ForgetRequest(backtrail.get(Searcher).select(Selection())))
        yield raw_reply("The walrus")

    with RawServer({"/1": forget_all}) as server:
        backtrail.get(Importer).import_and_fetch(
            [history_of(tmp_path, *map(server.url, ["/1", "/2"]))]
        )
    assert (server.targets, backtrail.archive.catalog.count_captures()) == (["/1"], 0)


def test_a_job_that_overlaps_a_forget_reports_no_address(backtrail):
    def work(job):
        backtrail.eraser.erase(ForgetRequest([]))
        job.imported = ImportReport(notes=["https://a.example/ is only partly archived."])
        job.imported.problems.append("The star on https://a.example/ was left out.")
        job.fetched = FetchReport(failed=[NotFetched("https://a.example/", "Gone.")])

    background = backtrail.get(Jobs)
    background.start(work)
    background.close()
    assert background.job.imported.notes == []
    assert background.job.imported.problems == ["The star on a page was left out."]
    assert background.job.fetched.failed == [NotFetched("", "Gone.")]


def test_the_commands_through_a_running_service(home, origin, tmp_path):
    with Service(home, "--upstream-ca", write_origin_ca(tmp_path)) as service:
        listed = (
            f"Links\r\n- {origin.url('/a')}\r\n{origin.url('/gone')}\r\n{origin.url('/logout')}"
        )
        done = run(home, "add", input=listed.encode("utf-16"), status=1)
        assert done.out == "Fetched 1 page.\n"
        assert f"1 failed: The server answered 404 Not Found.\n  {origin.url('/gone')}" in done.err
        assert f"1 skipped: {HAS_SIDE_EFFECT}" in done.err
        assert service.search("walrus")[0]["source"] == "fetched"

        added = run_json(home, "add", origin.url("/setup.zip"))
        assert added["fetched"] == [{"url": origin.url("/setup.zip"), "visit": None}]
        assert "No address" in run(home, "add", status=2).err

        history = history_of(tmp_path, origin.url("/b"), origin.url("/gone"))
        assert run_json(home, "import", history)["visits"] == 2
        assert "no archived copy" in run(home, "cat", origin.url("/b"), status=1).err
        report = json.loads(run(home, "import", "--fetch", "--json", status=1).out)["fetch"]
        assert (len(report["fetched"]), len(report["failed"])) == (1, 1)
        assert "Left out 1 page" in run(home, "import", history, "--fetch").out


def test_queued_addresses_outlast_a_restart(home):
    with RawServer({"/a": raw_reply("The narwhal")}, "127.0.0.1") as server:
        report = FetchReport()
        with opened(home) as backtrail:
            backtrail.get(Fetching).enqueue(AddressList([server.url("/a")]), report)
        with opened(home) as backtrail:
            for _ in range(2):
                backtrail.get(Fetching).fetch_queued(unwatched, report)
    assert (server.targets, len(report.fetched)) == (["/a"], 1)
