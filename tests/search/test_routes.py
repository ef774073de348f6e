from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect

from backtrail.search.engine import SearchEngine
from backtrail.ui.replay_hosts import replay_url
from tests.support.exchanges import NOON, page
from tests.support.origin import Origin
from tests.support.service import browse

DAY = 86400
HOSTILE = "\"'><img src=x onerror=alert(1)><b id=planted>{{7*7}}"


@pytest.fixture(scope="module", autouse=True)
def visits(app):
    escaped = HOSTILE.replace("<", "&lt;")
    now = (datetime.now(UTC) - NOON).total_seconds()
    return browse(
        app.backtrail,
        page("https://jam.example/quince", "Quince jam sets in no time.", title="Quince jam"),
        page("https://evil.example/'\"><b>", f"wolfsbane {escaped}", title=escaped, time=-DAY),
        page("https://evil.example/'\"><b>", f"wolfsbane {escaped}<p>{escaped}!", title=escaped),
        page("https://news.example/", "Lighthouse reopens.", title="News", time=now),
        *(
            page(f"https://{'ab'[n % 2]}.example/{n}", f"Orchard note {n}.", time=-(n + 10) * DAY)
            for n in range(25)
        ),
    )


def titles(document):
    return [link.text() for link in document.css(".visit-row h2 a")]


def follow(app, document, text):
    link = next(link for link in document.css("main a") if link.text().startswith(text))
    return app.page(link.attributes["href"])


def test_a_result_has_its_title_address_time_snippet_and_links(app, visits):
    (result,) = app.page("/", q="sets").css(".visit-row")
    assert result.css_first("h2").text() == "Quince jam"
    assert result.css_first(".address").text() == "jam.example/quince"
    assert result.css_first("time").attributes["datetime"] == "2026-03-01T12:00:00Z"
    assert result.css_first(".snippet mark").text() == "sets"
    links = {link.text(): link.attributes["href"] for link in result.css(".links a")}
    assert links["Live"] == "https://jam.example/quince"
    assert links["Archived"].startswith(replay_url(app.backtrail, visits[0].id) + "#pass")


def test_paging_reaches_every_result_once(app):
    pages = [app.page("/", q="orchard")]
    while pages[-1].css_first("a[rel=next]"):
        pages.append(follow(app, pages[-1], "Next"))
    addresses = [node.text() for each in pages for node in each.css(".visit-row .address")]
    assert (len(pages), len(addresses), len(set(addresses))) == (3, 25, 25)


def test_shortcuts_sites_and_months_narrow_the_search(app):
    assert "News" in titles(follow(app, app.page("/"), "Past week"))
    assert titles(follow(app, app.page("/", q="lighthouse"), "Over a week ago")) == []
    on_site = follow(app, app.page("/", q="orchard"), "b.example")
    assert on_site.css_first("#summary strong").text() == "12 pages"
    in_month = follow(app, on_site, "Jan 2026")
    dates = [field.attributes["value"] for field in in_month.css("input[type=date]")]
    assert dates == ["2026-01-01", "2026-01-31"]
    assert 0 < len(titles(in_month)) <= 4


def test_corrections_notes_and_nothing_found_are_said(app):
    assert "“lighthouse” stands in" in app.page("/", q="lihgthouse ").text()
    assert "Ignored after:" in app.page("/", q="jam after:soon").css_first(".notice").text()
    assert app.page("/", q="xylophone").css_first("#summary").text() == "Nothing found"
    refused = app.page("/", 400, q="jam", to="soon")
    assert "'soon'" in refused.css_first("[role=alert]").text()
    assert refused.css_first("[name=q]").attributes["value"] == "jam"


@settings(max_examples=30)
@given(st.text(), st.sampled_from(["", " ", "0001-01-01", "9999-12-31", "9999", "0001-01-02"]))
def test_any_query_gets_a_page(app, query, time):
    for name in ("from", "to"):
        response = app.client.get("/", params={"q": query, name: time})
        assert response.status_code in ((200, 400) if time else (200,))


