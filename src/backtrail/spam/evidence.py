"""Signs of spam in a page's text. Each is strict, since it ranks a page down unasked."""

import re
from collections import Counter
from dataclasses import dataclass

from backtrail.page.languages import is_filler, language_of
from backtrail.page.model import Block, Rendition
from backtrail.page.urls import host_of, site_of
from backtrail.page.words import has_unspaced, words_of

PARKED = "it looks like a parked domain"
STUFFED = "it is stuffed with keywords"
LINK_FARM = "it looks like a link farm"

_MAX_CHARACTERS = 200_000
_PARKED_WORDS = 300  # a longer page is about parking
# Matched against folded words, in which the page's own name has become "this domain".
_PARKING = re.compile(
    r"\b(this (domain( name)?|web ?site|web ?page|page) (is|may be|might be|has been|was)"
    r"( \w+){0,2} (for sale|parked)|(buy|purchase|inquire about|own|get) this domain"
    r"|this domain( name)? (has expired|is expired|was recently registered|is pending renewal)"
    r"|(diese|this) domain( \w+){0,2} (zum verkauf|kaufen|erwerben|geparkt)"
    r"|(ce (nom de )?domaine|this domain)( \w+){1,2} (a vendre|en vente)"
    r"|((este|questo) dominio|this domain)( \w+){1,2} (a la venta|en venta|a venda|in vendita)"
    r"|(dit domein|deze domeinnaam|this domain) is te koop|этот домен (продается|припаркован))\b"
)
_PARKED_LINKS = re.compile(r"\b(related (searches|links)|sponsored (listings|links))\b")
_TRADES = {
    trade: frozenset(words.split())
    for trade, words in {
        "pills": "viagra cialis levitra tramadol xanax phentermine kamagra pills pharmacy",
        "gambling": "casino casinos poker slots betting roulette togel gacor",
        "loans": "payday loan loans forex",
        "fakes": "replica replicas rolex knockoff",
        "sex": "porn xxx escort escorts webcams hookup",
        "cheats": "warez keygen essay essays backlinks followers",
    }.items()
}
_MIN_WORDS = 60
_MIN_LINK_WORDS = 40
_KEYWORDS = 10
_NOT_PROSE = re.compile(r"[^\w\s,.|!-]|[\d_]")


@dataclass(frozen=True, slots=True)
class _Text:
    block: Block
    words: list[str]


def evidence_against(url: str, rendition: Rendition) -> str:
    """The reason to suspect a page; empty if there is none."""
    texts, room = [], _MAX_CHARACTERS
    for block in rendition.blocks:
        if room > 0:
            texts.append(_Text(block, words_of(block.text[:room])))
        room -= len(block.text)
    words = [word for text in texts for word in text.words]
    if len(words) < _PARKED_WORDS and _is_parked(url, rendition.title, words):
        return PARKED
    language = language_of(rendition.language, words[:500])
    links = [text for text in texts if text.block.link_share > 0.7]
    if _is_link_farm(links, len(words), language):
        return LINK_FARM
    stuffed = sum(len(text.words) for text in texts if _is_stuffed(text, language))
    return STUFFED if stuffed > len(words) / 3 else ""


def _is_parked(url: str, title: str, words: list[str]) -> bool:
    name = " ".join(words_of(site_of(host_of(url))))
    heading = " ".join(words_of(title)).removeprefix("www ")
    text = f" {heading} | {' '.join(words)} ".replace(f" {name} ", " this domain ")
    return bool(_PARKING.search(text) or (heading == name and _PARKED_LINKS.search(text)))


def _is_link_farm(links: list[_Text], page_words: int, language: str) -> bool:
    """Whether a page is mostly links, for several spam trades or of the same words reshuffled."""
    words = [word for text in links for word in text.words]
    if len(words) < max(_MIN_LINK_WORDS, page_words / 2):
        return False
    hits = [sum(word in trade for word in words) for trade in _TRADES.values()]
    if sum(hits) > len(words) / 12 and sum(count > sum(hits) / 12 for count in hits) >= 3:
        return True
    numbers = sum(word.replace(".", "").isdigit() for word in words)  # 18.04 is one word
    return (
        len(words) > max(200, 0.9 * page_words)
        and len(set(words)) < len(words) / 8
        and numbers < len(words) / 20  # or it is an index of versions or dates
        and _density(words, language) > 0.65
    )


def _is_stuffed(text: _Text, language: str) -> bool:
    """Whether a block repeats a few words, in long lines that are not sentences, lists or code."""
    words, raw = text.words, text.block.text
    return (
        len(words) >= max(_MIN_WORDS, 12 * len(raw.splitlines()))
        and len(set(words)) < len(words) / 3
        and _density(words, language) > 0.5
        and len(_NOT_PROSE.findall(raw)) < len(words) / 5
        and not has_unspaced(raw)
    )


def _density(words: list[str], language: str) -> float:
    """The share of the commonest keywords, less the share of filler words."""
    counts = Counter(words)
    fillers = sum(count for word, count in counts.items() if is_filler(word, language))
    keywords = [
        count
        for word, count in counts.most_common()
        if len(word) > 2 and word.isalpha() and not is_filler(word, language)
    ]
    return (sum(keywords[:_KEYWORDS]) - fillers) / len(words)
