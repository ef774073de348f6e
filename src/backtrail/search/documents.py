"""A rendition made ready for the index. All of this is pure, so that workers can do it."""

import re
from dataclasses import dataclass
from itertools import chain

from backtrail.page.languages import language_of
from backtrail.page.model import Block, Rendition, Role
from backtrail.page.words import words_of
from backtrail.search import positions
from backtrail.search.backend import Tokens
from backtrail.search.sections import (
    FULL_WEIGHT,
    REPEATS,
    Kind,
    Section,
    readable_address,
    sections_of,
)
from backtrail.search.series import series_of
from backtrail.store.digests import short_hash

_PORTAL_LINK_SHARE = 0.4
_SAMPLE_LENGTH = 2000
_RESULT_PAGE = re.compile(r"[?&](q|query|s|k|search\w*|keywords?|text|wd)=[^&]|/search/?\?")


@dataclass(frozen=True)
class Document:
    tokens: Tokens
    digest: int  # changes whenever the tokens do
    language: str
    is_portal: bool  # a front page, a listing or a page of search results
    series: int  # the same for all parts of an article
    continues: bool  # whether it links to a next part
    is_bare: bool  # it has no text but its title and address


def prepare(url: str, rendition: Rendition) -> Document:
    content = [block for block in rendition.blocks if block.role is Role.CONTENT]
    longest = sorted(content or rendition.blocks, key=lambda block: -len(block.text))[:20]
    sample = " ".join(block.text[:_SAMPLE_LENGTH] for block in longest)[:_SAMPLE_LENGTH]
    language = language_of(rendition.language, words_of(f"{sample} {rendition.title}"))
    sections = sections_of(url, rendition, language)
    is_result_page = bool(_RESULT_PAGE.search(readable_address(url)))
    is_portal = is_result_page or _link_share(content) > _PORTAL_LINK_SHARE
    series, continues = series_of(url, rendition)
    return Document(
        tokens=tokens_of(sections),
        digest=short_hash(f"{language} {[section[:4] for section in sections]}"),
        language=language,
        is_portal=is_portal,
        series=short_hash(series),
        continues=continues and not is_portal,
        is_bare=all(section.kind is not Kind.TEXT for section in sections),
    )


def tokens_of(sections: list[Section]) -> Tokens:
    # The engine only picks candidates, so it is enough that boilerplate counts a term once.
    strong = [s.terms * REPEATS[s.kind] for s in sections if s.weight * 2 > FULL_WEIGHT]
    weak = dict.fromkeys(chain(*(s.terms for s in sections if s.weight * 2 <= FULL_WEIGHT)))
    titles = [s for s in sections if s.kind is Kind.TITLE]
    return Tokens(
        words=[" ".join(s.words) for s in sections if s.kind in (Kind.TEXT, Kind.TITLE)],
        title=[" ".join(tokens) for title in titles for tokens in (title.words, title.terms)],
        terms=" ".join(map(" ".join, (*strong, weak))),
        positions=positions.pack(sections),
    )


def _link_share(blocks: list[Block]) -> float:
    linked = sum(block.link_share * len(block.text) for block in blocks)
    return linked / max(1, sum(len(block.text) for block in blocks))
