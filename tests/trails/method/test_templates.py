from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.page.parsed import ParsedPage
from backtrail.store.derived import DerivedStore
from backtrail.trails.method import templates as module
from backtrail.trails.method.tag_trees import Centroid, distance, tag_tree_of
from backtrail.trails.method.templates import Relations, Templates
from backtrail.trails.method.units import PageUnits
from backtrail.trails.schema import STEPS


def tag_tree(html):
    return tag_tree_of(PageUnits(ParsedPage("https://site.test/", html)).root)


def article(paragraphs=3, extra=""):
    return tag_tree(
        "<header><nav><ul><li>a<li>b</ul></nav></header><main><article><h1>t</h1>"
        f"{'<p>text' * paragraphs}{extra}</article></main><footer><p>c</footer>"
    )


FORUM = tag_tree("<table><tr><td><dl><dt>a<dd>b</dl><td><blockquote>c</blockquote></table>")


@pytest.fixture
def database(tmp_path):
    with closing(DerivedStore(tmp_path / "db", STEPS)) as database:
        database.execute("PRAGMA foreign_keys = OFF")  # there are no steps
        yield database


def test_length_is_not_template():
    assert distance(article(2), article(40)) == 0
    assert 0 < distance(article(), article(extra="<pre>x</pre>")) < 0.1
    assert distance(article(), FORUM) > 0.8


def test_a_frequent_tag_weighs_more_than_a_rare_one():
    nest = "<div>a<div>b<div>c<div>d{}</div></div></div></div>".format
    plain = tag_tree(nest(""))
    assert distance(plain, tag_tree(nest("<div>e</div>"))) > distance(
        plain, tag_tree(nest("<h3>e</h3>"))
    )


def test_a_centroid_is_what_most_pages_have():
    centroid = Centroid()
    for page in (article(extra="<pre>x</pre>"), article(), article(extra="<h2>x</h2>")):
        centroid = centroid.merged(page)
    assert (centroid.tag_tree, centroid.pages) == (article(), 3)


@given(st.lists(st.lists(st.integers(1, 300), max_size=20), min_size=1, max_size=30))
def test_a_centroid_comes_round_to_a_new_design(tag_trees):
    centroid = Centroid()
    for nodes in (*tag_trees, *[article()[1:]] * 40):
        centroid = centroid.merged((article()[0], *nodes))
    assert centroid.nodes == article()


def test_pages_cluster_by_template(database):
    templates = Templates(database)
    pages = [article(), FORUM, article(9, "<pre>x</pre>"), FORUM]
    assert [templates.place(str(n), page) for n, page in enumerate(pages)] == [1, 2, 1, 2]
    assert templates.place("0", article()) == 1
    assert database.column("SELECT pages FROM templates") == [2, 2]


def test_a_page_meets_a_bounded_number_of_centroids(database, monkeypatch):
    templates, root = Templates(database), article()[0]
    for number in range(150):
        templates.place(str(number), (root, *(64 * (number * 9 + n) + 1 for n in range(9))))
    compared = []
    monkeypatch.setattr(module, "distance", lambda *pair: compared.append(pair) or distance(*pair))
    assert templates.place("150", article()) == 151
    assert 0 < len(compared) <= 6


def test_a_forgotten_page_leaves_its_centroid(database):
    templates = Templates(database)
    templates.place("0", article())
    alone = [tuple(row) for row in database.rows("SELECT * FROM templates")]
    templates.place("1", article(extra="<pre>x</pre>"))
    templates.place("2", FORUM)
    templates.drop_members(["1", "2"])
    templates.purge()
    assert [tuple(row) for row in database.rows("SELECT * FROM templates")] == alone


def test_blocks_weigh_n_over_big_n_and_forgetting_takes_counts_back(database):
    relations, story, sidebar = Relations(database), 7, 8
    for number in range(4):
        relations.count(str(number), (1, 2), 5, {story: (1, 1), sidebar: (number == 0, 1)})
    relations.count("4", (1, 3), 5, {sidebar: (1, 1)})
    relations.count("5", (1, 2), 6, {sidebar: (0, 1)})
    assert relations.reliabilities("0") == {story: 1, sidebar: 0.25}
    database.execute("DELETE FROM comparisons WHERE visit IN ('2', '3')")
    assert relations.reliabilities("0") == {story: 1, sidebar: 0.5}
    database.execute("DELETE FROM comparisons")
    assert database.rows("SELECT * FROM relations") == []
