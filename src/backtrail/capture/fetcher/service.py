"""Fetching for every feature: single pages, lists, and the pages that history names."""

import threading
from collections.abc import Collection, Sequence
from concurrent.futures import wait
from contextlib import closing
from typing import TYPE_CHECKING

from backtrail.capture.fetcher.addresses import AddressList
from backtrail.capture.fetcher.backlog import Backlog
from backtrail.capture.fetcher.client import Fetcher, Request
from backtrail.capture.fetcher.errors import SkippedError
from backtrail.capture.fetcher.interface import FetchInterface, FetchReport, NotFetched
from backtrail.capture.fetcher.queue import FetchQueue
from backtrail.capture.fetcher.run import FetchJob, FetchRun
from backtrail.capture.fetcher.thread import FetcherThread
from backtrail.core import Core
from backtrail.errors import BacktrailError
from backtrail.ingest.gate import Gatekeeper
from backtrail.page.urls import host_of, page_key, typed_url
from backtrail.progress import OnProgress, Progress, unwatched
from backtrail.store.entries import Visit
from backtrail.store.exchange import Exchange, Headers

if TYPE_CHECKING:
    from backtrail.capture.fetcher.network import NetworkConfig


class Fetching(FetchInterface):
    """The fetching service. It is thread-safe, and all callers share one throttle."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._backlog = core.get(Backlog)
        self._queue = core.get(FetchQueue)
        self._starting = threading.Lock()
        self._thread: FetcherThread | None = None

    def fetch_page(self, url: str, *, browser: bool = False) -> Visit:
        """Archive a page as it is now, with its resources, and wait until it is searchable."""
        url, report = typed_url(url), FetchReport()
        job = FetchJob(Request(url, avoids_side_effects=False, pages_only=True))
        self._run([job], unwatched, report, browser=browser)
        if missed := report.failed or report.skipped:
            raise BacktrailError(f"{host_of(url)} was not fetched. {missed[0].reason}")
        visit = self._core.archive.catalog.visit(report.fetched[0].visit or "")
        if visit is None:
            raise BacktrailError("The page was forgotten as soon as it was fetched.")
        return visit

    def add(
        self,
        urls: Sequence[str],
        on_progress: OnProgress = unwatched,
        *,
        browser: bool = False,
        is_list: bool = True,
        mistyped: Sequence[str] = (),
    ) -> FetchReport:
        report = FetchReport(failed=_as_failures(mistyped))
        jobs = [FetchJob(Request(url, avoids_side_effects=is_list)) for url in _distinct(urls)]
        self._run(jobs, on_progress, report, browser=browser)
        return report

    def enqueue(
        self, listed: AddressList, report: FetchReport, *, browser: bool = False
    ) -> list[str]:
        """Queue addresses, and return those queued. Skipped ones are reported, never stored."""
        report.failed += _as_failures(listed.mistyped)
        fetcher, allowed = self._start().fetcher, []
        for url in _distinct(listed.urls):
            try:
                fetcher.check(Request(url))
                allowed.append(url)
            except SkippedError as error:
                report.skipped.append(NotFetched(url, str(error)))
        self._queue.add(allowed, browser=browser)
        return allowed

    def fetch_queued(
        self, on_progress: OnProgress, report: FetchReport, only: Collection[str] | None = None
    ) -> None:
        chosen = None if only is None else set(only)
        for browser in (False, True):
            waiting = self._queue.waiting(browser=browser)
            if urls := [url for url in waiting if chosen is None or url in chosen]:
                jobs = [FetchJob(Request(url), is_queued=True) for url in urls]
                self._run(jobs, on_progress, report, browser=browser)

    def fetch_history(
        self,
        on_progress: OnProgress = unwatched,
        *,
        pages: Collection[str] | None = None,
        retry: bool = False,
        report: FetchReport | None = None,
    ) -> FetchReport:
        """Fetch the pages in history that have no copy: all, or those with these page keys."""
        report = report or FetchReport()
        due, report.failed_earlier = self._backlog.due(pages, retry=retry)
        jobs = [FetchJob(Request(visit.url, pages_only=True), visit) for visit in due]
        self._run(jobs, on_progress, report)
        return report

    def follow(self, request: Request) -> list[Exchange]:
        """Fetch one file and its redirects, for the caller to store."""
        thread = self._start()
        return [each.exchange for each in thread.start(thread.fetcher.follow(request)).result()]

    def count_without_copy(self) -> tuple[int, int]:
        """How many pages `fetch_history` would try, and how many it leaves after a failure."""
        due, postponed = self._backlog.due(None, retry=False)
        return len(due), postponed

    def network_config(self) -> "NetworkConfig":
        from backtrail.capture.fetcher.network import NetworkConfig

        config = self._core.config
        port = self._core.server.proxy_port or config.proxy_port
        return NetworkConfig(config.upstream_ca, config.loopback_only, port)

    def _run(
        self,
        jobs: Sequence[FetchJob],
        on_progress: OnProgress,
        report: FetchReport,
        *,
        browser: bool = False,
    ) -> None:
        """Fetch and store pages. `report` is updated as it goes, so a stopped run has counts."""
        thread = self._start()
        earlier = report.done
        run = FetchRun(self._core, thread.fetcher, self._backlog, self._queue, report)
        self._core.pipeline.start("words")
        running = thread.start(run.fetch_all(jobs, browser=browser))
        try:
            while wait([running], 0.25).not_done and not running.cancelled():
                on_progress(Progress("Fetching", report.done - earlier, len(jobs)))
            if running.cancelled():
                raise BacktrailError("Backtrail stopped before it had finished. Try again.")
            running.result()
        finally:
            running.cancel()
            self._core.archive.files.sync()
        on_progress(Progress("Fetching", len(jobs), len(jobs)))
        self._core.pipeline.settle(on_progress)

    def _spam_reason(self, url: str, ip: str, headers: Headers) -> str:
        reasons = (each.check(url, ip, headers) for each in self._core.all(Gatekeeper))
        return next(filter(None, reasons), "")

    def _start(self) -> FetcherThread:
        from backtrail.capture.fetcher.network import Network  # most commands need no httpcore

        with self._starting:
            if self._thread is None:
                fetcher = Fetcher(
                    self._core.policy, self._spam_reason, Network(self.network_config())
                )
                self._thread = self._core.resources.enter_context(closing(FetcherThread(fetcher)))
            return self._thread


def _distinct(urls: Sequence[str]) -> list[str]:
    return list({(url.partition(":")[0], page_key(url)): url for url in urls}.values())


def _as_failures(mistyped: Sequence[str]) -> list[NotFetched]:
    return [NotFetched(line, "It is not a web address.") for line in mistyped]
