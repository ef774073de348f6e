"""Fetches and stores a list of pages: servers in parallel, and each server's pages in turn."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial

from backtrail.capture.fetcher.backlog import Backlog
from backtrail.capture.fetcher.client import NOT_A_PAGE, Fetcher, Request, skipped_by_rule
from backtrail.capture.fetcher.errors import (
    FetchError,
    SkippedError,
    TransientError,
    UnreachableError,
)
from backtrail.capture.fetcher.interface import Fetched, FetchReport, NotFetched
from backtrail.capture.fetcher.pages import FetchResult, fetch_without_browser
from backtrail.capture.fetcher.queue import FetchQueue
from backtrail.capture.fetcher.throttle import server_of
from backtrail.core import Core
from backtrail.errors import BacktrailError
from backtrail.ingest.events import SNAPSHOT_TYPE
from backtrail.search.indexing.indexer import Indexer
from backtrail.store.entries import Visit
from backtrail.store.exchange import Event, Exchange, Headers, Source

PAGES_AT_ONCE = 12
MIN_DELAY, MAX_DELAY = 0.25, 5.0

_MAX_UNANSWERED = 3  # in a row, after which a host counts as down for the rest of the run


@dataclass(frozen=True, slots=True)
class FetchJob:
    request: Request
    visit: Visit | None = None  # the line of history that it is for
    is_queued: bool = False


class FetchRun:
    """One run over a list of jobs, which fills in `report` as it goes."""

    def __init__(
        self, core: Core, fetcher: Fetcher, backlog: Backlog, queue: FetchQueue, report: FetchReport
    ) -> None:
        self._core = core
        self._fetcher = fetcher
        self._backlog = backlog
        self._queue = queue
        self._report = report
        self._stored: set[str] = set()
        self._slots = asyncio.Semaphore(PAGES_AT_ONCE)
        self._fetch: Callable[[Request], Awaitable[FetchResult]] = partial(
            fetch_without_browser, fetcher, is_stored=self._is_stored
        )

    async def fetch_all(self, jobs: Sequence[FetchJob], *, browser: bool) -> None:
        by_server = defaultdict(list)
        for job in jobs:
            by_server[server_of(job.request.url)].append(job)
        async with AsyncExitStack() as stack:
            if browser:
                from backtrail.capture.fetcher.browser import chromium  # Playwright is heavy

                opened = chromium(self._fetcher, self._core.archive.key)
                self._fetch = await stack.enter_async_context(opened)
                self._slots = asyncio.Semaphore(1)
            try:
                async with asyncio.TaskGroup() as group:
                    for jobs_of_server in by_server.values():
                        group.create_task(self._fetch_in_turn(jobs_of_server))
            except ExceptionGroup as errors:  # what ends them all, such as a full disk
                raise errors.exceptions[0] from None

    async def _fetch_in_turn(self, jobs_of_server: list[FetchJob]) -> None:
        unanswered: list[FetchError] = []
        delay = 0.0
        for job in jobs_of_server:
            await asyncio.sleep(0)
            if not self._may_start(job):
                continue
            if len(unanswered) == _MAX_UNANSWERED:
                self._report_failure(job, unanswered[-1])
                continue
            await asyncio.sleep(delay)
            async with self._slots:
                started = time.monotonic()
                error = await self._attempt(job)
            # A slow server is a busy one, and gets a longer delay.
            delay = min(max(time.monotonic() - started, MIN_DELAY), MAX_DELAY)
            unanswered = [*unanswered, error] if isinstance(error, UnreachableError) else []
            if error:
                self._report_failure(job, error)

    def _may_start(self, job: FetchJob) -> bool:
        try:
            self._fetcher.check(job.request)
        except SkippedError as error:
            self._report_failure(job, error)
            return False
        return True

    async def _attempt(self, job: FetchJob) -> FetchError | None:
        try:
            if not self._is_forgotten(job):
                result = await self._fetch(job.request)
                await asyncio.to_thread(self._store, job, result)
        except FetchError as error:
            return error
        except BacktrailError:
            raise
        except Exception as error:  # one strange page must not end a run of thousands
            return TransientError(f"It could not be fetched ({type(error).__name__}).")
        return None

    def _store(self, job: FetchJob, result: FetchResult) -> None:
        # All at once, so that a forget falls before or after, and the page is read whole.
        with self._core.get(Indexer).lock, self._core.archive.write_lock:
            if self._is_forgotten(job):
                return
            admit = self._core.intake.admit
            admission = admit(result.document)
            if admission.capture is None:
                raise skipped_by_rule(admission.dropped)
            for exchange in (*result.redirects, *result.resources):
                admit(exchange)
            if result.layout:
                visit_id = admission.capture.id
                admit(_event(result, Event("layout", visit_id), "application/json", result.layout))
                admit(_event(result, Event("snapshot", visit_id), SNAPSHOT_TYPE, result.snapshot))
        self._stored.update(each.url for each in result.resources if _is_shared(each))
        page = admission.capture
        if job.request.pages_only and not page.is_visit:
            raise FetchError(NOT_A_PAGE)
        self._report.fetched.append(Fetched(page.url, page.id if page.is_visit else None))
        if job.is_queued:
            self._queue.remove(job.request.url)

    def _report_failure(self, job: FetchJob, error: FetchError) -> None:
        missed = self._report.skipped if isinstance(error, SkippedError) else self._report.failed
        missed.append(NotFetched(job.request.url, str(error)))
        if job.is_queued:
            self._queue.remove(job.request.url)
        elif job.visit and isinstance(error, TransientError):
            self._backlog.postpone(job.visit, error.not_before)
        elif job.visit:
            self._backlog.give_up(job.visit)

    def _is_forgotten(self, job: FetchJob) -> bool:
        if job.is_queued:
            return not self._queue.has(job.request.url)
        return bool(job.visit and not self._core.archive.catalog.visit(job.visit.id))

    def _is_stored(self, url: str) -> bool:
        return url in self._stored and self._core.archive.catalog.holds(url)


def _event(result: FetchResult, event: Event, content_type: str, body: str) -> Exchange:
    return Exchange(
        result.document.url,
        result.document.time,
        response_headers=Headers([("Content-Type", content_type)]),
        body=body.encode(errors="replace"),
        source=Source.FETCHED,
        event=event,
    )


def _is_shared(exchange: Exchange) -> bool:
    """Whether replay would serve this copy to another page too."""
    return any(kind in exchange.media_type for kind in ("css", "script", "image", "font"))
