"""The interest profile, which the user can read, prune and turn off, and which breaks near-ties."""

from collections.abc import Callable, Sequence
from itertools import islice

from backtrail.core import Core
from backtrail.errors import UsageError
from backtrail.page.languages import language_of
from backtrail.page.model import Role
from backtrail.page.words import words_of
from backtrail.search.engine import SearchEngine
from backtrail.search.results import Result
from backtrail.search.service import SearchHook
from backtrail.store.digests import keyed_digest
from backtrail.store.eraser import Forgetter, Plan
from backtrail.store.erasure import Erasure
from backtrail.trails.interface import Interest, InterestsInterface, Profile
from backtrail.trails.method.terms import Bag, bag_of, cosine, terms_by_word
from backtrail.trails.profile import (
    Topics,
    distinct,
    latest_steps,
    steps_by_month,
    topics_of,
    words_for,
)
from backtrail.trails.steps import Steps
from backtrail.ui.hiding import hidden_hosts

_CURRENT, _MONTHLY = 40, 12
_SAMPLE_LENGTH = 3000
_NEAR_TIE = 0.03  # of a score


class Interests(InterestsInterface, SearchHook, Forgetter):
    """Builds the interest profile from followed links, and breaks near-ties in search with it."""

    name = "interests"

    def __init__(self, core: Core) -> None:
        self._core = core
        self._settings = core.settings
        self._database = core.get(Steps).database
        self._latest: dict[tuple[int, tuple[str, ...]], Topics] = {}

    def apply(self, erasure: Erasure, plan: Plan) -> None:
        self._latest = {}

    def is_on(self) -> bool:
        return not self._settings.value("SELECT 1 FROM interests_off")

    def turn(self, on: bool) -> None:
        self._settings.execute(
            "DELETE FROM interests_off" if on else "INSERT OR IGNORE INTO interests_off VALUES (1)"
        )

    def profile(self, months: int = 12) -> Profile:
        if not self.is_on():
            return Profile(is_on=False)
        is_pruned, rarity = self._pruned(), self._core.get(SearchEngine).rarity
        monthly = (
            (month, topics_of(self._database, steps, rarity, fade=False))
            for month, steps in steps_by_month(self._database, hidden_hosts(self._core))
        )
        return Profile(
            is_on=True,
            current=_top_interests(self._current(), is_pruned, _CURRENT),
            months=tuple(
                (month, _top_interests(topics, is_pruned, _MONTHLY))
                for month, topics in islice(monthly, months)
            ),
            pruned=tuple(sorted(set(words_for(self._database, is_pruned)))),
        )

    def prune(self, words: str) -> None:
        sql = "INSERT OR IGNORE INTO pruned_interests VALUES (?)"
        self._settings.execute_many(sql, self._digests(words))

    def restore(self, words: str) -> None:
        sql = "DELETE FROM pruned_interests WHERE digest = ?"
        self._settings.execute_many(sql, self._digests(words))

    def reorder(self, results: Sequence[Result]) -> Sequence[Result]:
        """Reorder results that score alike, so that those nearer to the profile come first."""
        runs = near_ties(results)
        if len(runs) == len(results) or not self.is_on():
            return results
        is_pruned = self._pruned()
        weights = {term: w for term, w in self._current().terms.items() if not is_pruned(term)}
        if not weights:
            return results
        for run in runs:
            if len(run) > 1:
                run.sort(key=lambda result: -cosine(self._terms_of(result), weights))
        return [result for run in runs for result in run]

    def _current(self) -> Topics:
        # Every search asks, so it is summed again only when the steps have changed.
        steps = latest_steps(self._database, hidden_hosts(self._core))
        key = self._database.revision, steps
        if (topics := self._latest.get(key)) is None:
            rarity = self._core.get(SearchEngine).rarity
            topics = topics_of(self._database, steps, rarity, fade=True)
            self._latest = {key: topics}
        return topics

    def _terms_of(self, result: Result) -> Bag:
        rendition = self._core.archive.versions.renditions.get(result.version)
        blocks = rendition.blocks if rendition else ()
        content = "\n".join(block.text for block in blocks if block.role is Role.CONTENT)
        text = f"{result.title}\n{result.snippet.text}\n{content[:_SAMPLE_LENGTH]}"
        return bag_of(text, language_of(rendition.language if rendition else "", words_of(text)))

    def _pruned(self) -> Callable[[str], bool]:
        digests = set(self._settings.column("SELECT digest FROM pruned_interests"))
        return lambda term: bool(digests) and self._digest(term) in digests

    def _digests(self, words: str) -> list[list[str]]:
        if not (by_word := terms_by_word(words)):
            raise UsageError("Name an interest by its word.")
        return [[self._digest(term)] for terms in by_word.values() for term in terms]

    def _digest(self, term: str) -> str:
        return keyed_digest(self._core.archive.key, "interest", term)[:16]


def near_ties(ranked: Sequence[Result]) -> list[list[Result]]:
    """Split a ranking into runs whose scores are nearly that of the run's first."""
    runs: list[list[Result]] = []
    for result in ranked:
        if not (runs and (1 - _NEAR_TIE) * runs[-1][0].score < result.score <= runs[-1][0].score):
            runs.append([])
        runs[-1].append(result)
    return runs


def _top_interests(
    topics: Topics, is_pruned: Callable[[str], bool], limit: int
) -> tuple[Interest, ...]:
    kept = (each for each in topics.phrases if not any(map(is_pruned, each.terms.split())))
    phrases = list(islice(distinct(kept), limit))
    return tuple(Interest(each.text, round(each.weight / phrases[0].weight, 3)) for each in phrases)
