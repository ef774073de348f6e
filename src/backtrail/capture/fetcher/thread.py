"""Gives the fetcher an event loop of its own, for callers on any thread."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from backtrail.capture.fetcher.client import Fetcher

T = TypeVar("T")

_BLOCKING_CALLS = 32  # mostly look-ups, and those of dead names are slow


class FetcherThread:
    def __init__(self, fetcher: Fetcher) -> None:
        self.fetcher = fetcher
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(_BLOCKING_CALLS, "fetcher"))
        self._closing = asyncio.Event()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._thread = threading.Thread(target=self._run, name="fetcher", daemon=True)
        self._thread.start()

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """Run a coroutine on the loop. Cancelling the future, or `close`, cancels it."""
        return asyncio.run_coroutine_threadsafe(self._tracked(work), self._loop)

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _tracked(self, work: Coroutine[Any, Any, T]) -> T:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return await task

    async def _serve(self) -> None:
        await self._closing.wait()
        # Only the work itself, and only once: it needs Playwright's tasks to close its browser.
        for task in self._tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.fetcher.network.close()