def test_hostile_text_stays_text_on_every_page(app, visits):
    hostile = visits[2].id
    for document in (
        app.page("/", q="wolfsbane"),
        app.page(f"/page/{hostile}"),
        app.page(f"/page/{hostile}/changes"),
        app.page("/rules", 400, url=HOSTILE),
        app.page("/", 400, q=HOSTILE, to=HOSTILE),
        app.submit("/forget", visit=hostile),
        app.submit("/rules", 400, pattern=HOSTILE),
        app.submit("/storage", 400, quota=HOSTILE),
    ):
        assert "<b id=planted>{{7*7}}" in document.css_first("main").text()
        assert not document.css("#planted, [onerror]")


def test_another_device_gets_the_script_free_copy(app, visits, monkeypatch):
    monkeypatch.setattr(app.backtrail.server, "network_hosts", ("desk.example",))
    monkeypatch.setitem(app.client.headers, "Host", "desk.example")
    document = app.page("/", q="sets")
    assert ".localhost" not in document.html
    href = document.css_first(".visit-row h2 a").attributes["href"]
    assert href.startswith(f"/copy/{visits[0].id}#passage=")
    assert "Quince jam sets in no time." in app.page(f"/copy/{visits[0].id}/page").text()


def test_typing_finds_a_page_and_the_keyboard_opens_it(app, tab):
    tab.get_by_role("searchbox").press_sequentially("quince ja")
    expect(tab.locator(".visit-row h2")).to_have_text(["Quince jam"])
    expect(tab.locator("#shortcuts a").first).to_have_attribute("href", "/?q=quince+ja")
    tab.keyboard.press("ArrowDown")
    tab.keyboard.press("Enter")
    expect(tab.frame_locator("iframe").get_by_text("sets in no time")).to_be_visible()
    tab.go_back()
    expect(tab.locator(".visit-row h2")).to_have_text(["Quince jam"])


def test_a_live_link_does_not_tell_the_site_where_it_was(app, tab):
    with Origin({"/": "<p>Still here"}, tls=False, http2=False) as site:
        browse(app.backtrail, page(site.url(), "Periwinkle"))
        tab.goto(f"{app.url}/?q=periwinkle")
        tab.get_by_role("link", name="Live").click()
        expect(tab.get_by_text("Still here")).to_be_visible()
        assert tab.evaluate("document.referrer") == ""


def test_signing_in_and_searching_work_without_scripts_on_a_phone(app, chromium):
    phone = {"width": 340, "height": 700}
    with chromium.new_context(java_script_enabled=False, viewport=phone) as context:
        tab = context.new_page()
        tab.goto(app.url)
        tab.get_by_label("Token").fill(app.backtrail.token)
        tab.keyboard.press("Enter")
        tab.get_by_role("searchbox").fill("wolfsbane")
        tab.keyboard.press("Enter")
        expect(tab.locator(".visit-row h2")).to_have_text([HOSTILE])
        tab.wait_for_load_state()  # with no script to wait for them, the text precedes the styles
        assert tab.evaluate("document.documentElement.scrollWidth") <= phone["width"]


def test_the_first_run_page_gives_way_to_the_first_page_read(new_app, tab):
    tab.goto(new_app.link)
    expect(tab.get_by_role("heading", name="Your trail starts here")).to_be_visible()
    browse(new_app.backtrail, page("https://first.example/", "Hello.", title="First"))
    expect(tab.locator(".visit-row h2")).to_have_text(["First"])


def test_a_site_link_narrows_a_query_that_names_several_sites(app):
    both = app.page("/", q="orchard site:a.example site:b.example")
    on_site = follow(app, both, "b.example")
    assert on_site.css_first("#summary strong").text() == "12 pages"
    assert (
        follow(app, on_site, "Search all sites").css_first("#summary strong").text() == "25 pages"
    )


