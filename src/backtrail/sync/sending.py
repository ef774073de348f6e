"""Writes segments: of new records, and to replace small or lost ones, or to purge a forget."""

import math
from collections import defaultdict
from dataclasses import replace

from backtrail.core import Core
from backtrail.errors import BacktrailError, NotArchivedError
from backtrail.progress import OnProgress, Progress
from backtrail.store.exchange import Reference
from backtrail.sync.entries import Entries, Kind
from backtrail.sync.forget_log import ForgetLog
from backtrail.sync.index import Phase, SegmentIndex, SegmentState
from backtrail.sync.segments import SEGMENT_BYTES, Member, Segment, SegmentInfo, read_segment
from backtrail.sync.targets import RECORDS
from backtrail.sync.vault import Vault, new_name

_MOST_RECORDS = 50_000  # in a segment
# A carrier may bring a deletion before the entry that explains it, or an entry before its file.
_ROUNDS_TO_WAIT = 2
# So many of a device's segments of about one size are joined, which keeps listing them quick.
_FAN_IN = 16


class Sender:
    """Writes segments to the target, during one round.

    It retires a segment by removing its entry; the file goes once that has been published.
    """

    def __init__(
        self,
        core: Core,
        vault: Vault,
        entries: Entries,
        index: SegmentIndex,
        forgets: ForgetLog,
        device: str,
    ) -> None:
        self.count = 0
        self._archive = core.archive
        self._vault = vault
        self._entries = entries
        self._index = index
        self._forgets = forgets
        self._device = device

    def purge(self, on_progress: OnProgress) -> None:
        """Rewrite the segments that hold forgotten records, and drop the retired ones here."""
        dirty = [name for name, each in self._index.segments().items() if each.is_dirty]
        if dirty:
            self._index.require_scrub()  # it has hashes of their payloads
        retired = self._entries.removed(dirty)
        live = [name for name in dirty if name not in retired]
        for done, name in enumerate(live):
            on_progress(Progress("Erasing from the target", done, len(live)))
            self._rewrite([name])
        self._requeue_lost()
        self._index.scrub_if_due()

    def send(self, on_progress: OnProgress) -> None:
        self._index.queue_new(self._archive.records)
        total, done = self._index.count_queued(), 0
        while done < total and (queued := self._index.queued(_MOST_RECORDS)):
            on_progress(Progress("Sending", done, total))
            taken, members = self._gather(queued)
            self._write(members)
            self._index.unqueue(taken)
            self.count += len(members)
            done += len(taken)
        if total:
            on_progress(Progress("Sending", total, total))

    def compact(self) -> None:
        """Merge this device's small segments. Only its own, so no two devices merge the same."""
        known, by_size = self._index.segments(), defaultdict(list)
        for name, info in self._entries.of(Kind.SEGMENT, SegmentInfo).items():
            state = known.get(name, SegmentState())
            is_intact = state.phase == Phase.CHECKED and not state.misses
            if info.device == self._device and is_intact and info.size < SEGMENT_BYTES / 4:
                by_size[int(math.log(SEGMENT_BYTES / 4 / info.size, _FAN_IN))].append(name)
        for names in by_size.values():
            if len(names) >= _FAN_IN:
                self._rewrite(names[:_FAN_IN])

    def _requeue_lost(self) -> None:
        """Queue again what only lost or retired segments held."""
        known, records = self._index.segments(), self._archive.records
        retired = self._entries.removed(known)
        live = {name: each for name, each in known.items() if name not in retired}
        for name, each in live.items():
            is_lost = each.misses >= (1 if name in self._vault.files else _ROUNDS_TO_WAIT)
            if (
                is_lost
                and each.phase != Phase.UNREAD
                and all(map(records.has, self._index.members_of(name)))
            ):
                self._retire([name])
                self._vault.note_resent(name)
        # One that is on its way may be what replaces them.
        is_awaiting = any(
            each.phase == Phase.UNREAD and each.misses < _ROUNDS_TO_WAIT for each in live.values()
        )
        if retired and not is_awaiting:
            self._index.drop(retired)

    def _gather(self, queued: list[str]) -> tuple[list[str], list[Member]]:
        """Fill one segment from the queue. Returns the ids taken, and the records to send."""
        taken, members, size = [], [], 0
        payloads: set[str] = set()
        for key in queued:
            taken.append(key)
            if not self._index.is_sent(key) and (member := self._member(key, payloads)):
                members.append(member)
                payloads.add("" if member.exchange.revisit_of else member.payload)
                if (size := size + len(member.encoded)) >= SEGMENT_BYTES:
                    break
        return taken, members

    def _member(self, key: str, payloads: set[str]) -> Member | None:
        """A record ready to send, as a revisit if the target has its payload.

        None if it has been erased, or is damaged.
        """
        try:
            exchange = self._archive.read_stored(key)
            capture, original = self._archive.catalog.capture(key), exchange.revisit_of
            if original and capture:
                if exchange.status in (0, 304) or capture.truncated:
                    exchange = self._archive.read(key)
                if not (capture.digest in payloads or self._index.segments_holding(capture.digest)):
                    exchange = self._archive.read(key)
                elif not capture.truncated:
                    # Another page's address must not stay here when that page is forgotten.
                    reference = original if original.url == exchange.url else Reference()
                    reference = replace(reference, digest=capture.digest)
                    exchange = replace(exchange, body=b"", revisit_of=reference)
        except NotArchivedError:
            return None
        except BacktrailError as error:
            self._vault.problems[key] = f"A record was not sent. {error}"
            return None
        return Member.of(exchange, self._forgets.despite(exchange))

    def _rewrite(self, names: list[str]) -> None:
        """Replace segments by one. The records of an unreadable one are queued again."""
        segments = (read_segment(self._vault, name) for name in names)
        members = [each for segment in segments if segment for each in segment.members]
        self._write(self._forgets.filtered(members))
        self._retire(names)

    def _retire(self, names: list[str]) -> None:
        self._entries.remove(names)
        self._index.drop(names)

    def _write(self, members: list[Member]) -> None:
        if members:
            segment = Segment(new_name(RECORDS), members)
            stamp = self._vault.write(segment.name, segment.encode()).stamp
            self._entries.add(Kind.SEGMENT, segment.info(self._device), segment.name)
            self._index.enter(segment, Phase.CHECKED, stamp)
