"""Fetches the pages that bookmarks follow: when asked, and on a schedule while the service runs."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from backtrail.background import ThreadActivity
from backtrail.bookmarks.digest import REDIRECTED_AWAY, Digest
from backtrail.bookmarks.interface import Bookmark, FollowedPage
from backtrail.bookmarks.store import BookmarkStore
from backtrail.capture.fetcher.service import Fetching
from backtrail.core import Core
from backtrail.errors import BacktrailError
from backtrail.page.urls import page_key

log = logging.getLogger(__name__)

_AT_ONCE = 4
_LONGEST_WAIT = 300  # seconds; a timer does not run on while a laptop sleeps


class Refresher(ThreadActivity):
    _join_seconds = 3  # a fetch may be under way

    def __init__(self, core: Core, store: BookmarkStore, digests: Callable[[], Digest]) -> None:
        super().__init__(core)
        self._digests = digests
        self._store = store
        self._fetching = core.get(Fetching)
        self._changed = threading.Event()

    def refresh(self, sites: list[FollowedPage]) -> dict[str, str]:
        """Fetch the pages. Returns each address with its problem, which is empty on success."""
        urls = list({page_key(site.url): site.url for site in sites}.values())
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            return dict(zip(urls, pool.map(self._fetch, urls), strict=True))

    def reschedule(self) -> None:
        self._changed.set()

    def _stop(self) -> None:
        super()._stop()
        self._changed.set()

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                wait = self._refresh_next()
            except Exception as error:  # one failure must not end the schedule
                if self._stopping.is_set():
                    return
                log.warning("Bookmarks could not be refreshed (%s).", type(error).__name__)
                wait = _LONGEST_WAIT
            self._changed.wait(wait)
            self._changed.clear()

    def _refresh_next(self) -> float:
        """Fetch the most overdue page, if any. Returns the seconds to wait before the next call."""
        now = datetime.now(UTC)
        waits = [
            ((site.tried + bookmark.every - now).total_seconds() if site.tried else 0, site.url)
            for bookmark in self._store.all()
            if bookmark.every
            for site in bookmark.sites
        ]
        wait, url = min(waits, default=(_LONGEST_WAIT, ""))
        if wait > 0:
            return min(wait, _LONGEST_WAIT)
        self._fetch(url, is_scheduled=True)
        return 0

    def _fetch(self, url: str, *, is_scheduled: bool = False) -> str:
        reached, problem = None, ""
        digest, followers = self._digests(), self._followers(url)
        try:
            browser = any(digest.needs_browser(*each) for each in followers)
            visit = self._fetching.fetch_page(url, browser=browser)
            if all(digest.is_redirected_away(*each, visit) for each in followers):
                problem = REDIRECTED_AWAY
            else:
                reached = visit.url
        except BacktrailError as error:
            problem = str(error)
        # Being cut off by a stop is not the site's fault.
        if not (is_scheduled and self._stopping.is_set()):
            self._store.note_refresh([site.url for _, site in followers], reached, problem)
        return problem

    def _followers(self, url: str) -> list[tuple[Bookmark, FollowedPage]]:
        return [
            (bookmark, site)
            for bookmark in self._store.all()
            for site in bookmark.sites
            if page_key(site.url) == page_key(url)
        ]