def test_reversed_dates_are_refused_and_kept(app):
    refused = app.page("/", 400, q="jam", **{"from": "2026-03-02", "to": "2026-03-01"})
    dates = [field.attributes["value"] for field in refused.css("input[type=date]")]
    assert dates == ["2026-03-02", "2026-03-01"]


def test_sorting_by_date_and_more_like_this(app):
    oldest = follow(app, app.page("/", q="orchard"), "Oldest")
    assert oldest.css_first(".visit-row .address").text() == "a.example/24"
    similar = follow(app, oldest, "More like this")
    assert "pages like “A page”" in similar.css_first("#summary").text()
    assert "Orchard note" in similar.css_first(".snippet").text()
    assert "note 24" not in similar.text()


def test_back_reload_and_the_banner_keep_each_search(app, tab):
    box, headings = tab.get_by_role("searchbox"), tab.locator(".visit-row h2")
    for query, title in (("quince", "Quince jam"), ("lighthouse", "News")):
        box.fill(query)
        with tab.expect_event("load"):
            box.press("Enter")
        expect(headings).to_have_text([title])
    with tab.expect_event("load"):
        tab.evaluate("void setTimeout(() => history.back())")
    expect(box).to_have_value("quince")
    expect(headings).to_have_text(["Quince jam"])

    box.fill("reopens")
    tab.reload()
    expect(headings).to_have_text(["News"])
    expect(box).to_have_value("reopens")

    headings.get_by_role("link").click()
    tab.get_by_title("Back to search").click()
    expect(box).to_have_value("reopens")


def test_the_banner_leads_back_to_the_search_from_a_new_tab(app, tab):
    tab.get_by_role("searchbox").fill("quince")
    expect(tab.locator(".visit-row h2")).to_have_text(["Quince jam"])
    with tab.context.expect_page() as opening:
        tab.locator(".visit-row h2 a").click(button="middle")
    tab.get_by_role("searchbox").fill("lighthouse")
    opening.value.get_by_title("Back to search").click()
    expect(opening.value.get_by_role("searchbox")).to_have_value("quince")
    opening.value.close()


def test_old_results_do_not_stay_under_new_words_in_an_outage(app, tab):
    tab.goto(f"{app.url}/?q=quince")
    tab.route("**/?q=lighthouse*", lambda route: route.abort())
    tab.get_by_role("searchbox").fill("lighthouse")
    expect(tab.locator("#found")).to_contain_text("Search is not answering")
    expect(tab.locator(".visit-row")).to_have_count(0)
    tab.unroute_all()
    expect(tab.locator(".visit-row h2")).to_have_text(["News"])


def test_the_reranked_order_waits_until_the_pointer_has_left(app, tab, monkeypatch):
    engine = app.backtrail.get(SearchEngine)

    def reversing(query, request, search=engine.search):
        found = search(query, request)
        results = found.results[::-1] if request.rerank else found.results
        return replace(found, results=results, is_provisional=not request.rerank)

    monkeypatch.setattr(engine, "search", reversing)
    first = tab.locator(".visit-row .address").first
    first.hover()
    with tab.expect_response(f"{app.url}/?q=jam+lighthouse") as reranked:
        tab.get_by_role("searchbox").fill("jam lighthouse")
    reranked.value.finished()
    expect(first).to_have_text("jam.example/quince")
    tab.mouse.move(0, 0)
    expect(first).to_have_text("news.example")


def test_on_a_phone_the_filters_come_first_and_a_note_leaves_results_their_width(app, tab):
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.goto(f"{app.url}/?q=orchrad+notte")
    expect(tab.get_by_role("link", name="b.example 12")).to_be_in_viewport()
    first, second = (tab.locator(".visit-row").nth(n).bounding_box()["width"] for n in (0, 1))
    assert first == second
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
