"""Turns this device's forgets into notices, and keeps its expiry to itself."""

from datetime import UTC, datetime

from backtrail.core import Core
from backtrail.store.eraser import ForgetRequest, Forgetter, Plan
from backtrail.store.erasure import Erasure
from backtrail.store.sql import to_micros
from backtrail.sync import membership
from backtrail.sync.entries import Kind, new_id
from backtrail.sync.forget_log import named_in_notices
from backtrail.sync.notices import Notice, digest, scope_of
from backtrail.sync.service import Sync


class SyncForgetting(Forgetter):
    """Sync's part in a forget: it adds the notice that tells the other devices."""

    name = "sync"

    def __init__(self, core: Core) -> None:
        self._core = core
        self._sync = core.get(Sync)

    def plan(self, erasure: Erasure, request: ForgetRequest) -> Plan:
        is_joined = membership.load(self._core.settings) is not None
        if not request.is_shared:
            return Plan(keys={"edited": self._sync.items.edited()} if is_joined else {})
        notice = self._notice(erasure, request)
        if not is_joined:
            # It waits for a join, and then takes only these records: no preview named any others.
            notice = Notice(b"", notice.time, notice.records, notice.visits, notice.unlinked)
        keys = {"notices": [] if notice.is_empty else [[new_id(), notice]]}
        return Plan(self._describe(notice) if is_joined and erasure.captures else [], keys)

    def apply(self, erasure: Erasure, plan: Plan) -> None:
        entries = self._sync.entries
        if "edited" in plan.keys:
            self._sync.items.ignore_edits(but=plan.keys["edited"])
        elif "notices" in plan.keys:
            with self._core.settings.transaction():
                for notice_id, notice in plan.keys["notices"]:
                    entries.note_applied([entries.add(Kind.NOTICE, notice, notice_id)])
            if membership.load(self._core.settings):
                self._sync.items.record_edits()  # the entries of what other features dropped go too
                self._sync.wake()

    def _notice(self, erasure: Erasure, request: ForgetRequest) -> Notice:
        """Build a forget's notice.

        It leaves out the records that another notice names, so a received forget is not sent back.
        """
        archive, now = self._core.archive, datetime.now(UTC)
        named = named_in_notices(self._sync.index, erasure.captures, as_erased=True)
        named |= named_in_notices(self._sync.index, erasure.referring, as_erased=False)
        tombstones = erasure.record_tombstones
        records = {key: tombstones.get(key, []) for key in erasure.captures if key not in named}
        gone = set(erasure.visits)
        pages = [
            page
            for page in erasure.pages
            if gone.issuperset(visit.id for visit in archive.visit_lists.of_page(page))
        ]
        scopes = (scope_of(selection, archive.key, now) for selection in request.selections)
        return Notice(
            archive.key,
            to_micros(now),
            records,
            [key for key in erasure.visits if key in records],
            [key for key in erasure.referring if key not in named],
            frozenset(digest(archive.key, each) for each in (*pages, *erasure.hosts)),
            [scope for scope in scopes if scope],
        )

    def _describe(self, notice: Notice) -> list[str]:
        others = ", ".join(each.name for each in self._sync.devices() if not each.is_this)
        where = f"from the sync target, and on {others}" if others else "from the sync target"
        more = (
            " Earlier visits that match go too, if only they have them."
            if others and notice.scopes
            else ""
        )
        return [f"At the next sync it is also erased {where}.{more}"]
