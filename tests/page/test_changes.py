import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.page.changes import Kind, compare
from backtrail.page.model import Block, Rendition


def page(*texts, title="Tides"):
    return Rendition(title, tuple(map(Block, texts)))


def marks(change):
    forms = {Kind.SAME: "{}", Kind.ADDED: "[+{}]", Kind.REMOVED: "[-{}]"}
    return "".join(forms[kind].format(text) for kind, text in change.spans)


def test_added_removed_and_changed_lines_come_in_page_order():
    old = page("Intro\nNo dogs\nMiddle\nThe ferry costs 12 euros today.")
    new = page("Intro\nMiddle\nThe ferry costs 15 euros today.\nBicycles welcome")
    changes = compare(old, new)
    assert [(change.kind, marks(change)) for change in changes.lines] == [
        (Kind.REMOVED, "[-No dogs]"),
        (Kind.CHANGED, "The ferry costs[- 12][+ 15] euros today."),
        (Kind.ADDED, "[+Bicycles welcome]"),
    ]
    assert pickle.loads(pickle.dumps(changes)) == changes


def test_moved_regrouped_and_rewrapped_text_is_no_change():
    old = page("One\nTwo", "Home About Contact", "PriceTen", "Left\nRight")
    new = page("Price Ten\nTwo", "Contact\nHome\nAbout", "Left Right\nOne")
    assert not compare(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("07:15", "08:30"),
        ("07:15", "07:30"),
        ("1,299.50", "1,349.00"),
        ("2026-03-01", "2026-04-02"),
    ],
)
def test_a_time_a_price_or_a_date_changes_whole(old, new):
    (change,) = compare(page(f"The ferry: {old}."), page(f"The ferry: {new}.")).lines
    assert marks(change) == f"The ferry:[- {old}][+ {new}]."


def test_one_of_two_equal_lines_removed():
    assert [marks(c) for c in compare(page("Sold\nSold"), page("Sold")).lines] == ["[-Sold]"]


def test_title():
    changes = compare(page("x"), page("x", title="Tides today"))
    assert (marks(changes.title), changes.lines) == ("Tides[+ today]", ())


def test_unspaced_scripts_are_marked_by_character():
    (change,) = compare(page("今天北京下雨"), page("今天上海下雨")).lines
    assert marks(change) == "今天[-北京][+上海]下雨"


def test_a_very_long_line_is_compared_by_sentence():
    text = " ".join(f"Sentence number {n} is here." for n in range(5_000))
    (change,) = compare(page(text), page(text.replace(" 2500 is", " 2500 was"))).lines
    assert marks(change) == "Sentence number 2500[- is][+ was] here."


def test_every_row_of_a_long_table_finds_its_earlier_self():
    old, new = (page("\n".join(f"Row {n} costs {p}" for n in range(3_000))) for p in "ab")
    assert [(c.before, c.after) for c in compare(old, new).lines] == [
        (f"Row {n} costs a", f"Row {n} costs b") for n in range(3_000)
    ]


LINES = st.lists(
    st.lists(st.sampled_from(["tide", "bird", "12", ",", " ", " ", "é", "海"]), min_size=1)
    .map(lambda words: " ".join("".join(words).split()))
    .filter(bool),
    max_size=6,
)


@given(LINES, LINES)
def test_marks_spell_out_both_versions(old, new):
    for change in compare(page(*old), page(*new)).lines:
        assert change.before in old or change.kind is Kind.ADDED
        assert change.after in new or change.kind is Kind.REMOVED


@given(LINES, st.randoms(use_true_random=False))
def test_any_order_is_the_same_page(lines, random):
    assert not compare(page(*lines), page(*random.sample(lines, len(lines))))
