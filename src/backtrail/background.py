"""The base of the services that have a thread for as long as `serve` runs."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from backtrail.core import Activity, Core

log = logging.getLogger(__name__)


class ThreadActivity(Activity):
    """An activity that runs `_run` in a thread of its own.

    List it before an `Interface` among the bases, whose `__init__` would hide this one.
    """

    _join_seconds: float | None = None  # how long a stop waits for the thread

    def __init__(self, core: Core) -> None:
        self._core = core
        self._archive = core.archive
        self._stopping = threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        self._stopping.clear()
        thread = threading.Thread(target=self._run, name=type(self).__name__, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stop()
            thread.join(self._join_seconds)

    def _run(self) -> None:
        raise NotImplementedError

    def _stop(self) -> None:
        self._stopping.set()

    def _repeat(self, work: Callable[[], object], seconds: float, failure: str) -> None:
        """Call `work` every `seconds` until stopped. Errors are logged after `failure`."""
        while not self._stopping.is_set():
            try:
                work()
            except Exception as error:  # the thread must live to try again
                if not self._stopping.is_set():
                    log.warning("%s %s", failure, error)
            self._stopping.wait(seconds)
