"""The reader view and Markdown hold all that search takes for a page's content."""

import html

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from backtrail.ingest.reading import read_visit
from backtrail.page.model import Block, Box, Rendition
from backtrail.page.parse import parse_page
from backtrail.replay.article import line_key, lines_of, split_main_content
from backtrail.replay.markdown import as_markdown
from backtrail.replay.readable import content_lines, readable
from tests.support.exchanges import exchange, page, part

PROSE = "Rivers carry stones to the sea. " * 12


def reader(stage, visit):
    return LexborHTMLParser(stage.client.get(f"/read/{visit.id}").text).css_first("article")


def markdown(stage, visit):
    return as_markdown(stage.archive, visit, read_visit(stage.archive, visit))


@pytest.mark.parametrize(
    ("markup", "words"),
    [
        ("<h3><button>Why?</button></h3><div hidden><p>Because.</div>", "Why? Because."),
        ("<div style='display: none'>Folded</div><p>On", "Folded On"),
        ("<noscript><img src=/a.png><p>Turn on scripts</noscript><p>On", "On"),
        ("<x-a><template shadowrootmode=open><p>Shade</template></x-a><p>On", "Shade On"),
        ("<iframe srcdoc='<p>Framed'></iframe><p>On", "Framed On"),
        ("<p><svg><g><text>Drawn</text></g></svg>On", "Drawn On"),
        ("<list><p>Listed</p></list>", "Listed"),
        ("<p>1. One<p>2<!-- -->. Two", "1. One 2. Two"),
        ("<table><tr><td>a<tr><td>b|c<td>d</table>", "a b|c d"),
        ("<table><tr><td>a<table><tr><td>b<td>c</table><td>d</table>", "a b c d"),
    ],
)
def test_text_stays_in_its_place(stage, new_site, markup, words):
    visit = stage.record(page(new_site, PROSE, markup=markup))
    rendered = LexborHTMLParser(MarkdownIt("js-default").render(markdown(stage, visit))).body
    for shown in (reader(stage, visit), rendered):
        assert shown.text(separator=" ").split() == f"A page {PROSE} {words}".split()


def test_what_was_collapsed_is_open(stage, new_site):
    visit = stage.record(page(new_site, PROSE, markup="<details><summary>Q</summary>A</details>"))
    assert reader(stage, visit).css_first("details[open]").text() == "QA"


@pytest.mark.parametrize("lazy", ["<img src='data:,'>", "<img data-src=/gone.png>", ""])
def test_a_picture_that_only_noscript_names_is_shown_once(stage, new_site, lazy):
    markup = f"{lazy} <noscript><img src=/a.png></noscript>"
    visit = stage.record(
        page(new_site, PROSE, markup=markup), part(f"{new_site}/a.png", "x", new_site)
    )
    assert [each.attrs["src"][-5:] for each in reader(stage, visit).css("img")] == ["a.png"]


@pytest.mark.parametrize(
    "markup", ["<p>Intro</p><iframe src=/f/a></iframe>", "<frameset><frame src=/f/a></frameset>"]
)
def test_a_frame_is_shown_with_its_own_links(stage, new_site, markup):
    inner = f"<h2>Inside</h2><p>{PROSE}<a href=b>More</a>"
    visit = stage.record(
        exchange(f"{new_site}/", markup),
        part(f"{new_site}/f/a", inner, f"{new_site}/", type="text/html", destination="iframe"),
    )
    stage.archive.uses.catch_up_on(visit)
    assert f"## Inside\n\n{PROSE}[More]({new_site}/f/b)" in markdown(stage, visit)


def test_what_scripts_drew_takes_the_place_of_the_placeholder(stage, new_site):
    visit = stage.record(page(new_site, "Loading…"))
    blocks = Block("Tides\nHigh at noon", box=Box(0, 0, 9, 9)), Block("Loading…")
    shown = readable(stage.archive, visit, Rendition("A page", blocks, "rendered"))
    assert ([each.text() for each in shown.main.css("p")], shown.rest) == (
        ["Tides", "High at noon"],
        None,
    )


def test_markdown_sets_ruby_apart(stage, new_site):
    text = "<ruby>雨<rt>あめ</rt></ruby>が<ruby>空<rp>（</rp><rt>そら</rt><rp>）</rp></ruby>から"
    visit = stage.record(page(new_site, text, type="text/html; charset=utf-8"))
    assert markdown(stage, visit) == "# A page\n\n雨(あめ)が空(そら)から"


TAGS = "p div nav aside article main h1 button span details li footer select option td table"
PIECES = [f"<{end}{tag}>" for tag in TAGS.split() for end in ("", "/")]
PIECES += ["<div hidden>", "<span class=share>", "<a href=/>", "one ", "two ", html.escape(PROSE)]


@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_no_line_of_content_is_cut_away(pieces):
    markup = "".join(pieces)
    lines = content_lines(parse_page("https://a.test/", "text/html", markup.encode()))
    wanted = set(map(line_key, lines))
    kept = "".join(
        key
        for each in split_main_content(LexborHTMLParser(markup), wanted)
        for key in lines_of(each)
    )
    assert [key for key in wanted if key not in kept] == []
