"""Fetches a page together with what it takes to show it."""

import asyncio
import mimetypes
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from backtrail.capture.fetcher.client import (
    Fetcher,
    Request,
    Response,
    skipped_by_rule,
    status_error,
)
from backtrail.errors import BacktrailError
from backtrail.ingest.privacy.rules import Action
from backtrail.page.parse import parse_page
from backtrail.page.resources import stylesheet_references
from backtrail.store.bodies import decoded_body, decoded_text
from backtrail.store.exchange import Exchange
from backtrail.store.pages import HTML_TYPES

MAX_RESOURCES = 500
MAX_RESOURCE_BYTES = 96 * 2**20
RESOURCE_SECONDS = 60.0

_AT_ONCE = 8
_MAX_DEPTH = 4
_DESTINATIONS = {"css": "style", "javascript": "script", "font": "font", "image": "image"}


@dataclass(frozen=True, slots=True)
class FetchResult:
    """A fetched page with its redirects and resources."""

    redirects: list[Exchange]
    document: Exchange
    resources: list[Exchange]
    layout: str = ""  # what a browser showed, as JSON from layout.js
    snapshot: str = ""  # its HTML by then


async def fetch_without_browser(
    fetcher: Fetcher, request: Request, is_stored: Callable[[str], bool]
) -> FetchResult:
    """Fetch a page and the files that its markup and styles name, unless `is_stored`."""
    *redirects, page = await fetch_document(fetcher, request)
    resources = await _Resources(fetcher, is_stored).collect(page)
    return FetchResult([each.exchange for each in redirects], page.exchange, resources)


async def fetch_document(fetcher: Fetcher, request: Request) -> list[Response]:
    """Fetch a page through its redirects. Raises for an error page or a private one."""
    responses = await fetcher.follow(request)
    document = responses[-1].exchange
    if document.status not in (200, 203):
        raise status_error(document.status)
    verdict = await asyncio.to_thread(fetcher.policy.judge, document)
    if verdict.action is Action.SKIP:
        raise skipped_by_rule(verdict.reason)
    return responses


class _Resources:
    """Collects what one page embeds. What fails, or is past a limit, is left out."""

    def __init__(self, fetcher: Fetcher, is_stored: Callable[[str], bool]) -> None:
        self.exchanges: list[Exchange] = []
        self._fetcher = fetcher
        self._is_stored = is_stored
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._asked: set[str] = set()
        self._size = 0

    async def collect(self, page: Response) -> list[Exchange]:
        self._asked.add(page.exchange.url)
        with suppress(TimeoutError):
            async with asyncio.timeout(RESOURCE_SECONDS):
                await self._collect(page, 1)
        return self.exchanges

    async def _collect(self, parent: Response, depth: int) -> None:
        async with asyncio.TaskGroup() as loads:
            for url, destination in await asyncio.to_thread(_embedded, parent.exchange):
                if len(self._asked) > MAX_RESOURCES:
                    break
                if url not in self._asked and not self._is_stored(url):
                    self._asked.add(url)
                    request = Request(url, destination, parent.exchange.url, parent.is_public)
                    loads.create_task(self._load(request, depth))

    async def _load(self, request: Request, depth: int) -> None:
        async with self._slots:
            if self._size > MAX_RESOURCE_BYTES:
                return
            try:
                responses = await self._fetcher.follow(request)
            except BacktrailError:
                return
        response = responses[-1]
        if response.exchange.status == 200:
            self.exchanges += (each.exchange for each in responses)
            self._size += len(response.exchange.body)
            is_frame = request.destination == "iframe"
            if depth < _MAX_DEPTH and (is_frame or response.exchange.media_type == "text/css"):
                await self._collect(response, depth + 1)


def _embedded(exchange: Exchange) -> Iterable[tuple[str, str]]:
    """The addresses that a page or stylesheet loads, each with its likely destination.

    Images come last, since a limit may cut the list.
    """
    content_type = exchange.response_headers.get("content-type")
    found: dict[str, str] = {}
    with suppress(BacktrailError):
        if exchange.media_type == "text/css":
            css = decoded_text(exchange)
            found = {url: _destination(url) for url in stylesheet_references(css, exchange.url)}
        elif exchange.media_type in (*HTML_TYPES, ""):
            page = parse_page(exchange.url, content_type, decoded_body(exchange))
            found = {url: _destination(url) for url in page.resources}
            found |= dict.fromkeys(page.frames, "iframe")
    return sorted(found.items(), key=lambda pair: (pair[1] != "style", pair[1] == "image"))


def _destination(url: str) -> str:
    likely = mimetypes.guess_type(urlsplit(url).path)[0] or ""
    if likely.startswith(("audio/", "video/")):
        return likely.partition("/")[0]
    return next((name for sign, name in _DESTINATIONS.items() if sign in likely), "empty")
