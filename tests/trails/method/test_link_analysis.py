import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.ingest.events import Attention, Click
from backtrail.page.parsed import ParsedPage
from backtrail.store.packing import pack, unpack
from backtrail.trails.method.evidence import Evidence
from backtrail.trails.method.link_analysis import TitledPage, analyse_link, analyse_titles
from backtrail.trails.method.queries import typed_query
from backtrail.trails.method.sentences import anchor_context
from backtrail.trails.method.units import PageUnits

THRESHOLD = 0.65
BLURB = "Owners say that it runs more quietly than any boiler."


def evidence(html, click=None, target="<p>Heat pumps move heat.", title="Heat pumps | Site"):
    click = click or Click()
    left = PageUnits(ParsedPage("https://site.test/list/", html), "Front | Site")
    reached = PageUnits(ParsedPage("https://site.test/t", target), title)
    links = left.links_to(["site.test/t"], click.path)
    return analyse_link(left, reached, links, click, Attention(None, {}), THRESHOLD).evidence


@pytest.mark.parametrize(
    ("html", "anchor", "context"),
    [
        (f"<p>Other.<p>{BLURB} <a href=/t>See <b>why</b></a>", "See why", f"{BLURB} See why"),
        (f"<div><h2><a href=../t#top>Pumps</a></h2><p>{BLURB}</div>", "Pumps", f"Pumps {BLURB}"),
        ("<ul><li><a href=/t>Pumps</a><li><a href=/u>Boilers</a></ul>", "Pumps", "Pumps"),
        (f"<nav>{BLURB} <a href=/t>Pumps</a></nav>", "Pumps", "Pumps"),
        ("<p><a href=/t><img alt='A pump'></a><p>Other.", "A pump", "A pump"),
        ("<a href=/t><h2>Pumps</h2><p>Quiet ones</p></a>", "Pumps Quiet ones", "Pumps Quiet ones"),
        ("<base href=/><p><a href='t?utm_source=x'>Pumps</a>", "Pumps", "Pumps"),
        ("<a href='/out?to=https%3A%2F%2Fsite.test%2Ft'>Pumps</a>", "Pumps", "Pumps"),
        (
            "<nav><a href=/t>Menu</a></nav><p><a href=/t>Pumps</a><p><a href=/>x</a>",
            "Pumps",
            "Pumps",
        ),
        (f"<div>Other.<hr><!-- x -->{BLURB} <a href=/t>Go</a></div>", "Go", f"{BLURB} Go"),
        (f"<p>{BLURB} <a href=/elsewhere>Pumps</a>", "", ""),
    ],
)
def test_anchor_and_context(html, anchor, context):
    found = evidence(html)
    assert (found.anchor, found.context, found.title) == (anchor, context, "Heat pumps")


@pytest.mark.parametrize("path", ["body>p:nth-child(2)>a", "not a ] selector"])
def test_a_click_tells_two_links_to_one_page_apart(path):
    html = f"<p><a href=/t>Heat pumps</a><p>{BLURB} <a href=/t>this</a>"
    assert evidence(html, Click(text="this", path=path)).context == f"{BLURB} this"


@pytest.mark.parametrize("title", ["Pumps - The Site", "site.test · Pumps", "Pumps | Front"])
def test_the_name_of_the_site_is_no_part_of_the_need(title):
    assert evidence("", title=title).title == "Pumps"


def test_a_click_supplies_a_link_that_a_script_made():
    found = evidence("<div id=app></div>", Click(text="quietly", context=BLURB, new_tab=True))
    assert (found.anchor_text, found.new_tab) == (BLURB, True)


def test_a_passage_that_was_read_belongs_whatever_its_words():
    left = PageUnits(ParsedPage("https://site.test/", "<a href=/t>Heat pumps</a>"))
    reached = PageUnits(
        ParsedPage("https://site.test/t", "<p>Heat pumps move heat.<p>Grants cover half.<p>Golf.")
    )
    attention = Attention(30, {"grantscoverhalf.": 20})
    links = left.links_to(["site.test/t"])
    found = analyse_link(left, reached, links, Click(), attention, THRESHOLD).evidence
    assert [(each.text, each.seconds) for each in found.reached] == [
        ("Heat pumps move heat.", 0),
        ("Grants cover half.", 20),
    ]


def test_a_faint_likeness_is_enough_only_in_a_long_section_on_the_topic():
    faint = "<p>Installers " + " ".join(f"word{number}" for number in range(20))
    on_topic = "<p>Heat pumps, heat pumps: installers fit heat pumps in a day or so, they say."
    assert "word9" in evidence("", target=on_topic * 9 + faint).reached[-1].text
    assert len(evidence("", target=f"{on_topic * 9}<h2>Golf</h2>{faint}").reached) == 1


_MARKUP = st.lists(
    st.sampled_from(
        ["<p>", "div>", "/div>", "a href=/t>", "/a>", "b>", "table>", "td>", "nav>", "svg>"]
    ).map(lambda tag: "<" + tag.lstrip("<"))
    | st.text(max_size=12)
).map("".join)


@given(_MARKUP, _MARKUP)
def test_any_markup_gives_evidence_that_survives_storage(left, reached):
    found = evidence(left, target=reached)
    assert unpack(pack(found), Evidence) == found


def test_a_long_paragraph_is_cut_around_the_anchor():
    text = "Far away. " * 50 + "filler " * 100 + "the anchor " + "filler " * 100
    assert anchor_context("the anchor", text) == "filler " * 21 + "the anchor" + " filler" * 21


@pytest.mark.parametrize(
    ("address", "title", "query"),
    [
        ("/search?hl=de&q=W%C3%A4rmepumpe++laut", "", "Wärmepumpe laut"),
        ("/s?k=rubber+grommets", "Shop: Rubber Grommets", "rubber grommets"),
        ("/?s=a1b2c3session", "Forum", ""),
        ("/?p=123", "Post 123", ""),
        ("/?q=node/12", "A page", ""),
        ("/url?q=https://site.test/", "", ""),
    ],
)
def test_typed_queries(address, title, query):
    assert typed_query(f"https://site.test{address}", title) == query


@pytest.mark.parametrize(
    ("left", "reached"),
    [
        (("https://find.test/?q=heat+pump", "heat pump"), ("https://site.test/t", "Pumps | Site")),
        (("https://site.test/a/1", "Pumps, page 1"), ("https://site.test/a/2", "Pumps, page 2")),
        (("https://site.test/", ""), ("https://find.test/?q=Wärmepumpe", "Die Suche und der Rest")),
    ],
)
def test_titles_alone_tell_what_two_empty_pages_would(left, reached):
    pages = (PageUnits(ParsedPage(url, ""), title) for url, title in (left, reached))
    expected = analyse_link(*pages, [], Click(), Attention(4.0, {}), THRESHOLD)
    assert analyse_titles(TitledPage(*left), TitledPage(*reached), 4.0) == expected
