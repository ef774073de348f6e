"""The banner, and moving between visits, in a real browser."""

import pytest
from playwright.sync_api import expect

from backtrail.ingest.privacy import schema as rules_schema
from backtrail.store.eraser import Eraser, ForgetRequest
from backtrail.store.settings import open_settings
from tests.support.exchanges import exchange, page, part

DAY = 86400
HIGHLIGHTED = "[...CSS.highlights.get('backtrail-passage') ?? []].join('')"
HIGHLIGHT_IN_VIEW = """() => {
    const [range] = CSS.highlights.get('backtrail-passage') ?? [];
    const top = range?.getBoundingClientRect().top;
    return top >= 0 && top < innerHeight && scrollY > 0;
}"""
FILLER = "<div style='height: 3000px'>Filler</div>"


def archived(tab):
    return tab.frame_locator("iframe").locator("body")


def test_the_banner_names_the_visit_and_steps_through_the_others(stage, new_site, new_tab, show):
    url = f"{new_site}/news?a=<b>"
    first, second, third = (
        stage.record(page(url, f"Day {day}", title="News &amp; <i>", time=day * DAY))
        for day in range(3)
    )
    show(second)
    expect(new_tab).to_have_title("News & <i> · Backtrail")
    expect(new_tab.locator(".when")).to_have_text("2 Mar 2026, 21:00 2 of 3")  # in Tokyo
    links = new_tab.eval_on_selector_all(
        "header > a, nav a", "(links) => links.map((link) => link.href)"
    )
    assert links == [
        f"{stage.app_url}/#last",
        stage.viewer(first),
        stage.viewer(third),
        f"{stage.app_url}/read/{second.id}",
        f"{stage.app_url}/page/{second.id}",
        second.url,
    ]
    new_tab.keyboard.press("]")
    expect(archived(new_tab)).to_have_text("Day 2")
    expect(new_tab.get_by_label("Later visit")).to_be_disabled()
    new_tab.get_by_label("Earlier visit").click()
    expect(archived(new_tab)).to_have_text("Day 1")


def test_the_banner_fits_a_phone_and_marks_a_partial_copy(stage, new_site, new_tab, show):
    new_tab.set_viewport_size({"width": 320, "height": 600})
    frame = show(stage.record(page(f"{new_site}/{'long' * 50}", "The start", truncated="length")))
    expect(frame.locator("p")).to_have_text("The start")
    expect(new_tab.get_by_text("Partial copy")).to_be_in_viewport(ratio=1)
    assert new_tab.evaluate("document.documentElement.scrollWidth") == 320


@pytest.mark.parametrize(
    "markup",
    [
        "<a href='SITE/next#end'>Go</a>",
        "<a href='/moved#end' target=_blank onclick='event.stopPropagation()'>Go</a>",
        "<button onclick=\"location = 'https:/' + '/HOST/next#end'\">Go</button>",
        "<form action=/next#end><button>Go</button></form>",
    ],
    ids=["link", "redirected link to a new tab", "script", "form"],
)
def test_a_link_opens_the_nearest_visit_in_its_own_viewer(stage, new_site, new_tab, show, markup):
    markup = markup.replace("SITE", new_site).replace("HOST", new_site.removeprefix("https://"))
    start = stage.record(
        page(f"{new_site}/", "", markup=markup),
        page(f"{new_site}/next", "Far", time=9 * DAY),
        exchange(f"{new_site}/moved", status=301, headers={"Location": "/next"}),
    )
    near = stage.record(page(f"{new_site}/next", "Near", markup=f"{FILLER}<p id=end>End", time=DAY))
    show(start).get_by_text("Go").click()
    new_tab.wait_for_url(lambda url: url.startswith(stage.viewer(near)))
    expect(archived(new_tab)).to_contain_text("Near")
    if "moved" not in markup:
        expect(archived(new_tab).get_by_text("End")).to_be_in_viewport()


def test_a_link_opened_in_a_new_tab_gets_a_viewer_too(stage, new_site, new_tab, show):
    start = stage.record(page(f"{new_site}/", "", markup=f"<a href={new_site}/next>Go</a>"))
    other = stage.record(page(f"{new_site}/next", "Next"))
    link = show(start).get_by_text("Go")
    with new_tab.context.expect_page() as opened:
        link.click(button="middle")
    opened.value.wait_for_url(stage.viewer(other))
    # The browser's own menu opens the link's address, with no script involved.
    new_tab.goto(link.get_attribute("href"))
    assert new_tab.url == stage.viewer(other)


