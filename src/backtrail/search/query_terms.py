"""From a query's words to the terms that may satisfy each of them, and what each is worth."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from backtrail.page.languages import is_filler
from backtrail.page.words import has_unspaced, term_of, units_of
from backtrail.search import spelling
from backtrail.search.backend import Backend
from backtrail.search.query import Query

MAX_NEEDS = 48  # of a pasted paragraph, the rarest words are enough
_UNSEEN_PAGES = 20  # in a tiny archive, being on every page does not make a word common
_FILLER_SHARE = 0.05
_GUESS_SHARE = 0.8  # what a guess is worth beside a word as typed
_DOUBT_SHARE = 0.4  # the same, when the word as typed is about as common
_RARE, _MUCH_COMMONER = 2, 10
_UNCOMMON = 0.02  # a word on fewer pages than this may be two words run together
_CANDIDATE_PIECES = 3000


@dataclass(slots=True)
class Need:
    """One word of the query. A page earns the weight of the best of its terms that it has."""

    weight: float  # what a page that lacks it is missing
    terms: dict[str, float] = field(default_factory=dict)
    is_filler: bool = False  # in the language where it is commonest
    filler_terms: set[str] = field(default_factory=set)

    def accept(self, other: "Need", share: float) -> None:
        for term, weight in other.terms.items():
            self.terms[term] = max(self.terms.get(term, 0), share * min(weight, self.weight))


@dataclass(frozen=True)
class Needs:
    terms: list[str]
    weights: np.ndarray  # terms × needs, as shares of what the whole query is worth
    length: int  # the number of words that are not fillers, and at least 1
    selective: list[str]  # a page with none of these terms is no candidate
    corrections: tuple[tuple[str, str], ...]
    phrases: list[tuple[str, ...]]

    @cached_property
    def points(self) -> dict[str, int]:
        """What each term is worth, in whole numbers, whose sums do not depend on their order."""
        points = (self.weights.sum(axis=1) * 1e9).astype(np.int64)
        return dict(zip(self.terms, points.tolist(), strict=True))


def needs_of(query: Query, backend: Backend, piece_counts: dict[str, int]) -> Needs:
    if not piece_counts:
        return Needs([], np.zeros((0, 0)), 1, [], (), [])
    return _Reader(backend, piece_counts).read(query)


def by_need(strengths: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """From each term's strength in some places, each need's worth there: that of its best term."""
    worth = np.zeros((weights.shape[1], strengths.shape[1]))
    for term, need in zip(*np.nonzero(weights), strict=True):
        np.maximum(worth[need], strengths[term] * weights[term, need], out=worth[need])
    return worth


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
            if not has_unspaced(word) and not needs[word].is_filler:
                is_unfinished = query.is_unfinished and word == loose[-1]
                extra += self._add_guesses(word, needs[word], is_unfinished)
        for first, second in pairwise(loose[:MAX_NEEDS]):
            if not has_unspaced(first + second) and not needs[first].is_filler:
                self._add_joined(first + second, needs[first], needs[second])
        # Fillers cost time and add nothing, unless they are quoted or all there is.
        if all(need.is_filler for need in needs.values()):
            for need in needs.values():
                need.terms = dict.fromkeys(need.terms, need.weight)
        else:
            for need in (need for unit, need in needs.items() if unit not in quoted):
                need.terms = {t: w for t, w in need.terms.items() if t not in need.filler_terms}
        return self._tabulate([*needs.values(), *extra], query)

    def _need(self, unit: str) -> Need:
        terms = [term_of(unit, language) for language in self._piece_counts]
        counts = self._backend.counts("terms", terms)
        self._counts.update(zip(terms, counts, strict=True))
        overall = max(sum(counts), 1) / self._pieces
        weights, fillers = {}, set()
        for (language, pieces), term in zip(self._piece_counts.items(), terms, strict=True):
            # A word that most pages of one language have is common there, however few they are.
            share = max(overall, (self._counts[term] / (pieces + _UNSEEN_PAGES)) ** 2)
            # The root, because a rare word is also the likeliest to be misremembered.
            weights[term] = math.sqrt(-math.log(share))
            if is_filler(unit, language):
                weights[term] *= _FILLER_SHARE
                fillers.add(term)
        found = {term: weight for term, weight in weights.items() if self._counts[term]}
        usual = max(terms, key=self._counts.__getitem__)
        return Need(weights[usual], found, usual in fillers, fillers)

    def _count(self, need: Need) -> int:
        return sum(self._counts[term] for term in need.terms)

    def _add_guesses(self, word: str, need: Need, is_unfinished: bool) -> list[Need]:
        """Let `need` accept what `word` may stand for. Returns the second half of a split word."""
        for variant in spelling.variants(word):
            need.accept(self._need(variant), 1)
        [count] = self._backend.counts("words", [word])
        guesses: dict[str, int] = {}
        pairs: dict[tuple[str, str], int] = {}
        if count <= _RARE:
            near = spelling.corrections(self._backend, word)
            least = _MUCH_COMMONER * self._count(need) if count else 0
            guesses = {guess: n for guess, n in near.items() if n > least}
        if is_unfinished and len(word) >= (3 if count else 2):
            guesses |= spelling.completions(self._backend, word)
        if count <= _RARE + self._pieces * _UNCOMMON:
            pairs = spelling.splits(self._backend, word, least=count + 1)
        is_unknown = not need.terms
        if pairs and max(pairs.values()) >= max(guesses.values(), default=0):
            pair = max(pairs, key=pairs.__getitem__)
            if is_unknown:
                self._corrections.append((word, " ".join(pair)))
            return self._split(need, pair)
        if guesses and is_unknown:
            self._corrections.append((word, max(guesses, key=guesses.__getitem__)))
        for guess, n in guesses.items():
            share = _GUESS_SHARE if n > count * _MUCH_COMMONER else _DOUBT_SHARE
            likelihood = (n / max(count, *guesses.values())) ** 0.25
            need.accept(self._need(guess), share * likelihood)
        if guesses:
            need.weight = max(need.terms.values(), default=need.weight)
        return []

    def _split(self, need: Need, pair: tuple[str, str]) -> list[Need]:
        """Make `need` the first of two, each of which the unsplit word meets as well."""
        first, second = halves = [self._need(half) for half in pair]
        for half in halves:
            half.accept(need, 1)
        need.weight, need.terms = first.weight, first.terms
        return [second]

    def _add_joined(self, joined: str, first: Need, second: Need) -> None:
        whole = self._need(joined)
        first.accept(whole, _GUESS_SHARE)
        second.accept(whole, _GUESS_SHARE)

    def _tabulate(self, needs: list[Need], query: Query) -> Needs:
        needs.sort(key=lambda need: -need.weight)
        met = [need for need in needs if need.terms][:MAX_NEEDS]
        total = sum(need.weight for need in [*met, *(n for n in needs if not n.terms)])
        terms = list(dict.fromkeys(term for need in met for term in need.terms))
        weights = [[need.terms.get(term, 0) / total for need in met] for term in terms]
        table = np.reshape(weights, (len(terms), len(met)))
        phrases = [phrase.words for phrase in query.required if phrase.field == "words"]
        length = sum(not need.is_filler for need in needs) or 1
        return Needs(terms, table, length, self._selective(met), tuple(self._corrections), phrases)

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
