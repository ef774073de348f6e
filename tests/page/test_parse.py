import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.page.dom import parse_dom
from backtrail.page.model import Role
from backtrail.page.parse import parse_page

URL = "https://example.org/notes/one"
PROSE = "The tide came in over the flats and the birds rose all at once. " * 6


def parse(html):
    return parse_page(URL, "text/html; charset=utf-8", html.encode())


def text_of(html):
    return "\n".join(block.text for block in parse(html).blocks)


def role_of(html, word):
    return next(block.role for block in parse(html).blocks if word in block.text)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>un<b>believ</b>able</p>", "unbelievable"),
        ("<p><span class=drop>T</span>he tide</p>", "The tide"),
        ("<p>You<b>Tube</b>, H<sub>2</sub>O, 1<sup>st</sup></p>", "YouTube, H2O, 1st"),
        ("<p>Donau&shy;dampf<wbr>schiff</p>", "Donaudampfschiff"),
        ("<p>one<!-- c -->word</p>", "oneword"),
        ("<div>one</div><div>two</div>three<br>four<hr>five", "one\ntwo\nthree\nfour\nfive"),
        ("<table><tr><td>a<td>b</table><ul><li>c<li>d</ul>", "a\nb\nc\nd"),
        ("<a href=/a>home</a><a href=/b>about</a>", "home about"),
        ("<span class=tag>rust</span><span class=tag>python</span>", "rust python"),
        ("<span>Author</span><span>Ada</span>", "Author Ada"),
        ("<p>tides<sup>12</sup></p>", "tides 12"),
        ("left<img src=a.png>right<button>go</button>on", "left right go on"),
        ("<pre>if x:\n    <span>get</span><span>Value</span>()</pre>", "if x:\ngetValue()"),
        ("<p>a\n  b&nbsp;c</p>", "a b c"),
        ("<p><ruby>東<rt>とう</rt>京<rp>(</rp><rt>きょう</rt></ruby>に</p>", "東京に とう きょう"),
        ("<p>a</p><script>b</script><style>c</style><template>d</template>", "a"),
        ("<p>a</p><noscript>Turn on JavaScript</noscript><iframe>b</iframe>", "a"),
        ("<div id=app></div><noscript><p>Low tide at six</noscript>", "Low tide at six"),
        ("<x-a><template shadowrootmode=open><p>a<x-b><template shadowrootmode=closed>b", "ab"),
        ("<x-a><template shadowrootmode=open></template></x-a><p>a", "a"),
        ("<p>a</p><iframe srcdoc='<p>b &amp;amp; c'></iframe>", "a\nb & c"),
        ("<svg><title>icon</title><text>label</text></svg>", "label"),
        ("<details><summary>Why?</summary>Tides.</details><p hidden>Tab", "Why?\nTides.\nTab"),
        ("", ""),
        ("<frameset><frame src=a.html></frameset>", ""),
    ],
)
def test_text(html, text):
    assert text_of(html) == text


def test_a_page_whose_text_is_all_in_noscript_is_read():
    assert text_of(f"<div id=app></div><noscript><p>{PROSE * 2}</p></noscript>") == (PROSE * 2)[:-1]


@pytest.mark.parametrize(
    ("html", "title"),
    [
        ("<title> Salt\n marsh </title><h1>Other</h1>", "Salt marsh"),
        ("<meta property=og:title content=Shared><h1>Other</h1>", "Shared"),
        ("<svg><title>icon</title></svg><p>Intro<h1>Heading</h1>", "Heading"),
        ("<p>First line<p>Second", "First line"),
    ],
)
def test_title(html, title):
    assert parse(html).title == title


@pytest.mark.parametrize(
    ("html", "language"),
    [
        ("<html lang=DE-at>", "de"),
        ("<html lang=pt_BR>", "pt"),
        ("<meta http-equiv=Content-Language content='fr, en'>", "fr"),
        ("<html lang='{{lang}}'>", ""),
    ],
)
def test_language(html, language):
    assert parse(html).language == language


