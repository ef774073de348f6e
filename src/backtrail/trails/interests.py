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
from backtrail.trails.interface import InterestsInterface
from backtrail.trails.method.need import Keyword
from backtrail.trails.method.terms import Bag, bag_of, cosine, readings_of
from backtrail.trails.model import Interest, Profile
from backtrail.trails.profile import current_interests, monthly_interests, near_ties, words_for
from backtrail.trails.steps import Steps

_CURRENT, _MONTHLY = 40, 12
_SAMPLE_LENGTH = 3000


class Interests(InterestsInterface, SearchHook, Forgetter):
    name = "interests"

    def __init__(self, core: Core, steps: Steps) -> None:
        self._core = core
        self._steps = steps
        self._settings = core.settings
        self._database = steps.database
        self._latest: dict[tuple[int, int], list[Keyword]] = {}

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
        monthly = islice(
            monthly_interests(self._database, self._core.get(SearchEngine).rarity), months
        )
        is_pruned = self._pruned()
        return Profile(
            is_on=True,
            current=_shown(self._current(), _CURRENT),
            months=tuple(
                (month, _shown([each for each in found if not is_pruned(each.term)], _MONTHLY))
                for month, found in monthly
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
        """Among results that score alike, those nearer to the profile come first."""
        runs = list(near_ties(results, lambda result: result.score))
        if len(runs) == len(results) or not self.is_on():
            return results
        if not (weights := {keyword.term: keyword.weight for keyword in self._current()}):
            return results
        for run in runs:
            if len(run) > 1:
                run.sort(key=lambda result: -cosine(self._opening(result), weights))
        return [result for run in runs for result in run]

    def _current(self) -> list[Keyword]:
        is_pruned = self._pruned()
        # Every search asks, so it is summed again only when the steps have changed.
        revision = self._steps.revision()
        if (found := self._latest.get(revision)) is None:
            found = current_interests(self._database, self._core.get(SearchEngine).rarity)
            self._latest = {revision: found}
        return [keyword for keyword in found if not is_pruned(keyword.term)]

    def _opening(self, result: Result) -> Bag:
        rendition = self._core.archive.versions.renditions.get(result.version)
        blocks = rendition.blocks if rendition else ()
        content = "\n".join(block.text for block in blocks if block.role is Role.CONTENT)
        text = f"{result.title}\n{result.snippet.text}\n{content[:_SAMPLE_LENGTH]}"
        return bag_of(text, language_of(rendition.language if rendition else "", words_of(text)))

    def _pruned(self) -> Callable[[str], bool]:
        digests = set(self._settings.column("SELECT digest FROM pruned_interests"))
        return lambda term: bool(digests) and self._digest(term) in digests

    def _digests(self, words: str) -> list[list[str]]:
        if not (readings := readings_of(words)):
            raise UsageError("Name an interest by its word.")
        return [[self._digest(term)] for terms in readings.values() for term in terms]

    def _digest(self, term: str) -> str:
        return keyed_digest(self._core.archive.key, "interest", term)[:16]


def _shown(keywords: list[Keyword], limit: int) -> tuple[Interest, ...]:
    weights: dict[str, float] = {}
    for keyword in keywords:
        weights.setdefault(keyword.word, round(keyword.weight / (keywords[0].weight or 1), 3))
    return tuple(Interest(*pair) for pair in islice(weights.items(), limit))
