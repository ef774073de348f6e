"""Gives back the memory that searches took, once they have stopped."""

from contextlib import suppress

from backtrail.background import ThreadActivity
from backtrail.core import Core
from backtrail.errors import BacktrailError
from backtrail.search.engine import SearchEngine

_QUIET_SECONDS = 8.0


class MemoryTrimmer(ThreadActivity):
    def __init__(self, core: Core, engine: SearchEngine) -> None:
        super().__init__(core)
        self._engine = engine

    def _run(self) -> None:
        has_searched = self._engine.has_searched
        while has_searched.wait():
            has_searched.clear()
            if self._stopping.wait(_QUIET_SECONDS):
                return
            if not has_searched.is_set():
                with suppress(BacktrailError):  # the next search meets it, and says so
                    self._engine.release_memory()

    def _stop(self) -> None:
        super()._stop()
        self._engine.has_searched.set()
