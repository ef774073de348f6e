from hypothesis import given
from hypothesis import strategies as st

from backtrail.stars.syncing import merge_lines

notes = st.lists(st.sampled_from(["", "tea", "tea leaves", "milk", "sugar"]), max_size=5).map(
    "\n".join
)


@given(st.lists(notes, min_size=1, max_size=3))
def test_joined_notes_lose_no_line(texts):
    result = merge_lines(texts)
    assert all(line in result for text in texts for line in text.split("\n"))


def test_what_both_notes_have_stands_once():
    assert merge_lines(["First\nMine\nLast", "First\nYours\nLast"]) == "First\nMine\nYours\nLast"
    assert merge_lines(["Tea", "Tea and milk"]) == "Tea and milk"
