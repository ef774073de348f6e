"""Fetching for every feature: single pages, lists, and the pages that history names."""

import threading
from collections.abc import Collection, Sequence
from concurrent.futures import wait
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from backtrail.capture.fetcher.backlog import Backlog
from backtrail.capture.fetcher.interface import FetchInterface, FetchReport, Missed
from backtrail.core import Core
from backtrail.errors import BacktrailError
from backtrail.ingest.gate import Gatekeeper
from backtrail.page.urls import host_of, page_key, typed_url
from backtrail.progress import OnProgress, Progress, unwatched
from backtrail.store.entries import Visit
from backtrail.store.exchange import Headers

if TYPE_CHECKING:
    from backtrail.capture.fetcher.network import Reach
    from backtrail.capture.fetcher.thread import FetcherThread


class Fetching(FetchInterface):
    """Thread-safe. All callers share one fetcher, and so one pace for each host."""

    def __init__(self, core: Core, backlog: Backlog) -> None:
        self._core = core
        self._backlog = backlog
        self._starting = threading.Lock()
        self._thread: FetcherThread | None = None

    def fetch_page(self, url: str) -> Visit:
        """Archive a page as it is now, with its resources, and wait until it is searchable."""
        url = typed_url(url)
        report = self._run([url], unwatched, is_wary=False, pages_only=True)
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
        distinct = {(url.partition(":")[0], page_key(url)): url for url in urls}
        report = self._run(list(distinct.values()), on_progress, is_wary=is_list, browser=browser)
        report.failed += (Missed(line, "It is not a web address.") for line in mistyped)
        return report

    def fetch_history(
        self,
        on_progress: OnProgress = unwatched,
        *,
        pages: Collection[str] | None = None,
        retry: bool = False,
    ) -> FetchReport:
        """Archive what history names and has no copy: all of it, or those page keys."""
        due, resting = self._backlog.due(pages, retry=retry)
        report = self._run(due, on_progress, is_wary=True, pages_only=True)
        report.failed_earlier = resting
        return report

    def count_without_copy(self) -> tuple[int, int]:
        """How many pages `fetch_history` would try, and how many it leaves after a failure."""
        due, resting = self._backlog.due(None, retry=False)
        return len(due), resting

    def reach(self) -> "Reach":
        from backtrail.capture.fetcher.network import Reach

        config = self._core.config
        port = self._core.server.proxy_port or config.proxy_port
        return Reach(config.upstream_ca, config.loopback_only, port)

    def _run(
        self,
        targets: Sequence[str | Visit],
        on_progress: OnProgress,
        *,
        is_wary: bool,
        pages_only: bool = False,
        browser: bool = False,
    ) -> FetchReport:
        # Imported late: most commands fetch nothing.
        from backtrail.capture.fetcher.client import Request
        from backtrail.capture.fetcher.run import FetchJob, Run

        request = partial(Request, is_wary=is_wary, pages_only=pages_only)
        jobs = [
            FetchJob(request(each)) if isinstance(each, str) else FetchJob(request(each.url), each)
            for each in targets
        ]
        thread = self._start()
        report = FetchReport()
        run = Run(self._core, thread.fetcher, self._backlog, report)
        self._core.pipeline.start("words")
        running = thread.start(run.carry_out(jobs, browser=browser))
        try:
            while wait([running], 0.25).not_done and not running.cancelled():
                on_progress(Progress("Fetching", report.done, len(jobs)))
            if running.cancelled():
                raise BacktrailError("Backtrail stopped before it had finished. Try again.")
            running.result()
        finally:
            running.cancel()
            self._core.archive.files.sync()
        on_progress(Progress("Fetching", len(jobs), len(jobs)))
        self._core.pipeline.settle(on_progress)
        return report

    def _refusal(self, url: str, ip: str, headers: Headers) -> str:
        reasons = (each.check(url, ip, headers) for each in self._core.all(Gatekeeper))
        return next(filter(None, reasons), "")

    def _start(self) -> "FetcherThread":
        from backtrail.capture.fetcher.client import Fetcher
        from backtrail.capture.fetcher.thread import FetcherThread

        with self._starting:
            if self._thread is None:
                fetcher = Fetcher(self._core.policy, self._refusal, self.reach())
                self._thread = self._core.resources.enter_context(closing(FetcherThread(fetcher)))
            return self._thread
