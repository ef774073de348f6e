"""From a query's words to the terms that may stand for each of them, and what each is worth."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from backtrail.page.languages import is_filler
from backtrail.page.subwords import MARK, identifiers_in, names_in
from backtrail.page.words import has_unspaced, stems_of, units_of
from backtrail.search import spelling
from backtrail.search.backend import Backend, Weights
from backtrail.search.query import Query

MAX_WORDS = 48  # of a pasted paragraph, the rarest words are enough
_MAX_TERMS = 256  # a cluster takes 1,024 clauses
_UNSEEN_PAGES = 20  # in a tiny archive, being on every page does not make a word common
_FILLER_SHARE = 0.05
_GUESS_SHARE = 0.8  # what a guess is worth beside a word as typed
_DOUBT_SHARE = 0.4  # the same, when the word as typed is about as common
_SUBWORD_SHARE = 0.6
_RARE, _MUCH_COMMONER = 2, 10
# A word may be two words run together if it is on less than this share, and number, of entries.
_UNCOMMON, _UNCOMMON_ENTRIES = 0.02, 300
_FEW_ENTRIES = 3000


@dataclass(slots=True)
class QueryTerm:
    """One word of the query. A page earns the weight of the best of its terms that it has."""

    weight: float  # what a page that lacks it is missing
    terms: dict[str, float] = field(default_factory=dict)
    is_filler: bool = False  # in the language where it is commonest
    filler_terms: set[str] = field(default_factory=set)

    def accept(self, other: "QueryTerm", share: float) -> None:
        for term, weight in other.terms.items():
            self.terms[term] = max(self.terms.get(term, 0), share * min(weight, self.weight))


@dataclass(frozen=True)
class QueryTerms:
    groups: Weights = ()  # as shares of what the whole query is worth, the rarest word first
    length: int = 1  # the number of words that are not fillers, and at least 1
    selective: tuple[str, ...] = ()  # a page with none of these terms is no result
    corrections: tuple[tuple[str, str], ...] = ()
    phrases: tuple[tuple[str, ...], ...] = ()

    @cached_property
    def terms(self) -> list[str]:
        return list(dict.fromkeys(term for group in self.groups for term, _ in group))

    @cached_property
    def weights(self) -> np.ndarray:
        """A table of `terms` by `groups`."""
        groups = list(map(dict, self.groups))
        table = [[group.get(term, 0) for group in groups] for term in self.terms]
        return np.reshape(table, (len(self.terms), len(groups)))

    @cached_property
    def points(self) -> dict[str, int]:
        """What each term is worth, in whole numbers, whose sums do not depend on their order."""
        points = (self.weights.sum(axis=1) * 1e9).astype(np.int64)
        return dict(zip(self.terms, points.tolist(), strict=True))

    @property
    def language(self) -> str:
        """The language in which the archive has the most of the query."""
        worth: Counter[str] = Counter()
        for term, points in self.points.items():
            worth[term.partition(":")[0]] += points
        return max(worth, key=worth.__getitem__)


def query_terms(query: Query, backend: Backend, sizes: Mapping[str, int]) -> QueryTerms:
    """Find the terms for a query's words. `sizes` are the numbers of entries, by language."""
    return _Reader(backend, sizes).read(query) if sizes else QueryTerms()


