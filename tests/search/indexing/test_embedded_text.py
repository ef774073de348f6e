"""A page is found by the text of its frames and its captions."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from backtrail.forget.service import Forgetting
from backtrail.ingest.privacy.rules import Action
from backtrail.rules.service import Rules
from backtrail.search.service import Searcher
from backtrail.store.selection import Selection
from backtrail.upkeep.interface import UpkeepInterface
from tests.support.exchanges import exchange, page, part
from tests.support.service import browse, found_urls, traces

PAGE, FRAME = "https://blog.example/post", "https://widgets.example/comments"
TRACK = "https://blog.example/talk.vtt"
FRAMING = page(PAGE, "Heron notes", markup=f"<iframe src={FRAME}></iframe>")
FRAMED = replace(
    part(FRAME, "<p>I saw a bittern", PAGE, type="text/html", destination="iframe"),
    time=page(PAGE, "", time=1).time,
)
CAPTIONS = "WEBVTT\n\n02:05.000 --> 02:09.000\nand then the spoonbill landed\n"


@pytest.mark.parametrize("frame", [FRAMED, exchange(FRAME, "<p>I saw a bittern", time=1)])
@pytest.mark.parametrize("is_late", [False, True])
def test_a_frame_is_a_part_of_its_page_whenever_it_arrives(backtrail, frame, is_late):
    for batch in [[FRAMING], [frame]] if is_late else [[FRAMING, frame]]:
        browse(backtrail, *batch)
    assert found_urls(backtrail, "bittern") == found_urls(backtrail, "") == [PAGE]
    backtrail.get(UpkeepInterface).start_over()
    backtrail.get(Searcher).settle()
    assert found_urls(backtrail, "bittern") == [PAGE]


def test_a_frame_that_is_kept_unindexed_stays_so(backtrail):
    backtrail.policy.add("widgets.example", Action.KEEP)
    browse(backtrail, FRAMING, FRAMED)
    assert (found_urls(backtrail, "bittern"), found_urls(backtrail, "heron")) == ([], [PAGE])


@pytest.mark.parametrize("pattern", ["widgets.example", "text/vtt"])
def test_a_later_rule_takes_frames_and_captions_out_until_it_is_removed(backtrail, pattern):
    track = part(f"{FRAME}.vtt", CAPTIONS, PAGE, type="text/vtt", destination="track", time=2)
    browse(backtrail, FRAMING, FRAMED, track)
    assert found_urls(backtrail, "spoonbill") == [PAGE]
    backtrail.get(Rules).add(pattern, Action.KEEP)
    assert (found_urls(backtrail, "spoonbill"), found_urls(backtrail, "heron")) == ([], [PAGE])
    assert found_urls(backtrail, "bittern") == [PAGE] * (pattern == "text/vtt")
    backtrail.get(Rules).remove(pattern)
    assert found_urls(backtrail, "spoonbill") == found_urls(backtrail, "bittern") == [PAGE]


def test_a_forgotten_frame_leaves_its_page_without_a_trace(backtrail):
    browse(backtrail, page(PAGE, "Heron notes, to which a script adds a frame"), FRAMED)
    assert found_urls(backtrail, "bittern") == [PAGE]
    forgetting = backtrail.get(Forgetting)
    forgetting.forget(forgetting.preview(Selection(site="widgets.example")).token)
    assert traces(backtrail.home.path, "bittern") == []
    backtrail.get(Searcher).settle()
    assert (found_urls(backtrail, "bittern"), found_urls(backtrail, "heron")) == ([], [PAGE])


def test_results_open_in_the_frame_and_at_the_time_of_a_caption(app, tab):
    video = f"<video controls><track default src={TRACK}></video>"
    talk = page("https://blog.example/talk", "A talk", markup=video, time=100)
    track = part(TRACK, CAPTIONS, talk.url, type="text/vtt", destination="track", time=101)
    browse(app.backtrail, FRAMING, FRAMED, talk, track)

    tab.goto(f"{app.url}/?q=spoonbill")
    expect(tab.locator(".snippet")).to_have_text("[2:05] and then the spoonbill landed")
    tab.locator(".visit-row h2 a").click()
    expect(tab.frame_locator("iframe").locator("video")).to_have_js_property("currentTime", 125)

    tab.goto(f"{app.url}/?q=bittern")
    tab.locator(".visit-row h2 a").click()
    text = tab.frame_locator("iframe").frame_locator("iframe").get_by_text("bittern")
    expect(text).to_be_visible()
    text.element_handle().owner_frame().wait_for_function(
        "() => CSS.highlights.has('backtrail-passage')"
    )


def test_a_result_opens_at_text_that_only_a_noscript_has(app, tab):
    text = "<p>An opening line.<div style='height: 3000px'></div><p>Then a godwit came down."
    shell = f"<!doctype html><title>Marsh</title><div id=app></div><noscript>{text}</noscript>"
    browse(app.backtrail, exchange("https://shell.example/", shell, time=200))
    tab.goto(f"{app.url}/?q=godwit")
    tab.locator(".visit-row h2 a").click()
    expect(tab.frame_locator("iframe").locator("p", has_text="godwit")).to_be_in_viewport()
