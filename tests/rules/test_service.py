import pytest

from backtrail.forget.service import Forgetting
from backtrail.ingest.privacy.rules import Action
from backtrail.rules.service import Rules
from backtrail.search.service import Searcher
from backtrail.store.selection import Selection
from backtrail.upkeep.service import Upkeep
from tests.support.exchanges import page
from tests.support.service import browse, found_urls, traces

DIARY = "https://a.example/diary"


@pytest.mark.parametrize("skipped", ["a.example", "a.example/diary"])
def test_skipping_does_not_bring_a_kept_page_into_search(backtrail, skipped):
    backtrail.get(Rules).add("a.example", Action.KEEP)
    browse(backtrail, page(DIARY, "lemon"))
    for _ in range(2):
        backtrail.get(Rules).add(skipped, Action.SKIP)
        assert found_urls(backtrail, "lemon") == []
    backtrail.get(Upkeep).start_over()
    backtrail.get(Searcher).settle()
    assert found_urls(backtrail, "lemon") == []
    backtrail.get(Rules).remove("a.example")
    assert found_urls(backtrail, "lemon") == [DIARY]


def test_forgetting_a_site_that_was_always_skipped_erases_its_entry(backtrail, home):
    browse(backtrail, *(page(f"https://webmail.{name}.com/", "x") for name in ("zebrafinch", "b")))
    preview = backtrail.get(Forgetting).preview(Selection(site="zebrafinch.com"))
    assert preview.notes == ["webmail.zebrafinch.com leaves the list of skipped sites."]
    backtrail.get(Forgetting).forget(preview.token)
    assert [skip.host for skip in backtrail.policy.skips.recent()] == ["webmail.b.com"]
    assert traces(home.path, "zebrafinch") == []
