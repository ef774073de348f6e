import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.replay.markup import MarkupRewriter, with_script
from backtrail.replay.sources import SourceRewriter
from backtrail.ui.replay_hosts import VisitHosts

RECORDED = {"https://a.test", "https://b.test", "http://www.w3.org"}


def sources():
    return SourceRewriter(VisitHosts("v", 80), "https://a.test/", RECORDED, "https://a.test/p/")


def shortened(text):
    return text.replace(".https.v.localhost", "@")


def rewritten(markup):
    return shortened(MarkupRewriter(sources(), lambda url: "held" in url, "/s").rewrite(markup))


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<IMG SRC=//c.test/a>", '<IMG SRC="http://c.test@/a">'),
        ("<img alt='>' src='HTTPS://C.test:443/é'>", """<img alt='>' src="http://c.test@/é">"""),
        (
            "<img src=https://c.test?a&copy=1&amp;b>",
            '<img src="http://c.test@?a&amp;copy=1&amp;b">',
        ),
        ("<img src='https&#58;&#47;&#47;c.test/'>", '<img src="http://c.test@/">'),
        ("<img srcset='held,1.png 1x,other.png 2x'>", '<img srcset="held,1.png 1x">'),
        ("<img srcset='other.png' src=held>", "<img  src=held>"),
        (
            "<base href=//c.test/held/><img srcset=a>",
            '<base href="http://c.test@/held/"><img srcset=a>',
        ),
        (
            "<base href=mailto:x><img src=//c.test>",
            '<base href=mailto:x><img src="http://c.test@">',
        ),
        ("<link rel='Preconnect' href=//c.test>", "<link rel='Preconnect' >"),
        (
            "<p style='a: url( \"//c.test/a\")'>",
            '<p style="a: url( &quot;http://c.test@/a&quot;)">',
        ),
        ("<style>@import'//c.test/a';</style>", "<style>@import'http://c.test@/a';</style>"),
        (
            "<script src=/a/>'https://b.test/'</script>",
            "<script src=/a/>'http://b.test@/'</script>",
        ),
        (
            "<svg><style/><image href=//c.test></svg>",
            '<svg><style/><image href="http://c.test@"></svg>',
        ),
    ],
)
def test_addresses_in_markup(markup, expected):
    assert rewritten(markup) == expected


@pytest.mark.parametrize(
    "markup",
    [
        "<a href='https://b.test/'>https://b.test/</a>",
        "<!-- <img src=//c.test> --><textarea><img src=//c.test></textarea>",
        """<script>self.rows.push([1,"a:T1c,https://b.test/ import('x')"])</script>""",
        "<input value='https://b.test/'><img src=../a.png>",
        "<script>createElementNS('http://www.w3.org/2000/svg')</script>",
        "<script>a = 'https://b.test.au/', b = 'https://b.test', c = 'https://c.test/'</script>",
        "<script>link.protocol == 'https:'; link.protocol == location.protocol</script>",
        "<script>box.top == self.top; rect.top.location; top = 1; x = {import(a) {}}</script>",
    ],
)
def test_what_is_left_alone(markup):
    assert rewritten(markup) == markup


@given(st.lists(st.sampled_from([*"<>=\"' -!aé\udc80", "<script", "</script>", "<img ", "src"])))
def test_markup_without_addresses_survives_however_broken(pieces):
    assert rewritten("".join(pieces)) == "".join(pieces)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (r'"https:\/\/b.test\/a"', r'"http:\/\/b.test@\/a"'),
        (r'"https:\u002F\u002Fb.test\u002Fa"', r'"http:\u002F\u002Fb.test@\u002Fa"'),
        ("'//b.test/a', 'https://a.test'", "'//b.test@/a', 'http://a.test@'"),
        (r"/^https:\/\/a\.test$/", r"/^http:\/\/a.test@$/"),
        ("import'https://c.test/a'", "import'http://c.test@/a'"),
        ("location.protocol === 'http:'", "location.protocol === 'https:'"),
        ('"https:"!=w.location.protocol', '"http:"!=w.location.protocol'),
        ("if(self!=top)top.location=x", "if(self!=__btTop)__btTop.location=x"),
        (
            "w.postMessage(f(')'), o)",
            "w.postMessage(...(globalThis.__btMessage||Array.of)(f(')'), o))",
        ),
    ],
)
def test_addresses_in_scripts(code, expected):
    assert shortened(sources().script(code)) == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("<!-- a --><!DOCTYPE html>\n<html lang='>'><head id=a>", "<script>"),
        ("<!doctype html>", "<header>"),
        ("", "Text"),
    ],
)
def test_the_injected_script_comes_first_but_after_the_doctype(before, after):
    assert with_script(before + after, "/s") == f'{before}<script src="/s"></script>{after}'


@pytest.mark.parametrize(
    "piece",
    [
        "<a ",
        "<!--",
        "<script>",
        "<a b='",
        "<a srcset=, ",
        "<html ",
        "import(",
        ".postMessage(",
        "\\",
    ],
)
def test_hostile_repetition_is_read_in_one_pass(piece):
    """Quadratic work on this much would run into the test's time limit."""
    text = piece * (400_000 // len(piece))
    assert len(with_script(rewritten(text), "/s")) > 0
    assert len(sources().script(text)) == len(text)
