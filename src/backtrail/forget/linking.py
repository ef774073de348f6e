"""Infers in the background which visit used what, so that a forget finds that done."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from backtrail.core import Activity, Core

_REST_SECONDS = 5

log = logging.getLogger(__name__)


class Linking(Activity):
    def __init__(self, core: Core) -> None:
        self._archive = core.archive
        self._pipeline = core.pipeline
        self._browsing = core.pipeline.browsing

    @contextmanager
    def running(self) -> Iterator[None]:
        stopping = threading.Event()
        thread = threading.Thread(target=self._run, args=[stopping], name="linking", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            thread.join()

    def _run(self, stopping: threading.Event) -> None:
        # Recording shares the catalog's connection, so under steady traffic one step is enough.
        browsing = self._browsing
        while not stopping.wait(0 if self._step() and not browsing.is_under_way else _REST_SECONDS):
            browsing.wait()

    def _step(self) -> bool:
        try:
            # Words come first, and reading a page tells what it names.
            if self._archive.tasks.next("words", 1) or not self._archive.linker.step():
                return False
            if self._archive.tasks.next("words", 1):  # a page has gained a frame
                self._pipeline.wake()
            return True
        except Exception as error:  # the thread must live to try again
            # Only the kind: its message could hold an address.
            log.warning("Resources could not be linked to their pages (%s).", type(error).__name__)
            return False
