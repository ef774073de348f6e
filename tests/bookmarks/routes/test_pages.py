import io
import json
import re
from xml.etree import ElementTree

import httpx
import pytest
from PIL import Image
from playwright.sync_api import expect

from backtrail.bookmarks.service import Bookmarks
from backtrail.ui.tokens import invitation
from tests.support.exchanges import exchange, part
from tests.support.leaks import Listener, leaky_pages
from tests.support.newspapers import classic, flat, issue, links, stories
from tests.support.origin import Origin
from tests.support.service import browse

COURIER = "https://courier.example"
ATOM = "{http://www.w3.org/2005/Atom}"
STYLES = "@import 'colours.css'; .teaser { padding: 8px } .teaser img { width: 40px }"


def edition(day):
    url, time = f"{COURIER}/", day * 86400
    picture = io.BytesIO()
    Image.new("RGB", (900, 300), "teal").save(picture, "PNG")
    head = "<link rel=stylesheet href=/css/site.css><script>document.title = 'ran'</script>"
    sheets = {"site": STYLES, "colours": "h3 { color: rgb(1, 2, 3); background: url(dot.png) }"}
    return [
        issue(COURIER, day, head=head),
        *(
            part(f"{url}css/{name}.css", css, url, type="text/css", destination="style", time=time)
            for name, css in sheets.items()
        ),
        part(f"{links(COURIER, day, 'top', 1)[0]}.png", picture.getvalue(), url, time=time),
        part(f"{url}css/dot.png", picture.getvalue(), f"{url}css/colours.css", time=time),
    ]


@pytest.fixture
def taught(app):
    """A bookmark of its own for each test."""
    url, bookmarks = "https://herald.example/", app.backtrail.get(Bookmarks)
    if not app.backtrail.archive.catalog.nearest_visit(url):
        browse(app.backtrail, exchange(url, classic(0)))
    bookmarks.add("<Taught> & true", bookmarks.visit(url), ".top-stories")
    bookmark = bookmarks.named("<Taught> & true")
    yield bookmark
    for each in bookmarks.all():
        bookmarks.delete(each.name)


def test_a_bookmark_is_made_by_clicking_and_read_at_phone_width(app, tab):
    browse(app.backtrail, *edition(0))
    tab.goto(f"{app.url}/bookmarks/new?url={COURIER}")
    expect(tab.get_by_role("button", name="Wider")).to_be_enabled()
    headline = tab.frame_locator("#still").locator("h3").first
    expect(headline).to_have_css("color", "rgb(1, 2, 3)")
    expect(headline).to_have_css("background-image", re.compile("data:image/png;base64,iVBOR"))
    expect(tab.frame_locator("#still").locator("img").first).to_have_js_property(
        "naturalWidth", 900
    )
    headline.click()
    for move, count in [("Wider", 1), ("Wider", 1), ("Wider", 5), ("Wider", 17), ("Narrower", 5)]:
        tab.get_by_role("button", name=move).click()
        expect(tab.locator("#chosen")).to_contain_text("" if count == 1 else f"{count} links")
    tab.get_by_label("Name").fill("Headlines")
    tab.get_by_role("button", name="Save").click()
    expect(tab.get_by_role("status").filter(has_text="Saved")).to_be_visible()

    browse(app.backtrail, *edition(1))
    tab.set_viewport_size({"width": 360, "height": 740})
    tab.goto(f"{app.url}/bookmarks/digest")
    expect(tab.locator(".excerpt a.new")).to_have_text([text for _, text in stories(1, "top", 5)])
    shown = tab.locator(".excerpt a").evaluate_all("all => all.map(link => link.href)")
    assert shown == links(COURIER, 1, "top", 5)
    expect(tab.locator(".excerpt img")).to_have_js_property("naturalWidth", 900)
    expect(tab.get_by_text(" saved (")).to_be_visible()
    assert tab.locator("script").count() == 0
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_match_is_corrected_with_the_keyboard_alone(app, tab, taught):
    (capture,) = browse(app.backtrail, issue("https://keys.example", 0, flat))
    tab.goto(f"{app.url}/bookmarks/pick/{capture.id}?correct={taught.id}")
    expect(tab.get_by_role("button", name="Wider")).to_be_enabled()
    tab.get_by_text("Keys, or a CSS selector").focus()
    tab.keyboard.press("Tab")
    # The frame has a process of its own, which the focus takes a moment to reach.
    expect(tab.frame_locator("#still").locator(":focus")).to_have_count(1)
    for key in ("ArrowDown", "ArrowRight", "ArrowDown", "ArrowRight", "+", "+", "-"):
        tab.keyboard.press(key)
    expect(tab.locator("#chosen")).to_contain_text("2 links")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("button", name="Save")).to_be_focused()
    tab.keyboard.press("Enter")
    second_and_third = [text for _, text in stories(0, "top", 3)][1:]
    expect(tab.locator(".excerpt a")).to_have_text(second_and_third)


