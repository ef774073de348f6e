"""Finishes a new catalog, as after an upgrade, while the service records."""

import logging
from contextlib import suppress

from backtrail.background import ThreadActivity
from backtrail.progress import Progress

_RETRY_SECONDS = 60

log = logging.getLogger(__name__)


class _StoppedError(Exception):
    pass


class Cataloguing(ThreadActivity):
    trouble = ""  # why the last attempt failed

    @property
    def percent(self) -> int | None:
        """How much of a new catalog is filled; None once it is whole."""
        cataloguer = self._archive.cataloguer
        _, done, total = cataloguer.progress
        return 100 * done // max(total, 1) if cataloguer.waiting else None

    def _run(self) -> None:
        if (percent := self.percent) is not None:
            log.warning(
                "Cataloguing the archive: %d%% done. Recording goes on meanwhile, and "
                "`backtrail status` shows how far it is. If stopped, it goes on at the next start.",
                percent,
            )
            with suppress(_StoppedError):
                while not self._attempt():
                    if self._stopping.wait(_RETRY_SECONDS):
                        return
                log.warning("The archive is catalogued. Its pages are being indexed.")

    def _attempt(self) -> bool:
        try:
            self._core.eraser.await_catalog(self._between_batches)
        except _StoppedError:
            raise
        except Exception as error:  # the thread must live to try again
            self.trouble = str(error)
            log.warning("The archive could not be catalogued yet. %s", error)
            return False
        self._core.pipeline.wake()
        return True

    def _between_batches(self, _: Progress) -> None:
        self.trouble = ""
        self._core.pipeline.wake()
        self._core.pipeline.browsing.wait()
        if self._stopping.is_set():
            raise _StoppedError
