from datetime import UTC, datetime

import pytest

from backtrail.forget.service import Forgetting
from backtrail.game.service import Game
from backtrail.store.selection import Selection
from tests.support.exchanges import page
from tests.support.service import browse, traces

THIRD_PART = "https://mag.test/dyes/3"


@pytest.mark.parametrize(
    ("query", "selection"),
    [
        ("paprikaword beef", Selection(query="PaprikaWord")),
        ("alpaca cochineal", Selection(url=THIRD_PART)),
        ("site:unseen.test honey", Selection(site="unseen.test")),
    ],
)
def test_forgetting_erases_a_search_that_did_not_list_the_page(backtrail, query, selection):
    browse(
        backtrail,
        page("https://mag.test/dyes/1", "The wool of an alpaca"),
        page(THIRD_PART, "Wool dyed with cochineal"),
    )
    log, forgetting = backtrail.get(Game).log, backtrail.get(Forgetting)
    for text in (query, "wool socks"):
        log.log_query(log.begin("real"), text, [])
    preview = forgetting.preview(selection)
    assert preview.notes == ["This also erases 1 round of the search log."]
    forgetting.forget(preview.token)
    assert traces(backtrail.home.path, query) == []
    assert [text for _, text, _ in log.queries()] == ["wool socks"]


def test_forgetting_a_period_erases_the_searches_made_in_it(backtrail):
    log, forgetting = backtrail.get(Game).log, backtrail.get(Forgetting)
    log.log_query(log.begin("real"), "paprikaword", [])
    assert forgetting.preview(Selection(until=datetime(2020, 1, 1, tzinfo=UTC))).is_empty
    forgetting.forget(forgetting.preview(Selection(since=datetime(2020, 1, 1, tzinfo=UTC))).token)
    assert traces(backtrail.home.path, "paprikaword") == []
