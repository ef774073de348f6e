"""Stores a page's files and frames. Nothing is kept that was loaded within a refused frame."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from backtrail.capture.extension.exchanges import VisitExchanges
from backtrail.capture.extension.messages import Files, Snapshot, View
from backtrail.capture.extension.retractions import Retractions
from backtrail.core import Core
from backtrail.errors import BacktrailError
from backtrail.ingest.privacy.policy import PART_OF_BACKTRAIL
from backtrail.ingest.privacy.rules import Action
from backtrail.ingest.privacy.signs import SIGNS
from backtrail.ingest.url_secrets import redact_url
from backtrail.page.resources import stylesheet_references
from backtrail.page.urls import resolve, resource_key
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_text
from backtrail.store.exchange import REDIRECT_STATUSES, Exchange, Headers
from backtrail.store.exclusions import Kind
from backtrail.store.pages import FRAME_DESTINATIONS
from backtrail.store.sql import to_micros

_CONTENT_REASONS = {PART_OF_BACKTRAIL, *(sign.reason for sign in SIGNS.values())}
_MAX_NAMED = 2000


class Subresources:
    def __init__(self, core: Core, retractions: Retractions) -> None:
        self._core = core
        self._retractions = retractions

    def store(self, files: Files, page: VisitExchanges) -> tuple[str, ...]:
        """Store what a page loaded. Returns the cached files that the archive has no copy of."""
        own, intake = self.within(files.view, files.within, page), self._core.intake
        for reported in files.exchanges:
            if own is None or self._core.server.is_own_page(reported.url):
                continue
            if reported.destination not in FRAME_DESTINATIONS:
                intake.admit(own.loaded(reported))
            elif reported.status in REDIRECT_STATUSES:  # it goes with the frame that it leads to
                target = resolve(Headers(reported.response_headers).get("location"), reported.url)
                if framed := self.within(files.view, [*files.within, target or ""], page):
                    intake.admit(framed.loaded(reported))
            elif not self._admit_frame(own.loaded(reported), files.view, [reported.url]):
                own = self.within(files.view, files.within, page)
        if own is None:
            return ()
        # A browser does not tell what a style sheet took from its memory.
        sheets = [each.url for each in files.exchanges if each.destination == "style"]
        named = _named_by_stylesheets(self._core.archive, [*files.cached, *sheets], files.time)
        named -= {reported.url for reported in files.exchanges}
        urls = [url for url in {*files.cached, *named} if not skip_reason(self._core, url)]
        lacking = set(intake.admit_cached(own.visit_id, own.url, urls, files.time, own.frames))
        return tuple(url for url in files.cached if url in lacking)

    def store_frames(self, snapshot: Snapshot, page: VisitExchanges) -> None:
        for frame in sorted(snapshot.frames, key=lambda each: len(each.within)):
            if own := self.within(snapshot.view, frame.within, page):
                self._admit_frame(own.frame(frame, snapshot.time), snapshot.view, frame.names)

    def _admit_frame(self, frame: Exchange, view: View, names: list[str]) -> bool:
        reason = self._core.intake.admit(frame).dropped
        if reason in _CONTENT_REASONS:
            self._retractions.refuse_frames(self._digests(view, names))
        return not reason

    def within(self, view: View, names: list[str], page: VisitExchanges) -> VisitExchanges | None:
        """A copy of `page` for what these frames loaded; None if one of them is refused."""
        frames = self._digests(view, names)
        is_skipped = any(skip_reason(self._core, name) for name in names if resolve(name))
        is_refused = is_skipped or self._retractions.is_refused(frames)
        return None if is_refused else replace(page, frames=frames)

    def _digests(self, view: View, names: list[str]) -> tuple[str, ...]:
        """The digests that identify these frames in one page load, across its routes."""
        document = f"{to_micros(view.load.time)} {resource_key(view.load.url)}"
        keys = sorted({resource_key(name) if resolve(name) else name for name in names})
        return tuple(self._core.exclusions.subject(Kind.FRAME, f"{document} {k}") for k in keys)


def skip_reason(core: Core, url: str) -> str:
    """Why the rules skip a page at this address; empty if they do not."""
    verdict = core.policy.why(url, "text/html")
    return verdict.reason if verdict.action is Action.SKIP else ""


def _named_by_stylesheets(archive: Archive, urls: Iterable[str], time: datetime) -> set[str]:
    """The fonts, pictures and further sheets that the archived style sheets among these name."""
    named: set[str] = set()
    rest = list(urls)
    while rest and len(named) < _MAX_NAMED:
        sheet = archive.catalog.cached_copy(redact_url(rest.pop()), time)
        if sheet and sheet.media_type == "text/css":
            with suppress(BacktrailError):
                found = (
                    set(stylesheet_references(decoded_text(archive.read(sheet.id)), sheet.url))
                    - named
                )
                named |= found
                rest += found
    return named
