"""Extracts the words and addresses in a request's URL, a frame or a stylesheet."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote, unquote_plus

from backtrail.page.parse import parse_page
from backtrail.page.resources import stylesheet_references
from backtrail.page.urls import page_key, resolve, resource_key
from backtrail.page.words import words_of
from backtrail.store.bodies import decoded_body, decoded_text
from backtrail.store.digests import short_hash
from backtrail.store.exchange import Exchange

_ADDRESS = re.compile(r"""https?://[^\s"<>|]+""")
_NESTING = 3
_MAX_ADDRESS_WORDS = 64


class Contents(NamedTuple):
    """Hashes of the addresses that a document embeds, and of its words."""

    mentions: frozenset[int] = frozenset()
    terms: frozenset[int] = frozenset()


def page_term(page: str) -> int:
    return short_hash(f"page {page}")


def address_term(word: str) -> int:
    return short_hash(f"address {word}")


def frame_term(word: str) -> int:
    return short_hash(f"frame {word}")


def read_contents(exchange: Exchange, media_type: str) -> Contents:
    """Parse a page, frame or stylesheet. Raises BacktrailError."""
    if media_type == "text/css":
        return Contents(_tags(stylesheet_references(decoded_text(exchange), exchange.url)))
    content_type = exchange.response_headers.get("content-type") or media_type
    frame = parse_page(exchange.url, content_type, decoded_body(exchange))
    words = set(words_of("\n".join(frame.texts)))
    return Contents(_tags([*frame.resources]), frozenset(map(frame_term, words)))


def terms_in_address(key: str, referrer: str) -> set[int]:
    """Hashes of the pages that an address reports, as a tracker's does, and of its words."""
    pages = map(page_key, _addresses_in(key.split("/", 3)[-1], referrer))
    words = [word for value in query_values(key) for word in words_of(value)]
    words.sort(key=lambda word: not word.isalpha())  # trackers send many numbers
    return {*map(page_term, pages), *map(address_term, words[:_MAX_ADDRESS_WORDS])}


def query_values(key: str) -> list[str]:
    parameters = key.partition("?")[2].split("&")
    return [unquote_plus(each.partition("=")[2] or each) for each in parameters if each]


def _tags(urls: list[str]) -> frozenset[int]:
    return frozenset(short_hash(resource_key(url)) for url in urls)


def _addresses_in(text: str, base: str, depth: int = _NESTING) -> Iterator[str]:
    """Whole addresses and paths among parameters, also where those are packed into another."""
    for parameter in re.split("[&;]", text.replace("?", "&", 1)):
        value = unquote(parameter.partition("=")[2] or parameter)
        yield from _ADDRESS.findall(value)
        if base and value.startswith("/") and (url := resolve(value, base)):
            yield url
        if depth and value != parameter and ("%" in value or "=" in value):
            yield from _addresses_in(value, base, depth - 1)
