"""Limits the concurrent requests to each server, and obeys its `Retry-After`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from weakref import WeakValueDictionary

from backtrail.capture.fetcher.errors import TransientError
from backtrail.page.urls import origin_of
from backtrail.store.dates import http_date
from backtrail.store.exchange import Headers

REQUESTS_AT_ONCE = 4
MAX_WAIT = timedelta(minutes=1)
ASKED_TO_WAIT = "The server asked us to come back later."

_LONGEST_WAIT = timedelta(days=7)


def server_of(url: str) -> str:
    return origin_of(url).partition("://")[2]


def retry_time(headers: Headers, now: datetime) -> datetime | None:
    """The time that `Retry-After` names, in seconds or as a date; None without one."""
    value = headers.get("retry-after").strip()
    if value.isascii() and value.isdigit():
        return now + min(timedelta(seconds=int(value.lstrip("0")[:9] or 0)), _LONGEST_WAIT)
    if (date := http_date(value)) is None:
        return None
    # The server's clock need not agree with ours.
    wait = date - (http_date(headers.get("date")) or now)
    return now + min(max(wait, timedelta()), _LONGEST_WAIT)


class Throttle:
    def __init__(self) -> None:
        self._slots: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._not_before: dict[str, datetime] = {}

    def back_off(self, url: str, until: datetime) -> None:
        server = server_of(url)
        self._not_before[server] = max(until, self._not_before.get(server, until))

    @asynccontextmanager
    async def slot(self, url: str) -> AsyncIterator[None]:
        """Wait until the server may be sent a request. Raises if that is past `MAX_WAIT`."""
        server = server_of(url)
        slots = self._slots.setdefault(server, asyncio.Semaphore(REQUESTS_AT_ONCE))
        async with slots:
            while (until := self._not_before.get(server)) and until > datetime.now(UTC):
                wait = until - datetime.now(UTC)
                if wait > MAX_WAIT:
                    raise TransientError(ASKED_TO_WAIT, until)
                await asyncio.sleep(wait.total_seconds())
            self._not_before.pop(server, None)
            yield
