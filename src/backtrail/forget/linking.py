"""Infers in the background which visit used what, so that a forget finds that done."""

import logging

from backtrail.background import ThreadActivity

_REST_SECONDS = 5

log = logging.getLogger(__name__)


class Linking(ThreadActivity):
    def _run(self) -> None:
        # Recording shares the catalog's connection, so under steady traffic one step is enough.
        browsing, stopping = self._core.pipeline.browsing, self._stopping
        while not stopping.wait(0 if self._step() and not browsing.is_under_way else _REST_SECONDS):
            browsing.wait()

    def _step(self) -> bool:
        try:
            # Words come first, and reading a page tells what it names.
            if self._archive.tasks.next("words", 1) or not self._archive.linker.step():
                return False
            if self._archive.tasks.next("words", 1):  # a page has gained a frame
                self._core.pipeline.wake()
            return True
        except Exception as error:  # the thread must live to try again
            # Only the kind: its message could hold an address.
            log.warning("Resources could not be linked to their pages (%s).", type(error).__name__)
            return False
