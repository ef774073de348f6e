"""All that was on screen is found, and a result opens there."""

import json
from contextlib import suppress

import pytest
from playwright.sync_api import Error, expect

from backtrail.search.service import Searcher
from tests.support.origin import Reply
from tests.support.service import eventually

FAR_DOWN = "<p>An opening line.</p><div style='height: 3000px'></div>"
MARKED = """() => [...CSS.highlights.get("backtrail-passage") ?? []].join(" ")"""
FOR_ALL = {"access-control-allow-origin": "*"}


def sentence(bird):
    return f"Then the {bird} came down to the water, and stayed until it was dark. "


@pytest.fixture
def viewer(reading):
    with reading.viewer.new_page() as tab:
        yield tab


def open_result(reading, tab, word):
    """Returns its snippet."""
    eventually(lambda: reading.backtrail.get(Searcher).find(f'"{word}"').total)
    tab.goto(f"{reading.backtrail.server.url}/?q={word}")
    expect(tab.locator(".snippet mark")).to_have_text([word])
    snippet = tab.locator(".snippet").inner_text()
    tab.locator(".visit-row h2 a").click()
    return snippet


def assert_opens_at(reading, tab, word):
    def marking_frames():
        with suppress(Error):  # a frame is still loading
            return [frame for frame in tab.frames if word in frame.evaluate(MARKED)]

    open_result(reading, tab, word)
    [frame] = eventually(marking_frames)
    expect(frame.get_by_text(word)).to_be_in_viewport()


def test_text_in_frames_shadow_trees_and_json(reading, viewer):
    frame = reading.publish("embed", "/framed", f"{FAR_DOWN}<p>{sentence('bittern')}")
    parts = [
        f"<iframe src={frame}></iframe>",
        f"<iframe srcdoc='<p>{sentence('whimbrel')}'></iframe>",
        f"<div><template shadowrootmode=open><p>{sentence('avocet')}</template></div>",
    ]
    data = json.dumps({"rows": list(range(3000)), "note": sentence("dunlin")})
    for path, reply in (
        ("/marsh", FAR_DOWN + FAR_DOWN.join(parts)),
        ("/counts", Reply(data, "application/json")),
    ):
        reading.browser.open(url := reading.publish("news", path, reply))
        reading.visit(url)
    for word in ("bittern", "whimbrel", "avocet", "dunlin"):
        assert_opens_at(reading, viewer, word)


def test_captions_of_a_video_and_of_an_embedded_player(reading, viewer):
    captions = f"WEBVTT\n\n01:01.000 --> 01:09.000\n{sentence('spoonbill')}\n"
    timed_text = {"events": [{"tStartMs": 61000, "segs": [{"utf8": sentence("curlew")}]}]}
    track = reading.publish("cdn", "/talk/en", Reply(captions, "text/vtt", headers=FOR_ALL))
    reading.publish("embed", "/api/timedtext", Reply(json.dumps(timed_text), "application/json"))
    player = reading.publish(
        "embed",
        "/player",
        "<video controls></video><script>setTimeout(fetch, 2000, '/api/timedtext?v=1')</script>",
    )
    for word, markup in (
        ("spoonbill", f"<video controls crossorigin><track default src={track}></video>"),
        ("curlew", f"<iframe src={player}></iframe>"),
    ):
        reading.browser.open(reading.publish("news", f"/{word[::-1]}", FAR_DOWN + markup))
        assert open_result(reading, viewer, word).startswith("[1:01] ")
        page = viewer.frame_locator("iframe")
        video = (page.frame_locator("iframe") if "iframe" in markup else page).locator("video")
        expect(video).to_have_js_property("currentTime", 61)
        expect(video).to_be_in_viewport()
