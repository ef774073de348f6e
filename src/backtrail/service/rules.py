"""Changes of rules, carried through to what is already in the archive."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from backtrail.archive.archive import Archive
from backtrail.archive.erasure import Erasure
from backtrail.archive.selection import Selection
from backtrail.capture.privacy.policy import Policy
from backtrail.capture.privacy.rules import Action, Rule, RuleSet
from backtrail.page.urls import is_within
from backtrail.service.background.indexer import Indexer
from backtrail.service.forgetting import Forgetting
from backtrail.service.library import Library
from backtrail.service.reports import Preview


class Rules:
    def __init__(
        self,
        archive: Archive,
        policy: Policy,
        indexer: Indexer,
        library: Library,
        forgetting: Forgetting,
    ) -> None:
        self._archive = archive
        self._policy = policy
        self._indexer = indexer
        self._library = library
        self._forgetting = forgetting
        forgetting.on_preview(self._describe_skips)
        forgetting.on_forget(self._forget_skips)

    def all(self) -> list[Rule]:
        return list(self._policy.rules)

    def add(self, pattern: str, action: Action) -> Rule:
        with self._reindexing():
            return self._policy.add(pattern, action)

    def remove(self, pattern: str) -> Rule:
        with self._reindexing():
            return self._policy.remove(pattern)

    def preview_erasing(self, rule: Rule) -> Preview:
        """What the archive and the features hold that `rule` now decides on."""
        rules, alone = self._policy.rules, RuleSet([rule])

        def decides(url: str, media_type: str = "text/html") -> bool:
            return bool(alone.deciding(url, media_type)) and rules.deciding(url, media_type) == rule

        captures = self._archive.catalog.addresses()
        return self._forgetting.preview_captures(
            [capture_id for capture_id, url, media_type in captures if decides(url, media_type)],
            [Selection(url=url) for url in self._forgetting.held_addresses() if decides(url)],
        )

    def _forget_skips(self, selection: Selection) -> None:
        """A site that was always skipped has no page that would take its entry along."""
        if site := selection.whole_site:
            self._policy.skips.erase_site(site)

    def _describe_skips(self, _: Erasure, selections: Sequence[Selection]) -> list[str]:
        sites = [site for selection in selections if (site := selection.whole_site)]
        hosts = (skip.host for skip in self._policy.skips.recent())
        return [
            f"{host} leaves the list of skipped sites."
            for host in hosts
            if any(is_within(host, site) for site in sites)
        ]

    @contextmanager
    def _reindexing(self) -> Iterator[None]:
        before = self._unindexed()
        yield
        if changed := before ^ self._unindexed():
            self._indexer.requeue(changed)
            self._library.settle()

    def _unindexed(self) -> set[str]:
        if self._policy.indexes_everything:
            return set()
        visits = self._archive.catalog.all_visits()
        return {v.id for v in visits if not self._policy.indexes(v.url, v.media_type)}
