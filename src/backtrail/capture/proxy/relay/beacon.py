"""Tells the extension that the proxy is alive, and when to empty the browser's cache."""

import asyncio
import secrets
from contextlib import suppress

_HOLD_SECONDS = 20  # Chromium ends a service worker that waits for 30


class Beacon:
    """An epoch lasts for as long as all that a browser caches is also being recorded."""

    def __init__(self) -> None:
        self._epoch = secrets.token_hex(8)
        self._ended = asyncio.Event()

    def expire_cache(self) -> None:
        self._epoch = secrets.token_hex(8)
        self._ended.set()
        self._ended = asyncio.Event()

    async def epoch_after(self, known: str) -> str:
        """The epoch: at once if it is news, else when it changes or after a while."""
        if known == self._epoch:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._ended.wait(), _HOLD_SECONDS)
        return self._epoch
