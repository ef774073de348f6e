from contextlib import suppress

import psutil
import pytest

from backtrail.capture.fetcher.service import Fetching
from backtrail.ingest.privacy.rules import Action
from backtrail.replay.library import Library
from backtrail.search.service import Searcher
from backtrail.store.eraser import ForgetRequest
from backtrail.store.selection import Selection
from backtrail.upkeep.service import Upkeep
from tests.support.fetching import (
    RawServer,
    fetching_home,
    raw_reply,
    redirect,
    targets,
    without_proxies,
)
from tests.support.leaks import Listener, leaky_pages
from tests.support.origin import Origin, Reply
from tests.support.service import eventually, found_urls, traces

APP = """<!doctype html><title>Feed</title><main></main>
<div style="height: 5000px"></div><img loading="lazy" src="/moved.png" width="9" height="9">
<footer>The end</footer>
<script>
  document.cookie = "made=here";
  const show = async (reply) => document.querySelector("main").append(await (await reply).text());
  show(fetch("/ask", { method: "POST", body: "first" }));
  new IntersectionObserver(([end]) => end.isIntersecting && show(fetch("/more")))
    .observe(document.querySelector("footer"));
  fetch("/private"); fetch("/logout"); fetch("/item", { method: "DELETE" });
</script>"""


@pytest.fixture
def backtrail(tmp_path, monkeypatch):
    without_proxies(monkeypatch)
    with fetching_home(tmp_path) as backtrail:
        yield backtrail


def test_what_scripts_draw_and_scrolling_loads_is_archived_and_found(backtrail):
    site = {
        "/": Reply(APP, headers={"Set-Cookie": "id=1"}),
        "/ask": lambda request: Reply(f"The {request.body.decode()} narwhal. ", "text/plain"),
        "/more": Reply("A late pangolin.", "text/plain"),
        "/moved.png": redirect("/lazy.png"),
        "/lazy.png": Reply(b"png", "image/png"),
    }
    backtrail.policy.add("127.0.0.1/private", Action.SKIP)
    with Origin(site) as origin:
        report = backtrail.get(Fetching).add([origin.url()], browser=True)
    assert (report.failed, len(report.fetched)) == ([], 1)
    assert set(targets(origin)) - {"/favicon.ico"} == set(site)
    assert not any("cookie" in request.headers for request in origin.requests)
    assert backtrail.get(Library).body(origin.url("/lazy.png")) == (b"png", True)
    assert backtrail.archive.catalog.count_visits() == 1
    assert found_urls(backtrail, '"first narwhal"') == [origin.url()]
    assert found_urls(backtrail, "pangolin") == [origin.url()]

    backtrail.get(Upkeep).start_over()
    backtrail.get(Searcher).settle()
    assert found_urls(backtrail, "pangolin") == [origin.url()]
    backtrail.eraser.erase(
        ForgetRequest(backtrail.get(Searcher).select(Selection(url=origin.url())))
    )
    assert traces(backtrail.home.path, "pangolin", "narwhal") == []


def test_stopping_leaves_no_browser_running(backtrail):
    def drivers():
        found = []
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                found += [child.pid] if "run-driver" in child.cmdline() else []
        return found

    def stop_once_it_shows(_):
        if "/poll" in server.targets:
            assert drivers() != before
            raise KeyboardInterrupt

    before = drivers()
    busy = raw_reply("<script>setInterval(() => fetch('/poll'), 50)</script>")
    with RawServer({"/": busy}) as server, pytest.raises(KeyboardInterrupt):
        backtrail.get(Fetching).add([server.url()], stop_once_it_shows, browser=True)
    eventually(lambda: drivers() == before)
    assert backtrail.archive.catalog.count_captures() == 0


def test_a_public_page_has_no_way_to_a_private_address(backtrail):
    with Listener() as listener, RawServer({}) as public:
        probes = {f"/{n}": raw_reply(html) for n, html in enumerate(leaky_pages(listener).values())}
        public.replies |= probes
        # Each as a page: as frames of one, a probe that navigates the top would stop the others.
        report = backtrail.get(Fetching).add([public.url(path) for path in probes], browser=True)
        assert (report.failed, listener.contacts) == ([], set())
    assert set(probes) <= set(public.targets)
