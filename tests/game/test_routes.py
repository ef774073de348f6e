import io
import json
from datetime import UTC, datetime, timedelta

import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import expect

from backtrail.errors import BacktrailError
from backtrail.forget.service import Forgetting
from backtrail.game.clues import Level
from backtrail.game.interface import Tally
from backtrail.game.service import Game
from backtrail.store.selection import Selection
from tests.support.exchanges import NOON, page
from tests.support.service import browse, eventually, traces

SOUGHT = "https://bees.test/zebrafishswarm"
PASSAGE = (
    "A zebrafishswarm of bees settles on a branch while its scouts look for a new home nearby."
)


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days) - NOON).total_seconds()


@pytest.fixture
def game(app):
    sought, _ = browse(
        app.backtrail,
        page(SOUGHT, PASSAGE, title="Swarming", time=days_ago(7)),
        page(
            "https://tea.test/", "Tea is brewed from leaves. " * 4, title="Tea", time=days_ago(90)
        ),
    )
    picture, encoded = Image.new("RGB", (480, 300), "white"), io.BytesIO()
    ImageDraw.Draw(picture).rectangle((200, 100, 260, 160), fill="black")
    picture.save(encoded, "WEBP", lossless=True)
    versions = app.backtrail.archive.versions
    versions.renditions.put_thumbnail(versions.version_of(sought.id), encoded.getvalue())
    game = app.backtrail.get(Game)
    game.log.clear()
    game.log.keep_real_searches(False)
    return game


def test_a_round_is_played_counted_and_exported(app, game, tab):
    tab.goto(f"{app.url}/game")
    tab.get_by_label("Of a page from about").select_option("A week ago")
    tab.get_by_role("button", name="Play").click()
    expect(tab.locator("blockquote")).to_have_text(PASSAGE)
    for query, answer in (("tea", "not among these"), ("bees scouts", "at place 1")):
        tab.get_by_role("searchbox").fill(query)
        tab.keyboard.press("Enter")
        expect(tab.get_by_role("status").last).to_contain_text(answer)
    assert game.log.tallies() == [Tally("passage", rounds=1, found=1, queries=2, clicks=0)]
    lines = app.client.get("/game/queries.jsonl").text.splitlines()
    assert json.loads(lines[1]) == {"query": "bees scouts", "url": SOUGHT, "kind": "passage"}


def test_harder_levels_show_less(game):
    def shown(level):
        return Image.open(io.BytesIO(game.clue(game.start(level, 7)))).convert("L")

    assert shown(Level.SCREENSHOT).getpixel((201, 130)) < 30
    assert 80 < shown(Level.LAYOUT).getpixel((201, 130)) < 170
    crop = shown(Level.CROP)
    assert (crop.size, crop.getextrema()[0] < 30) == ((192, 120), True)


def test_a_time_without_pages_says_so(app, game):
    assert "no page at that time" in app.submit("/game", 409, level="passage", days=9000).text()


def test_an_empty_archive_is_named_as_the_cause(backtrail):
    with pytest.raises(BacktrailError, match="there are none yet"):
        backtrail.get(Game).start(Level.PASSAGE, 7)


def test_real_searches_are_logged_only_after_opting_in(app, game, tab):
    app.page("/", q="bees")
    assert game.log.tallies() == []
    app.submit("/game/real-searches", keep="yes")
    tab.goto(f"{app.url}/?q=wasps")
    tab.get_by_role("searchbox").fill("scouts")
    tab.get_by_role("link", name="Swarming").click()
    expected = [Tally("real", rounds=1, found=1, queries=2, clicks=1)]
    eventually(lambda: game.log.tallies() == expected)


def test_forgetting_erases_a_search_whose_later_results_led_to_the_page(app, game):
    opened, sought = browse(
        app.backtrail, page("https://opened.test/", "Words"), page("https://sought.test/", "More")
    )
    game.log.keep_real_searches(True)
    for capture in (opened, sought):
        game.opened_from_search("okapiquery", capture.id)
    assert game.log.tallies() == [Tally("real", rounds=1, found=1, queries=1, clicks=2)]
    forgetting = app.backtrail.get(Forgetting)
    forgetting.forget(forgetting.preview(Selection(site="opened.test")).token)
    assert traces(app.backtrail.home.path, "okapiquery") == []


def test_forgetting_a_page_erases_the_searches_for_it(app, game):
    game.guess(game.start(Level.PASSAGE, 7), "zebrafishguess")
    game.log.keep_real_searches(True)
    app.page("/", q="zebrafishswarm")
    preview = app.backtrail.get(Forgetting).preview(Selection(site="bees.test"))
    assert "This also erases 2 rounds of the search log." in preview.notes
    app.backtrail.get(Forgetting).forget(preview.token)
    assert traces(app.backtrail.home.path, "zebrafish") == []
