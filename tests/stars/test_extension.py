"""Stars and dead links in a Chromium that has the extension."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from backtrail.stars.service import Stars
from tests.support.exchanges import page
from tests.support.extension import Extension, chromium_with_extension, paired_copy, served
from tests.support.origin import Origin, Reply
from tests.support.service import browse, make_home, opened

WATCHFUL = """<!doctype html><title>Otters</title><p>Otters hold hands.
<p id=quote>They <b>sleep</b> afloat.
<script>seen = []; addEventListener("message", (event) => seen.push(event.data));
addEventListener("load", () => new MutationObserver((all) => seen.push(...all.map(String)))
  .observe(document, { subtree: true, childList: true, attributes: true }));</script>"""


@pytest.fixture(scope="module")
def site():
    routes = {"/otters": WATCHFUL, "/quick": WATCHFUL, "/gone": Reply(WATCHFUL, status=410)}
    with Origin(routes, tls=False) as origin:
        yield origin


@pytest.fixture(scope="module")
def browser(playwright, tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    with opened(make_home(folder / "home")) as backtrail, served(backtrail):
        files = paired_copy(backtrail, folder / "extension")
        with chromium_with_extension(playwright, folder / "profile", files) as context:
            yield Extension(context, backtrail, backtrail.home)


def starred(browser, url):
    return [each for each in browser.backtrail.get(Stars).listed() if each.url == url]


def test_the_pop_up_stars_and_highlights_unseen_by_the_page(browser, site):
    tab = browser.open(site.url("/otters"))
    popup = browser.popup(tab)
    popup.get_by_role("button", name="Star this page").click()
    popup.get_by_label("Tags").fill("river, Sleep")
    popup.get_by_label("Note").fill("Half a thought")
    popup.evaluate("chrome.storage.session.get()")  # the draft has been stored by then
    popup.close()

    tab.locator("#quote").select_text()
    popup = browser.popup(tab)
    expect(popup.get_by_label("Note")).to_have_value("Half a thought")
    popup.get_by_role("button", name="Save").click()
    expect(popup.get_by_role("alert")).to_have_text("Saved.")
    popup.get_by_role("button", name="Highlight the selection").click()
    expect(popup.get_by_role("link", name="Starred, with 1 highlight")).to_be_visible()
    (star,) = starred(browser, tab.url)
    assert (star.tags, star.note) == (("river", "Sleep"), "Half a thought")
    assert star.quotes == ["They sleep afloat."]
    assert tab.evaluate("[seen, CSS.highlights.size]") == [[], 0]


def test_the_menu_and_the_shortcut_work_on_a_page_that_has_just_opened(browser, site):
    tab = browser.open(site.url("/quick"))
    tab.locator("#quote b").select_text()
    active = "(await chrome.tabs.query({ active: true, lastFocusedWindow: true }))[0]"
    # No driver reaches the browser's own menus and keys, so their events are raised here.
    for event, first in (("commands.onCommand", "'star'"), ("contextMenus.onClicked", "{}")):
        browser.worker.evaluate(f"async () => chrome.{event}.dispatch({first}, {active})")
        (star,) = browser.until(lambda: starred(browser, tab.url))
        assert star.quotes == ["sleep"]
        browser.backtrail.get(Stars).unstar(tab.url)
    commands = browser.worker.evaluate("chrome.commands.getAll()")
    assert "Alt+Shift+S" in [each["shortcut"] for each in commands]
    browser.worker.evaluate("chrome.contextMenus.update('selection', {})")  # fails if there is none


@pytest.mark.parametrize("path", ["/gone", "/missing", None])
def test_the_copy_of_a_dead_page_is_offered_and_its_site_learns_nothing(browser, site, path):
    url = site.url(path) if path else "http://vanished.test/"
    browse(browser.backtrail, page(url, "As it once was."))
    tab = browser.context.new_page()
    tab.evaluate("url => void setTimeout(() => location.assign(url))", url)
    notices = "async () => Object.keys(await chrome.notifications.getAll())"
    browser.until(lambda: browser.worker.evaluate(notices))
    link = browser.popup(tab).get_by_role("link", name="Open your copy")
    expect(link).to_have_attribute(
        "href", f"{browser.backtrail.server.url}/web/20260301120000/{quote(url, safe='')}"
    )
    if path == "/gone":
        assert tab.evaluate("seen") == []
        assert [each.target for each in site.requests].count(path) == 1
    tab.goto(site.url("/otters"))
    browser.until(lambda: not browser.worker.evaluate(notices))
