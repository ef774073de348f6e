"""The browser extension, as the rest of Backtrail sees it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec

from backtrail.capture.extension.inbox import Inbox
from backtrail.capture.extension.late_captures import LateCaptures
from backtrail.core import Activity, Core
from backtrail.forget.interface import Preview
from backtrail.forget.service import Forgetting
from backtrail.ingest.gate import Gate, Gatekeeper
from backtrail.ingest.privacy.patterns import Pattern
from backtrail.ingest.privacy.rules import Action
from backtrail.ingest.url_secrets import redact_url
from backtrail.page.changes import Changes
from backtrail.page.hosts import bracketed
from backtrail.page.urls import host_of
from backtrail.replay.library import Library
from backtrail.rules.service import Rules
from backtrail.store.entries import Visit
from backtrail.store.exchange import Exchange
from backtrail.store.selection import Selection
from backtrail.store.sql import to_micros


@dataclass(frozen=True, slots=True)
class RecordingState:
    """All that the extension needs to decide by itself whether a page is recorded."""

    rules: list[dict[str, object]]
    marked: dict[str, str]  # hosts that are skipped for their content, with the reason
    paused_until: datetime | None
    resumed: datetime | None  # a page that was open before then is not recorded
    pauses: list[str]
    stopped: str
    screens: bool  # whether the spam gate could refuse a page
    is_busy: bool  # if so, the extension reports a page as it opens, and background work yields

    @property
    def tag(self) -> str:
        """A digest of this state, which changes whenever any field does."""
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class PageHistory:
    earlier: list[Visit]  # newest first
    current: Visit | None
    changes: Changes | None  # since the latest of `earlier`


class Extension(Activity):
    """Tells the extension what to record, and carries out what its popup asks for."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._late_captures = late_captures = core.get(LateCaptures)
        self._gate = Gate()
        self.inbox = Inbox(core, late_captures)
        core.policy.on_change(lambda: late_captures.follow_pause(core.policy.paused_until))

    @contextmanager
    def running(self) -> Iterator[None]:
        for gatekeeper in self._core.all(Gatekeeper):
            gatekeeper.follow(self._use_gate)
        self.inbox.retractions.resume()
        try:
            yield
        finally:
            self.inbox.retractions.finish()

    def recording_state(self) -> RecordingState:
        self._core.snapshots.note_contact()
        policy = self._core.policy
        marks = ((skip.host, policy.rules.sign(skip.sign)) for skip in policy.skips.recent())
        return RecordingState(
            rules=policy.rules.as_data(),
            marked={host: rule.reason for host, rule in marks if rule},
            paused_until=policy.paused_until,
            resumed=self._late_captures.last_resumed(),
            pauses=self._late_captures.pauses(),
            stopped=self._core.intake.stopped,
            screens=not self._gate.is_open,
            is_busy=self._core.pipeline.is_busy,
        )

    def spam_reason(self, head: Exchange) -> str:
        """Why a page that has begun to arrive is spam; empty if it is not."""
        if reason := self._gate.refusal(head.url, head.ip, head.response_headers):
            for gatekeeper in self._core.all(Gatekeeper):
                gatekeeper.log_refusal(head, reason)
        return reason

    def allow(self, url: str) -> None:
        """Tell the spam gate that the user chose to open a page that it refused."""
        for gatekeeper in self._core.all(Gatekeeper):
            gatekeeper.allow(url)

    def page_history(self, url: str, opened: datetime) -> PageHistory:
        """A page's visits before the one that a tab `opened`."""
        url = redact_url(url)
        current = self._core.snapshots.visit_at(url, opened)
        before = current.time if current else opened
        earlier = [v for v in self._core.archive.catalog.visits_of(url)[::-1] if v.time < before]
        changes = (
            self._core.get(Library).changes(earlier[0], current) if earlier and current else None
        )
        return PageHistory(earlier, current, changes)

    def skip_site(self, url: str) -> None:
        self._core.get(Rules).add(bracketed(host_of(url)), Action.SKIP)

    def preview_skipped_site(self, url: str) -> Preview | None:
        """What the archive still holds of a site that `skip_site` has made a rule for."""
        rules, pattern = self._core.get(Rules), Pattern.parse(bracketed(host_of(url)))
        made = (r for r in rules.all() if (r.pattern, r.action) == (pattern, Action.SKIP))
        return next(map(rules.preview_erasing, made), None)

    def forget_page(self, url: str) -> None:
        url = redact_url(url)
        forgetting, exclusions = self._core.get(Forgetting), self._core.exclusions
        # First, since its tab goes on loading while the erasure is planned.
        exclusions.add(exclusions.tombstones_for(url, to_micros(datetime.now(UTC))))
        forgetting.forget(forgetting.preview(Selection(url=url)).token)

    def _use_gate(self, gate: Gate) -> None:
        self._gate = gate
