"""A page's text stays text, as a CommonMark parser reads it."""

from html import escape

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from backtrail.app.assistant import _escape_strings
from backtrail.replay.article import split_main_content
from backtrail.replay.markdown import _converted, slice_markdown
from backtrail.replay.markdown_text import escaped

PARSER = MarkdownIt("commonmark").enable("table")
PARSER.validateLink = lambda _: True
HOSTILE = [
    *("<img src=x onerror=alert(1)>", "[x](javascript:alert(1))", "![x](//b.test/x)", "\x1b[31m"),
    *("<", "img src=x>", "[x]", "(javascript:1)", "!", "`", "```", "~~~", "\\", "|", "\n", "\n\n"),
    *("[x]: javascript:1", "&", "lt;", " ", "word", "<javascript:1>", "\r", "\t", "1. ", "- "),
]
TAGS = (
    *("p", "b", "code", "pre", "li", "ol", "ul", "blockquote"),
    *("h2", "span", "dd", "br", "kbd"),
)
MARKUP = [
    *(f"<{t}>" for t in TAGS),
    *(f"</{t}>" for t in TAGS),
    "<a href='/a)(b' title='\"<i>'>",
    "</a>",
    "<table><tr><td>",
    "<td>",
    "</table>",
]


def converted(html):
    return _converted(
        split_main_content(LexborHTMLParser(f"<main>{html}</main>"), set())[0], "https://a.test/"
    )


def assert_inert(markdown):
    shown = LexborHTMLParser(PARSER.render(markdown))
    assert not shown.css("img, i"), markdown
    assert all(a.attrs["href"].startswith("https://a.test/") for a in shown.css("a")), markdown
    assert "\x1b" not in markdown


@settings(max_examples=600)
@given(st.lists(st.sampled_from([*map(escape, HOSTILE), *MARKUP]), min_size=4, max_size=14))
def test_no_text_becomes_markup(pieces):
    assert_inert(converted("".join(pieces) + escape(HOSTILE[0])))


@given(st.lists(st.sampled_from(HOSTILE)))
def test_plain_text_is_escaped(pieces):
    assert_inert(escaped("".join(pieces)))


def test_text_and_code_read_as_they_did():
    html = f"<p>{escape(HOSTILE[0] + HOSTILE[1])} if a &lt; b</p><pre>```\n&lt;img&gt;</pre>"
    shown = LexborHTMLParser(PARSER.render(converted(html)))
    assert shown.css_first("p").text() == f"{HOSTILE[0]}{HOSTILE[1]} if a < b"
    assert shown.css_first("pre").text() == "```\n<img>\n"


def test_a_part_that_begins_within_code_is_inert():
    markdown = converted(
        f"<pre>a\n{escape(HOSTILE[0])}</pre><p>{HOSTILE[1]} <code>&lt;img&gt;</code>"
    )
    for cut in range(len(markdown)):
        assert_inert(slice_markdown(markdown, cut, len(markdown)))
        assert_inert(slice_markdown(markdown, 0, cut))


def test_an_assistant_gets_text_escaped_and_addresses_as_they_are():
    answer = _escape_strings(
        [{"url": "https://a.test/[1]", "title": HOSTILE[0], "quotes": [HOSTILE[1]]}]
    )[0]
    assert_inert(f"{answer['title']} {answer['quotes'][0]}")
    assert answer["url"] == "https://a.test/[1]"
