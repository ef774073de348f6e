"""Takes back what was stored of a page before its scripts showed it to be a bank or the like."""

import logging
from concurrent.futures import ThreadPoolExecutor

from backtrail.archive.belongings import Belongings
from backtrail.archive.redaction import redact_url
from backtrail.archive.schema import prefix_range, to_micros
from backtrail.capture.privacy.signs import SIGNS
from backtrail.capture.privacy.vocabulary import VOCABULARIES
from backtrail.page.urls import host_of, resource_key, root_of
from backtrail.service.companion.messages import View
from backtrail.service.core import Core

# Not a sign-in form, which may have taken the place of an article that was read.
_PRIVATE = {SIGNS[sign].reason for sign in VOCABULARIES}
# Scripts choose a route's address, so it stands for this tab only if no response has it.
_DATA_OF_TAB = """
    referrer != '' AND referrer BETWEEN :root AND :end AND time >= :loaded
    AND source = 'browsed' AND destination = 'empty' AND page IS NULL AND (
        referrer = :document
        OR (referrer = :root AND key NOT BETWEEN :root AND :end)
        OR NOT EXISTS (SELECT 1 FROM captures AS other
                       WHERE key = captures.referrer AND (kind = '' OR key != :route))
    )"""

log = logging.getLogger(__name__)


class Retractions:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._thread = core.resources.enter_context(ThreadPoolExecutor(1, "retractions"))

    def consider(self, view: View, reason: str) -> None:
        """A snapshot was refused for `reason`. Returns at once, since erasing rewrites files."""
        if reason in _PRIVATE:
            self._thread.submit(self._retract, view)

    def _retract(self, view: View) -> None:
        forgetting = self._core.forgetting
        try:
            if stored := [*self._visit_of(view), *self._data_of(view)]:
                with self._core.policy.skips.keeping(host_of(view.url)):
                    forgetting.forget(forgetting.preview_captures(stored).token)
        except Exception as error:
            # Only the kind: its message could hold an address.
            log.error("A private page could not be erased (%s).", type(error).__name__)

    def _visit_of(self, view: View) -> list[str]:
        """A route can name another tab's page, so it gets only the visit that it made itself."""
        visit = self._core.indexer.sightings.visit_at(redact_url(view.url), view.time)
        return [visit.id] if visit and (view.route_of is None or visit.time == view.time) else []

    def _data_of(self, view: View) -> list[str]:
        """What its scripts fetched, which may have been before the change of route."""
        root, end = prefix_range(root_of(view.url))
        rows = Belongings(self._core.archive).where(
            _DATA_OF_TAB,
            {
                "root": root,
                "end": end,
                "loaded": to_micros(view.load.time),
                "document": resource_key(redact_url(view.load.url)),
                "route": resource_key(redact_url(view.url)),
            },
        )
        return [row["id"] for row in rows]
