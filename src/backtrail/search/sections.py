"""A page's texts, split into words and terms and weighted."""

import zlib
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple
from urllib.parse import unquote

from backtrail.page.model import Block, Rendition, Role
from backtrail.page.subwords import subwords_of
from backtrail.page.urls import page_key
from backtrail.page.words import terms_of, words_of

FULL_WEIGHT = 10
_BOILERPLATE_WEIGHT = 3
_ANCHOR_WEIGHT = 2
_LINK_DISCOUNT = 0.6  # a link's words are about the page that it points to


class Kind(IntEnum):
    TEXT = 0
    TITLE = 1
    ADDRESS = 2
    ABOUT = 3  # not on the page: its description, or the text of a link that led to it


REPEATS = tuple(5 if kind in (Kind.TITLE, Kind.ADDRESS) else 1 for kind in Kind)  # as in BM25F


class Section(NamedTuple):
    """A block, or other text that belongs to a page."""

    kind: Kind
    weight: int  # FULL_WEIGHT for plain content
    size: int  # of its text, in characters
    checksum: int
    words: list[str]
    terms: list[str]
    subwords: int = 0  # how many of the terms, which do not make it longer


def sections_of(
    url: str,
    rendition: Rendition,
    language: str,
    notes: Iterable[str] = (),
    anchor_texts: Iterable[str] = (),
) -> list[Section]:
    """Split a page's texts into sections. A text that is repeated counts once."""
    texts = [
        (Kind.TITLE, FULL_WEIGHT, rendition.title),
        (Kind.ADDRESS, FULL_WEIGHT, readable_address(url)),
        *((Kind.TEXT, _weight(block), block.text) for block in rendition.blocks),
        (Kind.ABOUT, _BOILERPLATE_WEIGHT, rendition.description),
        *((Kind.TEXT, FULL_WEIGHT, note) for note in notes),
        *((Kind.ABOUT, _ANCHOR_WEIGHT, text) for text in anchor_texts),
    ]
    return [
        Section(kind, weight, len(text), checksum_of(text), words, *_terms(text, words, language))
        for kind, weight, text in dict.fromkeys(texts)
        if (words := words_of(text))
    ]


def readable_address(url: str) -> str:
    return unquote(page_key(url)).removeprefix("www.")


def checksum_of(text: str) -> int:
    """A 16-bit checksum, enough to tell a text from a page's others of its size."""
    return zlib.crc32(text.encode(errors="replace")) & 0xFFFF


def _terms(text: str, words: list[str], language: str) -> tuple[list[str], int]:
    """A text's terms, with each subword at about its place, and the number of subwords."""
    terms, done = terms_of(words, language), 0
    merged: list[str] = []
    for subword in subwords_of(text):
        place = subword.start * len(terms) // len(text)
        merged += terms[done:place] + terms_of([subword.text], language)
        done = place
    return merged + terms[done:], len(merged) - done


def _weight(block: Block) -> int:
    weight = FULL_WEIGHT if block.role is Role.CONTENT else _BOILERPLATE_WEIGHT
    scaled = weight * block.attention * (1 - _LINK_DISCOUNT * block.link_share)
    return min(max(round(scaled), 1), 255)
