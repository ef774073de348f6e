import os
import shutil
import threading
import time
from types import SimpleNamespace

import pytest

from backtrail.errors import BacktrailError
from backtrail.forget.service import Forgetting
from backtrail.ingest import debounce
from backtrail.ingest.pipeline import Pipeline, Stage
from backtrail.ingest.privacy.rules import Action
from backtrail.ingest.worker import Worker, WorkerLostError
from backtrail.replay.library import Library
from backtrail.rules.service import Rules
from backtrail.search.indexing import jobs
from backtrail.search.indexing.indexer import Indexer
from backtrail.search.service import Searcher
from backtrail.store.selection import Selection
from backtrail.upkeep.service import Upkeep
from tests.support.exchanges import exchange, page
from tests.support.service import browse, eventually, found_urls, make_home, opened, traces

read_words = jobs.read_words


def read_words_or_crash(home, visits, embedded):
    if any("poison" in visit.url for visit in visits):
        os._exit(9)
    return read_words(home, visits, embedded)


def test_a_page_that_kills_its_worker_is_set_aside_and_the_rest_go_on(backtrail, monkeypatch):
    monkeypatch.setattr(jobs, "read_words", read_words_or_crash)
    browse(backtrail, *(page(f"https://a.test/{name}", "fruit") for name in ("a", "poison", "b")))
    assert sorted(found_urls(backtrail, "fruit")) == ["https://a.test/a", "https://a.test/b"]
    status = backtrail.get(Upkeep).status()
    assert status.set_aside == [("https://a.test/poison", "It crashed the worker that read it.")]
    assert (status.pending, status.pages) == (0, 3)


def test_a_worker_that_hangs_is_replaced():
    with Worker(0, time_limit=60) as worker:
        first = worker.call(os.getpid)
        worker.time_limit = 0.1
        with pytest.raises(WorkerLostError, match="took over"):
            worker.call(time.sleep, 100)
        worker.time_limit = 60
        assert worker.call(os.getpid) != first
        with pytest.raises(BacktrailError, match=r"^It could not be read \(ValueError\)\.$"):
            worker.call(int, "a page's own words")


def test_a_page_past_the_limits_is_kept_and_reported(backtrail):
    nested = "<div>" * 100_000
    browse(backtrail, exchange("https://a.test/deep", nested))
    ((url, _),) = backtrail.get(Upkeep).status().set_aside
    assert backtrail.get(Library).body(url) == (nested.encode(), True)


def test_a_reading_of_a_visit_forgotten_meanwhile_is_dropped(backtrail):
    (capture,) = browse(backtrail, page("https://a.test/", "zebrafishmarker"))
    visit = backtrail.archive.catalog.visit(capture.id)
    with Worker(0, 60) as worker:
        (reading,) = worker.call(jobs.read_words, backtrail.home, [visit])
    backtrail.get(Forgetting).forget(
        backtrail.get(Forgetting).preview(Selection(site="a.test")).token
    )
    backtrail.get(Indexer).store("layout", visit, reading)
    backtrail.get(Indexer).commit()
    assert traces(backtrail.home.path, "zebrafish") == []


@pytest.mark.parametrize("order", [1, -1])
def test_a_frame_that_looked_like_a_page_is_no_result(backtrail, order):
    outer = page("http://a.test/", "outer kiwi", markup="<iframe src=//b.test/ad></iframe>")
    for each in [outer, page("http://b.test/ad", "inner kiwi", time=1)][::order]:
        browse(backtrail, each)
    assert found_urls(backtrail, "kiwi") == ["http://a.test/"]
    browse(backtrail, page("http://b.test/ad", "inner kiwi", time=9000))
    assert len(found_urls(backtrail, "kiwi")) == 2


def test_a_page_that_only_redirects_is_no_result_but_one_that_reloads_is(backtrail):
    refresh = '<meta http-equiv=Refresh content="{}">'.format
    browse(
        backtrail,
        page("https://a.test/old", "moved kiwi", markup=refresh("0; url=/new")),
        page("https://a.test/scores", "live kiwi", markup=refresh("1")),
    )
    assert found_urls(backtrail, "kiwi") == ["https://a.test/scores"]


def test_a_keep_rule_takes_pages_out_of_search_and_its_removal_puts_them_back(backtrail):
    browse(backtrail, page("https://a.test/", "old lemon"))
    backtrail.get(Rules).add("a.test", Action.KEEP)
    browse(backtrail, page("https://a.test/new", "zebrafish lemon"))
    assert found_urls(backtrail, "lemon") == []
    assert traces(backtrail.home.derived, "zebrafish") == []
    assert b"zebrafish lemon" in backtrail.get(Library).body("https://a.test/new")[0]
    backtrail.get(Rules).remove("a.test")
    assert len(found_urls(backtrail, "lemon")) == 2


@pytest.mark.parametrize("lost", ["", "search"])
def test_lost_derived_data_is_remade_with_the_same_results(home, lost):
    with opened(home) as backtrail:
        browse(
            backtrail, *(page(f"https://a.test/{n % 3}", "plum " * n, time=n) for n in range(1, 8))
        )
        before = backtrail.get(Searcher).search("plum")
        assert before["total"] == 3
        backtrail.get(Upkeep).start_over()
        backtrail.get(Upkeep).index()
        assert backtrail.get(Searcher).search("plum") == before
    shutil.rmtree(home.derived / lost)
    with opened(home) as backtrail:
        backtrail.get(Searcher).catch_up()
        assert backtrail.get(Searcher).search("plum") == before


