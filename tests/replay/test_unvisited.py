"""Pages that a proxy saw no request for: routes, and what opened from the browser's cache."""

import pytest
from playwright.sync_api import expect

from backtrail.replay.unvisited import visit_that_can_show
from tests.support.exchanges import NOON, exchange, page, part
from tests.support.service import browse

SLOW = {"timeout": 90_000}
FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:150.0) Gecko/20100101 Firefox/150.0"
# Its router takes over late, as after hydration, and only for links of its own.
APP = """<a id=own href=/linked>One</a> <a href=/plain>Two</a> <p id=out>Front</p><script>
    const draw = () => out.textContent = `Drawn ${location.pathname}${location.hash}`;
    setTimeout(() => {
        onpopstate = draw;
        own.onclick = () => (history.pushState(0, "", own.href), draw(), false);
    }, 500);
    if (location.hash) draw();
</script>"""
SITE = "https://app.test"


@pytest.fixture(scope="module")
def visit(app):
    return browse(
        app.backtrail,
        exchange(f"{SITE}/", APP),
        part(f"{SITE}/a.json", "1", f"{SITE}/deep", type="text/json", destination="empty", time=5),
        part(f"{SITE}/ahead", "Fetched", f"{SITE}/", type="text/html", destination="empty", time=1),
    )[0]


@pytest.fixture
def copy_tab(chromium, app):
    with chromium.new_context(user_agent=FIREFOX) as context:
        (tab := context.new_page()).goto(app.link)
        yield tab


@pytest.mark.parametrize(
    ("view", "path", "text"),
    [
        ("tab", "/linked", "Drawn /linked"),
        ("tab", "/deep", "Drawn /deep"),
        ("tab", "/ahead", "Fetched"),
        ("copy_tab", "/linked", "Drawn /linked"),
        ("copy_tab", "/#/a", "Drawn /#/a"),
        ("copy_tab", "/ahead", "Fetched"),
    ],
)
def test_it_is_shown_under_its_own_address(app, visit, request, view, path, text):
    tab = request.getfixturevalue(view)
    tab.goto(f"{app.url}/web/2026/{SITE}{path}")
    expect(tab.frame_locator("iframe").get_by_text(text)).to_be_visible(**SLOW)
    expect(tab.locator("iframe")).to_have_css("opacity", "1")
    expect(tab.locator(".url")).to_have_text(f"app.test{path}")
    expect(tab.get_by_text("From another page")).to_be_visible()
    expect(tab.get_by_role("button", name="Star")).to_be_hidden()


@pytest.mark.parametrize("view", ["tab", "copy_tab"])
def test_a_link_that_the_router_does_not_take_is_not_archived(app, visit, request, view):
    tab = request.getfixturevalue(view)
    tab.goto(f"{app.url}/web/2026/{SITE}/plain")
    expect(tab.get_by_role("heading")).to_have_text("This page is not archived", **SLOW)


def test_it_takes_a_router_and_a_sign_of_the_address(app, visit):
    archive = app.backtrail.archive
    browse(app.backtrail, page("https://plain.test/", "", markup="<a href=/linked>One</a>"))
    assert visit_that_can_show(archive, f"{SITE}/deep", NOON).id == visit.id
    assert visit_that_can_show(archive, f"{SITE}/unheard-of", NOON, by_link=True) is None
    assert visit_that_can_show(archive, "https://plain.test/linked", NOON, by_link=True) is None
    assert app.client.get(f"/web/2026/{SITE}/linked").status_code == 404