def test_the_picked_page_neither_runs_nor_reaches_out(app, chromium):
    with Listener() as listener, chromium.new_context() as context:
        probes = "".join(f"<div>{probe}</div>" for probe in leaky_pages(listener).values())
        page = f"<p id=words>Words</p><script>words.remove()</script>{probes}"
        (capture,) = browse(app.backtrail, exchange("https://hostile.example/", page))
        tab = context.new_page()
        tab.goto(app.link)
        tab.goto(f"{app.url}/bookmarks/pick/{capture.id}")
        expect(tab.get_by_role("button", name="Wider")).to_be_enabled()
        tab.frame_locator("#still").locator("#words").click()
        expect(tab.locator("#chosen")).to_contain_text("Words")
        assert tab.frames[1].evaluate("[origin, document.scripts.length]") == ["null", 1]
        tab.goto(f"{app.url}/bookmarks/pick/{capture.id}/page")
        assert tab.evaluate("origin") == "null"
        assert not listener.contacts


def test_a_page_is_fetched_only_when_a_form_asks_and_then_followed(app, taught):
    with Origin({"/": flat(3)}, tls=False) as origin:
        url = origin.url("/")
        assert "not archived yet" in app.page("/bookmarks/new", url=url).css_first("h1").text()
        assert not origin.requests
        applied = app.submit(f"/bookmarks/{taught.id}/apply", url=url)
        assert [a.attrs["href"] for a in applied.css(".excerpt a")] == links(url[:-1], 3, "top", 5)
        assert len(app.submit(f"/bookmarks/{taught.id}/follow", url=url).css(".entry")) == 2
    app.submit(f"/bookmarks/{taught.id}/unfollow", url=taught.sites[0].url)
    digest = app.submit("/bookmarks/refresh", bookmark=taught.id)
    assert [badge.text() for badge in digest.css(".entry .badge.warn")] == ["Stale"]
    assert len(digest.css(".excerpt a")) == 5


def test_the_forms_work_without_scripts_and_explain_bad_input(app, taught):
    here, pick = f"/bookmarks/{taught.id}", f"/bookmarks/pick/{taught.examples[0].visit}"
    for on, path, fields, message in [
        (pick, pick, {"name": "Menu"}, "Click on a part"),
        (
            pick,
            pick,
            {"name": "Menu", "picked": "3", "document": "older"},
            "Point at the part again",
        ),
        (pick, pick, {"name": "Menu", "selector": "nav["}, "not a CSS selector"),
        (f"{here}/edit", f"{here}/rename", {"name": ""}, "needs a name"),
        (f"{here}/edit", f"{here}/apply", {"url": "ftp://x"}, "not a web address"),
        ("/bookmarks/new", "/bookmarks/new", {"url": "ftp://x"}, "not a web address"),
    ]:
        assert message in app.submit(path, 400, on=on, **fields).css_first(".refusal").text()
    app.page(f"/bookmarks/{10**30}", 404)

    app.submit(pick, name="Menu", selector="nav")
    assert app.page(f"{here}/edit").css_first("h1").text() == "<Taught> & true"
    app.submit(f"{here}/rename", name="Renamed")
    export = app.client.get("/bookmarks/export").content
    edited = app.submit(f"{here}/unlearn", example=taught.examples[0].id)
    assert not edited.css("[name=example]")
    app.submit(f"{here}/unfollow", url=taught.sites[0].url)
    assert (
        app.submit(f"{here}/schedule", seconds=3600).css_first("[selected]").text() == "Every hour"
    )
    assert "Renamed" not in app.submit(f"{here}/delete").text()
    app.client.post("/bookmarks/import", files={"file": export})
    assert {"Menu", "Renamed"} <= {each.text() for each in app.page("/bookmarks").css("h2")}


