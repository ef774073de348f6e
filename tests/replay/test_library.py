import pytest

from backtrail.ingest.privacy.rules import Action
from backtrail.replay.library import Library
from backtrail.rules.service import Rules
from backtrail.search.service import Searcher
from backtrail.store.selection import Selection
from tests.support.exchanges import at, page
from tests.support.service import browse, found_urls

DAY = 86_400


def test_a_body_is_of_the_visit_nearest_in_time_whatever_its_tracking_parameters(backtrail):
    url = "https://a.test/p"
    browse(backtrail, page(url, "first"), page(f"{url}?utm_source=x", "second", time=30 * DAY))
    assert b"first" in backtrail.get(Library).body(url, at(DAY))[0]
    assert b"second" in backtrail.get(Library).body(url, at(29 * DAY))[0]


def test_an_address_may_be_typed_without_www(backtrail):
    [visit] = browse(backtrail, page("https://www.a.test/", "front"))
    assert backtrail.get(Library).visit("https://a.test/").id == visit.id
    assert b"front" in backtrail.get(Library).body("https://a.test/")[0]


@pytest.mark.parametrize(
    ("query", "is_selected"),
    [
        ("Kettle copper", True),
        ('"copper kettle" title:notes site:a.test/diary after:2020', True),
        ("kettle site:a", True),
        ("kettles", False),
        ("kettle tin", False),
        ('"kettle copper"', False),
        ("kettle -copper", False),
        ("title:kettle", False),
        ("kettle site:b.test", False),
        ("kettle -site:a.test", False),
        ("kettle before:2020", False),
        ("site:a.test", False),
    ],
)
def test_words_select_a_page_that_is_not_indexed_as_they_do_any(backtrail, query, is_selected):
    backtrail.get(Rules).add("kept.a.test", Action.KEEP)
    hosts = ("kept.a.test", "indexed.a.test")
    visits = browse(
        backtrail, *(page(f"https://{h}/diary/1", "A copper kettle", title="Notes") for h in hosts)
    )
    assert found_urls(backtrail, "kettle") == ["https://indexed.a.test/diary/1"]
    selected = backtrail.get(Searcher).select(Selection(query=query))
    assert set(selected) == {visit.id for visit in visits if is_selected}
