"""A rendition made ready for the index. All of this is pure, so that workers can do it."""

import hashlib
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from backtrail.page.model import Block, Rendition, Role
from backtrail.page.urls import page_key
from backtrail.search.languages import language_of
from backtrail.search.series import series_of
from backtrail.search.words import terms_of, words_of

FULL_WEIGHT = 10
_BOILERPLATE_WEIGHT = 3
_LEAD_WEIGHT = 2
_LINK_DISCOUNT = 0.6  # a link's words are about the page that it points to
_PORTAL_LINK_SHARE = 0.4
_SAMPLE_LENGTH = 2000
_RESULT_PAGE = re.compile(r"[?&](q|query|s|k|search\w*|keywords?|text|wd)=[^&]|/search/?\?")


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
    words: str  # separated by spaces, like the terms
    terms: str
    hashes: bytes  # `term_hashes` of the terms

    @property
    def length(self) -> int:
        """In terms."""
        return len(self.hashes) // 4


@dataclass(frozen=True, slots=True)
class Document:
    sections: dict[int, Section]  # by a key that stays the same while the block does
    language: str
    is_portal: bool  # a front page, a listing or a page of search results
    series: int  # the same for all parts of an article
    continues: bool  # whether it links to a next part

    @property
    def is_bare(self) -> bool:
        return all(section.kind is not Kind.TEXT for section in self.sections.values())


def prepare(url: str, rendition: Rendition) -> Document:
    content = [block for block in rendition.blocks if block.role is Role.CONTENT]
    longest = sorted(content or rendition.blocks, key=lambda block: -len(block.text))[:20]
    sample = " ".join(block.text[:_SAMPLE_LENGTH] for block in longest)[:_SAMPLE_LENGTH]
    language = language_of(rendition.language, words_of(f"{sample} {rendition.title}"))
    address = unquote(page_key(url)).removeprefix("www.")
    texts = [
        (Kind.TITLE, FULL_WEIGHT, rendition.title),
        (Kind.ADDRESS, FULL_WEIGHT, address),
        *((Kind.TEXT, _weight(block), block.text) for block in rendition.blocks),
    ]
    sections = _sections(texts, language)
    is_portal = bool(_RESULT_PAGE.search(address)) or _link_share(content) > _PORTAL_LINK_SHARE
    series, continues = series_of(url, rendition)
    return Document(sections, language, is_portal, number_for(series), continues and not is_portal)


def lead_sections(leads: Iterable[str], language: str) -> dict[int, Section]:
    return _sections(((Kind.LEAD, _LEAD_WEIGHT, words) for words in leads), language)


def block_key(block: Block, language: str) -> int:
    """The key of this block's section."""
    return _key(Kind.TEXT, _weight(block), block.text, language)


def term_hashes(terms: str) -> np.ndarray:
    """One for each of `terms`, which are separated by spaces."""
    return np.fromiter(map(zlib.crc32, terms.encode().split()), "<u4")


def number_for(text: str) -> int:
    """A hash that fits SQLite's and numpy's integers."""
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _sections(texts: Iterable[tuple[Kind, int, str]], language: str) -> dict[int, Section]:
    sections = {}
    for kind, weight, text in texts:
        if words := words_of(text):
            terms = " ".join(terms_of(words, language))
            sections[_key(kind, weight, text, language)] = Section(
                kind, weight, len(text), " ".join(words), terms, term_hashes(terms).tobytes()
            )
    return sections


def _key(kind: Kind, weight: int, text: str, language: str) -> int:
    return number_for(f"{kind} {weight} {language} {text}")


def _weight(block: Block) -> int:
    weight = FULL_WEIGHT if block.role is Role.CONTENT else _BOILERPLATE_WEIGHT
    scaled = weight * block.attention * (1 - _LINK_DISCOUNT * block.link_share)
    return min(max(round(scaled), 1), 255)


def _link_share(blocks: list[Block]) -> float:
    linked = sum(block.link_share * len(block.text) for block in blocks)
    return linked / max(1, sum(len(block.text) for block in blocks))
