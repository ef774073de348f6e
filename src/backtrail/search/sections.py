"""A rendition's texts, split into words and terms and weighed."""

import zlib
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple
from urllib.parse import unquote

from backtrail.page.model import Block, Rendition, Role
from backtrail.page.urls import page_key
from backtrail.page.words import terms_of, words_of
from backtrail.store.digests import tag_of

FULL_WEIGHT = 10
_BOILERPLATE_WEIGHT = 3
_LEAD_WEIGHT = 2
_LINK_DISCOUNT = 0.6  # a link's words are about the page that it points to


class Kind(IntEnum):
    TEXT = 0
    TITLE = 1
    ADDRESS = 2
    LEAD = 3  # the words that led to a visit


class Section(NamedTuple):
    """A block, or other words that belong to a page."""

    kind: Kind
    weight: int  # FULL_WEIGHT for plain content
    size: int  # of its text, in characters
    mark: int
    words: list[str]
    terms: list[str]


Sections = dict[bytes, Section]  # by a key that stays the same while the block does


def sections_of(url: str, rendition: Rendition, language: str) -> Sections:
    texts = [
        (Kind.TITLE, FULL_WEIGHT, rendition.title),
        (Kind.ADDRESS, FULL_WEIGHT, readable_address(url)),
        *((Kind.TEXT, _weight(block), block.text) for block in rendition.blocks),
    ]
    return _sections(texts, language)


def lead_sections(leads: Iterable[str], language: str) -> Sections:
    return _sections(((Kind.LEAD, _LEAD_WEIGHT, words) for words in leads), language)


def note_sections(text: str, language: str) -> Sections:
    return _sections(((Kind.TEXT, FULL_WEIGHT, line) for line in text.split("\n")), language)


def readable_address(url: str) -> str:
    return unquote(page_key(url)).removeprefix("www.")


def mark_of(text: str) -> int:
    """Enough to tell a text from a page's others of its size."""
    return zlib.crc32(text.encode(errors="replace")) & 0xFFFF


def _sections(texts: Iterable[tuple[Kind, int, str]], language: str) -> Sections:
    sections = {}
    for kind, weight, text in texts:
        if words := words_of(text):
            key, terms = tag_of(f"{kind} {weight} {language} {text}"), terms_of(words, language)
            sections[key] = Section(kind, weight, len(text), mark_of(text), words, terms)
    return sections


def _weight(block: Block) -> int:
    weight = FULL_WEIGHT if block.role is Role.CONTENT else _BOILERPLATE_WEIGHT
    scaled = weight * block.attention * (1 - _LINK_DISCOUNT * block.link_share)
    return min(max(round(scaled), 1), 255)
