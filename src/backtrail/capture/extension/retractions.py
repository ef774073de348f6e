"""Erases what was stored of a page or frame before it proved to be a bank or the like."""

import logging
from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial

from backtrail.capture.extension.messages import View
from backtrail.core import Core
from backtrail.forget.service import Forgetting
from backtrail.ingest.privacy.signs import SIGNS
from backtrail.ingest.privacy.vocabulary import VOCABULARIES
from backtrail.ingest.url_secrets import redact_url
from backtrail.page.urls import host_of
from backtrail.store.eraser import ForgetRequest
from backtrail.store.exclusions import Exclusion, Kind
from backtrail.store.sql import to_micros

# Not a sign-in form, which may have taken the place of an article that was read.
_PRIVATE = {SIGNS[sign].reason for sign in VOCABULARIES}

log = logging.getLogger(__name__)


class Retractions:
    """Erases private pages and frames on a background thread, since that rewrites files."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._thread = core.resources.enter_context(ThreadPoolExecutor(1, "retractions"))

    def erase_if_private(self, view: View, reason: str) -> None:
        """Erase what was stored of a page, if its snapshot was refused for a private `reason`."""
        if reason in _PRIVATE:
            self._start(partial(self._erase_page, view))

    def refuse_frames(self, frames: Collection[str]) -> None:
        """Refuse these frames, also after a restart, and erase all that they loaded."""
        now = to_micros(datetime.now(UTC))
        self._core.exclusions.add(Exclusion(Kind.FRAME, each, now, now) for each in frames)
        self.resume()

    def is_refused(self, frames: Collection[str]) -> bool:
        """Whether any of these frames was refused."""
        return bool(frames and self._core.exclusions.find(Kind.FRAME, frames))

    def resume(self) -> None:
        """Erase what refused frames have left, as when the service was killed meanwhile."""
        if frames := {each.subject for each in self._core.exclusions.find(Kind.FRAME)}:
            self._start(partial(self._erase_frames, frames))

    def finish(self) -> None:
        """Wait for the erasures under way, which need every feature's stores still open."""
        self._thread.submit(lambda: None).result()

    def _start(self, erase: Callable[[], None]) -> None:
        def report(done: Future[None]) -> None:
            if error := done.exception():
                # Only the kind: its message could hold an address.
                log.error("A private page could not be erased (%s).", type(error).__name__)

        self._thread.submit(erase).add_done_callback(report)

    def _erase_page(self, view: View) -> None:
        if stored := [*self._visit_of(view), *self._data_of(view)]:
            with self._core.policy.skips.keeping(host_of(view.url)):
                self._erase(stored)

    def _erase_frames(self, frames: Collection[str]) -> None:
        """Erase what these frames loaded, except files that a kept page or frame also uses."""
        self._core.eraser.await_catalog()
        if stored := self._core.archive.uses.stored_within(frames):
            self._core.archive.uses.withdraw(stored)
            self._erase(stored)

    def _erase(self, capture_ids: list[str]) -> None:
        forgetting = self._core.get(Forgetting)
        preview = forgetting.preview_request(ForgetRequest(capture_ids))
        if preview.records:
            forgetting.forget(preview.token)

    def _visit_of(self, view: View) -> list[str]:
        """The id of a view's visit, in a list that may be empty.

        A route can name another tab's page, so it gets only the visit that it made itself.
        """
        visit = self._core.snapshots.visit_at(redact_url(view.url), view.time)
        return [visit.id] if visit and (view.route_of is None or visit.time == view.time) else []

    def _data_of(self, view: View) -> list[str]:
        """The ids of what the page's scripts fetched, even before a change of route."""
        archive, load = self._core.archive, view.load
        document = self._core.snapshots.visit_at(redact_url(load.url), load.time)
        used = archive.catalog.captures(archive.uses.needed_by([document.id])) if document else []
        return [each.id for each in used if each.destination == "empty" and not each.kind]
