"""Extracts a page's headings, labels and controls, and how much of it is prose."""

import re
from dataclasses import dataclass
from html import unescape

from selectolax.lexbor import LexborHTMLParser, LexborNode

from backtrail.ingest.privacy.vocabulary import SIGN_OUT
from backtrail.page.dom import parse_dom
from backtrail.page.text import decode_text

_MAX_LABEL = 40  # characters, like the next three
_MIN_PARAGRAPH = 90
_MIN_ARTICLE = 400
_MAX_BARE = 20

_TITLE = re.compile(rb"<(?:title|TITLE)[^>]{0,200}>([^<]{0,600})")
_TITLE_SEPARATOR = re.compile(r" [-–—·•»/] |\s*(?:\||::?)\s*")
_FIGURE = re.compile(r"[:$€£¥*•] ?\d{1,4}|\d[.,]\d\d\b|\d{6}|ending in \d{4}")


@dataclass(frozen=True, slots=True)
class Screen:
    headings: list[str]  # the parts of the title, and the first heading
    labels: str  # short texts, and those that lead up to a figure, one a line
    prose: int  # the length of the long paragraphs
    text: int  # the length of everything but menus, footers and controls
    is_bare: bool  # there is nothing to read or look at outside its forms
    asks_password: bool
    asks_name: bool
    can_sign_out: bool
    words: list[str]  # of its text, code and fields, as they are spelled

    @property
    def is_article(self) -> bool:
        return self.prose >= _MIN_ARTICLE


def title_parts(body: bytes, content_type: str) -> list[str]:
    found = _TITLE.search(body)
    title = unescape(decode_text(found[1], content_type)) if found else ""
    return _TITLE_SEPARATOR.split(_plain(title))


def read_screen(html: str, title: list[str]) -> Screen:
    dom = parse_dom(html, scripting=False)
    dom.strip_tags(["head", "script", "style", "template", "svg", "select"])
    fields = (node.attributes.get("value") for node in dom.css("input:not([type=hidden i])"))
    shown = [*(dom.root.text(separator=" ") if dom.root else "").split(), *filter(None, fields)]
    dom.strip_tags(["pre"])
    asks_password = any(map(_is_shown, dom.css("input[type=password i]")[:8]))
    asks_name = bool(dom.css_first("input[type=email i], input[name*=user i], input[name*=code i]"))
    headings = [*title, *(_plain(heading.text()) for heading in dom.css("h1")[:1])]
    controls = (_plain(node.text()) for node in dom.css("a, button"))
    can_sign_out = any(SIGN_OUT.fullmatch(control) for control in controls) or bool(
        dom.css_first("a[href*=logout i], form[action*=logout i], a[href*=signout i]")
    )
    labels = "\n".join({label for text in _texts(dom) for label in _labels_in(text)})
    dom.strip_tags(["nav", "footer", "label", "button"])
    # In bytes, since a Chinese character says about as much as three letters.
    lengths = [len(text.encode()) for text in _texts(dom)]
    dom.strip_tags(["form", "h1", "h2", "header", "a"])
    is_bare = (
        sum(lengths) <= _MIN_ARTICLE // 2
        and sum(len(text) for text in _texts(dom)) <= _MAX_BARE
        and len(dom.css("img, video, canvas, iframe, article")) <= 1
    )
    prose = sum(length for length in lengths if length >= _MIN_PARAGRAPH)
    return Screen(
        headings,
        labels,
        prose,
        sum(lengths),
        is_bare,
        asks_password,
        asks_name,
        can_sign_out,
        shown,
    )


def _is_shown(node: LexborNode | None) -> bool:
    while node and node.is_element_node:
        style = (node.attributes.get("style") or "").replace(" ", "")
        if node.tag == "dialog" or "hidden" in node.attributes or "display:none" in style:
            return False
        node = node.parent
    return True


def _texts(dom: LexborHTMLParser) -> list[str]:
    texts = dom.root.text(separator="\0").split("\0") if dom.root else []
    return [plain for text in texts if not text.isspace() and (plain := _plain(text))]


def _labels_in(text: str) -> list[str]:
    if len(text) <= _MAX_LABEL:
        return [text]
    ends = (figure.end() for figure in _FIGURE.finditer(text, 0, _MIN_ARTICLE))
    return [text[max(end - _MAX_LABEL, 0) : end] for end in ends]


def _plain(text: str) -> str:
    return " ".join(text.lower().split())
