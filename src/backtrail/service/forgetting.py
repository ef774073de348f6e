"""Forgetting as people do it: choose, preview, confirm. Also by age or quota, if they ask."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta

from backtrail.archive.archive import Archive
from backtrail.archive.database import Database
from backtrail.archive.erasure import Erasure
from backtrail.archive.forget import Eraser
from backtrail.archive.selection import Selection
from backtrail.errors import BacktrailError, UsageError
from backtrail.service.amounts import counted
from backtrail.service.library import Library
from backtrail.service.reports import Expiry, Preview, PreviewedPage
from backtrail.service.upkeep.disk import Disk

_SCHEMA = """
CREATE TABLE IF NOT EXISTS expiry (id INTEGER PRIMARY KEY CHECK (id = 1), days INT, quota INT)
"""
_OPEN_PREVIEWS = 16
# Going a little under the quota spares a rewrite of files every hour.
_QUOTA_TARGET = 0.95

Describer = Callable[[Erasure, Sequence[Selection]], list[str]]


class Forgetting:
    def __init__(
        self, archive: Archive, settings: Database, eraser: Eraser, library: Library, disk: Disk
    ) -> None:
        self._archive = archive
        self._settings = settings
        self._eraser = eraser
        self._library = library
        self._disk = disk
        self._previewed: dict[str, tuple[list[str], Sequence[Selection], bool]] = {}
        self._listeners: list[Callable[[Selection], None]] = []
        self._describers: list[Describer] = []
        self._holders: list[Callable[[], Iterable[str]]] = []
        self.finish: Callable[[], None] = lambda: None  # waits for what other machines erase
        settings.define(_SCHEMA)

    def on_preview(self, describe: Describer) -> None:
        """Have a feature say, in whole sentences, what of the user's own would go too."""
        self._describers.append(describe)

    def on_forget(self, listener: Callable[[Selection], None]) -> None:
        """Tell a feature what was asked for, which may also cover what is not in the archive.

        Rows of the settings need only be deleted: they are scrubbed afterwards.
        """
        self._listeners.append(listener)

    def on_addresses(self, holder: Callable[[], Iterable[str]]) -> None:
        """Have a feature list the pages that it holds, which the archive may lack."""
        self._holders.append(holder)

    def held_addresses(self) -> set[str]:
        return {url for holder in self._holders for url in holder()}

    def preview(self, selection: Selection) -> Preview:
        if selection.is_everything:
            raise UsageError("Say what to forget: a page, a site, some words or a time.")
        return self.preview_captures(self._library.select(selection), [selection])

    def preview_captures(
        self,
        capture_ids: Collection[str],
        selections: Sequence[Selection] = (),
        is_expiry: bool = False,
    ) -> Preview:
        erasure = self._plan(capture_ids, is_expiry)
        token = secrets.token_urlsafe()
        self._previewed[token] = list(capture_ids), selections, is_expiry
        for stale in list(self._previewed)[:-_OPEN_PREVIEWS]:
            self._previewed.pop(stale, None)
        notes = [note for describe in self._describers for note in describe(erasure, selections)]
        notes += _describe_impaired(erasure.impaired)
        records = len(erasure.captures)
        return Preview(token, self._pages(erasure), records, erasure.size, notes, erasure.spared)

    def forget(self, token: str) -> None:
        """Erase what a preview showed, and no page visited since."""
        if token not in self._previewed:
            raise BacktrailError("That preview has lapsed. Preview again.")
        capture_ids, selections, is_expiry = self._previewed[token]
        for selection in selections:
            for listener in self._listeners:
                listener(selection)
        if capture_ids:
            self._erase(capture_ids, is_expiry)
        else:
            self._settings.scrub()
        self._previewed.pop(token, None)
        self.finish()

    def expiry(self) -> Expiry:
        rows = self._settings.rows("SELECT days, quota FROM expiry")
        return Expiry(*rows[0]) if rows else Expiry()

    def preview_expiry(self, expiry: Expiry) -> Preview:
        """What these limits would erase at once."""
        return self.preview_captures(self._expired(expiry), is_expiry=True)

    def set_expiry(self, expiry: Expiry) -> None:
        sql = "INSERT OR REPLACE INTO expiry VALUES (1, ?, ?)"
        self._settings.execute(sql, [expiry.days, expiry.quota])

    def expire(self) -> None:
        expired = self._expired(self.expiry())
        if expired and self._plan(expired, is_expiry=True).captures:
            self._erase(expired, is_expiry=True)

    def _plan(self, capture_ids: Collection[str], is_expiry: bool) -> Erasure:
        self._library.settle()  # only a page that has been read says which resources it needs
        return self._eraser.plan(capture_ids, is_expiry)

    def _erase(self, capture_ids: Collection[str], is_expiry: bool) -> None:
        self._library.settle()  # it is planned anew, with the pages that have come since
        try:
            self._eraser.erase(capture_ids, is_expiry)
        except OSError as error:
            raise BacktrailError(
                f"Forgetting is not finished: {error.strerror}. It goes on at the next start."
            ) from error

    def _expired(self, expiry: Expiry) -> list[str]:
        limits = []
        if expiry.days:
            limits.append(datetime.now(UTC) - timedelta(days=expiry.days))
        if expiry.quota and (used := self._disk.used()) > expiry.quota:
            # Derived data shrinks with the records that it came from.
            share = 1 - expiry.quota * _QUOTA_TARGET / used
            records = sum(self._archive.ledger.file_sizes().values())
            if until := self._archive.catalog.oldest_holding(int(records * share)):
                limits.append(until)
        return self._library.select(Selection(until=max(limits))) if limits else []

    def _pages(self, erasure: Erasure) -> list[PreviewedPage]:
        titles = self._archive.versions.titles(erasure.visits)
        by_page = defaultdict(list)
        for visit in reversed(self._archive.catalog.visits(erasure.visits)):
            by_page[visit.page].append(visit)
        return [
            PreviewedPage(
                visits[0].url, titles.get(visits[0].id, ""), tuple(visit.time for visit in visits)
            )
            for visits in by_page.values()
        ]


def _describe_impaired(urls: list[str]) -> list[str]:
    if not urls:
        return []
    which = urls[0] if len(urls) == 1 else f"{counted(len(urls), 'page')}, such as {urls[0]},"
    return [
        f"You keep {which} but the recording will lack some text. "
        "It was drawn from data that names or quotes what you forget."
    ]
