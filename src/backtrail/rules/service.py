"""Changes the rules, and applies each change to what is already in the archive."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from backtrail.core import Core
from backtrail.errors import UsageError
from backtrail.forget.interface import Preview
from backtrail.forget.service import Forgetting
from backtrail.ingest.privacy.rules import Action, Rule, RuleSet
from backtrail.ingest.privacy.skips import Skip
from backtrail.page.hosts import bracketed
from backtrail.page.urls import is_within, site_of
from backtrail.rules.interface import RulesInterface
from backtrail.search.indexing.indexer import Indexer
from backtrail.search.service import Searcher
from backtrail.store.eraser import ForgetRequest, Forgetter, Plan
from backtrail.store.erasure import Erasure
from backtrail.store.selection import Selection
from backtrail.ui.amounts import counted

_MOST_SUGGESTIONS = 5
_MOST_NAMED = 3


class Rules(RulesInterface, Forgetter):
    name = "skips"

    def __init__(self, core: Core) -> None:
        self._core = core
        self._archive = core.archive
        self._policy = core.policy

    def all(self) -> list[Rule]:
        return list(self._policy.rules)

    def add(self, pattern: str, action: Action) -> Rule:
        if meant := self.sites_meant(pattern):
            word = pattern.strip()
            raise UsageError(
                f"No site is called just {word!r}. Do you mean {' or '.join(meant)}? "
                f"For a machine of that name on your own network, write http://{word}/."
            )
        with self.reindexing():
            return self._policy.add(pattern, action)

    def remove(self, pattern: str) -> Rule:
        with self.reindexing():
            return self._policy.remove(pattern)

    def sites_meant(self, pattern: str) -> list[str]:
        """The sites that a bare word such as `facebook` could mean; empty for other patterns."""
        word = pattern.strip().lower()
        if not re.fullmatch(r"[^\W_][\w-]*", word) or word == "localhost":
            return []
        hosts = [
            *(usage.site for usage in self._core.disk.by_site()),
            *(skip.host for skip in self._policy.skips.recent()),
            *(rule.pattern.host for rule in self._policy.rules if rule.pattern.names_site),
        ]
        if word in hosts:
            return []
        sites = dict.fromkeys(site_of(host) for host in hosts if host)
        similar = [site for site in sites if word in site.partition(".")[0]]
        similar.sort(key=lambda site: site.partition(".")[0] != word)
        return [*(similar[:_MOST_SUGGESTIONS] or [f"{word}.com"]), f"{word}.*"]

    def rules_behind(self, skip: Skip) -> list[Rule]:
        """The skip rules that name this site, without signs and general rules."""
        return [
            rule
            for rule in self._policy.rules
            if (rule.action, rule.reason) == (Action.SKIP, skip.reason)
            and rule.pattern.names_site
            and rule.pattern.covers_host(skip.host)
        ]

    def marks(self) -> list[Skip]:
        policy = self._policy
        marked = (skip for skip in policy.skips.recent() if skip.sign)
        return [
            s for s in marked if policy.why(f"https://{bracketed(s.host)}/").action is Action.SKIP
        ]

    def drop_skip(self, host: str) -> None:
        """Take a host off the list of skipped sites, with its mark."""
        self._policy.skips.erase([host])
        self._core.settings.scrub()

    def preview_erasing(self, rule: Rule) -> Preview:
        rules, alone = self._policy.rules, RuleSet([rule])

        def decides(url: str, media_type: str = "text/html") -> bool:
            return bool(alone.deciding(url, media_type)) and rules.deciding(url, media_type) == rule

        self._core.eraser.await_catalog()
        captures = self._archive.catalog.addresses(
            lambda host: bool(rule.pattern.sign) or rule.pattern.covers_host(host)
        )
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
        """Plan to erase skip log entries, also of sites that have no stored page."""
        hosts = [
            skip.host
            for skip in self._policy.skips.recent()
            if any(_covers(selection, skip) for selection in request.selections)
        ]
        notes = [f"{host} leaves the list of skipped sites." for host in hosts[:_MOST_NAMED]]
        if others := hosts[_MOST_NAMED:]:
            notes.append(f"So will {counted(len(others), 'more site')}.")
        return Plan(notes, {"hosts": hosts})

    def apply(self, erasure: Erasure, plan: Plan) -> None:
        self._policy.skips.erase([*erasure.hosts, *plan.keys.get("hosts", ())])

    @contextmanager
    def reindexing(self) -> Iterator[None]:
        """Wrap a change of rules, and reindex the visits that it hides or lets in."""
        before = self._policy.indexing_rules
        yield
        if changed := self._affected(before, self._policy.indexing_rules):
            visits = [visit.id for visit in self._archive.catalog.visits(changed)]
            framing = self._archive.uses.visits_showing(changed)
            self._core.get(Indexer).requeue({*visits, *framing})
            self._core.get(Searcher).settle()

    def _affected(self, before: RuleSet, after: RuleSet) -> list[str]:
        """The ids of the captures that only one of these keeps out of the index."""
        if not (before.hides_anything or after.hides_anything):
            return []
        patterns = [rule.pattern for rule in {*before} ^ {*after}]
        captures = self._archive.catalog.addresses(
            lambda host: any(pattern.covers_host(host) for pattern in patterns)
        )
        return [key for key, *each in captures if before.hides(*each) != after.hides(*each)]


def _covers(selection: Selection, skip: Skip) -> bool:
    """Whether a selection covers a skip log entry, which has only a host and a time."""
    return (
        selection == Selection(site=selection.site, since=selection.since, until=selection.until)
        and (selection.site is None or is_within(skip.host, selection.site))
        and skip.may_be_from(selection.since, selection.until)
    )
