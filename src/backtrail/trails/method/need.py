"""Weighs the evidence of a trail's steps into one need.

The paper counts terms. Here they also weigh by their rarity, by whether the reader typed them, by
the time spent reading them and by how late in the trail they came.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple

from backtrail.page.words import words_of
from backtrail.trails.interface import Need
from backtrail.trails.method.evidence import Evidence, Passage
from backtrail.trails.method.stop_words import is_stop_word
from backtrail.trails.method.summary import summarise
from backtrail.trails.method.terms import Bag, Rarity, bag_of, dot, norm, spellings

_TYPED, _REACHED, _LEFT, _LINK = 1.0, 1.0, 0.5, 0.25
_CLOSE = 1.5
_DAMPING = 0.85  # the tenth mention of a word says less than the first
_FADING = 0.4  # for each later step
_GLANCE_SECONDS, _PAGE_SECONDS = 5, 30
_PROFILE_TERMS, _SHOWN_TERMS, _KEYWORDS = 400, 12, 30
_NAME_LENGTH = 80


class WeightedEvidence(NamedTuple):
    """A step's evidence, with how reliable each block of the page reached has proved."""

    evidence: Evidence
    reliabilities: Mapping[int, float]  # n/N for the blocks of the page reached


class Keyword(NamedTuple):
    term: str
    word: str
    weight: float


def need_of(steps: Sequence[WeightedEvidence], rarity: Rarity, *, with_text: bool = False) -> Need:
    """Infer a need's name, terms and text from a trail's steps, given in the order followed."""
    weights = weigh(steps, rarity)
    evidence = [step.evidence for step in steps]
    written: dict[str, str] = {}
    terms = [term for term in weights if _is_word(term)][: 2 * _SHOWN_TERMS]
    for each in reversed(evidence):
        if not written.keys() >= set(terms):
            written = _spellings(each) | written
    labels = (written[t] for t in terms if t in written and _is_label(t, written[t]))
    words = tuple(dict.fromkeys(labels))[:_SHOWN_TERMS]
    name = _name(evidence, weights) or ", ".join(words[:3])
    return Need(name, words, summarise(evidence, weights) if with_text else "")


def weigh(steps: Sequence[WeightedEvidence], rarity: Rarity) -> dict[str, float]:
    """Weigh the terms of the steps, and return the heaviest, in order."""
    parts = [
        (share * _engagement(step.evidence) / (1 + _FADING * later), bag)
        for later, step in enumerate(reversed(steps))
        for share, bag in _parts(step)
    ]
    terms = sorted({term for _, bag in parts for term in bag})
    rarities = dict(zip(terms, rarity(terms), strict=True))
    weights: defaultdict[str, float] = defaultdict(float)
    for share, bag in parts:
        weighed = {term: count**_DAMPING * rarities[term] for term, count in bag.items()}
        length = norm(weighed) or 1
        for term, weight in weighed.items():
            weights[term] += share * weight / length
    return {term: weights[term] for term in nlargest(_PROFILE_TERMS, terms, weights.__getitem__)}


def keywords(evidence: Evidence) -> list[Keyword]:
    """The terms that a step is indexed under: its link's and its heaviest, ignoring rarity."""
    weights = weigh([WeightedEvidence(evidence, {})], lambda terms: [1.0] * len(terms))
    linking = bag_of(f"{evidence.anchor_text}\n{evidence.title}", evidence.language)
    written = _spellings(evidence)
    return [
        Keyword(term, written[term], weights.get(term, 0) * _is_label(term, written[term]))
        for term in dict.fromkeys([*list(weights)[:_KEYWORDS], *linking])
        if term in written
    ]


def _parts(step: WeightedEvidence) -> list[tuple[float, Bag]]:
    evidence, language = step.evidence, step.evidence.language
    link = f"{evidence.anchor}\n{evidence.title}\n{evidence.context}"
    return [
        (_TYPED, bag_of("\n".join(evidence.queries), language)),
        (_LINK, bag_of(link, language)),
        (_LEFT, _sum(evidence.left, {}, language)),
        (_REACHED, _sum(evidence.reached, step.reliabilities, language)),
    ]


def _sum(passages: Iterable[Passage], reliabilities: Mapping[int, float], language: str) -> Bag:
    total: defaultdict[str, float] = defaultdict(float)
    for passage in passages:
        weight = reliabilities.get(passage.block, 1) * (_CLOSE if passage.is_close else 1)
        weight *= 1 + min(passage.seconds / _GLANCE_SECONDS, 3)
        for term, count in bag_of(passage.text, language).items():
            total[term] += weight * count
    return total


def _engagement(evidence: Evidence) -> float:
    """A step's weight by its reading time. A page left at once counts little."""
    if evidence.seconds is None:
        return 1.0
    return min(max(math.sqrt(evidence.seconds / _PAGE_SECONDS), 0.1), 2.0)


def _name(evidence: Sequence[Evidence], weights: Bag) -> str:
    """Name a need by the query that fits it best or, with no query, the best anchor or title."""
    typed = [(query, each.language) for each in evidence for query in each.queries]
    linked = [(text, each.language) for each in evidence for text in (each.title, each.anchor)]

    def fit(label: tuple[str, str]) -> float:
        bag = bag_of(*label)
        return dot(bag, weights) / (norm(bag) or 1) / max(len(label[0]) / _NAME_LENGTH, 1)

    return max(typed or linked, key=fit, default=("", ""))[0]


def _spellings(evidence: Evidence) -> dict[str, str]:
    passages = (passage.text for passage in (*evidence.reached, *evidence.left))
    text = "\n".join([*evidence.queries, evidence.title, evidence.anchor_text, *passages])
    return spellings(text, evidence.language)


def _is_label(term: str, written: str) -> bool:
    return _is_word(term) and not is_stop_word("".join(words_of(written)), term.partition(":")[0])


def _is_word(term: str) -> bool:
    """Whether a term is more than a number or a single letter."""
    stem = term.partition(":")[2]
    return len(stem) > 1 and any(map(str.isalpha, stem))
