"""Gives back the memory that searches took, once they have stopped."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from backtrail.core import Activity
from backtrail.errors import BacktrailError
from backtrail.search.engine import SearchEngine

_QUIET_SECONDS = 8.0


class MemoryTrimmer(Activity):
    def __init__(self, engine: SearchEngine) -> None:
        self._engine = engine

    @contextmanager
    def running(self) -> Iterator[None]:
        stopping = threading.Event()
        thread = threading.Thread(target=self._run, args=(stopping,), name="trimming", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            self._engine.has_searched.set()
            thread.join()

    def _run(self, stopping: threading.Event) -> None:
        has_searched = self._engine.has_searched
        while has_searched.wait():
            has_searched.clear()
            if stopping.wait(_QUIET_SECONDS):
                return
            if not has_searched.is_set():
                with suppress(BacktrailError):  # the next search meets it, and says so
                    self._engine.release_memory()
