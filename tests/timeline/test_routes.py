from dataclasses import replace
from datetime import date

import pytest
from playwright.sync_api import expect

from backtrail.store.exchange import Source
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
    return [node.text() for node in document.css(".postcard strong")]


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
    busy = {day: count for day, count in timeline.activity(2026, "many.test").items() if count}
    assert busy == {local_day(0): 70}
    assert titles(app.page("/timeline", day=local_day(3 * DAY)))[0] == "<b>Bold</b>"
    old = app.page("/timeline", day=date(2023, 12, 31))
    assert titles(old) == ["Old"]
    assert "history" in old.css_first(".postcard .address").text()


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
