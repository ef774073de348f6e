from hypothesis import given
from hypothesis import strategies as st
from markupsafe import Markup

from backtrail.search.results import Snippet
from backtrail.ui.templating import address, highlighted


@given(st.text("<>&\"'a𝄞;", max_size=12), st.lists(st.tuples(*[st.integers(0, 14)] * 2)))
def test_highlighting_adds_marks_and_nothing_else(text, spans):
    markup = str(highlighted(Snippet(text, tuple(sorted(spans)))))
    plain = markup.replace("<mark>", "").replace("</mark>", "")
    assert "<" not in plain
    assert Markup(plain).unescape() == text


def test_an_address_is_shortened_for_reading():
    assert address("https://example.com/") == "example.com"
    assert address("http://example.com/K%C3%B6ln?a=b") == "example.com/Köln?a=b"


def test_an_address_cannot_reverse_its_own_text():
    assert address("https://example.com/%E2%80%AEfdp.exe") == "example.com/%E2%80%AEfdp.exe"
