import pytest

from backtrail.errors import LimitError
from backtrail.page.dom import parse_dom
from backtrail.page.limits import MAX_DEPTH, MAX_TEXT_LENGTH
from backtrail.page.parse import parse_page

MANY = 20_000


def numbered(template, count):
    return "".join(template.format(n) for n in range(count))


HOSTILE = {
    "nesting": "<div>" * MANY,
    "self-closed": "<div/>" * MANY,
    "lists": "<li><dd>" * MANY,
    "ignored end tags": "<span><div></span>" * MANY,
    "end tags in a style sheet": "<div><style></div></style>" * MANY,
    "end tags in a comment": "<div><!-- </div> -->" * MANY,
    "end tags in a value": "<div title='></div>'>" * MANY,
    "stray cells": "<td><b>" * MANY,
    "void names in SVG": "<svg>" + "<link>" * MANY,
    "cloned formatting": numbered("<p><b id={}>x", 3_000),
    "cloned attributes": "<p>"
    + numbered(f"<b id={{}} {numbered('a{} ', 200)}>", 19)
    + "<p>x" * 600,
    "a cloned value": f"<p><b title='{'x' * 500_000}'>" + "<p>x" * 600,
    "attributes": "<p " + numbered("a{} ", MANY) + ">",
    "attributes with tag ends in their values": "<p " + numbered("a{}='>' ", 1_001) + ">",
    "attributes within what looks like a tag": (
        f"<script>a<b {'c=1;' * 500}='</script><p " + numbered("a{} ", 1_001) + ">'>"
    ),
    "attributes that add up": numbered("<body a{}>", 5_000),
    "elements": "<br>" * 500_001,
    "misplaced tags": "<span>" * 1_900 + "</x>" * MANY,
}
SLOPPY = {
    "paragraphs": "<p><font size=2>x" * MANY,
    "items": "<ul>" + "<li><a href=/>x" * MANY,
    "cells": "<table>" + "<tr><td><font color=red><b>x" * MANY,
    "options": "<select>" + "<option>x" * MANY,
    "overlap": "<b><p>x</b></p>" * MANY,
    "shapes": "<svg>" + "<path/>" * MANY + "</svg>x",
    "tags within a tag's name": "x" + "<a" * 9_000 + "=" * 1_900_000,
    "tags in a script": "<script>" + "<div>" * MANY + "</script>x",
}


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_markup_never_reaches_the_parser(name, monkeypatch):
    monkeypatch.delattr("backtrail.page.dom.LexborHTMLParser")
    with pytest.raises(LimitError):
        parse_dom(HOSTILE[name])


@pytest.mark.parametrize("name", SLOPPY)
def test_long_sloppy_pages_are_read(name):
    assert parse_page("https://example.org/", "text/html", SLOPPY[name].encode()).blocks


def test_the_deepest_page_is_read_and_one_deeper_is_not():
    def nested(depth):
        return parse_page("https://example.org/", "text/html", b"<div>some words " * depth)

    blocks = nested(MAX_DEPTH).blocks
    assert sum(block.text.count("words") for block in blocks) == MAX_DEPTH
    with pytest.raises(LimitError, match="2,000 deep"):
        nested(MAX_DEPTH + 1)


@pytest.mark.parametrize("content_type", ["text/html", "text/plain"])
def test_length(content_type):
    with pytest.raises(LimitError, match="longer"):
        parse_page("https://example.org/", content_type, b"x" * (MAX_TEXT_LENGTH + 1))
