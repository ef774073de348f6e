import pytest
from playwright.sync_api import expect

from backtrail.spam.gate import MARKED
from backtrail.spam.service import Spam
from backtrail.upkeep.service import Upkeep
from tests.support.exchanges import page
from tests.support.origin import Origin, Reply
from tests.support.service import browse, eventually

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
