import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.page.captions import TIME_MARK, caption_blocks, read_cues

FIRST, LATER = "Tom & I fed the herons", "It's high tide"
EVENTS = [
    {"tStartMs": 0, "id": 1},
    {"tStartMs": 65200, "segs": [{"utf8": "Tom & I"}, {"utf8": " fed the herons"}]},
    {"tStartMs": 66000, "segs": [{"utf8": "\n"}]},
    {"tStartMs": 3723000, "segs": [{"utf8": LATER}]},
]
FORMATS = {
    "vtt": "\ufeffWEBVTT\n\nNOTE not this\n\nintro\n01:05.200 --> 01:07.000 align:start\n"
    "<v Ann>Tom &amp; I\n<i>fed</i> the<01:06.000> herons\n\n01:07.000 --> 01:08.000\n"
    "fed the herons\n\n01:02:03.000 --> 01:02:04.000\nIt's high tide",
    "srt": "1\r\n00:01:05,200 --> 00:01:07,000\r\n{\\an8}Tom & I fed the herons\r\n\r\n"
    "2\r\n01:02:03,000 --> 01:02:04,000\r\nIt's high tide\r\n",
    "ttml": '<?xml version="1.0"?><tt xmlns="http://www.w3.org/ns/ttml" ttp:tickRate="1000"><body>'
    '<p begin="65200t">Tom &amp; I<br/>fed the herons</p>'
    '<p begin="01:02:03:10">It\'s high tide</p>',
    "youtube xml": '<timedtext format="3"><body><p t="65200" d="9"><s>Tom &amp; I</s>'
    '<s t="7"> fed the herons</s></p><p t="3723000" d="1">It&#39;s high tide</p></body>',
    "youtube's oldest": '<transcript><text start="65.2" dur="1">Tom &amp;amp; I fed the herons'
    '</text><text start="3723" dur="1">It&amp;#39;s high tide</text></transcript>',
    "youtube json": json.dumps({"events": EVENTS}),
    "bilibili": json.dumps(
        {"body": [{"from": 65.2, "content": FIRST}, {"from": 3723, "content": LATER}]}
    ),
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_same_blocks(name):
    blocks = caption_blocks(read_cues(FORMATS[name]))
    assert [block.text for block in blocks] == [f"[1:05] {FIRST}", f"[1:02:03] {LATER}"]


@pytest.mark.parametrize(
    "text",
    ['{"events": 3}', "<html><p t='1'>Hi", "WEBVTT\n\n00:00.000 --> 00:05.000\na.jpg#xywh=0,0,9,9"],
)
def test_other_things_are_no_captions(text):
    assert read_cues(text) == []


@given(st.sampled_from([*FORMATS.values()]), st.integers(0, 300), st.text(max_size=4))
def test_damaged_captions_give_timed_blocks_or_none(text, at, noise):
    for damaged in (text[:at], text[:at] + noise + text[at + 1 :]):
        assert all(TIME_MARK.match(block.text) for block in caption_blocks(read_cues(damaged)))
