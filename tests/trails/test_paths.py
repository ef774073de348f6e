from hypothesis import given
from hypothesis import strategies as st

from backtrail.store.entries import Visit
from backtrail.store.exchange import Source
from backtrail.trails import paths
from backtrail.trails.interface import FollowedLink, TrailEntry
from backtrail.trails.paths import group_into_trails, path_of
from tests.support.exchanges import at


def visit(name, minute=0):
    return Visit(name, f"https://site.test/{name[0]}", name[0], at(minute * 60), Source.BROWSED)


def trails(links, returns=(), queries=(), **minutes):
    entries = [
        TrailEntry(
            visit(name, minute), "", dict(queries).get(name, ""), FollowedLink(links.get(name, ""))
        )
        for name, minute in minutes.items()
    ]
    return [
        " ".join(entry.visit.id for entry in trail)
        for trail in group_into_trails(entries, dict(returns))
    ]


def drawn(nodes):
    return "".join(
        node.entry.visit.id + "".join(f"({drawn(path)})" for path in node.side_paths)
        for node in nodes
    )


def test_interleaved_tabs_stay_apart():
    assert trails({"b": "a", "y": "x"}, a=0, x=1, b=2, y=3) == ["x y", "a b"]


def test_a_pause_splits_but_an_old_hub_does_not():
    assert trails({"b": "a", "c": "b", "d": "c"}, a=0, b=1, c=40, d=41) == ["c d", "a b"]
    assert trails({"b": "a", "c": "a", "d": "a"}, a=0, b=20, c=40, d=60) == ["a b c d"]


def test_going_back_stays_on_the_trail_unless_it_is_after_a_pause():
    links, returns = {"b": "a1", "c": "a2"}, {"a2": "a1"}
    assert trails(links, returns, a1=0, b=1, a2=2, c=3) == ["a1 b c"]
    assert trails(links, returns, a1=0, b=1, a2=50, c=51) == ["a2 c", "a1 b"]


def test_a_search_for_something_else_begins_a_trail_and_a_refined_one_rejoins_its_own():
    links = {"p": "s", "a": "p", "q": "s", "b": "q", "r": "q", "c": "r"}
    queries = {"p": "best heat pump", "q": "best rye bread", "r": "quiet heat pumps"}
    minutes = {name: minute for minute, name in enumerate("spaqbrc")}
    assert trails(links, queries=queries, **minutes) == ["s p a r c", "q b"]


def test_within_one_second_links_give_the_order():
    assert trails({"a": "b", "b": "c"}, a=0, b=0, c=0) == ["c b a"]


def test_side_paths_leave_the_path_that_went_on():
    sources = {"a": "", "b": "a", "c": "b", "d": "a", "e": "a", "f": "e"}
    entries = [
        TrailEntry(visit(name), link=FollowedLink(source)) for name, source in sources.items()
    ]
    assert drawn(path_of(entries)) == "a(bc)(d)ef"


NAMES = "abcdefghijkl"
PAIRS = st.dictionaries(st.sampled_from(NAMES), st.sampled_from(NAMES))


@given(PAIRS, PAIRS, PAIRS)
def test_any_links_returns_and_queries_are_drawn_with_no_page_twice(links, returns, queries):
    entries = [
        TrailEntry(visit(name), "", queries.get(name, ""), FollowedLink(links.get(name, "")))
        for name in NAMES
    ]
    found = group_into_trails(entries, returns)
    pages = [entry.visit.id for trail in found for entry in trail]
    assert len(set(pages)) == len(pages)
    for trail in found:
        assert sorted(filter(str.isalpha, drawn(path_of(trail)))) == sorted(
            s.visit.id for s in trail
        )


def test_each_title_on_a_trail_is_read_once_however_many_searches_follow(monkeypatch):
    read, terms = [], paths.topic_terms
    monkeypatch.setattr(paths, "topic_terms", lambda text: read.append(text) or terms(text))
    links = {f"p{n}": f"p{n - 1}" for n in range(1, 200)}
    queries = {f"p{n}": f"word{n} word{n + 1}" for n in range(200)}
    assert len(trails(links, queries=queries, **{f"p{n}": n for n in range(200)})) == 1
    assert len(read) < 400
