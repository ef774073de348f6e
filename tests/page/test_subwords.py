import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.page.subwords import subwords_of


@pytest.mark.parametrize(
    ("text", "subwords"),
    [
        ("call getElementsByClassName now", "get elements by class name"),
        ("an XMLHttpRequest, two URLs", "xml http request"),
        ("v3.11.4 of 14.03.2026", "3 3.11 14 14.03 2026"),
        (".NET at AT&T costs $4.99. Disney+", ".net at&t $4.99 4 disney+"),
        ("Plain words. NASA, a+b, C++ and so on...", ""),
    ],
)
def test_subwords(text, subwords):
    assert [each.text for each in subwords_of(text)] == [f"~{x}" for x in subwords.split()]


@given(st.text("aZ9.&+$ \n", max_size=200))
def test_each_stands_where_it_says_and_in_order(text):
    found = list(subwords_of(text))
    assert all(f"~{text[start:end].lower()}" == subword for start, end, subword in found)
    assert found == sorted(found)
