"""From a query's words to the terms that may satisfy each of them, and what each is worth."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from backtrail.search import spelling
from backtrail.search.backend import Backend
from backtrail.search.languages import is_filler
from backtrail.search.query import Query
from backtrail.search.words import has_unspaced, term_of, units_of

MAX_NEEDS = 48  # of a pasted paragraph, the rarest words are enough
_UNSEEN_PAGES = 20  # in a tiny archive, being on every page does not make a word common
_FILLER_SHARE = 0.05
_GUESS_SHARE = 0.8  # what a guess is worth beside a word as typed
_DOUBT_SHARE = 0.4  # the same, when pages do have the word as typed
_RARE, _MUCH_COMMONER = 2, 10
_CANDIDATE_PIECES = 3000


@dataclass(slots=True)
class Need:
    """One word of the query. A page earns the weight of the best of its terms that it has."""

    weight: float  # what a page that lacks it is missing
    terms: dict[str, float] = field(default_factory=dict)

    def accept(self, other: "Need", share: float) -> None:
        for term, weight in other.terms.items():
            self.terms[term] = max(self.terms.get(term, 0), share * min(weight, self.weight))


@dataclass(frozen=True, slots=True)
class Needs:
    terms: list[str]
    weights: np.ndarray  # terms × needs, as shares of what the whole query is worth
    selective: list[str]  # a page with none of these terms is no candidate
    corrections: tuple[tuple[str, str], ...]


def needs_of(query: Query, backend: Backend, piece_counts: dict[str, int]) -> Needs:
    return _Reader(backend, piece_counts).read(query)


class _Reader:
    def __init__(self, backend: Backend, piece_counts: dict[str, int]) -> None:
        self._backend = backend
        self._piece_counts = piece_counts
        self._pieces = sum(piece_counts.values()) + _UNSEEN_PAGES
        self._counts: dict[str, int] = {}
        self._corrections: list[tuple[str, str]] = []

    def read(self, query: Query) -> Needs:
        loose = [unit for words in query.loose for unit in units_of(words)]
        quoted = [unit for phrase in query.required for unit in units_of(list(phrase.words))]
        needs = {unit: self._need(unit) for unit in dict.fromkeys([*loose, *quoted])}
        extra = []
        for word in [unit for unit in needs if unit not in quoted][:MAX_NEEDS]:
            if not has_unspaced(word):
                is_unfinished = query.is_unfinished and word == loose[-1]
                extra += self._add_guesses(word, needs[word], is_unfinished)
        for first, second in pairwise(loose[:MAX_NEEDS]):
            if not has_unspaced(first + second):
                self._add_joined(first + second, needs[first], needs[second])
        # Fillers cost time and add nothing, except that they place a quoted phrase.
        heaviest = max((need.weight for need in needs.values()), default=0)
        kept = [
            need
            for unit, need in needs.items()
            if need.weight > 2 * _FILLER_SHARE * heaviest or unit in quoted
        ]
        return self._tabulate([*kept, *extra])

    def _need(self, unit: str) -> Need:
        terms = [term_of(unit, language) for language in self._piece_counts]
        counts = self._backend.counts("terms", terms)
        self._counts.update(zip(terms, counts, strict=True))
        overall = max(sum(counts), 1) / self._pieces
        weights = {}
        for (language, pieces), term, count in zip(
            self._piece_counts.items(), terms, counts, strict=True
        ):
            # A word that most pages of one language have is common there, however few they are.
            share = max(overall, (count / (pieces + _UNSEEN_PAGES)) ** 2)
            weights[term] = -math.log(share) * (_FILLER_SHARE if is_filler(unit, language) else 1)
        found = {term: weights[term] for term in terms if self._counts[term]}
        if not found:
            return Need(min(weights.values(), default=0))
        return Need(found[max(found, key=self._counts.__getitem__)], found)

    def _count(self, need: Need) -> int:
        return sum(self._counts[term] for term in need.terms)

    def _add_guesses(self, word: str, need: Need, is_unfinished: bool) -> list[Need]:
        """Let `need` accept what `word` may stand for. Returns the second half of a split word."""
        count = self._count(need)
        guesses = {}
        if is_unfinished and len(word) >= (3 if count else 2):
            guesses = spelling.completions(self._backend, word)
        halves = None
        if count <= _RARE:
            halves = spelling.split(self._backend, word)
            if not halves:
                guesses |= spelling.corrections(self._backend, word)
        if halves:
            first, second = (self._need(half) for half in halves)
            second.accept(Need(need.weight, dict(need.terms)), 1)
            need.weight = first.weight
            need.terms = dict.fromkeys(need.terms, first.weight) | first.terms
        others = [self._need(guess) for guess, n in guesses.items() if n >= count * _MUCH_COMMONER]
        if others and not count and not halves:
            need.weight = others[0].weight
        for other in others:
            need.accept(other, _DOUBT_SHARE if count else _GUESS_SHARE)
        if not count and (halves or guesses):
            self._corrections.append((word, " ".join(halves) if halves else next(iter(guesses))))
        return [second] if halves else []

    def _add_joined(self, joined: str, first: Need, second: Need) -> None:
        whole = self._need(joined)
        first.accept(whole, _GUESS_SHARE)
        second.accept(whole, _GUESS_SHARE)

    def _tabulate(self, needs: list[Need]) -> Needs:
        needs.sort(key=lambda need: -need.weight)
        met = [need for need in needs if need.terms][:MAX_NEEDS]
        total = sum(need.weight for need in [*met, *(n for n in needs if not n.terms)])
        terms = list(dict.fromkeys(term for need in met for term in need.terms))
        weights = [[need.terms.get(term, 0) / total for need in met] for term in terms]
        return Needs(terms, np.array(weights), self._selective(met), tuple(self._corrections))

    def _selective(self, needs: list[Need]) -> list[str]:
        """The terms of the rarest words: half the query's weight, and more while that is cheap."""
        terms: list[str] = []
        weight_left, pieces = sum(need.weight for need in needs) / 2, 0
        for need in needs:
            pieces += self._count(need)
            if weight_left < 0 and pieces > _CANDIDATE_PIECES:
                break
            terms += need.terms
            weight_left -= need.weight
        return terms