def test_links_within_a_page_are_left_to_it(stage, new_site, new_tab, show):
    markup = f"""<a href=#end>Jump</a> <a href=/two target=inner>Frame</a>
        <a href=/route onclick="history.pushState(0, '', href); return false">Route</a>
        <iframe name=inner></iframe>{FILLER}<p id=end>End"""
    two = part(f"{new_site}/two", "Second", f"{new_site}/", type="text/html", destination="iframe")
    visit = stage.record(page(f"{new_site}/", "", markup=markup), two)
    frame = show(visit)
    frame.get_by_text("Frame").click()
    expect(frame.frame_locator("iframe").locator("body")).to_have_text("Second")
    frame.get_by_text("Jump").click()
    expect(frame.get_by_text("End")).to_be_in_viewport()
    frame.get_by_text("Route").click()
    assert (frame.evaluate("location.pathname"), new_tab.url) == ("/route", stage.viewer(visit))


def test_a_missing_link_says_so_and_offers_the_live_page(stage, new_site, new_tab, show):
    frame = show(stage.record(page(new_site, "Start", markup="<a href=//gone.test/a>Go</a>")))
    frame.click("a")
    expect(new_tab.get_by_role("heading")).to_have_text("This page is not archived")
    expect(new_tab.get_by_text("Open the live page")).to_have_attribute(
        "href", "https://gone.test/a"
    )
    new_tab.get_by_text("Back", exact=True).click()
    expect(archived(new_tab)).to_contain_text("Start")


def test_a_page_that_leaves_by_itself_stays_and_makes_an_offer(stage, new_site, new_tab):
    refresh = f"<meta http-equiv=refresh content='0; url={new_site}/next'>"
    visit = stage.record(page(new_site, "Stays", markup=refresh), page(f"{new_site}/next", "Next"))
    # Asking Playwright anything about a page counts as the reader's click, so wait unseen.
    with new_tab.expect_console_message(lambda message: message.text == "told"):
        new_tab.add_init_script(
            "addEventListener('message', ({data}) => data.follow && console.log('told'))"
        )
        new_tab.goto(stage.viewer(visit))
    expect(archived(new_tab)).to_have_text("Stays")
    new_tab.get_by_role("status").get_by_text(f"{new_site}/next").click()
    expect(archived(new_tab)).to_have_text("Next")


PASSAGES = {
    "across elements": (
        "<p>Before. The qu<b>ick</b>\n  brown</p><ul><li>fox &amp; dog. After</ul>",
        "The quick brown\nfox & dog.",
        "The quick\n  brownfox & dog.",
    ),
    "drawn late": (
        "<p id=late></p><script>setTimeout(() => late.append('At last, 100% here'), 400)</script>",
        "last, 100% here",
        "last, 100% here",
    ),
    "not its hidden twin": (
        f"<p hidden>a+b twin</p>{FILLER}<details><p>a+b twin</details>",
        "a+b twin",
        "a+b twin",
    ),
    "only partly there": (
        "<p>Start: a sentence that is long enough to be recognised alone.",
        "… Gone now! a sentence that is long enough to be recognised …",
        "a sentence that is long enough to be recognised",
    ),
}


@pytest.mark.parametrize(("markup", "passage", "marked"), PASSAGES.values(), ids=PASSAGES)
def test_a_page_opens_at_its_passage(stage, new_site, show, markup, passage, marked):
    frame = show(stage.record(page(new_site, "", markup=FILLER + markup + FILLER)), passage)
    frame.wait_for_function(HIGHLIGHT_IN_VIEW)
    assert frame.evaluate(HIGHLIGHTED) == marked


def test_a_plain_text_opens_at_its_passage(stage, new_site, show):
    text = "".join(f"line {number}\n" for number in range(900))
    frame = show(stage.record(exchange(new_site, text, type="text/plain")), "line 700 line 701")
    frame.wait_for_function(HIGHLIGHT_IN_VIEW)
    assert frame.evaluate(HIGHLIGHTED) == "line 700\nline 701"


def test_a_forgotten_visit_stops_replaying_at_once(stage, new_site, new_tab, show, tmp_path):
    visit = stage.record(page(new_site, "Regretted"))
    frame = show(visit)
    status = "fetch(location.href).then((response) => response.status, () => 'refused')"
    assert frame.evaluate(status) == 200
    settings = open_settings(tmp_path / "settings.sqlite", [rules_schema.SCHEMA])
    Eraser(stage.archive, settings).erase(ForgetRequest([visit.id]))
    settings.close()
    assert frame.evaluate(status) == 404
    new_tab.reload()
    expect(new_tab.get_by_role("heading")).to_have_text("This visit is not in the archive")
