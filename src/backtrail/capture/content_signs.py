"""Tells a private application from an ordinary page by its content.

An article about banks has the words in its prose. A bank has them as labels, beside a way to sign
out. Most pages are cleared by their title and a byte search; only the rest are parsed.
"""

import re
from dataclasses import dataclass
from html import unescape
from typing import NamedTuple

from backtrail.archive.bodies import decoded_body
from backtrail.archive.exchange import Exchange
from backtrail.capture.vocabulary import (
    DATA_FIELDS,
    SIGN_IN,
    SIGN_OUT,
    SIGN_OUT_TRACES,
    VOCABULARIES,
)
from backtrail.errors import LimitError
from backtrail.page.dom import parse_dom
from backtrail.page.text import decode_text
from backtrail.page.urls import host_of

_MAX_EXAMINED_BYTES = 2**20
_SMALL_BYTES = 32 * 1024
_MAX_LABEL = 40  # characters, like the next four
_MIN_PARAGRAPH = 90
_MIN_ARTICLE = 400
_MAX_BARE = 60
_MAX_SCREEN = 3000

_TITLE = re.compile(rb"<(?:title|TITLE)[^>]{0,200}>([^<]{0,600})")
_TITLE_SEPARATOR = re.compile(r" [-–—·•»/] |\s*(?:\||::?)\s*")
_PASSWORD_TYPE = re.compile(rb"""type\s*=\s*["']?password""", re.IGNORECASE)
_JSON_FIELD = re.compile(rb'"(\w{3,30})"\s*:')
_PUBLIC_ASSET = re.compile(r"text/css|.*(script|font|wasm)|image/")
_LOOPBACK = re.compile(r"localhost|127\.[\d.]+|::1")


class Finding(NamedTuple):
    sign: str
    marks_host: bool = False  # sure enough to distrust the host's other pages and data


@dataclass(frozen=True, slots=True)
class _Outline:
    headings: list[str]  # the parts of the title, and the first heading
    labels: str  # short texts outside paragraphs, one a line
    prose: int  # characters in long paragraphs
    text: int  # characters outside forms, menus and footers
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
    body = decoded_body(exchange)[:_MAX_EXAMINED_BYTES]
    content_type = exchange.response_headers.get("content-type")
    title = _title_parts(body, content_type)
    if not (host_sign or _deserves_parsing(exchange, body, title)):
        return None
    page = _outline(decode_text(body, content_type), title)
    if host_sign and (page.can_sign_out or not page.is_article):
        return Finding(host_sign)
    host = host_of(exchange.url)
    is_personal = page.can_sign_out or (_has_credentials(exchange) and _is_uncached(exchange))
    is_sign_in = _is_sign_in(page)
    for sign, words in VOCABULARIES.items():
        is_named = any(words.name.fullmatch(part) for part in page.headings)
        is_hinted = bool(words.owner.search(" ".join([host, *title[-1:]])))
        ideas = sum(bool(label.search(page.labels)) for label in words.labels)
        score = ideas + 2 * is_named + is_hinted
        if is_sign_in:
            is_shown = is_named or (score >= 2 and page.text <= _MAX_SCREEN)
        elif page.is_article:  # a message or a doctor's letter reads like one
            is_shown = page.can_sign_out and ideas >= 4 and page.text <= 2 * _MAX_SCREEN
        elif is_personal:
            is_shown = score >= 3
        else:
            is_shown = page.text <= _MAX_SCREEN and is_named and (ideas >= 2 or not page.text)
        if is_shown:
            # One loopback name serves many unrelated programs.
            return Finding(sign, marks_host=not _LOOPBACK.fullmatch(host))
    return Finding("sign-in") if is_sign_in else None


def _sign_in_data(exchange: Exchange) -> Finding | None:
    if len(exchange.body) > _SMALL_BYTES:
        return None
    start = decoded_body(exchange)[: _SMALL_BYTES // 4]
    fields = {name.lower().replace(b"_", b"") for name in _JSON_FIELD.findall(start)}
    for sign, pattern in DATA_FIELDS.items():
        # One group of the pattern says whose the data is, the other what it is.
        if len({match.lastindex for name in fields if (match := pattern.fullmatch(name))}) == 2:
            return Finding(sign)
    return None


def _deserves_parsing(exchange: Exchange, body: bytes, title: list[str]) -> bool:
    for part in title:
        if SIGN_IN.fullmatch(part) or any(v.name.fullmatch(part) for v in VOCABULARIES.values()):
            return True
    if _has_password_field(body):
        return True
    if len(body) > _SMALL_BYTES and not (_has_credentials(exchange) and _is_uncached(exchange)):
        return False
    lower = body.lower()
    return any(trace in lower for trace in SIGN_OUT_TRACES)


def _has_password_field(body: bytes) -> bool:
    if len(body) <= _SMALL_BYTES:
        body = body.lower()
    at = 0
    while (at := body.find(b"password", at + 1)) > 0:
        if _PASSWORD_TYPE.search(body, max(at - 10, 0), at + 8):
            return True
    return False


def _is_sign_in(page: _Outline) -> bool:
    if any(SIGN_IN.fullmatch(part) for part in page.headings):
        return page.asks_password or (not page.is_article and (page.asks_name or not page.text))
    return page.asks_password and page.text <= _MAX_BARE


def _title_parts(body: bytes, content_type: str) -> list[str]:
    found = _TITLE.search(body)
    title = unescape(decode_text(found[1], content_type)) if found else ""
    return _TITLE_SEPARATOR.split(_plain(title))


def _outline(html: str, title: list[str]) -> _Outline:
    dom = parse_dom(html)
    dom.strip_tags(["head", "script", "style", "noscript", "template", "svg", "pre", "select"])
    asks_password = bool(dom.css_first("input[type=password i]"))
    asks_name = bool(dom.css_first("input[type=email i], input[name*=user i], input[name*=code i]"))
    heading = dom.css_first("h1")
    headings = [*title, _plain(heading.text())] if heading else title
    controls = [_plain(node.text(deep=False) or node.text()) for node in dom.css("a, button")]
    can_sign_out = any(SIGN_OUT.fullmatch(control) for control in controls) or bool(
        dom.css_first("a[href*=logout i], form[action*=logout i], a[href*=signout i]")
    )
    texts = dom.root.text(separator="\0").split("\0") if dom.root else []
    labels = "\n".join(label for text in texts if 0 < len(label := _plain(text)) <= _MAX_LABEL)
    dom.strip_tags(["nav", "footer", "label", "button"])
    texts = dom.root.text(separator="\0").split("\0") if dom.root else []
    lengths = [len(_plain(text).encode()) for text in texts]  # bytes, to be fair to Chinese
    prose = sum(length for length in lengths if length >= _MIN_PARAGRAPH)
    return _Outline(headings, labels, prose, sum(lengths), asks_password, asks_name, can_sign_out)


def _plain(text: str) -> str:
    return " ".join(text.lower().split())


def _has_credentials(exchange: Exchange) -> bool:
    headers = exchange.request_headers
    return bool(headers.get("cookie") or headers.get("authorization"))


def _is_uncached(exchange: Exchange) -> bool:
    control = exchange.response_headers.get("cache-control")
    return "no-store" in control or "private" in control or "no-cache" in control