def test_rendering_adds_what_scripts_drew_and_a_thumbnail_and_forget_takes_both(tmp_path):
    script = """<script>fetch('/d').then(r => r.text()).then(t => document.body.append(t));
        document.body.appendChild(document.createElement('iframe')).src = '//ads.test/'</script>"""
    with opened(make_home(tmp_path, layout=True)) as backtrail:
        for second, word in ((0, "zebrafishgooseberry"), (9000, "elderflower")):
            capture, _ = browse(
                backtrail,
                page("https://app.test/", "Loading", markup=script, time=second),
                exchange("https://app.test/d", word, type="application/json", time=second + 1),
            )
        browse(backtrail, page("https://ads.test/", "advert", time=9002))
        assert found_urls(backtrail, "elderflower") == []
        assert backtrail.get(Upkeep).index() == []
        assert found_urls(backtrail, "advert") == ["https://app.test/"]  # it is a frame
        (result,) = backtrail.get(Searcher).search("elderflower")["results"]
        assert (result["visit"], result["versions"]) == (capture.id, 2)
        versions = backtrail.archive.versions
        assert versions.renditions.thumbnail(versions.version_of(capture.id))[8:12] == b"WEBP"

        backtrail.get(Forgetting).forget(
            backtrail.get(Forgetting).preview(Selection(site="app.test")).token
        )
        assert traces(tmp_path, "zebrafish", "WEBPVP8") == []


def test_without_chromium_words_still_work_and_the_reason_is_given(tmp_path, monkeypatch):
    monkeypatch.setenv("BACKTRAIL_CHROMIUM", "no-such-browser")
    with opened(make_home(tmp_path, layout=True)) as backtrail:
        browse(backtrail, page("https://a.test/", "quince"))
        (note,) = backtrail.get(Upkeep).index()
        assert "no-such-browser" in note
        assert found_urls(backtrail, "quince") == ["https://a.test/"]
        assert backtrail.get(Upkeep).status().background["layout"] == 1


def test_a_stop_that_comes_while_a_lane_yields_to_browsing_is_not_missed(backtrail, monkeypatch):
    pipeline, is_yielding = backtrail.pipeline, threading.Event()
    has_woken, wake = threading.Event(), pipeline.wake
    monkeypatch.setattr(pipeline.browsing, "wait", lambda: (is_yielding.set(), has_woken.wait()))
    monkeypatch.setattr(pipeline, "wake", lambda: (wake(), has_woken.set()))
    pipeline.start("words")
    assert is_yielding.wait(60)
    stopping = threading.Thread(target=pipeline.stop, daemon=True)
    stopping.start()
    stopping.join(60)
    is_stuck = stopping.is_alive()
    wake()
    assert not is_stuck


class Heavy(Stage):
    name = activity = purpose = "heavy"
    waits_for_idle = True
    left = 1

    def pending(self):
        return self.left

    def step(self, worker):
        self.left, had_work = 0, self.left
        return bool(had_work)


def test_heavy_work_waits_until_browsing_stops_unless_a_command_wants_it(monkeypatch):
    now, deferred = [1e6], threading.Semaphore(0)
    monkeypatch.setattr(
        debounce, "time", SimpleNamespace(monotonic=lambda: now[0], sleep=time.sleep)
    )
    pipeline, heavy = Pipeline(), Heavy()
    pipeline.add(heavy)
    defer = pipeline._defer
    monkeypatch.setattr(pipeline, "_defer", lambda stage: deferred.release() or defer(stage))
    pipeline.note_page_opened()
    now[0] += 5
    pipeline.start()
    try:
        for _ in range(2):
            eventually(lambda: pipeline.wake() or deferred.acquire(blocking=False))
        assert heavy.left
        pipeline.drain("heavy", lambda _: None)
        heavy.left = 1
        now[0] += 60
        eventually(lambda: pipeline.wake() or not heavy.left)
    finally:
        pipeline.stop()


def test_a_backlog_makes_the_pipeline_busy_and_gives_way_for_a_whole_page_load(monkeypatch):
    monkeypatch.setattr("backtrail.ingest.pipeline._BUSY_AFTER_SECONDS", 0)
    monkeypatch.setattr(debounce, "time", SimpleNamespace(monotonic=lambda: 9e9, sleep=time.sleep))
    pipeline, heavy = Pipeline(), Heavy()
    monkeypatch.setattr(pipeline.browsing, "wait", lambda: None)
    heavy.step = lambda _: time.sleep(0.001) or bool(heavy.left)
    heavy.waits_for_idle = False
    pipeline.add(heavy)
    pipeline.note_page_opened()
    assert pipeline.browsing.left == pytest.approx(0.15, abs=0.01)
    pipeline.start()
    try:
        eventually(lambda: pipeline.is_busy)
        pipeline.note_page_opened()
        assert pipeline.browsing.left == pytest.approx(0.8, abs=0.01)
        heavy.left = 0
        eventually(lambda: not pipeline.is_busy)
    finally:
        pipeline.stop()


def test_a_stage_that_has_begun_to_fail_is_not_busy(monkeypatch):
    monkeypatch.setattr("backtrail.ingest.pipeline._BUSY_AFTER_SECONDS", 0)
    pipeline, heavy = Pipeline(), Heavy()
    heavy.step = lambda _: time.sleep(0.001) or bool(1 / heavy.left)
    pipeline.add(heavy)
    pipeline.start()
    try:
        eventually(lambda: pipeline.is_busy)
        heavy.left = 0
        eventually(lambda: pipeline.troubles)
        assert not pipeline.is_busy
    finally:
        pipeline.stop()
