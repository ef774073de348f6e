import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from backtrail.errors import NotArchivedError
from backtrail.replay.reader import Reader
from backtrail.replay.sanitising import sanitise
from tests.support.exchanges import exchange, page, part
from tests.support.leaks import Listener, leaky_pages

PROSE = "Rivers carry stones to the sea. " * 12
PICTURE = "<svg xmlns='http://www.w3.org/2000/svg' width='7' height='7'>{}</svg>"


def article(stage, visit):
    return LexborHTMLParser(stage.client.get(f"/read/{visit.id}").text).css_first("article")


def test_it_keeps_the_article_and_leaves_its_surroundings(stage, new_site):
    html = f"""<title>Stones | Daily</title><header>Daily</header><nav><a href=/>Home</a></nav>
        <div class=has-sidebar><div><h1>Stones</h1><p>{PROSE}<div class=ad>Buy</div>
        <p hidden>Later<h2>Later</h2><p>{PROSE}</div><div>Weather</div></div><footer>Us</footer>"""
    shown = article(stage, stage.record(exchange(new_site, html)))
    expected = f"Stones {PROSE} Later {PROSE} Also on this page Weather"
    assert shown.text(separator=" ").split() == expected.split()


def test_a_pages_own_main_element_lines_up_with_its_title(stage, new_site, new_tab):
    visit = stage.record(exchange(new_site, f"<title>Stones</title><main><p>{PROSE}<p>{PROSE}"))
    new_tab.goto(f"{stage.app_url}/read/{visit.id}")
    title, text = (new_tab.locator(f"article {tag}").first.bounding_box() for tag in ("h1", "p"))
    assert text["x"] == title["x"]


def test_pictures_and_links_stay_in_the_archive(stage, new_site, new_tab):
    markup = """<img src=blank.gif data-src=/a.svg><noscript><img src=/a.svg></noscript>
        <picture><source srcset="/a.svg 2x"><img src=/small.png></picture><img src=/moved>
        <img src=/gone.png alt=Lost> <a href=/next#end>Next</a> <a href=/gone>Gone</a>"""
    visit = stage.record(
        page(new_site, PROSE, markup=markup),
        part(f"{new_site}/a.svg", PICTURE.format(""), new_site, type="image/svg+xml"),
        part(f"{new_site}/moved", "", new_site, status=302, headers={"Location": "/a.svg"}),
        page(f"{new_site}/next", PROSE, markup="<p id=end>The end"),
    )
    new_tab.goto(f"{stage.app_url}/read/{visit.id}")
    widths = "Promise.all([...document.images].map((i) => i.decode().then(() => i.naturalWidth)))"
    assert new_tab.evaluate(widths) == [7, 7, 7]
    expect(new_tab.locator("article")).to_contain_text("[Lost]")
    new_tab.get_by_text("Gone").click()
    expect(new_tab.get_by_role("heading")).to_have_text("This page is not archived")
    new_tab.get_by_text("Back", exact=True).click()
    new_tab.get_by_text("Next").click()
    expect(new_tab.locator(":target")).to_have_text("The end")


def test_nothing_runs_or_leaks_on_the_apps_origin(stage, new_site, new_tab):
    script = PICTURE.format("<script>document.documentElement.id = 'ran'</script>")
    with Listener() as listener:
        visit = stage.record(
            exchange(new_site, "".join(leaky_pages(listener).values())),
            part(f"{new_site}/a.svg", script, new_site, type="image/svg+xml"),
            part(f"{new_site}/a.png", "<script>1</script>", new_site, type="text/html"),
        )
        new_tab.goto(f"{stage.app_url}/read/{visit.id}", wait_until="networkidle")
        assert new_tab.locator("script, iframe, form, object").count() == 0
        assert listener.contacts == set()
    new_tab.goto(f"{stage.app_url}/read/{visit.id}/image?url={new_site}/a.svg")
    assert new_tab.evaluate("[origin, document.documentElement.id]") == ["null", ""]
    mislabelled = stage.client.get(f"/read/{visit.id}/image?url={new_site}/a.png")
    assert mislabelled.headers["content-type"] == "application/octet-stream"


def test_plain_text_stays_text(stage, new_site):
    visit = stage.record(exchange(new_site, "a <b>\n  c", type="text/plain"))
    assert article(stage, visit).css_first("pre").text() == "a <b>\n  c"


@pytest.mark.parametrize(
    ("body", "kind", "message"),
    [
        ("<div id=app></div><script src=a.js></script>", "text/html", "has no text of its own"),
        ("<frameset></frameset>", "text/html", "has no text of its own"),
        ("<div>" * 9000, "text/html", "deep"),
        ("%PDF-1.4 broken", "application/pdf", "PDF"),
    ],
    ids=["drawn by scripts", "frameset", "too deep", "damaged"],
)
def test_a_page_with_nothing_to_read_says_why(stage, new_site, body, kind, message):
    response = stage.client.get(f"/read/{stage.record(exchange(new_site, body, type=kind)).id}")
    assert message in LexborHTMLParser(response.text).css("p.source")[-1].text()


def test_an_unknown_visit_is_not_archived(stage):
    with pytest.raises(NotArchivedError):
        Reader(stage.archive).page("0" * 32)


PIECES = ["<a href=", "<img src=", "<svg>", "<math>", "<style>", "<mtext>", "<table>", "<!--", '"']
PIECES += [
    ">",
    " onerror=x ",
    "javascript:x",
    "data:text/html,x",
    "//a.test",
    "#a",
    "<script>",
    " ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=20))
def test_a_sanitised_fragment_points_only_at_its_visit(pieces):
    tree = LexborHTMLParser(str(sanitise("".join(pieces), "https://a.test/", "v")))
    assert not tree.css("script, style, svg, [onerror]")
    for node in tree.css("[href], [src]"):
        assert (node.attrs.get("href") or node.attrs["src"]).startswith(("/read/v/", "#archived-"))
