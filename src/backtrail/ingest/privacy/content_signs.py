"""Tells a private application from an ordinary page by its content.

An article about banks has the words in its prose. A bank has them as labels, beside a way to sign
out. Most pages are cleared by their title and a byte search; only the rest are parsed.
"""

import re
from html import unescape
from typing import NamedTuple
from urllib.parse import parse_qsl

from backtrail.errors import LimitError
from backtrail.ingest.privacy.key_pages import is_key_file, may_show_keys, shows_keys
from backtrail.ingest.privacy.screen import Screen, read_screen, title_parts
from backtrail.ingest.privacy.vocabulary import (
    DATA_FIELDS,
    SHOP,
    SIGN_IN,
    VOCABULARIES,
    Vocabulary,
    may_sign_out,
)
from backtrail.ingest.secrets.signing_in import has_credentials
from backtrail.page.text import decode_text
from backtrail.page.urls import host_of
from backtrail.store.bodies import decoded_start
from backtrail.store.exchange import Exchange

_MAX_EXAMINED_BYTES = 2**20
_START_BYTES = 96 * 1024
_SMALL_BYTES = 32 * 1024
_MAX_SCREEN = 3000  # characters
_MAX_FORM_LINKS = 40

_PASSWORD_TYPE = re.compile(rb"""type\s*=\s*["']?password""", re.IGNORECASE)
_SHORT_TEXT = re.compile(rb">\s*+([^<>]{2,60}+)\s*+<")
_JSON_FIELD = re.compile(rb'"(\w{3,30})"\s*:')
_PUBLIC_ASSET = re.compile(r"text/css|.*(script|font|wasm)|image/")
_DOWNLOAD = re.compile(r"text/(plain|csv)|application/octet-stream")
_LOOPBACK = re.compile(r"localhost|127\.[\d.]+|::1")
_LOCAL_HOST = re.compile(r"[\d.]+|.*:.*|[^.]+|.*\.(lan|local|home|home\.arpa|internal)")


class Finding(NamedTuple):
    sign: str
    marks_host: bool = False  # sure enough to distrust the host's other pages and data


class _Evidence(NamedTuple):
    label_count: int  # how many of a vocabulary's labels the page has
    is_named: bool  # a heading says that it is such an application
    is_own_host: bool  # its host's name or address fits
    is_local: bool  # it is a device, at an address on the user's own network
    is_hinted: bool  # that does, or a word in the site's name


def find_content_sign(exchange: Exchange, host_sign: str = "") -> Finding | None:
    """The kind of private page or data that this is. `host_sign` is its host's mark, if any."""
    try:
        if "html" in exchange.media_type:
            return _sign_of_page(exchange, host_sign)
        if host_sign and not _PUBLIC_ASSET.match(exchange.media_type):
            return Finding(host_sign)
        if "json" in exchange.media_type and has_credentials(exchange):
            return _sign_of_data(exchange)
        if _DOWNLOAD.fullmatch(exchange.media_type) and len(exchange.body) <= _SMALL_BYTES // 4:
            name = exchange.url + exchange.response_headers.get("content-disposition")
            text = decoded_start(exchange, _SMALL_BYTES).decode(errors="replace")
            return Finding("keys") if is_key_file(name, text) else None
    except LimitError:
        return Finding(host_sign) if host_sign else None
    return None


def _sign_of_page(exchange: Exchange, host_sign: str) -> Finding | None:
    start = decoded_start(exchange, _START_BYTES)
    content_type = exchange.response_headers.get("content-type")
    title = title_parts(start, content_type)
    may_be_own = has_credentials(exchange) or exchange.event or exchange.method == "POST"
    has_keys = may_show_keys(decoded_start(exchange, _MAX_EXAMINED_BYTES) if may_be_own else start)
    may_be_application = host_sign or _deserves_parsing(exchange, start, title)
    if not (may_be_application or has_keys):
        return None
    page = read_screen(
        decode_text(decoded_start(exchange, _MAX_EXAMINED_BYTES), content_type), title
    )
    if host_sign and (page.can_sign_out or not page.is_article):
        return Finding(host_sign)
    for sign, words in VOCABULARIES.items() if may_be_application else ():
        evidence = _evidence(page, words, exchange.url, title)
        if _is_application(page, words, evidence, _is_personal(exchange)):
            # One loopback name serves many unrelated programs.
            is_shared = _LOOPBACK.fullmatch(host_of(exchange.url))
            return Finding(sign, marks_host=_is_conclusive(page, words, evidence) and not is_shared)
    if has_keys and shows_keys(page, is_signed_in=_is_personal(exchange)):
        return Finding("keys")
    return Finding("sign-in") if may_be_application and _is_sign_in(page) else None


