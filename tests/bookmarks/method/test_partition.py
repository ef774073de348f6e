from hypothesis import given
from hypothesis import strategies as st

from backtrail.bookmarks.method.partition import (
    Kind,
    Partition,
    Types,
    analyse,
    maximal_repeat,
    walk,
)
from backtrail.bookmarks.method.tree import Tree
from backtrail.page.parsed import ParsedPage
from benchmarks.bookmarks_paper import partition_tree

SEQUENCE = [1, 2, 3, 2, 3, 4, 1, 2, 3, 5]


def analysed(sequence):
    types = Types()
    leaves = [Partition(Kind.LEAF, types[f"T{t}"], (i, i + 1)) for i, t in enumerate(sequence)]
    return analyse(leaves, types), types


def written(node, names):
    """Groups in braces and patterns in brackets."""
    inner = " ".join(written(child, names) for child in node.children)
    return {Kind.GROUP: f"{{{inner}}}", Kind.PATTERN: f"[{inner}]"}.get(node.kind) or names(node)


def test_the_papers_sequence_becomes_one_group_of_type_t7():
    assert maximal_repeat(SEQUENCE) == (2, 3)
    assert maximal_repeat([1, 6, 4, 1, 6, 5]) == (1, 6)
    (group,), types = analysed(SEQUENCE)
    t6 = types[Kind.PATTERN, (types["T2"], types["T3"])]
    t7 = types[Kind.PATTERN, (types["T1"], t6)]
    assert [group.type, *(item.type for item in group.children)] == [t7, t7, t7]
    assert (
        written(group, lambda leaf: f"T{SEQUENCE[leaf.span[0]]}")
        == "{[T1 {[T2 T3] [T2 T3]} T4] [T1 [T2 T3] T5]}"
    )


def test_the_papers_taxonomy_is_a_group_of_headings_each_with_a_group():
    html = """<table><tr><td><b>NEWS</b><tr><td><a href=a>International</a>
        <tr><td><a href=b>National</a><tr><td><b>OPINION</b><tr><td><a href=c>Editorials</a>
        <tr><td><a href=d>Letters</a></table>"""
    tree = Tree(ParsedPage("https://example.org/", html))
    assert (
        written(partition_tree(tree), lambda leaf: tree.nodes[leaf.span[0]].text)
        == "{[NEWS {International National}] [OPINION {Editorials Letters}]}"
    )


def test_the_same_tag_with_other_attributes_is_another_type():
    tree = Tree(
        ParsedPage("https://example.org/", "<font size=1>a</font><font size=2>b</font>" * 2)
    )
    root = partition_tree(tree)
    assert written(root, lambda leaf: tree.nodes[leaf.span[0]].text) == "{[a b] [a b]}"


def test_repeats_do_not_overlap():
    assert maximal_repeat([1, 2, 1, 2, 1]) == (1, 2)
    assert maximal_repeat([1, 1, 1, 2]) == ()


@given(st.lists(st.integers(1, 4), min_size=1, max_size=60))
def test_every_sibling_is_kept_once_and_in_order(sequence):
    parts, _ = analysed(sequence)
    nodes = walk(parts)
    assert sorted(n.span[0] for n in nodes if not n.children) == list(range(len(sequence)))
    for siblings in [parts, *(node.children for node in nodes)]:
        assert [each.span[1] for each in siblings[:-1]] == [each.span[0] for each in siblings[1:]]
