"""Applies all devices' notices: erases here, and filters what is sent and received."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain

import msgspec

from backtrail.core import Core
from backtrail.errors import BacktrailError
from backtrail.forget.service import Forgetting
from backtrail.page.words import words_of
from backtrail.replay.library import Library
from backtrail.search.service import Searcher
from backtrail.store.entries import Visit
from backtrail.store.eraser import ForgetRequest
from backtrail.store.exchange import Exchange, without_referrer
from backtrail.store.exclusions import Kind as Excluded
from backtrail.store.sql import IN_LIST, listed, to_micros
from backtrail.sync.entries import Entries, Kind
from backtrail.sync.index import Phase, SegmentIndex
from backtrail.sync.notices import Notice
from backtrail.sync.segments import Member


def named_in_notices(index: SegmentIndex, ids: Collection[str], *, as_erased: bool) -> set[str]:
    """The records that a notice erases, or else unlinks, and that no device has sent since."""
    sql = f"SELECT id, notice FROM noticed WHERE id {IN_LIST} AND is_erased = ?"
    rows = index.database.rows(sql, [listed(ids), as_erased])
    return {key for key, notice in rows if notice not in index.despite(key)}


class ForgetLog:
    """Applies the forget notices of all devices, during one round."""

    def __init__(self, core: Core, entries: Entries, index: SegmentIndex) -> None:
        self._core = core
        self._entries = entries
        self._index = index
        self._database = index.database
        self._notices: dict[str, Notice] = {}  # without their lists of records

    def load(self) -> None:
        """Index the notices that are new, and mark the segments that hold what they name."""
        loaded = set(self._database.column("SELECT id FROM notices"))
        for notice_id in set(self._entries.ids(Kind.NOTICE)) - loaded:
            self._index_notice(notice_id, self._entries.get(notice_id, Notice))
        rows = self._database.rows("SELECT * FROM notices")
        self._notices = {key: msgspec.json.decode(text, type=Notice) for key, text in rows}

    def erase_here(self) -> None:
        """Carry out the forgets of other devices that are new here."""
        new = self._entries.ids(Kind.NOTICE, only_unapplied=True)
        if not new:
            return
        archive, exclusions = self._core.archive, self._core.exclusions
        notices = {key: self._entries.get(key, Notice) for key in new}
        chosen, unlinked = set(), set()
        for key, notice in notices.items():
            chosen.update(self._unless_sent_despite(key, notice.records))
            unlinked.update(self._unless_sent_despite(key, notice.unlinked))
        if any(notice.scopes for notice in notices.values()):
            chosen.update(self._covered(archive.catalog.all_visits(), notices))
        self._erase(chosen, unlinked)
        # For imports. A record that a page here still needs gets none.
        for notice in notices.values():
            gone = {key for key in notice.records if not archive.records.has(key)}
            visits = (
                exclusions.of_visit(Excluded.TOMBSTONE, key, notice.time)
                for key in gone & {*notice.visits}
            )
            exclusions.add([*visits, *(each for key in gone for each in notice.records[key])])
        self._entries.note_applied(new)
        self.load()

    def check_arrivals(self) -> None:
        """Erase the visits just received that an earlier forget's scope covers."""
        names = [
            name for name, known in self._index.segments().items() if known.phase == Phase.READ
        ]
        if names and any(notice.scopes for notice in self._notices.values()):
            visits = (
                self._core.archive.catalog.visits(self._index.members_of(name)) for name in names
            )
            self._erase(self._covered(chain.from_iterable(visits), self._notices), set())
            self.load()
        self._index.note_checked(names)

    def filtered(self, members: Sequence[Member]) -> list[Member]:
        """Drop forgotten records, and Referers that name them. The rest are the same objects."""
        named = self._named({key for each in members for key in _ids_in(each.exchange)})
        kept = []
        for member in members:
            exchange = member.exchange
            erasing, unlinking = self._notices_on(exchange, named)
            if erasing - member.despite:
                continue
            is_unlinked = unlinking - member.despite and exchange.request_headers.get("referer")
            kept.append(
                Member.of(without_referrer(exchange), member.despite) if is_unlinked else member
            )
        return kept

    def erased_among(self, ids: Collection[str]) -> set[str]:
        """The ids among `ids` that a notice erases and that the archive does not hold."""
        named = (key for key, is_erased in self._named(ids) if is_erased)
        return {key for key in named if not self._core.archive.records.has(key)}

    def despite(self, exchange: Exchange) -> set[str]:
        """The ids of the notices that cover a record which this device still holds."""
        erasing, unlinking = self._notices_on(exchange, self._named(_ids_in(exchange)))
        visit = self._core.archive.catalog.visit(exchange.id)
        return erasing | unlinking | (self._covering(visit, self._notices) if visit else set())

    def _notices_on(
        self, exchange: Exchange, named: Mapping[tuple[str, bool], set[str]]
    ) -> tuple[set[str], set[str]]:
        """The notices that erase a record, and those that take its Referer."""
        erasing = {notice for key in _ids_in(exchange) for notice in named.get((key, True), ())}
        unlinking = set(named.get((exchange.id, False), ()))
        if referrer := exchange.request_headers.get("referer"):
            time = to_micros(exchange.time)
            unlinking.update(
                key
                for key, notice in self._notices.items()
                if time <= notice.time and notice.vanished and notice.has_vanished(referrer)
            )
        return erasing, unlinking

    def _named(self, ids: Collection[str]) -> dict[tuple[str, bool], set[str]]:
        """The notices that name each record, keyed by its id and whether they erase it."""
        named = defaultdict(set)
        sql = f"SELECT * FROM noticed WHERE id {IN_LIST}"
        rows = self._database.rows(sql, [listed(ids)]) if self._notices else []
        for key, notice, is_erased in rows:
            named[key, bool(is_erased)].add(notice)
        return named

    def _covered(self, visits: Iterable[Visit], notices: Mapping[str, Notice]) -> set[str]:
        """The ids of the visits in a notice's scope, unless a device has sent them despite it."""
        if any(scope.phrases for notice in notices.values() for scope in notice.scopes):
            self._core.get(Searcher).settle()
        return {
            visit.id
            for visit in visits
            if (found := self._covering(visit, notices)) and found - self._index.despite(visit.id)
        }

    def _covering(self, visit: Visit, notices: Mapping[str, Notice]) -> set[str]:
        """The ids of the notices whose scopes cover a visit."""

        @cache
        def words() -> list[str]:
            with suppress(BacktrailError):  # what cannot be read matches no words
                return words_of("\n".join(self._core.get(Library).rendition(visit).texts))
            return []

        return {key for key, notice in notices.items() if notice.covers(visit, words)}

    def _unless_sent_despite(self, notice_id: str, ids: Iterable[str]) -> list[str]:
        held = filter(self._core.archive.records.has, ids)
        return [key for key in held if notice_id not in self._index.despite(key)]

    def _erase(self, chosen: set[str], unlinked: set[str]) -> None:
        if chosen or unlinked:
            self._core.get(Forgetting).erase(
                ForgetRequest(chosen, is_shared=True, unlinked=unlinked)
            )

    def _index_notice(self, notice_id: str, notice: Notice) -> None:
        named = [
            (key, notice_id, key in notice.records) for key in (*notice.unlinked, *notice.records)
        ]
        short = replace(notice, records={}, visits=[], unlinked=[])
        with self._database.transaction():
            self._database.execute_many("INSERT OR REPLACE INTO noticed VALUES (?, ?, ?)", named)
            self._database.execute(
                f"""UPDATE segments SET is_dirty = 1 WHERE number IN (
                        SELECT segment FROM members WHERE id {IN_LIST} AND NOT instr(despite, ?)
                    )""",
                [listed(key for key, _, _ in named), notice_id],
            )
            sql = "INSERT INTO notices VALUES (?, ?)"
            self._database.execute(sql, [notice_id, msgspec.json.encode(short).decode()])


def _ids_in(exchange: Exchange) -> set[str]:
    return {exchange.id, *exchange.visits_named}
