"""Tells a private application from an ordinary page by its content.

An article about banks has the words in its prose. A bank has them as labels, beside a way to sign
out. Most pages are cleared by their title and a byte search; only the rest are parsed.
"""

import re
from dataclasses import dataclass
from html import unescape
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from backtrail.errors import LimitError
from backtrail.ingest.privacy.vocabulary import (
    DATA_FIELDS,
    SIGN_IN,
    SIGN_OUT,
    VOCABULARIES,
    Vocabulary,
    may_sign_out,
)
from backtrail.page.dom import parse_dom
from backtrail.page.text import decode_text
from backtrail.page.urls import host_of
from backtrail.store.bodies import decoded_start
from backtrail.store.exchange import Exchange

_MAX_EXAMINED_BYTES = 2**20
_START_BYTES = 96 * 1024
_SMALL_BYTES = 32 * 1024
_MAX_LABEL = 40  # characters, like the next four
_MIN_PARAGRAPH = 90
_MIN_ARTICLE = 400
_MAX_BARE = 20
_MAX_SCREEN = 3000
_MAX_FORM_LINKS = 40

_TITLE = re.compile(rb"<(?:title|TITLE)[^>]{0,200}>([^<]{0,600})")
_TITLE_SEPARATOR = re.compile(r" [-–—·•»/] |\s*(?:\||::?)\s*")
_PASSWORD_TYPE = re.compile(rb"""type\s*=\s*["']?password""", re.IGNORECASE)
_FIGURE = re.compile(r"[:$€£¥*•] ?\d{1,4}|\d[.,]\d\d\b|\d{6}|ending in \d{4}")
_SHORT_TEXT = re.compile(rb">\s*+([^<>]{2,60}+)\s*+<")
_JSON_FIELD = re.compile(rb'"(\w{3,30})"\s*:')
_PUBLIC_ASSET = re.compile(r"text/css|.*(script|font|wasm)|image/")
_LOOPBACK = re.compile(r"localhost|127\.[\d.]+|::1")


class Finding(NamedTuple):
    sign: str
    marks_host: bool = False  # sure enough to distrust the host's other pages and data


@dataclass(frozen=True, slots=True)
class _Outline:
    headings: list[str]  # the parts of the title, and the first heading
    labels: str  # short texts, and those that lead up to a figure, one a line
    prose: int  # the length of the long paragraphs
    text: int  # the length of everything but menus, footers and controls
    is_bare: bool  # there is nothing to read or look at outside its forms
    asks_password: bool
    asks_name: bool
    can_sign_out: bool

    @property
    def is_article(self) -> bool:
        return self.prose >= _MIN_ARTICLE


def sign_in_content(exchange: Exchange, host_sign: str = "") -> Finding | None:
    """The sign that an exchange shows. `host_sign` is one that its host has shown before."""
    try:
        if "html" in exchange.media_type:
            return _sign_in_page(exchange, host_sign)
        if host_sign and not _PUBLIC_ASSET.match(exchange.media_type):
            return Finding(host_sign)
        if "json" in exchange.media_type and _has_credentials(exchange):
            return _sign_in_data(exchange)
    except LimitError:
        return Finding(host_sign) if host_sign else None
    return None


def _sign_in_page(exchange: Exchange, host_sign: str) -> Finding | None:
    start = decoded_start(exchange, _START_BYTES)
    content_type = exchange.response_headers.get("content-type")
    title = _title_parts(start, content_type)
    if not (host_sign or _deserves_parsing(exchange, start, title)):
        return None
    html = decode_text(decoded_start(exchange, _MAX_EXAMINED_BYTES), content_type)
    page = _outline(html, title)
    if host_sign and (page.can_sign_out or not page.is_article):
        return Finding(host_sign)
    host = host_of(exchange.url)
    for sign, words in VOCABULARIES.items():
        if _is_application(page, words, " ".join([host, *title[-1:]]), _is_personal(exchange)):
            # One loopback name serves many unrelated programs.
            return Finding(sign, marks_host=not _LOOPBACK.fullmatch(host))
    return Finding("sign-in") if _is_sign_in(page) else None