def _evidence(page: Screen, words: Vocabulary, url: str, title: list[str]) -> _Evidence:
    host = host_of(url)
    searched_for = [value.lower() for _, value in parse_qsl(url.partition("?")[2])]
    names = [
        part for part in page.headings if words.name.fullmatch(part) and part not in searched_for
    ]
    is_local = words.is_local and bool(_LOCAL_HOST.fullmatch(host))
    is_own_host = is_local or bool(words.owner.search(host))
    is_owner = is_own_host or any(map(words.owner.search, title[1:][-1:]))
    is_distinctive = any(not words.common_name.fullmatch(name) for name in names)
    # A search for "wifi router", or a to-do list's "Inbox", is named like the real thing.
    is_named = is_distinctive or (bool(names) and (is_owner or page.asks_password))
    is_hinted = is_owner or bool(words.owner.search(title[-1]))
    return _Evidence(words.count_labels(page.labels), is_named, is_own_host, is_local, is_hinted)


def _is_application(
    page: Screen, words: Vocabulary, evidence: _Evidence, is_personal: bool
) -> bool:
    """Whether it is such an application's screen. A page with prose needs more evidence."""
    label_count, is_named = evidence.label_count, evidence.is_named
    score = label_count + (2 if is_named else evidence.is_hinted)
    fits_screen = page.text <= _MAX_SCREEN
    if words.is_local and not evidence.is_local and SHOP.search(page.labels):
        return False  # it sells them
    if _is_sign_in(page) or (is_named and page.asks_password and not page.is_article):
        return is_named or (score >= 2 and fits_screen)
    if page.is_article:  # or a message, or a screen with much small print
        is_sure = (
            label_count >= 4
            if words.shows_prose
            else score >= 5 and (fits_screen or score > label_count)
        )
        return page.can_sign_out and is_sure
    if page.can_sign_out:
        return score >= (3 if fits_screen else 4)
    if is_named and not page.text:  # scripts will draw it
        return True
    return score >= 4 and fits_screen and (is_named or is_personal)


def _is_conclusive(page: Screen, words: Vocabulary, evidence: _Evidence) -> bool:
    """Whether the whole host is such an application. A title alone never shows that.

    A forum has an inbox and a shop has a balance, so labels alone must be nearly all there.
    """
    nearly_all = min(5, len(words.labels))
    if page.can_sign_out:
        return evidence.label_count >= (
            2 if evidence.is_named else 3 if evidence.is_own_host else nearly_all
        )
    if page.asks_password:
        return evidence.is_named and page.text <= _MAX_SCREEN // 4 and not SHOP.search(page.labels)
    return evidence.is_named and evidence.label_count >= 3


def _sign_of_data(exchange: Exchange) -> Finding | None:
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
    return any(words.count_labels(labels) >= 3 for words in VOCABULARIES.values())


def _has_password_field(body: bytes) -> bool:
    if len(body) <= _SMALL_BYTES:
        body = body.lower()
    at = 0
    while (at := body.find(b"password", at + 1)) > 0:
        if _PASSWORD_TYPE.search(body, max(at - 10, 0), at + 8):
            return True
    return False


def _is_sign_in(page: Screen) -> bool:
    if not any(SIGN_IN.fullmatch(part) for part in page.headings):
        return page.asks_password and page.is_bare
    if page.asks_password:
        return page.prose <= _MAX_SCREEN // 2  # leaves room for the small print
    return not page.is_article and (page.asks_name or not page.text)


def _is_personal(exchange: Exchange) -> bool:
    is_uncached = "no-store" in exchange.response_headers.get("cache-control")
    return is_uncached and has_credentials(exchange)


def _is_customer(exchange: Exchange) -> bool:
    """Whether the request is signed in to a host that is named like a bank, a clinic and so on."""
    host = host_of(exchange.url)
    return has_credentials(exchange) and any(v.owner.search(host) for v in VOCABULARIES.values())
