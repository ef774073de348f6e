import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.errors import BacktrailError, LimitError
from backtrail.page.layout import MAX_LENGTH, read_layout
from backtrail.page.limits import MAX_DEPTH
from backtrail.page.model import Rendition
from backtrail.page.vips import segment_layout

BOX = [0, 0, 100, 20]


def element(parent, tag="div", flow="block", box=BOX, look=0):
    return [parent, tag, 1, "", "", "", flow, box, look]


def snapshot(nodes):
    looks = [[16, False, 0, 0xFFFFFF, 0]]
    return json.dumps({"title": "", "width": 800, "height": 600, "looks": looks, "nodes": nodes})


def words_in(nodes):
    rendition = segment_layout(read_layout(snapshot(nodes)), Rendition("", ()))
    return [word for block in rendition.blocks for word in block.text.split()]


@pytest.mark.parametrize(
    "text",
    [
        "null",
        "[" * 100_000,
        snapshot([]),
        snapshot([[-1, "secret", None]]),
        snapshot([element(-1), element(-1)]),
        snapshot([element(-1), element(1)]),
        snapshot([element(-1), [0, "secret", None], [1, "secret", None]]),
        snapshot([element(-1, look=1)]),
        snapshot([element(-1, tag="")]),
        snapshot([element(-1, box=[0, 0, 10**30, "secret"])]),
    ],
    ids=range(10),
)
def test_malformed_snapshots_are_refused_without_quoting_them(text):
    with pytest.raises(BacktrailError, match=r"^The page's layout snapshot is malformed\.$"):
        read_layout(text)


def test_limits():
    with pytest.raises(LimitError):
        read_layout(" " * (MAX_LENGTH + 1))
    with pytest.raises(LimitError):
        read_layout(snapshot([element(n - 1) for n in range(MAX_DEPTH + 1)]))


def test_the_deepest_layout_is_segmented():
    nodes = []
    for n in range(MAX_DEPTH):
        nodes += [element(max(2 * n - 2, -1)), [2 * n, "word", [0, 20 * n, 100, 20]]]
    assert words_in(nodes) == ["word"] * MAX_DEPTH


BOXES = st.none() | st.lists(st.integers(0, 300), min_size=4, max_size=4)
STEPS = st.tuples(
    st.sampled_from(["div", "p", "h2", "nav", "hr", "img", "a", "up", "up", "text", "text"]),
    st.sampled_from(["", "block", "block", "inline"]),
    BOXES,
    st.sampled_from([1, 60]),
)


@given(st.lists(STEPS, min_size=10, max_size=60))
def test_any_tree_keeps_each_word_once(steps):
    nodes, ancestors, words = [element(-1)], [0], []
    for kind, flow, box, length in steps:
        if kind == "text":
            words += (new := [f"w{len(nodes)}"] * length)
            nodes.append([ancestors[-1], f" {' '.join(new)} ", box])
        elif kind == "up":
            ancestors = ancestors[:-1] or [0]
        else:
            nodes.append(element(ancestors[-1], kind, flow, box))
            ancestors.append(len(nodes) - 1)
    assert sorted(words_in(nodes)) == sorted(words)
