import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.errors import UsageError
from backtrail.ingest.privacy.patterns import Pattern, address_of


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" Example.COM. ", "example.com"),
        ("https://www.example.com/", "example.com"),
        ("*.example.com", "example.com"),
        (".example.com", "example.com"),
        ("*://*.example.com/*", "example.com"),
        ("'https://ada:pw@example.com:443'", "example.com"),
        ("www.gov.uk", "www.gov.uk"),
        ("www.www.example.com", "example.com"),
        ("example.com/#/*", "example.com"),
        ("example.com/x?B=1&a=2", "example.com/x?a=2&b=1"),
        ("BÜCHER.example/Größe/", "xn--bcher-kva.example/größe"),
        ("example.com/a?utm_source=x#top", "example.com/a"),
        ("example.com/a?token=s3cr3tXk9Qv2", "example.com/a?token=*"),
        ("http://localhost:3000/admin/*", "localhost:3000/admin"),
        ("http://[::1]:8000/", "[::1]:8000"),
        ("/private", "*/private"),
        ("*.PDF", "*/*.pdf"),
        ("*.de", "*.de"),
        ("Mail.*", "mail.*"),
        ("192.168.*", "192.168.*"),
        ("type:Video/*", "video/*"),
        ("example.com application/pdf", "example.com application/pdf"),
        ("*", "*"),
    ],
)
def test_patterns_as_people_type_them(typed, meant):
    assert str(Pattern.parse(typed)) == meant
    assert Pattern.parse(meant) == Pattern.parse(typed)


@pytest.mark.parametrize(
    "typed",
    [
        *("", " ", "a.com, b.com", "a..b", "ftp://a.com", "https://", "a.com:99999", "sign:"),
        pytest.param("a.com/" * 999, id="too long"),
        pytest.param("a.com/" + "|" * 700, id="too long once escaped"),
    ],
)
def test_nonsense_is_refused(typed):
    with pytest.raises(UsageError, match="not a pattern"):
        Pattern.parse(typed)


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("example.com", "http://a.b.EXAMPLE.com.:81/x", "https://notexample.com/"),
        ("example.com", "https://example.com/", "https://example.com@evil.org/example.com"),
        ("a.example.com", "https://a.example.com/", "https://example.com/"),
        ("a.com/private", "https://a.com/x/../%50rivate/b?c", "https://a.com/privateer"),
        ("a.com/private", "https://a.com/private?page=2", "https://a.com/x/private"),
        ("a.com/*/edit", "https://a.com/doc/1/edit", "https://a.com/edit"),
        ("a.com/watch?v=1", "https://a.com/watch?v=1&w=2", "https://a.com/watch?v=12"),
        ("a.com/x?a=2&b=1", "https://a.com/x?B=1&a=2", "https://a.com/x?B=2&a=1"),
        ("a.com/größe", "https://a.com/gr%C3%B6%C3%9Fe", "https://a.com/gross"),
        ("localhost:3000", "http://localhost:3000/", "http://localhost:3001/"),
        ("192.168.*", "http://192.168.4.7/", "http://192.169.0.1/"),
        ("[::1]", "http://[::1]:8/", "http://[::2]/"),
    ],
)
def test_matching(pattern, inside, outside):
    assert Pattern.parse(pattern).matches(address_of(inside), "text/html")
    assert not Pattern.parse(pattern).matches(address_of(outside), "text/html")


PIECES = ["a.com", "www.", "*", ".", "/", "?", "#", ":", "8", "%", "%41", " ", "Ü", "=", "&", "["]


@given(st.lists(st.sampled_from([*PIECES, "video/*"]) | st.text(max_size=2), max_size=8))
def test_a_pattern_is_stored_as_text_that_reads_back_alike(pieces):
    try:
        pattern = Pattern.parse("".join(pieces))
    except UsageError:
        return
    assert Pattern.parse(str(pattern)) == pattern
