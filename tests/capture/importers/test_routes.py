import os
import tempfile
import threading

import pytest
from playwright.sync_api import expect

from backtrail.capture.importers.jobs import Jobs
from backtrail.capture.importers.service import Importer
from backtrail.search.service import Searcher
from backtrail.store.eraser import ForgetRequest
from backtrail.store.selection import Selection
from tests.support.fetching import RawServer, raw_reply
from tests.support.histories import chromium_history
from tests.support.service import eventually, found_urls, traces


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    """The home folder of a user who has no browser yet."""
    for name in ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "LOCALAPPDATA", "APPDATA"):
        monkeypatch.setenv(name, str(tmp_path))
    return tmp_path


def outcome(app):
    eventually(lambda: not app.backtrail.get(Jobs).job.is_running)
    return " ".join(app.page("/past").css_first("#progress").text().split())


def test_from_a_browsers_profile_to_fetched_pages(app, tab, machine):
    with RawServer({"/a": raw_reply("<p>The walrus hauls out.")}, "127.0.0.1") as server:
        visits = [(server.url("/a"), "Then", 0), (server.url("/gone<b>"), "Then", 1)]
        chromium_history(machine / ".config/chromium/Default/History", *visits)
        tab.goto(f"{app.url}/past")
        expect(tab.get_by_label("Chromium Default")).to_be_checked()
        tab.get_by_role("button", name="Import history").click()
        expect(tab.locator("#progress")).to_contain_text("Imported 2 visits")
        assert server.targets == []
        tab.get_by_role("button", name="Fetch 2 pages").click()
        expect(tab.locator("#progress")).to_contain_text("Fetched 1 page.")
    tab.get_by_text("404 Not Found").click()
    expect(tab.get_by_text("/gone<b>")).to_be_visible()
    assert found_urls(app.backtrail, "walrus") == [server.url("/a")]

    app.backtrail.eraser.erase(ForgetRequest(app.backtrail.get(Searcher).select(Selection())))
    assert "gone" not in app.page("/past").html


def test_only_offered_histories_are_read(app, machine):
    elsewhere = chromium_history(machine / "History", ("https://a.example/", "Elsewhere"))
    refused = app.submit("/past/browsers", 400, on="/past", history=str(elsewhere))
    assert refused.css_first("[role=alert]").text() == "Tick at least one browser."


def test_uploads_are_imported_and_removed(app, machine, monkeypatch):
    (scratch := machine / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    pocket = "title,url,time_added\nPangolins,https://a.example/p,1600000000\n" + "\n" * 2**21
    files = [("files", ("../../pocket.csv", pocket)), ("files", ("<i>photo.jpg", b"\xff\xd8"))]
    assert app.client.post("/past/files", files=files).status_code == 303
    shown = outcome(app)
    assert "Imported 1 visit." in shown
    assert " iphoto.jpg: It is not an archive" in shown
    assert found_urls(app.backtrail, "pangolins") == ["https://a.example/p"]
    assert list(machine.rglob("*.csv")) == list(scratch.iterdir()) == []


def test_pasted_addresses_run_alone_and_can_be_stopped(app):
    def slow():
        released.wait(60)
        yield raw_reply("Late")

    released = threading.Event()
    assert "my notes" in app.submit("/past/addresses", 400, on="/past", addresses="my notes").html
    with RawServer({"/slow": slow, "/b": raw_reply("The narwhal")}, "127.0.0.1") as server:
        assert app.submit("/past/addresses", addresses=server.url("/slow")).css_first("progress")
        busy = app.submit("/past/addresses", 409, on="/past", addresses=server.url("/b"))
        assert "already" in busy.css_first("[role=alert]").text()
        app.submit("/past/stop")
        assert outcome(app).startswith("Stopped.")
        released.set()
        app.submit("/past/addresses", addresses=f"See {server.url('/b')}.\nhtp://c.example")
        assert "Fetched 1 page. It is not a web address. 1 failed" in outcome(app)
    assert found_urls(app.backtrail, "late") == []
    assert "Fetch 1 link" in outcome(app)
    app.submit("/past/queue/clear")
    assert "Fetch 1 link" not in outcome(app)


def test_a_stopped_list_keeps_its_counts_and_goes_on(app):
    def slow():
        released.wait(60)
        yield raw_reply("The narwhal")

    released, replies = threading.Event(), {name: raw_reply(name) for name in ("/a", "/c", "/d")}
    with RawServer(replies | {"/b": slow}, "127.0.0.1") as server:
        names = ("/a", "/b", "/c", "/d", "/e?access_token=hunter2")
        app.submit("/past/addresses", addresses="\n".join(map(server.url, names)))
        eventually(lambda: "/b" in server.targets)
        app.submit("/past/stop")
        shown = outcome(app)
        assert "Stopped." in shown and "Fetched 1 page." in shown and "Fetch 3 links" in shown
        assert traces(app.backtrail.home.path, "hunter2") == []

        forgotten = ForgetRequest(selections=[Selection(url=server.url("/d"))])
        app.backtrail.eraser.erase(forgotten)
        assert traces(app.backtrail.home.path, server.url("/d")) == []
        released.set()
        app.submit("/past/queue")
        assert outcome(app).startswith("Fetched 2 pages.")
        assert server.targets == ["/a", "/b", "/b", "/c"]


@pytest.mark.parametrize("fetch", [False, True])
def test_an_uploaded_list_is_fetched_in_the_app(app, fetch):
    with RawServer({"/a": raw_reply("The narwhal")}, "127.0.0.1") as server:
        files = {"files": ("list.csv", f"Name,Page URL,Visits\nWhale,{server.url('/a')},3")}
        app.client.post("/past/files", files=files, data={"fetch": "on"} if fetch else {})
        assert outcome(app).startswith("list.csv is a list of 1 link.")
        if not fetch:
            assert server.targets == []
            app.submit("/past/queue")
        assert "Fetched 1 page." in outcome(app)


def test_an_uploaded_page_keeps_its_files_time(app, tab, machine):
    path = machine / "saved.html"
    path.write_text("<!-- saved from url=(0021)https://a.example/old --><html><p>The dugong")
    os.utime(path, (0, 1_600_000_000))
    tab.goto(f"{app.url}/past")
    tab.locator("input[type=file]").set_input_files(path)
    tab.get_by_role("button", name="Import files").click()
    expect(tab.locator("#progress")).to_contain_text("Imported 1 visit.")
    (found,) = app.backtrail.get(Searcher).search("dugong")["results"]
    assert found["visited"] == "2020-09-13T12:26:40Z"


def test_a_page_that_has_moved_is_shown_by_its_fetched_copy(app, machine):
    moved = b"HTTP/1.1 301 Moved\r\nLocation: /new\r\nContent-Length: 0\r\n\r\n"
    with RawServer({"/old": moved, "/new": raw_reply("The manatee")}, "127.0.0.1") as server:
        history = chromium_history(machine / "History", (server.url("/old"), "Sirenians", 0))
        _, report = app.backtrail.get(Importer).import_and_fetch([history])
    (found,) = app.backtrail.get(Searcher).search("sirenians")["results"]
    assert (found["source"], found["visit"]) == ("fetched", report.fetched[0].visit)
    shown = app.page("/?q=sirenians").css_first(".visit-row .links").text()
    assert "Fetched copy" in shown and "no copy" not in shown
