"""A filter only ever removes results, and a count is what its link lists."""

import random
import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backtrail.search import ranking, searching, tantivy_backend
from backtrail.search.enrichments import Enrichment
from backtrail.search.months import month_range
from backtrail.store.exchange import Source
from backtrail.store.sql import from_micros

WORDS = ["kettle", "copper", "heron", "estuary", "lantern", "quince", "saddle", "marble", "violin"]
START = datetime(2026, 1, 1, tzinfo=UTC)
ALL = 1000


def fill(library):
    """Pages with several versions, revisits, lines of history and labels, and an article."""
    chance = random.Random(4)
    texts = [" ".join(chance.sample(WORDS, chance.randint(1, 3))) for _ in range(40)]
    for number in range(220):
        page = int(130 * chance.random() ** 2)
        is_line = chance.random() < 0.1
        visit = library.add(
            f"{chance.choice(['www', 'blog']) if page < 3 else 'www'}.s{page % 30}.test/{page}",
            *[texts[(page + chance.choice([0, 0, 1])) % 40]] * (not is_line),
            at=(START + timedelta(hours=chance.randrange(3000))).isoformat(),
            source=Source.HISTORY if is_line else Source.BROWSED,
            commit=number % 50 == 0,
        )
        if chance.random() < 0.2:
            library.engine.enrich({visit.id: Enrichment([chance.choice(["is:kept", "is:junk"])])})
    for part, word in enumerate(WORDS[:3], 1):
        following = f"https://s1.test/story?page={part + 1}"
        url, at = f"s1.test/story?page={part}", f"2026-0{part}-09"
        library.add(url, f"{word} violin", title="Story", next_url=following, at=at)


def listed(found):
    return [result.url.partition("?")[0] for result in found.results]


def test_filters_remove_and_counts_hold(new_library, monkeypatch):
    monkeypatch.setattr(tantivy_backend, "INBOX_SIZE", 20)
    monkeypatch.setattr(tantivy_backend, "PART_SIZE", 90)
    monkeypatch.setattr(searching, "MOST_RESCORED", 7)
    monkeypatch.setattr(ranking, "MOST_RESCORED", 7)
    monkeypatch.setattr(ranking, "FEWEST_RESCORED", 3)
    fill(library := new_library())
    moments = st.none() | st.integers(0, 3000).map(lambda hours: START + timedelta(hours=hours))

    @settings(max_examples=25)
    @given(
        st.lists(st.sampled_from([*WORDS, "zeppelin"]), max_size=4).map(" ".join),
        st.sampled_from(["", "is:kept", "-is:kept", "site:s1.test site:blog", "-heron"]),
        moments,
        moments,
    )
    def check(words, operators, since, until):
        def search(more="", **options):
            options = {"since": since, "until": until, "limit": ALL} | options
            return library.search(
                f"{words} {operators} {more}", hidden_labels=["is:junk"], **options
            )

        everything, found = library.search(f"{words} ", limit=ALL), search(with_counts=True)
        assert set(listed(found)) <= set(listed(everything))
        assert len(set(listed(found))) == len(found.results) == found.total
        assert dict(found.hidden).get("is:junk", 0) == search("is:junk", limit=0).total
        for site, count in found.sites[::5]:
            own = [url for url in listed(found) if f"{site}/" in url.replace("//", ".")]
            assert sorted(listed(search(site=site))) == sorted(own)
            assert len(own) == count
        within = set()
        for month, count in found.months:
            first, last = map(from_micros, month_range(month))
            narrow = search(since=max(first, since or first), until=min(last, until or last))
            assert len(narrow.results) == count
            within.update(listed(narrow))
        assert within == set(listed(found))
        for sort in ("best", "newest", "oldest"):
            whole = listed(search(sort=sort))
            assert sorted(whole) == sorted(listed(found))
            assert listed(search(sort=sort, offset=6, limit=4)) == whole[6:10]

    check()


def test_narrowing_keeps_a_result_that_has_little_of_the_query(library):
    library.add("a.test/", "copper kettle whistle")
    for number in range(60):
        library.add(f"b.test/{number}", "copper", commit=number == 59)
    assert len(library.find("copper kettle whistle site:b.test", limit=ALL)) == 60


def test_sorting_goes_by_the_visits_inside_the_period(library):
    for url, days in (
        ("a.test/", ["01", "10", "30"]),
        ("b.test/", ["08", "12"]),
        ("c.test/", ["11"]),
    ):
        for day in days:
            library.add(url, "kettle", at=f"2026-01-{day}")
    period = {"since": START + timedelta(days=4), "until": START + timedelta(days=20)}
    assert library.find("kettle", sort="newest") == ["a.test/", "b.test/", "c.test/"]
    assert library.find("kettle", sort="newest", **period) == ["b.test/", "c.test/", "a.test/"]
    assert library.find("kettle", sort="oldest", **period) == ["b.test/", "a.test/", "c.test/"]
    assert library.first("kettle", sort="oldest", **period).visited.day == 8


@pytest.fixture
def set_zone(monkeypatch):
    def set_zone(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield set_zone
    monkeypatch.undo()
    time.tzset()


def test_months_follow_the_time_zone(library, set_zone):
    set_zone("UTC")
    library.reopen()
    library.add("a.test/", "kettle", at="2026-01-31T23:00")
    assert library.search("", with_counts=True).months == (("2026-01", 1),)
    set_zone("JST-9")
    library.reopen()
    library.engine.catch_up()
    assert library.search("", with_counts=True).months == (("2026-02", 1),)
