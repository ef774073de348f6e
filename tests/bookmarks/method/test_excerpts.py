import pytest

from backtrail.bookmarks.method.excerpts import cut_out, excerpt_of
from backtrail.bookmarks.method.tree import Tree, selector_of
from backtrail.errors import BacktrailError, UsageError
from backtrail.page.parsed import ParsedPage

URL = "https://example.org/news/"


def excerpt(html, selector):
    tree = Tree(ParsedPage(URL, html))
    return excerpt_of(cut_out(tree.require(selector)), tree.base_url, lambda _: None)


def test_nothing_active_survives_and_addresses_are_absolute():
    html = """<base href=/a/><div onclick=go() style=x class=y><script>go()</script>
        <style>p{}</style>
        <a href="b?c=1&d#e" onmouseover=go()>One &lt;b&gt;</a> <a href="javascript:go()">Two</a>
        <iframe src=/f></iframe><svg><script>go()</script></svg></div>"""
    found = excerpt(html, "div")
    assert found.html == (
        '<div> <a href="https://example.org/a/b?c=1&amp;d#e" rel="noreferrer">One &lt;b&gt;</a> '
        '<a rel="noreferrer">Two</a> </div>'
    )
    assert found.text == "One <b> Two"
    assert found.links == {"https://example.org/a/b?c=1&d": "One <b>"}


def test_rows_keep_their_table_and_its_empty_cells():
    html = "<table><tr><th>Head<tr class=x><td><td>1<td>2<tr class=x><td>3<td>4</table>"
    assert excerpt(html, ".x").html == (
        "<table><tbody><tr><td></td><td>1</td><td>2</td></tr> <tr><td>3</td><td>4</td></tr>"
        "</tbody></table>"
    )


@pytest.mark.parametrize(
    ("html", "text"),
    [("<td class=x>Alone", "Alone"), ("<td class=x>One<td class=x>Two<td>Not", "One\nTwo")],
)
def test_cells_stay_apart(html, text):
    assert excerpt(f"<table><tr>{html}<tr><td>Other</table>", ".x").text == text


def test_a_heading_within_a_link_keeps_that_link():
    found = excerpt("<a href=story><h2>Title</h2><p>Summary</p></a>", "h2")
    assert found.links == {f"{URL}story": "Title"}


def test_a_link_without_words_gets_its_label_once():
    html = """<div><a href=one><img src=1.png alt="A picture"></a><a href=two title=Pane></a>
              <a href=three><img src=3.png alt=Repeated></a><a href=three>Words</a></div>"""
    found = excerpt(html, "div")
    assert list(found.links.values()) == ["A picture", "Pane", "Words"]
    assert "Repeated" not in found.html


def test_links_within_the_page_are_no_destinations_unless_they_route():
    html = "<p><a href=#top>Top</a> <a href=#/inbox>Inbox</a> <a href=x#1>1</a> <a href=x#2>2</a>"
    assert list(excerpt(html, "p").links) == [f"{URL}#/inbox", f"{URL}x"]


def test_preformatted_text_keeps_its_lines():
    assert excerpt("<pre>a\n  b</pre><p>c", "pre").html == "<pre>a\n  b</pre>"


def test_every_node_has_a_selector_of_its_own():
    tree = Tree(ParsedPage(URL, "<div></div><ul><li>a<li><b>b</b><i>c</i></ul><x:y>d</x:y>"))
    assert [tree.select(selector_of([node])) for node in tree.nodes] == [[n] for n in tree.nodes]


def test_a_bad_or_idle_selector_is_named():
    tree = Tree(ParsedPage(URL, "<p>Text</p><div></div>"))
    with pytest.raises(UsageError, match="'p\\[' is not a CSS selector"):
        tree.require("p[")
    with pytest.raises(BacktrailError, match="'div' selects no text"):
        tree.require("div")


def test_deep_nesting_needs_no_recursion():
    assert excerpt("<div><i>x</i>" * 1500, "body > div").text.count("x") == 1500
