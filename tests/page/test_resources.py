import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.page.parse import parse_page
from backtrail.page.resources import stylesheet_references

BASE = "https://example.org/"


def parse(html):
    return parse_page(BASE, "text/html", html.encode())


@pytest.mark.parametrize(
    ("html", "names"),
    [
        ("<img src=a><script src=b></script><video poster=c><source src=d></video>", "a b c d"),
        ("<img srcset='a 1x, w_1,h_2/b 2x,c, d'>", "a w_1,h_2/b c d"),
        ("<link rel=stylesheet href=a><link rel='shortcut icon' href=b>", "a b"),
        ("<link rel=preload imagesrcset='a 1x'><link rel=canonical href=b><a href=c>", "a"),
        ("<style>p{background:url(a)}</style><p style='background:url(\"b\")'>", "a b"),
        ("<object data=a></object><embed src=b><body background=c>", "a b c"),
        ("<svg><use xlink:href='a#icon'/><use href='#own'/><image href=b /></svg>", "a b"),
        ("<img data-src=a src='data:image/gif,x'><noscript><img src=b></noscript>", "a b"),
        ("<base href=/static/><img src=a><img src=' a '><img src=''>", "static/a"),
        ("<template><img src=a></template>", "a"),
    ],
)
def test_markup(html, names):
    assert sorted(parse(html).resources) == sorted(BASE + name for name in names.split())


def test_frames_are_resources_too():
    page = parse("<iframe src=a></iframe><iframe src=about:blank></iframe><img src=b>")
    assert page.frames == (BASE + "a",)
    assert page.resources == (BASE + "a", BASE + "b")


@pytest.mark.parametrize(
    ("css", "names"),
    [
        ("@import 'a'; @IMPORT url( b ); p{x:URL('c')}", "a b c"),
        ("/* url(a) */ p{content:'url(b) /*'; x:url(c)}", "c"),
        (r"p{x:url(a\(1\)); y:url('b\2e png')}", "a(1) b.png"),
        ("p{x:image-set('a' 1x, url(b) type('image/png'), url('c')); content:'d'}", "a b c"),
        ("p{x:url(data:image/png;base64,AAAA); y:url(#clip); z:url()}", ""),
    ],
)
def test_stylesheets(css, names):
    assert stylesheet_references(css, BASE) == [BASE + name for name in names.split()]


@given(st.lists(st.sampled_from(["url(", "image-set(", ")", "'", '"', "\\", "d800", "/*", "a"])))
def test_any_stylesheet_gives_web_addresses(pieces):
    assert all(url.startswith("http") for url in stylesheet_references("".join(pieces), BASE))
