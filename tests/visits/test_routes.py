from dataclasses import replace

import pytest
from playwright.sync_api import expect

from backtrail.replay.chromium import NoChromiumError
from backtrail.store.exchange import Source
from tests.support.exchanges import exchange, note, page
from tests.support.service import browse

HOUR = 3600


@pytest.fixture(scope="module")
def visits(app):
    prices = ("four", "four", "five", "nine")
    captures = browse(
        app.backtrail,
        *(
            page("https://shop.example/", f"A loaf costs {price} coins today.", time=n * HOUR)
            for n, price in enumerate(prices)
        ),
    )
    return [capture.id for capture in captures]


def edits(document):
    return [(node.tag, node.text().strip()) for node in document.css("del, ins")]


def test_visits_are_listed_newest_first_with_their_versions(app, visits):
    document = app.page(f"/page/{visits[1]}")
    assert document.css_first("section h2").text() == "4 visits, 3 versions"
    cells = [" ".join(cell.text().split()) for cell in document.css("td:nth-child(2)")]
    assert cells == ["3 · What changed", "2 · What changed", "1", "1"]


def test_a_visit_from_a_history_has_a_page_too(app):
    url = "https://old.example/"
    line, _ = browse(
        app.backtrail,
        replace(note(url, '{"title": "Old"}', "history"), source=Source.HISTORY),
        page(url, "Since then", time=HOUR),
    )
    document = app.page(f"/page/{line.id}")
    assert document.css_first("section h2").text() == "2 visits, 1 version"
    assert [cell.text() for cell in document.css("td.end")] == ["Open", "No copy"]
    for tab in ("changes", "blocks"):
        assert app.page(f"/page/{line.id}/{tab}").css_first("h1").text() == "Old"


def test_a_visit_from_a_history_leads_to_where_its_page_has_moved(app):
    old, new = "https://moved.example/old", "https://moved.example/new"
    *_, line, copy = browse(
        app.backtrail,
        exchange(old, status=301, headers={"Location": new}, time=HOUR),
        replace(note(old, '{"title": "Old"}', "history"), source=Source.HISTORY),
        page(new, "Moved", time=HOUR),
    )
    link = app.page(f"/page/{line.id}").css_first(".notice a")
    assert link.attrs["href"] == f"/page/{copy.id}"


def test_changes_are_since_the_version_before_or_between_any_two_visits(app, visits):
    path = f"/page/{visits[3]}/changes"
    assert edits(app.page(path)) == [("del", "five"), ("ins", "nine")]
    assert edits(app.page(path, old=visits[3], new=visits[0])) == [("del", "four"), ("ins", "nine")]
    assert "Nothing changed" in app.page(path, old=visits[0], new=visits[1]).text()
    assert "No earlier version" in app.page(f"/page/{visits[1]}/changes").text()


@pytest.mark.parametrize("path", ["/page/x", "/page/x/blocks", "/read/x", "/thumbnail/x"])
def test_an_unknown_visit_is_not_found(app, path):
    assert app.page(path, 404).css_first("h1").text() == "Not here"


def test_blocks_are_listed_when_there_is_no_chromium(app, visits, monkeypatch):
    def missing():
        raise NoChromiumError("No Chromium was found.")

    monkeypatch.setattr("backtrail.search.indexing.rendering.find_chromium", missing)
    document = app.page(f"/page/{visits[2]}/blocks")
    assert "No Chromium was found." in document.css_first(".notice").text()
    assert [node.text() for node in document.css("li.content p")] == [
        "A loaf costs five coins today."
    ]


def test_blocks_are_drawn_over_the_page_and_leave_a_thumbnail(app, tab):
    placed = "<style>p { position: absolute; inset: 200px auto auto 640px; margin: 0 }</style>"
    (visit,) = browse(app.backtrail, page("https://map.example/", "Here be newts.", markup=placed))
    tab.goto(f"{app.url}/page/{visit.id}/blocks", timeout=120_000)
    expect(tab.locator(".drawing img")).to_have_js_property("naturalWidth", 1280)
    picture, box = (tab.locator(f".drawing {part}").bounding_box() for part in ("img", "rect"))
    assert box["x"] - picture["x"] == pytest.approx(picture["width"] / 2, abs=8)
    assert box["y"] - picture["y"] == pytest.approx(picture["width"] * 200 / 1280, abs=8)
    tab.goto(f"{app.url}/?q=newts")
    expect(tab.locator(".thumbnail img")).to_have_js_property("naturalWidth", 480)
