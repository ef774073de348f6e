from datetime import UTC, datetime

import pytest

from backtrail.page.model import Block
from backtrail.store.exchange import Source


def day(month, number):
    return datetime(2026, month, number, tzinfo=UTC)


def test_versions_and_tracking_twins_are_one_result(library):
    first = library.add("a.test/p", "Kettle", "Monday", at="2026-01-05")
    twin = library.add("a.test/p?utm_source=mail", "Kettle", "Monday", at="2026-01-06")
    last = library.add("a.test/p", "Kettle", "Friday", at="2026-01-09")
    [result] = library.search("kettle").results
    assert result.visit_id == last.id
    visits = [[visit.id for visit in version.visits] for version in result.versions]
    assert visits == [[last.id], [twin.id, first.id]]


def test_pages_that_differ_stay_apart(library):
    library.add("a.test/item?id=1", "Kettle", title="Item", next_url="https://a.test/item?id=2")
    library.add("a.test/item?id=2", "Kettle", title="Item")
    assert len(library.find("kettle")) == 2


def test_the_version_shown_has_the_words_and_is_inside_the_time_filter(library):
    old = library.add("a.test/", "Daily kettle", "Volcano erupts", at="2026-01-05")
    library.add("a.test/", "Daily kettle", "Kettle prices rise", at="2026-02-05")
    again = library.add("a.test/", "Daily kettle", "Volcano erupts", at="2026-03-05")
    new = library.add("a.test/", "Daily kettle", "Comet passes", at="2026-04-05")
    assert library.first("kettle").visit_id == new.id
    assert library.first("kettle volcano").visit_id == again.id
    assert library.first("kettle -comet").visit_id == again.id
    assert library.first("volcano", until=day(2, 20)).visit_id == old.id
    assert library.find("volcano", since=day(1, 20), until=day(2, 20)) == []
    assert library.search("volcano", with_counts=True).months == (
        ("2026-03", 1),
        ("2026-01", 1),
    )


def test_history_counts_for_time_but_the_body_is_shown(library):
    listed = library.add("a.test/", title="Old tea", at="2026-01-05", source=Source.HISTORY)
    assert library.first("tea").source is Source.HISTORY
    body = library.add("a.test/", "Copper kettle", title="Tea", at="2026-03-05")
    library.add("a.test/", title="Tea", at="2026-04-05", source=Source.HISTORY)
    for query in ("", "tea", "old", "kettle"):
        result = library.first(query)
        assert (result.visit_id, result.source) == (body.id, Source.BROWSED)
        assert [len(version.visits) for version in result.versions] == [3]
    result = library.first("kettle", until=day(2, 1))
    assert (result.visit_id, result.visited) == (body.id, listed.time)
    library.engine.erase([body.id], [body.page])
    assert library.first("old").visit_id == listed.id


def add_chain(library, urls, titles, link_share=0.0):
    for i, (url, title) in enumerate(zip(urls, titles, strict=True)):
        following = f"https://{urls[i + 1]}" if i + 1 < len(urls) else None
        block = Block(f"kettle topic{i}", link_share=link_share)
        library.add(url, block, title=title, next_url=following, commit=False)
    library.engine.commit()


@pytest.mark.parametrize(
    "urls",
    [
        ["a.test/story", "a.test/story?page=2", "a.test/story?page=3"],
        ["a.test/story/", "a.test/story/2/", "a.test/story/3/"],
        ["a.test/story-81234.html", "a.test/story-81234-2.html", "a.test/story-81234-3.html"],
        ["a.test/top-10", "a.test/top-10/page/2", "a.test/top-10/page/3"],
        ["a.test/t?id=7", "a.test/t?id=7&page=2", "a.test/t?page=3&id=7"],
        ["a.test/story/part1.html", "a.test/story/part2.html", "a.test/story/part3.html"],
    ],
)
def test_parts_of_an_article_are_one_result_that_opens_at_the_right_part(library, urls):
    add_chain(library, urls, ["Tea | Site", "Tea - Page 2 of 3 | Site", "Tea (3/3) | Site"])
    assert library.search("kettle").total == 1
    assert library.find("kettle topic1") == [urls[1]]
    assert library.find("topic2") == [urls[2]]


def test_words_from_different_parts_count_together(library):
    add_chain(library, ["a.test/story", "a.test/story?page=2"], ["Tea", "Tea"])
    library.add("b.test/", "topic0 topic0", title="topic0", at="2026-04-01")
    library.add("c.test/", "topic1 topic1", at="2026-04-01")
    assert library.find("topic0 topic1")[0].startswith("a.test/story")


def test_manuals_and_listings_are_not_swallowed(library):
    add_chain(library, ["a.test/guide/1", "a.test/guide/2"], ["Chapter 1", "Chapter 2"])
    add_chain(library, ["b.test/install", "b.test/usage"], ["Manual", "Manual"])
    add_chain(library, ["c.test/all", "c.test/all?page=2"], ["Posts", "Posts"], link_share=0.9)
    add_chain(library, [f"d.test/book?page={i}" for i in range(1, 31)], ["Book"] * 30)
    add_chain(library, ["e.test/2026/01/05", "e.test/2026/01/06"], ["Diary", "Diary"])
    assert library.search("kettle").total == 38
