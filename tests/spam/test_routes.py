import pytest
from playwright.sync_api import expect

from backtrail.game.clues import Level
from backtrail.game.service import Game
from backtrail.spam.gate import MARKED, SUSPECTED
from backtrail.spam.service import Spam
from backtrail.upkeep.service import Upkeep
from tests.support.app import served_app
from tests.support.exchanges import page
from tests.support.origin import Origin, Reply
from tests.support.service import browse, eventually, make_home, opened
from tests.support.spam import PARKER, head, ordinary, spam_samples, write_samples

WORKER = """
self.oninstall = () => skipWaiting();
self.onfetch = (event) => event.respondWith((async () => {
  const response = await fetch(event.request);
  const seen = [response.type, response.url, ...response.headers, await response.clone().text()];
  if (event.request.mode == "navigate") await fetch("/seen", {method: "POST", body: seen.join()});
  return response;
})());
"""


def texts(document, selector):
    return [" ".join(node.text().split()) for node in document.css(selector)]


@pytest.fixture
def surfer(chromium, app):
    """A tab behind the proxy, which is not signed in to the app."""
    proxy = {"server": app.backtrail.server.proxy_url, "bypass": "<-loopback>"}
    with chromium.new_context(proxy=proxy) as context:
        yield context.new_page()


def test_several_visits_are_marked_at_once_and_a_mark_is_removed(app):
    urls = "https://www.a.example/1", "https://a.example/2", "https://b.example/"
    visits = [each.id for each in browse(app.backtrail, *(page(url, "Buy") for url in urls))]
    marked = app.submit("/spam/mark", visit=visits)
    assert sorted(texts(marked, "#marks .fill")) == ["Spam a.example", "Spam b.example"]
    app.submit("/spam/unmark", url="a.example")
    assert texts(app.submit("/spam/unmark", url="b.example"), "#marks .fill") == []
    app.submit("/spam/mark", 404, visit="0" * 32)
    app.submit("/spam/mark", 400, url="not an address")
    app.submit("/spam/mark", 400)


def test_a_proposal_is_answered(app, tab):
    browse(app.backtrail, page("https://parked.example/", "This domain is for sale"))
    app.backtrail.get(Upkeep).index("spam")
    tab.goto(f"{app.url}/spam")
    expect(tab.locator("#proposals")).to_contain_text("It looks like a parked domain")
    tab.get_by_role("button", name="Not spam: parked.example").click()
    expect(tab.locator("#marks table")).to_contain_text("Not spam parked.example")
    expect(tab.locator("#proposals")).to_have_count(0)


def test_files_are_added_refused_and_removed(app):
    def upload(content, kind):
        files = {"file": ("../<b>hosts (1)", content)}
        return app.client.post("/spam/files", files=files, data={"kind": kind})

    assert upload(b"0.0.0.0 c.example\n", "blocklist").status_code == 303
    assert "line 1: it is not JSON" in upload(b"c.example", "labelled").text
    assert texts(app.page("/spam"), "#files .fill") == ["bhosts (1) 1 host"]
    assert texts(app.submit("/spam/remove", name="bhosts (1)"), "#files .fill") == []


def test_a_blocked_page_opens_with_one_click_which_is_remembered(app, surfer):
    with Origin({"/": "<h1>Buy now</h1>"}, tls=False) as origin:
        url = origin.url(host="shop.localhost")
        app.submit("/spam/mark", url=url)
        surfer.goto(url)
        expect(surfer.locator("body")).to_contain_text(MARKED)
        assert app.backtrail.token not in surfer.content() + surfer.url
        eventually(lambda: app.backtrail.get(Spam).overview().blocked)
        assert texts(app.page("/spam"), ".figures dd")[:2] == ["1", "16 B"]
        surfer.get_by_role("button").click()
        expect(surfer.locator("h1")).to_have_text("Buy now")
    eventually(lambda: app.backtrail.get(Spam).overview().marks["shop.localhost"] is False)
    eventually(lambda: app.backtrail.archive.catalog.visits_of(url))


def test_a_service_worker_is_no_way_round_and_never_sees_the_way_past(app, surfer):
    site = {"/": "<h1>Buy now</h1>", "/worker.js": Reply(WORKER, "text/javascript"), "/seen": ""}
    with Origin(site, tls=False) as origin:
        url = origin.url(host="worker.localhost")
        surfer.goto(url)
        surfer.evaluate("navigator.serviceWorker.register('/worker.js').then(() => {})")
        surfer.evaluate("navigator.serviceWorker.ready.then(() => {})")
        app.submit("/spam/mark", url=url)
        surfer.goto(f"{url}?again")
        expect(surfer.locator("h1")).to_have_text("Blocked as spam")
        seen = [request.body for request in origin.requests if request.target == "/seen"]
    assert seen == [f"opaqueredirect,{url}?again,".encode()]


