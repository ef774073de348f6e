"""One import: stores what the readers find, and keeps the account of it."""

from datetime import timedelta

from backtrail.capture.importers.history import HISTORY
from backtrail.capture.importers.history_intake import SAME_VISIT, HistoryIntake
from backtrail.capture.importers.interface import ImportReport, Skips
from backtrail.capture.importers.items import Item, Listed, Skipped, Starred
from backtrail.core import Core
from backtrail.errors import BacktrailError
from backtrail.forget.interface import Expiry
from backtrail.forget.service import Forgetting
from backtrail.ingest.annotations import StarKeeper
from backtrail.ingest.intake import EXPIRED
from backtrail.ingest.url_secrets import redact_url
from backtrail.page.urls import page_key
from backtrail.store.entries import Visit
from backtrail.store.exchange import Exchange
from backtrail.store.problem import Problem

_FILES_NAMED = 100  # for each reason


class ImportRun:
    def __init__(self, core: Core, *, notes_pages: bool = False) -> None:
        self.report = ImportReport()
        self.pages: set[str] = set()  # the keys of those that histories name, if `notes_pages`
        self.lists: list[Listed] = []
        self._core = core
        self._notes_pages = notes_pages
        self._history = HistoryIntake(core.archive, core.intake, core.server.is_own_page)
        self._skips: dict[tuple[str, str], Skips] = {}
        self._lines: list[str] = []  # of history, each of which is a visit
        self._captures: list[str] = []  # which of these are visits is known once they are read
        self._starred: set[str] = set()
        self._refused = ""  # the address of the last exchange, if that was dropped

    def add(self, item: Item) -> None:
        match item:
            case Exchange():
                self._admit(item)
            case Starred():
                self._star(item)
            case Listed():
                self.lists.append(item)
            case Skipped():
                self._skip(item)
            case Problem():
                self.report.problems.append(str(item))

    def apply_expiry(self) -> None:
        """At once and not within the hour, so that the report counts only what is kept."""
        forgetting, has = self._core.get(Forgetting), self._core.archive.records.has
        # A history is kept until the pages that it names have been fetched.
        if self._notes_pages or not self.report.records or forgetting.expiry() == Expiry():
            return
        forgetting.expire()
        if expired := sum(not has(each) for each in (*self._lines, *self._captures)):
            self.report.dropped[EXPIRED] += expired
            self.report.records = max(self.report.records - expired, 0)
            self._lines = list(filter(has, self._lines))

    def count_visits(self) -> None:
        catalog = self._core.archive.catalog
        self.report.visits = len(self._lines) + catalog.count_visits(among=self._captures)

    def _admit(self, exchange: Exchange) -> None:
        is_line = exchange.event == HISTORY
        admission = (self._history if is_line else self._core.intake).admit(exchange)
        self._refused = exchange.url if admission.dropped else ""
        if admission.dropped:
            self.report.dropped[admission.dropped] += 1
        elif admission.was_known:
            self.report.known += 1
        else:
            self.report.records += 1
            (self._lines if is_line else self._captures).extend(admission.added)
        if is_line and self._notes_pages and not admission.dropped:
            self.pages.add(page_key(redact_url(exchange.url)))

    def _star(self, starred: Starred) -> None:
        refused, self._refused = self._refused, ""
        if starred.url == refused:  # it goes with its visit, which is counted
            return
        if (visit := self._visit_of(starred)) is None:
            self._skip(Skipped("tags or highlights of a page that is not in the archive"))
            return
        try:
            for keeper in self._core.all(StarKeeper):
                if keeper.annotate(visit, starred.annotation, visit.time):
                    self._starred.add(visit.id)
            self.report.stars = len(self._starred)
        except BacktrailError as error:
            self.report.problems.append(f"The star on {visit.url} was left out. {error}")

    def _visit_of(self, starred: Starred) -> Visit | None:
        """Without a time, the first, so that every import finds the same."""
        visits = self._core.archive.visit_lists.of_page(page_key(redact_url(starred.url)))
        if (time := starred.time) is None:
            return min(visits, key=lambda visit: visit.time, default=None)
        near = [v for v in visits if abs(v.time - time) <= timedelta(microseconds=SAME_VISIT)]
        return min(near, key=lambda visit: abs(visit.time - time), default=None)

    def _skip(self, skipped: Skipped) -> None:
        key = skipped.reason, skipped.unit
        if key not in self._skips:
            self._skips[key] = Skips(*key)
            self.report.skipped.append(self._skips[key])
        skips = self._skips[key]
        skips.count += 1
        if skipped.file and skips.count <= _FILES_NAMED:
            skips.files.append(
                "".join(each if each.isprintable() else "?" for each in skipped.file)
            )
