from dataclasses import replace
from datetime import date

import pytest
from playwright.sync_api import expect

from backtrail.store.exchange import Source
from backtrail.store.visit_lists import SiteFilter
from backtrail.timeline.service import Timeline
from backtrail.upkeep.service import Upkeep
from tests.support.exchanges import at, note, page
from tests.support.service import browse

DAY = 86_400


@pytest.fixture(scope="module", autouse=True)
def visits(app):
    browse(
        app.backtrail,
        *(page(f"https://www.many.test/{n}", "filler", title=f"Many {n}") for n in range(70)),
        page("https://notmany.test/", "kiwi", title="<b>Bold</b>", time=3 * DAY),
        page("https://doomed.test/1", "one", title="Doomed one", time=5 * DAY),
        page("https://doomed.test/2", "two", title="Doomed two", time=5 * DAY + 1),
        replace(
            note("https://old.test/", '{"title": "Old"}', "history", time=-800 * DAY),
            source=Source.HISTORY,
        ),
    )


def titles(document):
    return [node.text() for node in document.css(".visit-card strong")]


def local_day(seconds):
    return at(seconds).astimezone().date()


def test_paging_lists_every_visit_once_though_many_share_a_moment(app):
    first = app.page("/timeline", site="many.test")
    second = app.page(first.css_first("[rel=next]").attributes["href"])
    assert sorted(titles(first) + titles(second)) == sorted(f"Many {n}" for n in range(70))
    assert second.css_first("[rel=next]") is None


def test_the_calendar_counts_each_day_and_leads_to_it(app):
    timeline = app.backtrail.get(Timeline)
    assert timeline.years() == [2023, 2026]
    days = timeline.activity(2026, SiteFilter("many.test")).days
    busy = {day: count for day, count in days.items() if count}
    assert busy == {local_day(0): 70}
    assert titles(app.page("/timeline", day=local_day(3 * DAY)))[0] == "<b>Bold</b>"
    old = app.page("/timeline", day=date(2023, 12, 31))
    assert titles(old) == ["Old"]
    assert "history" in old.css_first(".visit-card .address").text()


def test_results_can_be_shown_as_the_same_grid(app):
    assert titles(app.page("/", q="kiwi", view="grid")) == ["<b>Bold</b>"]


def test_selected_visits_are_forgotten_together(app, tab):
    tab.goto(f"{app.url}/timeline")
    for title in ("Doomed one", "Doomed two"):
        tab.get_by_label(f"Select {title}").check()
    tab.get_by_role("button", name="Forget…").click()
    expect(tab.locator("main")).to_contain_text("Doomed two")
    tab.locator("button.danger").click()
    expect(tab.get_by_role("status").first).to_contain_text("Erased")
    assert titles(app.page("/timeline", site="doomed.test")) == []
    assert app.backtrail.get(Upkeep).status().visits == 72


def test_the_site_filter_heeds_a_port_and_takes_a_pasted_address(app):
    urls = (f"http://dev.test:{port}/a:3000/" for port in (3000, 8000))
    browse(app.backtrail, *(page(url, "x", title=url[16:20], time=200 * DAY) for url in urls))
    assert sorted(titles(app.page("/timeline", site="dev.test"))) == ["3000", "8000"]
    for typed in ("dev.test:3000", " http://dev.test:3000/some/page?x=1#y "):
        listed = app.page("/timeline", site=typed)
        assert titles(listed) == ["3000"]
        assert listed.css_first("[name=site]").attrs["value"] == "dev.test:3000"
        assert [day.attrs["title"][-7:] for day in listed.css(".calendar a")] == ["1 visit"]
    assert titles(app.page("/timeline", site="https://notmany.test/a/b")) == ["<b>Bold</b>"]
    assert (
        "not a web address" in app.page("/timeline", 400, site="a b").css_first(".refusal").text()
    )


def test_on_a_phone_the_calendar_opens_at_the_chosen_day(app, tab):
    browse(app.backtrail, page("https://autumn.test/", "x", time=230 * DAY))
    tab.set_viewport_size({"width": 360, "height": 740})
    tab.goto(f"{app.url}/timeline?day={local_day(230 * DAY)}")
    expect(tab.locator(".calendar [aria-current]")).to_be_in_viewport()