def test_a_site_is_marked_from_a_search_hidden_everywhere_and_brought_back(app, tab):
    good, junk = "https://ferries.example/", "https://www.junk.example/deal"
    prose = "The night ferry leaves the harbour at ten and reaches the island before dawn."
    browse(
        app.backtrail,
        page(good, f"{prose} <a href={junk}>Cheap berths</a>", title="Ferries", time=9000),
        page(junk, prose, title="Junk", time=9010, request={"Referer": good}),
    )

    def pages_with_junk():
        paths = "/", "/timeline", "/trails", "/?q=ferry"
        return [path for path in paths if "junk.example" in app.page(path).css_first("main").html]

    assert len(pages_with_junk()) == 4
    tab.goto(f"{app.url}/?q=ferry")
    result = tab.locator(".visit-row", has_text="Junk")
    result.get_by_text("More", exact=True).click()
    result.get_by_role("button", name="Mark whole site as spam").click()
    expect(tab.locator(".notice")).to_contain_text("Marked junk.example as spam")
    expect(tab).to_have_url(f"{app.url}/?q=ferry")
    expect(tab.locator(".visit-row h2")).to_have_text(["Ferries"])
    expect(tab.get_by_text("1 page hidden as spam")).to_be_visible()
    assert pages_with_junk() == []
    assert "1 visit hidden" in app.page("/timeline").css_first("#hidden").text()
    assert texts(app.page("/", q="ferry is:spam"), ".visit-row .badge") == ["Spam"]
    game = app.backtrail.get(Game)
    assert {game.round(game.start(Level.PASSAGE, 0)).url for _ in range(12)} == {good}

    tab.get_by_role("button", name="Undo").click()
    expect(tab.locator(".visit-row h2")).to_have_count(2)
    assert len(pages_with_junk()) == 4
    assert "junk.example" not in app.backtrail.get(Spam).overview().marks


def test_undo_brings_back_the_mark_that_was_there_and_a_suffix_is_refused(app, tab):
    tab.goto(f"{app.url}/spam")
    for site, button in [("trusted.example", "Not spam"), ("trusted.example", "Spam")]:
        tab.get_by_label("Site").fill(site)
        tab.locator("#marks .card").get_by_role("button", name=button, exact=True).click()
    tab.get_by_role("button", name="Undo").click()
    expect(tab.locator("#marks")).to_contain_text("Not spam trusted.example")
    tab.get_by_label("Site").fill("co.uk")
    tab.keyboard.press("Enter")
    expect(tab.locator("#marks .refusal")).to_contain_text("co.uk names many sites")
    expect(tab.get_by_label("Site")).to_have_value("co.uk")
    app.submit("/spam/undo", 400, marks="[")


def test_a_block_is_not_blamed_on_a_mark_that_is_gone(app):
    app.submit("/spam/mark", url="gone.example")
    app.backtrail.get(Spam).check("https://gone.example/", "", head({}))
    assert "You marked this site" in texts(app.page("/spam"), "#blocked .fill")[0]
    listed = texts(app.submit("/spam/unmark", url="gone.example"), "#blocked .fill")[0]
    assert listed == "gone.exampleNo longer blocked · 1 page"


def test_a_trained_model_blocks_a_page_in_the_browser_after_a_restart(chromium, tmp_path):
    with opened(make_home(tmp_path / "home")) as backtrail:
        for n in range(1050):
            backtrail.archive.add(page(f"https://own{n}.example/", "Hello", headers=ordinary(n)))
        backtrail.archive.tasks.finish("words", backtrail.archive.tasks.next("words", 2000))
        backtrail.get(Spam).add_samples(write_samples(tmp_path / "rows", spam_samples()))
        assert backtrail.get(Spam).learn().blocks
    site = {
        "/parked": Reply("<h1>Buy now</h1>", "text/html", headers=PARKER),
        "/honest": Reply("<h1>Welcome</h1>", "text/html", headers=ordinary(1)),
    }
    with served_app(tmp_path / "home") as app, Origin(site, tls=False) as origin:
        proxy = {"server": app.backtrail.server.proxy_url, "bypass": "<-loopback>"}
        with chromium.new_context(proxy=proxy) as context:
            tab = context.new_page()
            tab.goto(origin.url("/honest", host="honest.localhost"))
            expect(tab.locator("h1")).to_have_text("Welcome")
            tab.goto(origin.url("/parked", host="parked.localhost"))
            expect(tab.locator("body")).to_contain_text(SUSPECTED)
