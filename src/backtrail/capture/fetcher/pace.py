"""Keeps the fetcher gentle on each host."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from weakref import WeakValueDictionary

from backtrail.capture.fetcher.failures import TransientError
from backtrail.page.urls import origin_of
from backtrail.store.dates import http_date
from backtrail.store.exchange import Headers

REQUESTS_AT_ONCE = 4
PATIENCE = timedelta(minutes=1)
ASKED_TO_WAIT = "The server asked us to come back later."

_LONGEST_WAIT = timedelta(days=7)


def server_of(url: str) -> str:
    return origin_of(url).partition("://")[2]


def retry_time(headers: Headers, now: datetime) -> datetime | None:
    """When `Retry-After`, in seconds or as a date, lets us come back."""
    value = headers.get("retry-after").strip()
    if value.isascii() and value.isdigit():
        return now + min(timedelta(seconds=int(value.lstrip("0")[:9] or 0)), _LONGEST_WAIT)
    if (date := http_date(value)) is None:
        return None
    # The server's clock need not agree with ours.
    wait = date - (http_date(headers.get("date")) or now)
    return now + min(max(wait, timedelta()), _LONGEST_WAIT)


class Pace:
    def __init__(self) -> None:
        self._slots: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._closed_until: dict[str, datetime] = {}

    def hold_off(self, url: str, until: datetime) -> None:
        server = server_of(url)
        self._closed_until[server] = max(until, self._closed_until.get(server, until))

    @asynccontextmanager
    async def turn(self, url: str) -> AsyncIterator[None]:
        """Waits until the host may be asked, unless that would outlast our patience."""
        server = server_of(url)
        slots = self._slots.setdefault(server, asyncio.Semaphore(REQUESTS_AT_ONCE))
        async with slots:
            while (until := self._closed_until.get(server)) and until > datetime.now(UTC):
                wait = until - datetime.now(UTC)
                if wait > PATIENCE:
                    raise TransientError(ASKED_TO_WAIT, until)
                await asyncio.sleep(wait.total_seconds())
            self._closed_until.pop(server, None)
            yield
