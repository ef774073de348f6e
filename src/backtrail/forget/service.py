"""Previews and carries out forgets, and expires visits by age or quota."""

import secrets
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from backtrail.background import ThreadActivity
from backtrail.core import Core
from backtrail.errors import BacktrailError, UsageError
from backtrail.forget.interface import Expiry, ForgetInterface, Preview, PreviewedPage
from backtrail.forget.selecting import copies_fetched_for, requests_with_words
from backtrail.page.urls import likely_meant
from backtrail.search.indexing.cluster import ClusterWork
from backtrail.search.service import Searcher
from backtrail.store.eraser import ForgetRequest
from backtrail.store.erasure import Erasure
from backtrail.store.exclusions import Kind
from backtrail.store.selection import Selection
from backtrail.ui.amounts import counted

_OPEN_PREVIEWS = 16
_NAMED_DOWNLOADS = 5
# Going a little under the quota spares a rewrite of files every hour.
_QUOTA_TARGET = 0.95
_EXPIRY_SECONDS = 3600


class Forgetting(ThreadActivity, ForgetInterface):
    _join_seconds = 0  # an interrupted erasure finishes at the next start

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        self._settings = core.settings
        self._eraser = core.eraser
        self._searcher = core.get(Searcher)
        self._previewed: dict[str, ForgetRequest] = {}

    def preview(self, selection: Selection) -> Preview:
        if selection.is_everything:
            raise UsageError("Say what to forget: a page, a site, some words or a time.")
        if url := selection.url:
            catalog = self._archive.catalog
            held = (
                u for u in likely_meant(url) if catalog.nearest_visit(u) or catalog.visits_of(u)
            )
            selection = replace(selection, url=next(held, url))
        chosen = self._searcher.select(selection)
        chosen += requests_with_words(self._archive, selection, chosen)
        chosen += copies_fetched_for(self._archive, chosen)
        return self.preview_request(ForgetRequest(chosen, [selection]))

    def preview_request(self, request: ForgetRequest) -> Preview:
        request = replace(request, is_shared=not request.is_expiry)
        self._searcher.settle()  # only a page that has been read says which resources it needs
        planned = self._eraser.plan(request)
        token, erasure = secrets.token_urlsafe(), planned.erasure
        self._previewed[token] = request
        for stale in list(self._previewed)[:-_OPEN_PREVIEWS]:
            self._previewed.pop(stale, None)
        notes = [note for plan in planned.plans.values() for note in plan.notes]
        notes += _describe_side_effects(erasure)
        records = len(erasure.captures)
        return Preview(token, self._pages(erasure), records, erasure.size, notes, erasure.spared)

    def is_previewed(self, token: str) -> bool:
        return token in self._previewed

    def forget(self, token: str) -> None:
        if token not in self._previewed:
            raise BacktrailError("That preview has lapsed. Preview again.")
        self.erase(self._previewed[token])
        self._previewed.pop(token, None)
        self._core.get(ClusterWork).finish_forgetting()

    def expiry(self) -> Expiry:
        rows = self._settings.rows("SELECT days, quota FROM expiry")
        return Expiry(*rows[0]) if rows else Expiry()

    def preview_expiry(self, expiry: Expiry) -> Preview:
        return self.preview_request(self._expiry_request(expiry))

    def set_expiry(self, expiry: Expiry) -> None:
        sql = "INSERT OR REPLACE INTO expiry VALUES (1, ?, ?)"
        with self._settings.transaction():
            if expiry.keeps_more_than(self.expiry()):
                self._core.exclusions.drop_all(Kind.EXPIRED)
            self._settings.execute(sql, [expiry.days, expiry.quota])

    def expire(self) -> None:
        """Erase what is past the limits now."""
        if (request := self._expiry_request(self.expiry())).capture_ids:
            self._searcher.settle()
            if self._eraser.plan(request).erasure.captures:
                self.erase(request)

    def erase(self, request: ForgetRequest) -> None:
        self._searcher.settle()  # it is planned anew, with the pages that have come since
        try:
            self._eraser.erase(request)
        except OSError as error:
            is_journalled = self._core.home.journal.exists()
            advice = "It goes on at the next start." if is_journalled else "Try it again."
            raise BacktrailError(
                f"Forgetting is not finished: {error.strerror}. {advice}"
            ) from error
        finally:
            self._core.pipeline.wake()

    def _run(self) -> None:
        self._repeat(self.expire, _EXPIRY_SECONDS, "Old visits could not be expired.")

    def _expiry_request(self, expiry: Expiry) -> ForgetRequest:
        """A request to forget what is past these limits now."""
        limits = []
        if expiry.days:
            limits.append(datetime.now(UTC) - timedelta(days=expiry.days))
        if expiry.quota and (used := self._core.disk.used()) > expiry.quota:
            # Derived data shrinks with the records that it came from.
            share = 1 - expiry.quota * _QUOTA_TARGET / used
            records = sum(self._archive.records.file_sizes().values())
            spared = self._archive.uses.needed_by(self._eraser.spared())
            if until := self._archive.catalog.cutoff_for_size(int(records * share), spared):
                limits.append(until)
        expired = self._searcher.select(Selection(until=max(limits))) if limits else []
        return ForgetRequest(expired, is_expiry=True)

    def _pages(self, erasure: Erasure) -> list[PreviewedPage]:
        by_page = defaultdict(list)
        for visit in reversed(self._archive.catalog.visits(erasure.visits)):
            by_page[visit.page].append(visit)
        titles = self._archive.versions.titles([visits[0].id for visits in by_page.values()])
        return [
            PreviewedPage(
                visits[0].url, titles.get(visits[0].id, ""), tuple(visit.time for visit in visits)
            )
            for visits in by_page.values()
        ]


def _describe_side_effects(erasure: Erasure) -> Iterator[str]:
    for url in erasure.downloads[:_NAMED_DOWNLOADS]:
        yield f"The downloaded file {url} goes too."
    if more := erasure.downloads[_NAMED_DOWNLOADS:]:
        yield f"So will {counted(len(more), 'more download')}."
    if urls := erasure.impaired:
        which = urls[0] if len(urls) == 1 else f"{counted(len(urls), 'page')}, such as {urls[0]},"
        yield (
            f"You keep {which} but the recording will lack some text. "
            "It was drawn from data that names or quotes what you forget."
        )
    if erasure.in_doubt and erasure.captures:
        yield (
            f"{counted(erasure.in_doubt, 'file')} of scripts, styles or fonts will stay, "
            "because pages that you keep may need them."
        )