def by_query_term(strengths: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """From each term's strength in some places, each word's worth there: that of its best term."""
    worth = np.zeros((weights.shape[1], strengths.shape[1]))
    for term, word in zip(*np.nonzero(weights), strict=True):
        np.maximum(worth[word], strengths[term] * weights[term, word], out=worth[word])
    return worth


class _Reader:
    def __init__(self, backend: Backend, sizes: Mapping[str, int]) -> None:
        self._backend = backend
        self._sizes = sizes
        self._entries = sum(sizes.values()) + _UNSEEN_PAGES
        self._frequencies: dict[str, int] = {}
        self._language = ""
        self._corrections: list[tuple[str, str]] = []

    def read(self, query: Query) -> QueryTerms:
        loose = [unit for words in query.loose for unit in units_of(words)]
        quoted = [unit for phrase in query.required for unit in units_of(list(phrase.words))]
        self._language = self._language_of([*loose, *quoted])
        words = {unit: self._look_up(unit) for unit in dict.fromkeys([*loose, *quoted])}
        names = map(self._look_up, dict.fromkeys(names_in(query.text)[:MAX_WORDS]))
        extra = [name for name in names if name.terms]
        identifiers = identifiers_in(query.text)
        for unit in [unit for unit in words if unit not in quoted][:MAX_WORDS]:
            if not has_unspaced(unit) and not (word := words[unit]).is_filler:
                self._add_other_forms(unit, word)
                is_unfinished = query.is_unfinished and unit == loose[-1]
                extra += self._add_guesses(unit, word, is_unfinished)
                if not word.terms and unit in identifiers:
                    extra += self._split(word, identifiers[unit])
        for first, second in pairwise(loose[:MAX_WORDS]):
            if not has_unspaced(first + second) and not words[first].is_filler:
                joined = self._look_up(first + second)
                words[first].accept(joined, _GUESS_SHARE)
                words[second].accept(joined, _GUESS_SHARE)
        # Fillers cost time and add nothing, unless they are quoted or all there is.
        if not extra and all(word.is_filler for word in words.values()):
            for word in words.values():
                word.terms = dict.fromkeys(word.terms, word.weight)
        else:
            for word in (word for unit, word in words.items() if unit not in quoted):
                word.terms = {t: w for t, w in word.terms.items() if t not in word.filler_terms}
        return self._finish([*words.values(), *extra], query)

    def _terms_of(self, unit: str) -> list[str]:
        """Its term in each of the archive's languages. It notes their frequencies."""
        terms = [stems_of(language)[unit] for language in self._sizes]
        if new := [term for term in terms if term not in self._frequencies]:
            self._frequencies.update(zip(new, self._backend.frequencies("terms", new), strict=True))
        return terms

    def _look_up(self, unit: str) -> QueryTerm:
        terms = self._terms_of(unit)
        usual = max(terms, key=self._frequencies.__getitem__)
        overall = max(sum(map(self._frequencies.__getitem__, terms)), 1) / self._entries
        weights, fillers = {}, set()
        for (language, size), term in zip(self._sizes.items(), terms, strict=True):
            if not (self._frequencies[term] or term == usual):
                continue
            # A word that most pages of one language have is common there, however few they are.
            share = max(overall, (self._frequencies[term] / (size + _UNSEEN_PAGES)) ** 2)
            # The root, because a rare word is also the likeliest to be misremembered.
            weights[term] = math.sqrt(-math.log(min(share, 0.999)))
            if is_filler(unit, language) or is_filler(unit, self._language):
                weights[term] *= _FILLER_SHARE
                fillers.add(term)
        found = weights if self._frequencies[usual] else {}
        return QueryTerm(weights[usual], found, usual in fillers, fillers)

    def _language_of(self, units: list[str]) -> str:
        """The language in which most of the words are commonest.

        Its stop words are stop words in any page.
        """
        usual = (max(self._terms_of(unit), key=self._frequencies.__getitem__) for unit in units)
        votes = Counter(term.partition(":")[0] for term in usual if self._frequencies[term])
        return next((name for name, n in votes.items() if 3 * n > 2 * votes.total()), "")

    def _frequency(self, word: QueryTerm) -> int:
        return sum(self._frequencies[term] for term in word.terms)

    def _add_other_forms(self, unit: str, word: QueryTerm) -> None:
        for variant in spelling.variants(unit):
            word.accept(self._look_up(variant), 1)
        for form in spelling.with_other_prefixes(self._backend, unit):
            word.accept(self._look_up(form), _GUESS_SHARE)
        word.accept(self._look_up(MARK + unit), _SUBWORD_SHARE if word.terms else 1)

    def _add_guesses(self, unit: str, word: QueryTerm, is_unfinished: bool) -> list[QueryTerm]:
        """Let `word` accept what `unit` may stand for. Returns the second half of a split word."""
        [count] = self._backend.frequencies("words", [unit])
        guesses: dict[str, int] = {}
        pairs: dict[tuple[str, str], int] = {}
        if count <= _RARE:
            near = spelling.corrections(self._backend, unit)
            least = _MUCH_COMMONER * self._frequency(word) if count else 0
            guesses = {guess: n for guess, n in near.items() if n > least}
        if is_unfinished and len(unit) >= (3 if count else 2):
            guesses |= spelling.completions(self._backend, unit)
        guesses = {guess: n for guess, n in guesses.items() if self._look_up(guess).terms}
        if count <= _RARE + min(self._entries * _UNCOMMON, _UNCOMMON_ENTRIES):
            pairs = spelling.splits(self._backend, unit, least=count + 1)
        is_unknown = not word.terms
        if pairs and max(pairs.values()) >= max(guesses.values(), default=0):
            pair = max(pairs, key=pairs.__getitem__)
            if is_unknown:
                self._corrections.append((unit, " ".join(pair)))
            return self._split(word, list(pair))
        if guesses and is_unknown:
            self._corrections.append((unit, max(guesses, key=guesses.__getitem__)))
        for guess, n in guesses.items():
            share = _GUESS_SHARE if n > count * _MUCH_COMMONER else _DOUBT_SHARE
            likelihood = (n / max(count, *guesses.values())) ** 0.25
            word.accept(self._look_up(guess), share * likelihood)
        if guesses:
            word.weight = max(word.terms.values(), default=word.weight)
        return []

    def _split(self, word: QueryTerm, units: list[str]) -> list[QueryTerm]:
        """Make `word` the first of several, each of which the unsplit word meets as well."""
        first, *rest = parts = [self._look_up(unit) for unit in units]
        for unit, part in zip(units, parts, strict=True):
            part.accept(self._look_up(MARK + unit), 1)
            part.accept(word, 1)
        word.weight, word.terms = first.weight, first.terms
        return rest

    def _finish(self, words: list[QueryTerm], query: Query) -> QueryTerms:
        words.sort(key=lambda word: -word.weight)
        met = [word for word in words if word.terms][:MAX_WORDS]
        for word in met:
            heaviest = sorted(word.terms.items(), key=lambda item: -item[1])
            word.terms = dict(heaviest[: _MAX_TERMS // len(met)])
        total = sum(word.weight for word in [*met, *(w for w in words if not w.terms)])
        return QueryTerms(
            tuple(tuple((term, w / total) for term, w in word.terms.items()) for word in met),
            sum(not word.is_filler for word in words) or 1,
            self._selective(met),
            tuple(self._corrections),
            tuple(phrase.words for phrase in query.required if phrase.field == "words"),
        )

    def _selective(self, words: list[QueryTerm]) -> tuple[str, ...]:
        """The terms of the rarest words: half the query's weight, and more while they are few."""
        terms: list[str] = []
        weight_left, entries = sum(word.weight for word in words) / 2, 0
        for word in words:
            entries += self._frequency(word)
            if weight_left < 0 and entries > _FEW_ENTRIES:
                break
            terms += word.terms
            weight_left -= word.weight
        return tuple(terms)
