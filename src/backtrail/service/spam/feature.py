"""The spam gate: what teaches it, who asks it, and what it has done."""

import logging
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from backtrail.archive.erasure import Erasure
from backtrail.archive.exchange import Exchange, Headers, Source
from backtrail.archive.schema import IN_LIST, listed
from backtrail.archive.selection import Selection
from backtrail.capture.proxy_settings import Blocked, Opened
from backtrail.errors import BacktrailError, UsageError
from backtrail.page.urls import host_of, is_within, site_of, typed_url
from backtrail.service.amounts import counted
from backtrail.service.core import Core
from backtrail.service.reports import OnProgress, unwatched
from backtrail.service.spam.inspection import Inspection
from backtrail.service.spam.learning import Learning
from backtrail.service.spam.reports import BlockedSite, Overview
from backtrail.spam.blocklists import read_blocklist
from backtrail.spam.gate import Gate, marked_name
from backtrail.spam.models import Standing
from backtrail.spam.samples import read_samples, read_text
from backtrail.spam.store import Store

_LISTED_BLOCKS = 200
_MAX_SIZE_DIGITS = 12

log = logging.getLogger(__name__)


class Spam:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._store = Store(core.settings)
        self._lock = threading.RLock()
        self._gate: Gate | None = None  # most commands never need it
        self._followers: list[Callable[[Gate], None]] = []
        self._learning = Learning(core, self._store, self._lock, self._reload)
        self._inspection = Inspection(core, self.gate, self._learning.notice_browsing)
        core.pipeline.add(self._inspection)
        core.pipeline.add(self._learning)
        core.indexer.follow_with(self._inspection.name, every_visit=True)
        core.indexer.on_start_over(self._inspection.clear)
        core.eraser.on_erase(self._erase)
        core.forgetting.on_preview(self._describe)
        core.forgetting.on_forget(self._forget_site)

    def gate(self) -> Gate:
        if (gate := self._gate) is None:
            with self._lock:
                gate = self._gate = self._gate or self._store.gate()
        return gate

    def follow(self, follower: Callable[[Gate], None]) -> None:
        """Give `follower` the gate, now and whenever it changes."""
        with self._lock:
            self._followers.append(follower)
            follower(self.gate())

    def check(self, url: str, ip: str, headers: Headers) -> str:
        """Why the fetcher must not load a page with this head; empty if it may."""
        try:
            if reason := self.gate().refusal(url, ip, headers):
                now = datetime.now(UTC)
                self._log(Exchange(url, now, 200, headers, source=Source.FETCHED, ip=ip), reason)
        except Exception as error:
            log.error("The spam gate failed, and let a page through (%s).", type(error).__name__)
            return ""
        return reason

    def heed(self, notice: Blocked | Opened) -> None:
        """Take in what happened at the proxy's gate."""
        if isinstance(notice, Opened):
            self.mark(notice.url, is_spam=False)
        else:
            self._log(notice.head, notice.reason)

    def mark(self, url: str, is_spam: bool) -> str:
        """Mark a page's host, with its subdomains. Returns the name that the mark goes by."""
        return self.mark_all([url], is_spam)[0]

    def mark_all(self, urls: Collection[str], is_spam: bool) -> list[str]:
        names = list(dict.fromkeys(map(_name_of, urls)))
        with self._teaching():
            self._store.mark(names, is_spam)
        return names

    def unmark(self, url: str) -> str:
        with self._teaching():
            if not self._store.unmark([name := _name_of(url)]):
                raise BacktrailError(f"{name} has no mark.")
        return name

    def add_blocklist(self, path: Path) -> tuple[int, int]:
        """Replaces any of that name. Returns its number of hosts, and of lines passed over."""
        self._core.home.refuse_database(path)
        blocklist, passed_over = read_blocklist(_printable(path.name), read_text(path))
        with self._teaching():
            self._store.put_blocklist(blocklist)
        return len(blocklist.listed), passed_over

    def add_samples(self, path: Path, is_spam: bool | None = None) -> int:
        self._core.home.refuse_database(path)
        samples = read_samples(path, is_spam)
        with self._teaching():
            self._store.add_samples(_printable(path.name), samples)
        return len(samples)

    def remove(self, name: str) -> None:
        """Unlearn a blocklist or a labelled file."""
        with self._teaching():
            if not self._store.remove_file(_printable(name)):
                raise BacktrailError(f"No blocklist or labelled file is named {_printable(name)}.")

    def learn(self, on_progress: OnProgress = unwatched) -> Standing | None:
        """Return once the model has learnt all that it has been given."""
        self._core.pipeline.drain(self._learning.name, on_progress)
        with self._lock:
            return model.standing if (model := self.gate().model) else None

    def overview(self) -> Overview:
        gate, blocks = self.gate(), self._store.blocks()
        blocked = []
        for host, capture_id, reason, count, size in blocks[:_LISTED_BLOCKS]:
            if capture := self._core.archive.catalog.capture(capture_id):
                is_open = (label := gate.label(host)) is not None and not label.is_spam
                site = BlockedSite(host, capture.url, capture.time, reason, count, size, is_open)
                blocked.append(site)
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
    def _teaching(self) -> Iterator[None]:
        with self._lock:
            before = self.gate()
            with self._core.settings.transaction():
                yield
                self._learning.expire()
            after = self._reload()
        self._inspection.reweigh(before, after)

    def _reload(self) -> Gate:
        gate = self._gate = self._store.gate()
        for follower in self._followers:
            follower(gate)
        return gate

    def _log(self, head: Exchange, reason: str) -> None:
        """Only its head was taken, so it is archived as a HEAD, which is no visit. That way the
        rules, redaction and forgetting apply to it as to everything else."""
        if not (capture := self._core.intake.record(replace(head, method="HEAD")).capture):
            return
        host, length = host_of(head.url), head.response_headers.get("content-length")
        is_size = length.isascii() and length.isdigit() and len(length) <= _MAX_SIZE_DIGITS
        with self._lock:
            if not self._core.archive.catalog.capture(capture.id):
                return  # forgotten already
            if self.gate().label(host) and not self._store.has_blocked(host):
                self._learning.expire()
            self._store.log_block(capture.id, host, reason, int(length) if is_size else 0)

    def _erase(self, erasure: Erasure) -> None:
        if self._store.trained is None:
            return
        if erasure.visits or self._store.blocked_hosts(erasure.captures, among=True):
            with self._teaching():
                hosts, marks = self._orphans(erasure)
                self._store.unmark(marks)
                self._store.erase(erasure.captures, hosts)

    def _forget_site(self, selection: Selection) -> None:
        """A site can have a mark or training rows, and yet no page in the archive."""
        if hosts := self._named_by(selection):
            with self._teaching():
                self._store.unmark(hosts)
                self._store.erase([], hosts)

    def _named_by(self, selection: Selection) -> set[str]:
        if not (site := selection.whole_site):
            return set()
        known = {*self.gate().marks, *self._store.sampled_hosts()}
        return {host for host in known if is_within(host, site)}

    def _describe(self, erasure: Erasure, selections: Sequence[Selection]) -> list[str]:
        hosts, marks = self._orphans(erasure)
        for named in map(self._named_by, selections):
            hosts, marks = hosts | named, marks | (named & self.gate().marks.keys())
        notes = [f"Your spam mark on {name} goes too." for name in sorted(marks)]
        if rows := self._store.count_samples(hosts):
            notes.append(f"The spam model loses {counted(rows, 'training row')}.")
        return notes

    def _orphans(self, erasure: Erasure) -> tuple[set[str], set[str]]:
        """The hosts of which nothing will remain, and the marks that cover no other."""
        hosts = {*erasure.hosts, *self._store.blocked_hosts(erasure.captures, among=True)}
        if not hosts:
            return set(), set()
        staying = self._store.blocked_hosts(erasure.captures, among=False)
        sql = f"SELECT DISTINCT host FROM visits JOIN captures USING (id) WHERE id NOT {IN_LIST}"
        staying.update(self._core.archive.database.column(sql, [listed(erasure.visits)]))
        mark_on = self.gate().mark_on
        marks = set(map(mark_on, hosts)) - set(map(mark_on, staying))
        return hosts - staying, {name for name in marks if name}


def _name_of(url: str) -> str:
    """A mark covers subdomains anyway, so `*.example.com` is `example.com`, as in a blocklist."""
    typed = host_of(typed_url(url))
    host = typed.removeprefix("*.").removeprefix(".")
    if "*" in host or (host != typed and site_of(f"a.{host}") != site_of(host)):
        raise UsageError(f"{typed} names many sites. Mark one, such as spam.example.")
    return marked_name(host)


def _printable(name: str) -> str:
    return "".join(each if each.isprintable() else "?" for each in name)
