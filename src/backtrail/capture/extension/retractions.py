"""Takes back what was stored of a page before its scripts showed it to be a bank or the like."""

import logging
from concurrent.futures import ThreadPoolExecutor

from backtrail.capture.extension.messages import View
from backtrail.core import Core
from backtrail.forget.service import Forgetting
from backtrail.ingest.privacy.signs import SIGNS
from backtrail.ingest.privacy.vocabulary import VOCABULARIES
from backtrail.ingest.url_secrets import redact_url
from backtrail.page.urls import host_of
from backtrail.store.eraser import ForgetRequest

# Not a sign-in form, which may have taken the place of an article that was read.
_PRIVATE = {SIGNS[sign].reason for sign in VOCABULARIES}

log = logging.getLogger(__name__)


class Retractions:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._thread = core.resources.enter_context(ThreadPoolExecutor(1, "retractions"))

    def consider(self, view: View, reason: str) -> None:
        """A snapshot was refused for `reason`. Returns at once, since erasing rewrites files."""
        if reason in _PRIVATE:
            self._thread.submit(self._retract, view)

    def finish(self) -> None:
        """Wait for those under way, which need every feature's stores to be open still."""
        self._thread.submit(lambda: None).result()

    def _retract(self, view: View) -> None:
        forgetting = self._core.get(Forgetting)
        try:
            if stored := [*self._visit_of(view), *self._data_of(view)]:
                with self._core.policy.skips.keeping(host_of(view.url)):
                    forgetting.forget(forgetting.preview_request(ForgetRequest(stored)).token)
        except Exception as error:
            # Only the kind: its message could hold an address.
            log.error("A private page could not be erased (%s).", type(error).__name__)

    def _visit_of(self, view: View) -> list[str]:
        """A route can name another tab's page, so it gets only the visit that it made itself."""
        visit = self._core.snapshots.visit_at(redact_url(view.url), view.time)
        return [visit.id] if visit and (view.route_of is None or visit.time == view.time) else []

    def _data_of(self, view: View) -> list[str]:
        """What its document's scripts fetched, which may have been before the change of route."""
        archive, load = self._core.archive, view.load
        document = self._core.snapshots.visit_at(redact_url(load.url), load.time)
        used = archive.catalog.captures(archive.uses.needed_by([document.id])) if document else []
        return [each.id for each in used if each.destination == "empty" and not each.kind]
