"""Fetching for every feature: single pages, lists, and the pages that history names."""

import threading
from collections.abc import Collection, Sequence
from concurrent.futures import wait
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from backtrail.archive.entries import Visit
from backtrail.errors import BacktrailError
from backtrail.page.urls import host_of, page_key, typed_url
from backtrail.service.core import Core
from backtrail.service.fetching.background import Background
from backtrail.service.fetching.backlog import Backlog
from backtrail.service.fetching.reports import FetchReport, Missed
from backtrail.service.reports import ImportReport, OnProgress, Progress, unwatched
from backtrail.service.spam.feature import Spam

if TYPE_CHECKING:
    from backtrail.capture.fetcher.network import Reach
    from backtrail.capture.fetcher.thread import FetcherThread


class Fetching:
    """Thread-safe. All callers share one fetcher, and so one pace for each host."""

    def __init__(self, core: Core, spam: Spam) -> None:
        self._core = core
        self._spam = spam
        self._backlog = Backlog(core.archive)
        self._starting = threading.Lock()
        self._thread: FetcherThread | None = None
        self.background = Background()
        core.eraser.on_erase(lambda _: self.background.forget())
        core.presence.activities.append(lambda: closing(self.background))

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
        """Returns once they are searchable. In a list, links that act are left alone."""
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

    def import_and_fetch(
        self, paths: Sequence[Path], on_progress: OnProgress = unwatched, *, retry: bool = False
    ) -> tuple[ImportReport, FetchReport]:
        """Fetches only what these files name, or without any, all that history names."""
        named: set[str] = set()
        imported = self._core.importer.run(paths, on_progress, named)
        fetched = self.fetch_history(on_progress, pages=named if paths else None, retry=retry)
        return imported, fetched

    def count_without_copy(self) -> tuple[int, int]:
        """How many pages `fetch_history` would try, and how many it leaves after a failure."""
        due, resting = self._backlog.due(None, retry=False)
        return len(due), resting

    def reach(self) -> "Reach":
        from backtrail.capture.fetcher.network import Reach

        config, proxy = self._core.config, self._core.presence.proxy
        port = proxy.port if proxy else config.proxy_port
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
        from backtrail.service.fetching.run import Errand, Run

        request = partial(Request, is_wary=is_wary, pages_only=pages_only)
        errands = [
            Errand(request(each)) if isinstance(each, str) else Errand(request(each.url), each)
            for each in targets
        ]
        thread = self._start()
        report = FetchReport()
        run = Run(self._core, thread.fetcher, self._backlog, report)
        self._core.pipeline.start("words")
        running = thread.start(run.carry_out(errands, browser=browser))
        try:
            while wait([running], 0.25).not_done and not running.cancelled():
                on_progress(Progress("Fetching", report.done, len(errands)))
            if running.cancelled():
                raise BacktrailError("Backtrail stopped before it had finished. Try again.")
            running.result()
        finally:
            running.cancel()
            self._core.archive.files.sync()
        on_progress(Progress("Fetching", len(errands), len(errands)))
        self._core.pipeline.settle(on_progress)
        return report

    def _start(self) -> "FetcherThread":
        from backtrail.capture.fetcher.client import Fetcher
        from backtrail.capture.fetcher.thread import FetcherThread

        with self._starting:
            if self._thread is None:
                fetcher = Fetcher(self._core.policy, self._spam.check, self.reach())
                self._thread = self._core.resources.enter_context(closing(FetcherThread(fetcher)))
            return self._thread
