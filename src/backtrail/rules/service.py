"""Changes of rules, carried through to what is already in the archive."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from backtrail.core import Core
from backtrail.forget.interface import Preview
from backtrail.forget.service import Forgetting
from backtrail.ingest.privacy.rules import Action, Rule, RuleSet
from backtrail.page.urls import is_within
from backtrail.rules.interface import RulesInterface
from backtrail.search.indexing.indexer import Indexer
from backtrail.search.service import Searcher
from backtrail.store.eraser import ForgetRequest, Forgetter, Plan
from backtrail.store.erasure import Erasure


class Rules(RulesInterface, Forgetter):
    name = "skips"

    def __init__(self, core: Core) -> None:
        self._core = core
        self._archive = core.archive
        self._policy = core.policy

    def all(self) -> list[Rule]:
        return list(self._policy.rules)

    def add(self, pattern: str, action: Action) -> Rule:
        with self._reindexing():
            return self._policy.add(pattern, action)

    def remove(self, pattern: str) -> Rule:
        with self._reindexing():
            return self._policy.remove(pattern)

    def preview_erasing(self, rule: Rule) -> Preview:
        rules, alone = self._policy.rules, RuleSet([rule])

        def decides(url: str, media_type: str = "text/html") -> bool:
            return bool(alone.deciding(url, media_type)) and rules.deciding(url, media_type) == rule

        captures = self._archive.catalog.addresses()
        chosen = [
            capture_id for capture_id, url, media_type in captures if decides(url, media_type)
        ]
        return self._core.get(Forgetting).preview_request(ForgetRequest(chosen, is_skipped=decides))

    def restore_defaults(self) -> None:
        self._policy.restore_defaults()

    def why(self, url: str) -> tuple[Action, str]:
        verdict = self._policy.why(url)
        return verdict.action, verdict.reason

    def pause(self, until: datetime | None = None) -> None:
        self._policy.pause(until)

    def resume(self) -> None:
        self._policy.resume()

    def plan(self, erasure: Erasure, request: ForgetRequest) -> Plan:
        """A site that was always skipped has no page that would take its entry along."""
        sites = [site for selection in request.selections if (site := selection.whole_site)]
        skipped = (skip.host for skip in self._policy.skips.recent())
        hosts = [host for host in skipped if any(is_within(host, site) for site in sites)]
        return Plan(
            [f"{host} leaves the list of skipped sites." for host in hosts], {"hosts": hosts}
        )

    def apply(self, erasure: Erasure, plan: Plan) -> None:
        self._policy.skips.erase([*erasure.hosts, *plan.keys.get("hosts", ())])

    @contextmanager
    def _reindexing(self) -> Iterator[None]:
        before = self._unindexed()
        yield
        if changed := before ^ self._unindexed():
            self._core.get(Indexer).requeue(changed)
            self._core.get(Searcher).settle()

    def _unindexed(self) -> set[str]:
        if self._policy.indexes_everything:
            return set()
        visits = self._archive.catalog.all_visits()
        return {v.id for v in visits if not self._policy.indexes(v.url, v.media_type)}