def test_a_charset_only_in_meta():
    body = "<meta charset=windows-1251><p>Привет".encode("cp1251")
    assert parse_page(URL, "text/html", body).blocks[0].text == "Привет"


@pytest.mark.parametrize(
    ("markup", "role"),
    [
        ("<nav>marker</nav>", Role.NAVIGATION),
        ("<div role=contentinfo>marker</div>", Role.FOOTER),
        ("<header><p>marker</p></header>", Role.HEADER),
        ("<div id=rightSidebar>marker</div>", Role.ASIDE),
        ("<div class='box ad-slot'>marker</div>", Role.ADVERT),
        ("<div class='shadow download thread'>marker</div>", Role.CONTENT),
        ("<div class='has-sidebar tag-cookies'>marker</div>", Role.CONTENT),
        ("<article><header><h1>marker</h1></header></article>", Role.CONTENT),
        (f"<div class=sidebar-layout><p>marker {PROSE * 9}</p></div>", Role.CONTENT),
        ("<div>" + "<p><a href=/>marker of a menu</a>" * 9 + "</div>", Role.NAVIGATION),
    ],
)
def test_roles(markup, role):
    assert role_of(f"{markup}<section><p>{PROSE * 3}</p></section>", "marker") is role


def test_an_article_is_cut_at_its_headings():
    sections = "".join(f"<h2>Part {n}</h2><p>{PROSE}</p><p>{PROSE}</p>" for n in range(3))
    blocks = parse(f"<article>{sections}</article>").blocks
    assert [block.text.split("\n")[0] for block in blocks] == ["Part 0", "Part 1", "Part 2"]


def test_link_share():
    assert parse("<p><a href=/>four</a> five.</p>").blocks[0].link_share == 0.4
    assert parse("<a name=top><p>An anchor left open").blocks[0].link_share == 0


def test_plain_text_keeps_markup_and_is_cut_at_blank_lines():
    page = parse_page(URL, "text/plain", f"\ufeffNotes <b>\r\n\r\n{PROSE * 2}\r\n\r\nEnd".encode())
    assert page.title == "Notes <b>"
    assert [block.text for block in page.blocks] == [f"Notes <b>\n{(PROSE * 2).strip()}", "End"]


TAGS = st.sampled_from(
    ["div", "p", "nav", "ul", "li", "h2", "a", "b", "span", "table", "td", "pre", "x:y", "footer"]
)
PIECES = st.one_of(
    TAGS.map("<{}>".format),
    TAGS.map("</{}>".format),
    st.builds("<{} id='{}'>".format, TAGS, st.sampled_from(["a", "b", "1 2"])),
    st.sampled_from(["word", " ", "Other", "<br>", PROSE]),
)


@given(st.lists(PIECES, min_size=10, max_size=60).map("".join))
def test_no_text_is_lost_or_repeated(html):
    def squeezed(text):
        return "".join(text.split())

    tree = parse_dom(html)
    blocks = parse(html).blocks
    assert squeezed("".join(block.text for block in blocks)) == squeezed(tree.body.text())


@given(st.binary(), st.sampled_from(["text/html", "text/plain", ""]))
def test_any_bytes_give_clean_blocks(body, content_type):
    for block in parse_page(URL, content_type, body).blocks:
        assert all(line and line == line.strip() for line in block.text.split("\n"))


def test_an_empty_element_of_xhtml_swallows_nothing():
    markup = b'<html><head><title/><script src="a.js" /></head><body><p>Text</p></body></html>'
    page = parse_page("https://a.test/", "application/xhtml+xml", markup)
    assert (page.title, [block.text for block in page.blocks]) == ("Text", ["Text"])


def test_json_is_read_as_names_and_values_even_if_cut_off():
    body = rb'{"bird": "h\u00e9ron \"cendr\u00e9\"", "seen": [3, true], "note": "by the ri'
    page = parse_page("https://a.test/api/birds.json?all", "application/ld+json", body)
    assert page.texts == ["birds.json", 'bird: héron "cendré"\nseen: 3\ntrue\nnote: "by the ri']