def _is_application(page: _Outline, words: Vocabulary, owner: str, is_personal: bool) -> bool:
    """The more a page looks like something to read, the more evidence it takes."""
    is_named = any(words.name.fullmatch(part) for part in page.headings)
    ideas = words.ideas_in(page.labels)
    score = ideas + (2 if is_named else bool(words.owner.search(owner)))
    fits_screen = page.text <= _MAX_SCREEN
    if _is_sign_in(page) or (is_named and page.asks_password and not page.is_article):
        return is_named or (score >= 2 and fits_screen)
    if page.is_article:  # or a message, or a screen with much small print
        is_sure = ideas >= 4 if words.shows_prose else score >= 5 and (fits_screen or score > ideas)
        return page.can_sign_out and is_sure
    if page.can_sign_out:
        return score >= (3 if fits_screen else 4)
    if is_named and not page.text:  # scripts will draw it
        return True
    return score >= 4 and fits_screen and (is_named or is_personal)


def _sign_in_data(exchange: Exchange) -> Finding | None:
    start = decoded_start(exchange, _SMALL_BYTES // 4)
    fields = {name.lower().replace(b"_", b"") for name in _JSON_FIELD.findall(start)}
    for sign, pattern in DATA_FIELDS.items():
        # One group of the pattern says whose the data is, the other what it is.
        if len({match.lastindex for name in fields if (match := pattern.fullmatch(name))}) == 2:
            return Finding(sign)
    return None


def _deserves_parsing(exchange: Exchange, start: bytes, title: list[str]) -> bool:
    for part in title:
        if SIGN_IN.fullmatch(part) or any(v.name.fullmatch(part) for v in VOCABULARIES.values()):
            return True
    is_short = len(start) < _START_BYTES and start.count(b"</a>") <= _MAX_FORM_LINKS
    if is_short and _has_password_field(start):
        return True
    if len(start) <= _SMALL_BYTES:
        return may_sign_out(start)
    if not ((_is_personal(exchange) or _is_customer(exchange)) and may_sign_out(start)):
        return False
    texts = b"\n".join(set(_SHORT_TEXT.findall(start)))
    labels = unescape(decode_text(texts, exchange.response_headers.get("content-type"))).lower()
    return any(words.ideas_in(labels) >= 3 for words in VOCABULARIES.values())


def _has_password_field(body: bytes) -> bool:
    if len(body) <= _SMALL_BYTES:
        body = body.lower()
    at = 0
    while (at := body.find(b"password", at + 1)) > 0:
        if _PASSWORD_TYPE.search(body, max(at - 10, 0), at + 8):
            return True
    return False


def _is_sign_in(page: _Outline) -> bool:
    if not any(SIGN_IN.fullmatch(part) for part in page.headings):
        return page.asks_password and page.is_bare
    if page.asks_password:
        return page.prose <= _MAX_SCREEN // 2  # leaves room for the small print
    return not page.is_article and (page.asks_name or not page.text)


def _title_parts(body: bytes, content_type: str) -> list[str]:
    found = _TITLE.search(body)
    title = unescape(decode_text(found[1], content_type)) if found else ""
    return _TITLE_SEPARATOR.split(_plain(title))


def _outline(html: str, title: list[str]) -> _Outline:
    dom = parse_dom(html, scripting=False)
    dom.strip_tags(["head", "script", "style", "template", "svg", "pre", "select"])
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
    return _Outline(
        headings, labels, prose, sum(lengths), is_bare, asks_password, asks_name, can_sign_out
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


def _has_credentials(exchange: Exchange) -> bool:
    headers = exchange.request_headers
    return bool(headers.get("cookie") or headers.get("authorization"))


def _is_personal(exchange: Exchange) -> bool:
    is_uncached = "no-store" in exchange.response_headers.get("cache-control")
    return is_uncached and _has_credentials(exchange)


def _is_customer(exchange: Exchange) -> bool:
    """Whether the request is signed in to a host that is named like a bank, a clinic and so on."""
    host = host_of(exchange.url)
    return _has_credentials(exchange) and any(v.owner.search(host) for v in VOCABULARIES.values())