def test_a_new_rule_offers_to_erase_a_bookmark_that_has_no_archived_page(app):
    bookmark = {"name": "Brought", "sites": ["https://brought.example/"], "examples": []}
    file = json.dumps({"backtrail_bookmarks": 1, "bookmarks": [bookmark]})
    app.backtrail.get(Bookmarks).import_(file.encode())
    assert "stops following 1 page" in app.submit("/rules", pattern="brought.example").text()
    offer = app.client.post("/api/extension/held", json={"url": bookmark["sites"][0]}).json()
    app.submit("/erase", preview=offer["preview"])
    assert not app.backtrail.get(Bookmarks).named("Brought").sites


def test_a_feeds_address_opens_that_feed_and_nothing_else(app, taught):
    def entries(path):
        response = httpx.get(app.url + path)
        assert response.headers["content-type"].startswith("application/atom+xml")
        return ElementTree.fromstring(response.content).findall(f"{ATOM}entry")

    addresses = [entry.find(f"{ATOM}link").get("href") for entry in entries(taught.feed_path)]
    assert addresses == links("https://herald.example", 0, "top", 5)
    assert (
        httpx.get(f"{app.url}/bookmarks", params={"token": taught.feed_secret}).status_code == 401
    )
    assert httpx.post(app.url + taught.feed_path).status_code == 401
    app.submit(f"/bookmarks/{taught.id}/renew")
    assert httpx.get(app.url + taught.feed_path).status_code == 404

    url, bookmarks = "https://weather.example/", app.backtrail.get(Bookmarks)
    days = [exchange(url, classic(day).replace("wind", "\x01"), time=day * 999) for day in (0, 1)]
    browse(app.backtrail, *days)
    bookmarks.add("Weather", bookmarks.visit(url), ".weather")
    newer, older = entries(bookmarks.named("Weather").feed_path)
    assert "<b>12°C</b>" in newer.findtext(f"{ATOM}content")
    assert newer.findtext(f"{ATOM}id") != older.findtext(f"{ATOM}id")


def test_refreshing_an_unchanged_page_neither_drops_nor_redates_a_feeds_entries(app):
    url, bookmarks = "https://slow.example/", app.backtrail.get(Bookmarks)

    def entries():
        feed = ElementTree.fromstring(app.client.get(bookmarks.named("Slow").feed_path).content)
        found = feed.findall(f"{ATOM}entry")
        return [(each.findtext(f"{ATOM}id"), each.findtext(f"{ATOM}updated")) for each in found]

    browse(app.backtrail, *(exchange(url, classic(day), time=day * 999) for day in (0, 1)))
    bookmarks.add("Slow", bookmarks.visit(url), ".top-stories")
    before = entries()
    browse(app.backtrail, *(exchange(url, classic(1), time=n * 999) for n in range(2, 14)))
    assert len(before) == 10
    assert entries() == before


def test_the_code_signs_a_phone_in_without_showing_the_token(app, monkeypatch):
    assert not app.page("/bookmarks/phone").css(".code")
    monkeypatch.setattr(app.backtrail.server, "network_hosts", ("localhost",))
    page = app.page("/bookmarks/phone")
    assert page.css(".code svg path")
    assert app.backtrail.token not in page.html
    link = page.css_first(".code").attrs["href"]
    assert "Digest" in httpx.get(link, follow_redirects=True).raise_for_status().text
    expired = invitation(app.backtrail.token, "localhost", age=2)
    assert httpx.get(f"{link.partition('=')[0]}={expired}").status_code == 401
