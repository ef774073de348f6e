"""Reads the segments that are new here, and passes their records through the intake."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from backtrail.core import Core
from backtrail.errors import BacktrailError
from backtrail.ingest.intake import QUOTES_ABSENT_VISIT
from backtrail.ingest.redaction import redact
from backtrail.progress import OnProgress, Progress
from backtrail.store.erased import Erased
from backtrail.store.exchange import Exchange, Reference
from backtrail.store.sql import LATEST
from backtrail.sync.entries import Entries, Kind
from backtrail.sync.forget_log import ForgetLog
from backtrail.sync.index import Phase, SegmentIndex, SegmentState
from backtrail.sync.segments import Member, Segment, SegmentInfo, read_segment
from backtrail.sync.targets import RECORDS
from backtrail.sync.vault import Vault


class Receiver:
    """Takes in other devices' records, during one round."""

    def __init__(
        self, core: Core, vault: Vault, entries: Entries, index: SegmentIndex, forgets: ForgetLog
    ) -> None:
        self.count = 0
        self._core = core
        self._vault = vault
        self._entries = entries
        self._index = index
        self._forgets = forgets

    def receive(self, on_progress: OnProgress, *, reread: bool) -> None:
        """Read the new or changed segments, newest first.

        That includes those whose writer died before it added an entry.
        """
        vault, known = self._vault, self._index.segments()
        listed = self._entries.of(Kind.SEGMENT, SegmentInfo)
        present = vault.names(RECORDS)
        names = {*listed, *present} - self._entries.removed(present)
        due = [
            name for name in names if reread or self._is_due(name, known.get(name, SegmentState()))
        ]
        due.sort(key=lambda name: listed[name].newest if name in listed else LATEST, reverse=True)
        if due:
            self._core.pipeline.start("words")
        for done, name in enumerate(due):
            on_progress(Progress("Receiving", done, len(due)))
            segment = read_segment(vault, name)
            if segment is None or segment.name != name:
                self._handle_misnamed(name, segment, is_listed=name in listed)
            elif reread or known.get(name, SegmentState()).phase == Phase.UNREAD:
                self._take(segment, reread=reread)
            else:
                self._index.note_stamp(name, vault.files[name].stamp)
        if due:
            on_progress(Progress("Receiving", len(due), len(due)))
        self._finish()

    def _is_due(self, name: str, known: SegmentState) -> bool:
        file = self._vault.files.get(name)
        return known.phase == Phase.UNREAD or file is None or file.stamp != known.stamp

    def _handle_misnamed(self, name: str, segment: Segment | None, *, is_listed: bool) -> None:
        """Report a swapped file. Delete a copy under another name, which no forget would reach."""
        if is_listed:
            self._vault.problems.setdefault(name, f"{name} was replaced by another file.")
            self._index.note_miss(name)
        elif segment:
            if segment.name not in self._vault.files and not self._entries.removed([segment.name]):
                self._vault.write(segment.name, segment.encode())
            self._vault.delete(name)

    def _take(self, segment: Segment, *, reread: bool) -> None:
        """Admit a segment's records, except forgotten ones, and add it to the index."""
        core, kept = self._core, self._forgets.filtered(segment.members)
        # What came before, in a segment that has since been rewritten, may have been let go here.
        offered = set() if reread else self._index.known([each.exchange.id for each in kept])
        clicks = {}
        for member in kept:
            exchange = member.exchange
            if exchange.id in offered and not member.despite:
                continue
            if self._admit(member) == QUOTES_ABSENT_VISIT and exchange.event:
                clicks[exchange.id] = exchange.event.also_about
        core.archive.files.sync()
        self._entries.add(Kind.SEGMENT, segment.info(""), segment.name)
        is_dirty = list(map(id, kept)) != list(map(id, segment.members))
        with self._index.database.transaction():
            self._index.enter(
                segment, Phase.READ, self._vault.files[segment.name].stamp, is_dirty=is_dirty
            )
            self._index.wait(segment.name, clicks)

    def _admit(self, member: Member) -> str:
        """Pass a record to the intake. Returns why it was dropped, if it was."""
        exchange = member.exchange
        if self._core.archive.records.has(exchange.id):
            return ""
        if member.despite:  # another device's page needs what was erased here
            self._core.exclusions.lift(exchange.url, exchange.time)
            Erased(self._core.settings).remove(exchange.id)
        admission = self._core.intake.admit(exchange, is_synced=True)
        self.count += bool(admission.added)
        return admission.dropped

    def _finish(self) -> None:
        """Admit the waiting clicks whose visits have arrived, and resolve revisits."""
        archive = self._core.archive
        ready = defaultdict(set)
        for click, visit, name in self._index.waiting():
            if archive.records.has(visit):
                ready[name].add(click)
        for name, clicks in ready.items():
            if members := self._members(name):
                members = [each for each in members if each.exchange.id in clicks]
                for member in self._forgets.filtered(members):
                    self._admit(member)
                self._index.stop_waiting(clicks)
        archive.resolve_revisits()
        self._fill_revisits()
        archive.files.sync()
        self._core.pipeline.wake()

    def _fill_revisits(self) -> None:
        """Fetch the payloads of revisits whose original was skipped, expired or forgotten here."""
        archive = self._core.archive
        wanted: defaultdict[str, list[Exchange]] = defaultdict(list)
        for key in self._index.known(archive.records.unresolved()):
            with suppress(BacktrailError):  # forgotten meanwhile
                revisit = archive.read_stored(key)
                for name in self._index.segments_holding(
                    (revisit.revisit_of or Reference()).digest
                )[:1]:
                    wanted[name].append(revisit)
        for name, revisits in wanted.items():
            members = self._members(name)
            bodies = {each.payload: each.exchange.body for each in members if each.exchange.body}
            for revisit in revisits:
                body = bodies.get((revisit.revisit_of or Reference()).digest)
                with archive.write_lock:
                    if body and archive.records.has(revisit.id):
                        archive.store(redact(replace(revisit, body=body, revisit_of=None)))

    def _members(self, name: str) -> list[Member]:
        segment = read_segment(self._vault, name)
        return segment.members if segment else []
