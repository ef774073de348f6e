"""A bookmark over several days, in a browser, against a site that changes."""

import json
from datetime import timedelta

import feedparser
import pytest
from playwright.sync_api import expect

from backtrail.bookmarks import service
from backtrail.bookmarks.service import Bookmarks
from tests.support.newspapers import classic, stories
from tests.support.origin import Origin, Reply
from tests.support.service import eventually

BOARD = """<!doctype html><title>Harbour</title><h1>Harbour</h1>{essay}
<section id=board><h2>Departures</h2><p>Loading…</p></section>
<script>fetch("/times").then((answer) => answer.json()).then((times) => {{
  board.lastChild.outerHTML = `<ul>${{times.map((each) => `<li>${{each}}`).join("")}}</ul>`;
}})</script>""".format(essay="<p>The harbour has served the islands for three centuries." * 20)


@pytest.fixture
def site():
    """It answers with what `site.replies` holds for a path."""
    replies = {}
    routes = {path: lambda _, path=path: replies[path] for path in ("/", "/times")}
    with Origin(routes, tls=False) as origin:
        origin.replies = replies
        yield origin


def publish(site, html, status=200):
    site.replies["/"] = Reply(html, "text/html", status)


def headlines(day):
    return [text for _, text in stories(day, "top", 5)]


def open_picker(app, tab, site):
    tab.goto(f"{app.url}/bookmarks/new")
    tab.get_by_label("Address").fill(site.url("/"))
    tab.keyboard.press("Enter")


def point_at(tab, selector, wider, shown):
    expect(tab.get_by_role("button", name="Wider")).to_be_enabled()
    tab.frame_locator("#still").locator(selector).first.click()
    expect(tab.locator("#chosen")).to_contain_text("Chosen")
    for _ in range(wider):
        tab.get_by_role("button", name="Wider").click()
    expect(tab.locator("#chosen")).to_contain_text(shown)


def refresh(tab):
    with tab.expect_navigation():
        tab.get_by_role("button", name="Refresh").click()


def feed_titles(app, name):
    feed = feedparser.parse(app.url + app.backtrail.get(Bookmarks).named(name).feed_path)
    assert (feed.bozo, feed.version, feed.feed.title) == (False, "atom10", name)
    assert all(entry.updated_parsed and entry.link.startswith("http") for entry in feed.entries)
    return {entry.title for entry in feed.entries}


def test_a_wrong_pick_is_corrected_for_good_and_an_outage_keeps_the_last_copy(app, tab, site):
    publish(site, classic(0))
    open_picker(app, tab, site)
    point_at(tab, ".box li", 1, "4 links")
    tab.get_by_label("Name").fill("News & more")
    tab.get_by_role("button", name="Save").click()

    publish(site, classic(1))
    refresh(tab)
    tab.get_by_role("link", name="Wrong part?").click()
    point_at(tab, ".top-stories h3", 3, "5 links")
    tab.get_by_role("button", name="Save").click()
    tab.get_by_role("link", name="Digest").click()
    publish(site, classic(2))
    refresh(tab)
    expect(tab.locator(".excerpt a")).to_have_text(headlines(2))
    assert feed_titles(app, "News & more") == {*headlines(0), *headlines(1), *headlines(2)}

    for status, problem in [(200, "does not have this part"), (404, "404")]:
        publish(site, "<h1>Down for maintenance</h1>", status)
        refresh(tab)
        expect(tab.locator(".entry .notice")).to_contain_text(problem)
        expect(tab.locator(".entry .notice")).to_contain_text("This is the last good copy")
        expect(tab.locator(".excerpt a")).to_have_text(headlines(2))

    tab.get_by_role("link", name="Sites and settings").click()
    right, wrong = tab.locator("tr", has=tab.locator("[name=example]")).all()
    expect(right).to_contain_text(headlines(1)[0])
    expect(wrong).to_contain_text("Wrong part")
    expect(wrong).to_contain_text(next(stories(1, "popular", 1))[1])


def test_a_part_that_scripts_draw_is_bookmarked_and_refreshed(app, tab, site):
    def depart(*times):
        site.replies["/times"] = Reply(json.dumps(times), "application/json")

    publish(site, BOARD)
    depart("07:15 North Isle", "09:40 Sandy Bay")
    open_picker(app, tab, site)
    with tab.expect_navigation(timeout=120_000):
        tab.get_by_role("button", name="Run scripts").click(timeout=120_000)
    point_at(tab, "#board li", 2, "Departures")
    tab.get_by_label("Name").fill("Ferries")
    tab.get_by_role("button", name="Save").click()
    expect(tab.locator(".excerpt li")).to_have_count(2)
    depart("08:30 North Isle", "11:05 Sandy Bay")
    assert not any(app.backtrail.get(Bookmarks).refresh("Ferries").values())
    tab.reload()
    expect(tab.locator(".excerpt li")).to_have_text(["08:30 North Isle", "11:05 Sandy Bay"])


def test_a_scheduled_refresh_brings_news_to_the_feed(app, site, monkeypatch):
    monkeypatch.setattr(service, "SHORTEST_PERIOD", timedelta(0))
    bookmarks = app.backtrail.get(Bookmarks)
    publish(site, classic(5))
    bookmarks.add("Timed", bookmarks.visit(site.url("/"), fetch=True), ".top-stories")
    path = f"/bookmarks/{bookmarks.named('Timed').id}/schedule"
    app.submit(path, seconds=2)
    eventually(lambda: bookmarks.named("Timed").sites[0].tried)  # the first is due at once
    publish(site, classic(6))
    eventually(lambda: feed_titles(app, "Timed") >= set(headlines(6)))
    app.submit(path, seconds=0)
