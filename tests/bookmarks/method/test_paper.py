import pytest

from backtrail.bookmarks.method.resolution import resolve
from backtrail.bookmarks.method.tree import Tree, enclosing_span
from backtrail.page.parsed import ParsedPage
from benchmarks.bookmarks_paper import Concept, WeightedTree
from tests.support.newspapers import classic, links, links_within

URL = "https://courier.example"
LINK, TEXT = ("link",), ("text",)


def structures(weights):
    return {feature: weight for feature, weight in weights.items() if isinstance(feature, tuple)}


def test_the_papers_link_text_text_weights():
    html = """<a href=1>Bush Aides</a><i>By PHILIP</i><p>The commission</p>
              <a href=2>Mix of</a><i>By JEFFREY</i><p>U.S. political</p>
              <a href=3 class=more>Complete</a>"""
    page = WeightedTree(Tree(ParsedPage(URL, html)))
    group = page.nodes[0]
    first, second = (structures(page.weights[item]) for item in group.children)
    assert first == {("link", "text", "text"): 1, LINK: 1, TEXT: 2}
    assert second == {("link", "text", "text"): 1, LINK: 2, TEXT: 2}
    assert structures(page.weights[group]) == {("link", "text", "text"): 2, LINK: 3, TEXT: 4}


def test_a_constant_counts_once_for_each_item_beside_it_and_stop_words_never():
    html = "<h2>BUSINESS</h2><a href=1>The Dow</a><a href=2>Oil prices</a><a href=3>Car prices</a>"
    page = WeightedTree(Tree(ParsedPage(URL, html)))
    words = {f: w for f, w in page.weights[page.nodes[0]].items() if isinstance(f, str)}
    assert words == {"business": 3, "dow": 1, "oil": 1, "prices": 2, "car": 1}


def test_probabilities_are_smoothed_and_sum_to_one():
    page = WeightedTree(Tree(ParsedPage(URL, "<p>oil oil gas</p><a href=1>sun</a>")))
    concept = Concept([(page, page.nodes[1])])
    assert [concept.probability(word) * 11 for word in ("oil", "gas", "sun")] == [3, 2, 1]
    known = sum(map(concept.probability, page.weights[page.nodes[0]]))
    assert known + concept.probability("unseen") == pytest.approx(1)


def test_candidates_are_distant_from_siblings_and_close_to_children():
    today, tomorrow = Tree(ParsedPage(URL, classic(0))), Tree(ParsedPage(URL, classic(1)))
    example = WeightedTree(today)
    concept = Concept([(example, example.nearest(enclosing_span(today.select("nav"))))])
    candidates = concept.candidates(WeightedTree(tomorrow))
    found = {span: links_within(tomorrow, tomorrow.members(span)) for span in candidates}
    menu = resolve({"menu": candidates})["menu"]
    assert found[menu][-6:] == links_within(tomorrow, tomorrow.select("nav"))
    assert set(links(URL, 1, "Sport", 3)) not in map(set, found.values())


def test_resolution_settles_the_unambiguous_first_and_leaves_a_tie():
    candidates = {"a": {1: 9, 2: 1, 3: 2}, "b": {1: 5}, "c": {4: 1}, "d": {4: 1}}
    assert resolve(candidates) == {"a": 3, "b": 1}
