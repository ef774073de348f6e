"""The spam service: marks, blocklists, training rows and the log of blocked pages."""

import logging
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from backtrail.core import Core
from backtrail.errors import BacktrailError, UsageError
from backtrail.ingest.gate import Gatekeeper
from backtrail.page.urls import host_of, is_public_suffix, is_within, site_of, typed_url
from backtrail.progress import OnProgress, unwatched
from backtrail.spam.blocklists import read_blocklist
from backtrail.spam.gate import SpamGate, marked_name
from backtrail.spam.inspection import InspectionStage
from backtrail.spam.interface import BlockedSite, Overview, SpamInterface
from backtrail.spam.models import ModelStats
from backtrail.spam.samples import read_samples, read_text
from backtrail.spam.store import SpamStore
from backtrail.spam.training_stage import TrainingStage
from backtrail.store.eraser import ForgetRequest, Forgetter, Plan
from backtrail.store.erasure import Erasure
from backtrail.store.exchange import Exchange, Headers, Source
from backtrail.store.selection import Selection
from backtrail.ui.amounts import counted

_LISTED_BLOCKS = 200
_MAX_SIZE_DIGITS = 12

log = logging.getLogger(__name__)


class Spam(SpamInterface, Gatekeeper, Forgetter):
    name = "spam"

    def __init__(self, core: Core) -> None:
        self._core = core
        self._store = SpamStore(core.settings)
        self._lock = threading.RLock()
        self._gate: SpamGate | None = None  # most commands never need it
        self._subscribers: list[Callable[[SpamGate], None]] = []
        self._training = TrainingStage(core, self._store, self._lock, self._reload)
        self._inspection = core.add(InspectionStage(core, self.gate, self._training.retrain_if_due))
        core.add(self._training)

    def gate(self) -> SpamGate:
        if (gate := self._gate) is None:
            with self._lock:
                gate = self._gate = self._gate or self._store.gate()
        return gate

    def follow(self, subscriber: Callable[[SpamGate], None]) -> None:
        with self._lock:
            self._subscribers.append(subscriber)
            subscriber(self.gate())

    def check(self, url: str, ip: str, headers: Headers) -> str:
        try:
            if reason := self.gate().refusal(url, ip, headers):
                head = Exchange(url, datetime.now(UTC), 200, headers, source=Source.FETCHED, ip=ip)
                self.log_refusal(head, reason)
        except Exception as error:
            log.error("The spam gate failed, and let a page through (%s).", type(error).__name__)
            return ""
        return reason

    def allow(self, url: str) -> None:
        self.set_marks({_name_of(url): False})

    def mark(self, url: str, is_spam: bool) -> str:
        return next(iter(self.mark_all([url], is_spam)))

    def mark_all(self, urls: Collection[str], is_spam: bool) -> dict[str, bool | None]:
        """Mark sites. Returns each marked name with the mark that it had before."""
        return self.set_marks(dict.fromkeys(map(self._markable_name, urls), is_spam))

    def set_marks(self, marks: Mapping[str, bool | None]) -> dict[str, bool | None]:
        """Set marks, or with None remove them. Returns the marks that would undo this."""
        with self._changing():
            before = {name: self.gate().marks.get(name) for name in marks}
            self._store.set_marks(marks)
        return before

    def unmark(self, url: str) -> str:
        with self._changing():
            if not self._store.unmark([name := _name_of(url)]):
                raise BacktrailError(f"{name} has no mark.")
        return name

    def add_blocklist(self, path: Path) -> tuple[int, int]:
        self._core.home.refuse_database(path)
        blocklist, passed_over = read_blocklist(_printable(path.name), read_text(path))
        with self._changing():
            self._store.put_blocklist(blocklist)
        return len(blocklist.listed), passed_over

    def add_samples(self, path: Path, is_spam: bool | None = None) -> int:
        self._core.home.refuse_database(path)
        samples = read_samples(path, is_spam)
        with self._changing():
            self._store.add_samples(_printable(path.name), samples)
        return len(samples)

    def remove(self, name: str) -> None:
        with self._changing():
            if not self._store.remove_file(_printable(name)):
                raise BacktrailError(f"No blocklist or labelled file is named {_printable(name)}.")

    def learn(self, on_progress: OnProgress = unwatched) -> ModelStats | None:
        self._core.pipeline.drain(self._training.name, on_progress)
        with self._lock:
            return model.standing if (model := self.gate().model) else None

    def overview(self) -> Overview:
        gate, blocks = self.gate(), self._store.blocks()
        blocked = []
        for host, capture_id, reason, count, size in blocks[:_LISTED_BLOCKS]:
            if capture := self._core.archive.catalog.capture(capture_id):
                now = gate.current_reason(host, reason)
                latest = capture.url, capture.time, now or "no longer blocked"
                blocked.append(BlockedSite(host, *latest, count, size, is_open=not now))
        flagged, proposals = self._inspection.suspects()
        return Overview(
            standing=gate.model.standing if gate.model else None,
            is_learning=self._store.is_stale,
            pages_blocked=sum(each.pages for each in blocks),
            bytes_saved=sum(each.size for each in blocks),
            blocked=blocked,
            flagged=flagged,
            proposals=proposals,
            marks=dict(gate.marks),
            blocklists={each.name: len(each.listed) for each in gate.blocklists},
            files=self._store.files(),
        )

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Change what was taught in one transaction, then reload the gate and relabel pages."""
        with self._lock:
            before = self.gate()
            with self._core.settings.transaction():
                yield
                self._training.mark_stale()
            after = self._reload()
        self._inspection.relabel(before, after)

    def _reload(self) -> SpamGate:
        gate = self._gate = self._store.gate()
        for subscriber in self._subscribers:
            subscriber(gate)
        return gate

    def log_refusal(self, head: Exchange, reason: str) -> None:
        """Archive a refused response's head as a HEAD exchange, which is no visit.

        That way the rules, redaction and forgetting apply to it as to everything else.
        """
        if not (capture := self._core.intake.record(replace(head, method="HEAD")).capture):
            return
        host, length = host_of(head.url), head.response_headers.get("content-length")
        is_size = length.isascii() and length.isdigit() and len(length) <= _MAX_SIZE_DIGITS
        with self._lock:
            if not self._core.archive.catalog.capture(capture.id):
                return  # forgotten already
            if self.gate().label(host) and not self._store.has_blocked(host):
                self._training.mark_stale()
            self._store.log_block(capture.id, host, reason, int(length) if is_size else 0)

    def _markable_name(self, url: str) -> str:
        """The name to mark for an address. Refuses a public suffix that has served no page."""
        name = _name_of(url)
        if is_public_suffix(name) and not (
            self._store.has_blocked(name) or self._core.archive.visit_lists.on_hosts([name])
        ):
            raise UsageError(f"{name} names many sites. Mark one, such as example.{name}.")
        return name

    def _named_by(self, selection: Selection) -> set[str]:
        if not (site := selection.whole_site):
            return set()
        known = {*self.gate().marks, *self._store.sampled_hosts()}
        return {host for host in known if is_within(host, site)}

    def plan(self, erasure: Erasure, request: ForgetRequest) -> Plan:
        if request.is_expiry:  # marks and training rows work without their pages
            return Plan()
        hosts, marks = self._hosts_and_marks_lost(erasure)
        # A site can have a mark or training rows, and yet no page in the archive.
        for named in map(self._named_by, request.selections):
            hosts, marks = hosts | named, marks | (named & self.gate().marks.keys())
        notes = [f"Your spam mark on {name} goes too." for name in sorted(marks)]
        if rows := self._store.count_samples(hosts):
            notes.append(f"The spam model loses {counted(rows, 'training row')}.")
        return Plan(notes, {"hosts": sorted(hosts), "marks": sorted(marks)})

    def apply(self, erasure: Erasure, plan: Plan) -> None:
        self._inspection.database.scrub()
        if self._store.trained is None:
            return
        hosts = plan.keys.get("hosts", [])
        if hosts or erasure.visits or self._store.blocked_hosts(erasure.captures, among=True):
            with self._changing():
                self._store.unmark(plan.keys.get("marks", []))
                self._store.erase(erasure.captures, hosts)

    def _hosts_and_marks_lost(self, erasure: Erasure) -> tuple[set[str], set[str]]:
        """The hosts of which nothing will remain, and the marks that cover no other."""
        hosts = {*erasure.hosts, *self._store.blocked_hosts(erasure.captures, among=True)}
        if not hosts:
            return set(), set()
        staying = self._store.blocked_hosts(erasure.captures, among=False)
        staying.update(self._core.archive.visit_lists.hosts(but=erasure.visits))
        mark_on = self.gate().mark_on
        marks = set(map(mark_on, hosts)) - set(map(mark_on, staying))
        return hosts - staying, {name for name in marks if name}


def _name_of(url: str) -> str:
    """The name that a mark on this address goes by. `*.example.com` is `example.com`."""
    typed = host_of(typed_url(url))
    host = typed.removeprefix("*.").removeprefix(".")
    if "*" in host or (host != typed and site_of(f"a.{host}") != site_of(host)):
        raise UsageError(f"{typed} names many sites. Mark one, such as spam.example.")
    return marked_name(host)


def _printable(name: str) -> str:
    return "".join(each if each.isprintable() else "?" for each in name)
