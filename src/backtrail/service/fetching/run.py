"""One run of the fetcher over some addresses: hosts side by side, each one's pages in turn."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial

from backtrail.archive.entries import Visit
from backtrail.archive.exchange import Exchange, Headers, Note, Source
from backtrail.capture.fetcher.client import NOT_A_PAGE, Fetcher, Request, skipped_by_rule
from backtrail.capture.fetcher.failures import (
    FetchError,
    PassingError,
    SkippedError,
    UnreachableError,
)
from backtrail.capture.fetcher.pace import server_of
from backtrail.capture.fetcher.pages import Haul, fetch_plainly
from backtrail.errors import BacktrailError
from backtrail.service.core import Core
from backtrail.service.fetching.backlog import Backlog
from backtrail.service.fetching.reports import Fetched, FetchReport, Missed

PAGES_AT_ONCE = 12
SHORTEST_PAUSE, LONGEST_PAUSE = 0.25, 5.0

_SILENCES = 3  # in a row, after which a host counts as down for the rest of the run


@dataclass(frozen=True, slots=True)
class Errand:
    request: Request
    visit: Visit | None = None  # the line of history that it is for


class Run:
    def __init__(self, core: Core, fetcher: Fetcher, backlog: Backlog, report: FetchReport) -> None:
        self._core = core
        self._fetcher = fetcher
        self._backlog = backlog
        self._report = report
        self._stored: set[str] = set()
        self._slots = asyncio.Semaphore(PAGES_AT_ONCE)
        self._fetch: Callable[[Request], Awaitable[Haul]] = partial(
            fetch_plainly, fetcher, is_at_hand=self._is_at_hand
        )

    async def carry_out(self, errands: Sequence[Errand], *, browser: bool) -> None:
        lanes = defaultdict(list)
        for errand in errands:
            lanes[server_of(errand.request.url)].append(errand)
        async with AsyncExitStack() as stack:
            if browser:
                from backtrail.capture.fetcher.browser import chromium  # Playwright is heavy

                opened = chromium(self._fetcher, self._core.archive.key)
                self._fetch = await stack.enter_async_context(opened)
                self._slots = asyncio.Semaphore(1)
            try:
                async with asyncio.TaskGroup() as group:
                    for lane in lanes.values():
                        group.create_task(self._work_through(lane))
            except ExceptionGroup as errors:  # what ends every lane, such as a full disk
                raise errors.exceptions[0] from None

    async def _work_through(self, lane: list[Errand]) -> None:
        silences: list[FetchError] = []
        pause = 0.0
        for errand in lane:
            await asyncio.sleep(0)
            if not self._may_start(errand):
                continue
            if len(silences) == _SILENCES:
                self._miss(errand, silences[-1])
                continue
            await asyncio.sleep(pause)
            async with self._slots:
                started = time.monotonic()
                error = await self._attempt(errand)
            # A slow server is a busy one, and gets a longer rest.
            pause = min(max(time.monotonic() - started, SHORTEST_PAUSE), LONGEST_PAUSE)
            silences = [*silences, error] if isinstance(error, UnreachableError) else []
            if error:
                self._miss(errand, error)

    def _may_start(self, errand: Errand) -> bool:
        try:
            self._fetcher.check(errand.request)
        except SkippedError as error:
            self._miss(errand, error)
            return False
        return True

    async def _attempt(self, errand: Errand) -> FetchError | None:
        try:
            if not self._is_forgotten(errand):
                haul = await self._fetch(errand.request)
                await asyncio.to_thread(self._store, errand, haul)
        except FetchError as error:
            return error
        except BacktrailError:
            raise
        except Exception as error:  # one strange page must not end a run of thousands
            return PassingError(f"It could not be fetched ({type(error).__name__}).")
        return None

    def _store(self, errand: Errand, haul: Haul) -> None:
        # All at once, so that a forget falls before or after, and the page is read whole.
        with self._core.indexer.lock, self._core.archive.write_lock:
            if self._is_forgotten(errand):
                return
            admit = self._core.intake.admit
            admission = admit(haul.document)
            if admission.capture is None:
                raise skipped_by_rule(admission.dropped)
            for exchange in (*haul.redirects, *haul.resources):
                admit(exchange)
            if haul.layout:
                admit(_layout_note(haul, admission.capture.id))
        self._stored.update(each.url for each in haul.resources if _is_shared(each))
        page = admission.capture
        if errand.request.pages_only and not page.is_visit:
            raise FetchError(NOT_A_PAGE)
        self._report.fetched.append(Fetched(page.url, page.id if page.is_visit else None))

    def _miss(self, errand: Errand, error: FetchError) -> None:
        missed = self._report.skipped if isinstance(error, SkippedError) else self._report.failed
        missed.append(Missed(errand.request.url, str(error)))
        if errand.visit and isinstance(error, PassingError):
            self._backlog.postpone(errand.visit, error.not_before)
        elif errand.visit:
            self._backlog.give_up(errand.visit)

    def _is_forgotten(self, errand: Errand) -> bool:
        return bool(errand.visit and not self._core.archive.catalog.visit(errand.visit.id))

    def _is_at_hand(self, url: str) -> bool:
        return url in self._stored and self._core.archive.catalog.holds(url)


def _layout_note(haul: Haul, visit_id: str) -> Exchange:
    return Exchange(
        haul.document.url,
        haul.document.time,
        response_headers=Headers([("Content-Type", "application/json")]),
        body=haul.layout.encode(errors="replace"),
        source=Source.FETCHED,
        note=Note("layout", visit_id),
    )


def _is_shared(exchange: Exchange) -> bool:
    """Whether replay would lend it to another page."""
    return any(kind in exchange.media_type for kind in ("css", "script", "image", "font"))
