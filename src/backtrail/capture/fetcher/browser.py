"""Shows a page in a Chromium that has no network of its own: the fetcher makes every request."""

import asyncio
import base64
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from playwright.async_api import Browser, CDPSession, async_playwright
from playwright.async_api import Error as BrowserError

from backtrail.capture.fetcher.client import Fetcher, Request, Response
from backtrail.capture.fetcher.errors import FetchError, TransientError
from backtrail.capture.fetcher.pages import MAX_RESOURCE_BYTES, FetchResult, fetch_document
from backtrail.errors import BacktrailError
from backtrail.page.dom import parse_dom
from backtrail.page.layout import read_layout
from backtrail.page.urls import origin_of, resolve
from backtrail.replay.chromium import HEIGHT, WIDTH, find_chromium
from backtrail.replay.devtools import (
    DESTINATIONS,
    document_fulfilment,
    evaluate,
    fulfilment,
    launch_offline,
    main_frame_of,
    snapshot_json,
)
from backtrail.store.bodies import decoded_body
from backtrail.store.digests import digest_of_request
from backtrail.store.exchange import Exchange, Headers
from backtrail.store.pages import HTML_TYPES

MAX_REQUESTS = 1500
MAX_SCREENS = 60
SCROLLING_SECONDS = 45.0

_READING_SECONDS = 30.0
_LONGEST_WAIT = 8.0  # for a request that may never end
_SCREEN_QUIET, _FINAL_QUIET = 0.15, 1.5
_METHODS = ("GET", "HEAD", "OPTIONS", "POST")  # many pages ask for their content by POST
_SHOWS_NOTHING = ("CSPViolationReport", "EventSource", "Ping", "Prefetch")
_HTML = '(document.doctype ? "<!doctype html>" : "") + document.documentElement.outerHTML'
# The window, and any large pane that scrolls in its place. True if something moved.
_SCROLL = """[document.scrollingElement, ...document.querySelectorAll("body, body *")]
    .filter((box) => box?.clientHeight > innerHeight / 2 && box.scrollHeight > box.clientHeight)
    .map((box) => {
        const before = box.scrollTop;
        box.scrollBy({ top: 0.9 * Math.min(box.clientHeight, innerHeight), behavior: "instant" });
        return box.scrollTop !== before;
    })
    .includes(true)"""


@asynccontextmanager
async def chromium(
    fetcher: Fetcher, key: bytes
) -> AsyncIterator[Callable[[Request], Awaitable[FetchResult]]]:
    """Launch Chromium, and yield a function that fetches one page at a time in it."""
    program = find_chromium()
    async with async_playwright() as driver:
        yield partial(_fetch, await launch_offline(driver, program), fetcher, key)


async def _fetch(browser: Browser, fetcher: Fetcher, key: bytes, request: Request) -> FetchResult:
    *redirects, page = await fetch_document(fetcher, request)
    interceptor, layout, snapshot = _Interceptor(fetcher, key, page), "", ""
    if page.exchange.media_type in HTML_TYPES:
        try:
            layout, snapshot = await _render(browser, interceptor)
        except BrowserError:
            raise TransientError("Chromium could not show it.") from None
        except TimeoutError:
            raise FetchError("Its scripts hang. Add it without the browser.") from None
    return FetchResult(
        [each.exchange for each in redirects],
        page.exchange,
        interceptor.exchanges,
        layout,
        snapshot,
    )


async def _render(browser: Browser, interceptor: "_Interceptor") -> tuple[str, str]:
    """Load and scroll the page. Returns its layout, and its HTML without scripts."""
    context = await browser.new_context(
        viewport={"width": WIDTH, "height": HEIGHT}, service_workers="block", accept_downloads=False
    )
    # The browser's session, unlike Playwright's routes, also sees redirects and workers.
    network = await browser.new_browser_cdp_session()
    try:
        page = await context.new_page()
        tab = await context.new_cdp_session(page)
        await interceptor.attach(network, await main_frame_of(tab))
        await page.goto(interceptor.page.exchange.url, wait_until="commit")
        with suppress(TimeoutError):
            async with asyncio.timeout(SCROLLING_SECONDS):
                await _scroll_through(tab, interceptor)
        async with asyncio.timeout(_READING_SECONDS):
            layout, html = await snapshot_json(tab), str(await evaluate(tab, _HTML))
    finally:
        interceptor.end()
        await context.close()
        await network.detach()
    try:
        read_layout(layout)
        dom = parse_dom(html)
    except BacktrailError:  # the page itself is still worth having
        return "", ""
    dom.strip_tags(["script", "noscript"])
    return layout, dom.html or ""


async def _scroll_through(tab: CDPSession, interceptor: "_Interceptor") -> None:
    """Scroll down until the page stops growing."""
    await interceptor.quiet_for(_SCREEN_QUIET)
    for _ in range(MAX_SCREENS):
        if not await evaluate(tab, _SCROLL):
            await interceptor.quiet_for(_FINAL_QUIET)
            if not await evaluate(tab, _SCROLL):
                return
        await interceptor.quiet_for(_SCREEN_QUIET)


class _Interceptor:
    """Answers the requests of one page through the fetcher, and keeps the exchanges."""

    def __init__(self, fetcher: Fetcher, key: bytes, page: Response) -> None:
        self.page = page
        self.exchanges: list[Exchange] = []
        self._fetcher = fetcher
        self._key = key
        self._frame = ""
        self._is_served = self._is_over = False
        self._loading: dict[asyncio.Task[None], float] = {}  # and since when
        self._last_change = time.monotonic()
        self._requests = self._size = 0
        self._public: set[str] = set()  # the requests that a public address answered

    async def attach(self, network: CDPSession, frame: str) -> None:
        def begin(event: dict[str, Any]) -> None:
            if not self._is_over:
                task = asyncio.create_task(self._intercept(network, event))
                self._loading[task] = time.monotonic()
                task.add_done_callback(self._finish)

        self._frame = frame
        network.on("Fetch.requestPaused", begin)
        await network.send("Fetch.enable")

    async def quiet_for(self, seconds: float) -> None:
        self._last_change = time.monotonic()
        while (now := time.monotonic()) - self._last_change < seconds or any(
            now - since < _LONGEST_WAIT for since in self._loading.values()
        ):
            await asyncio.sleep(_SCREEN_QUIET / 3)

    def end(self) -> None:
        self._is_over = True
        for task in self._loading:
            task.cancel()

    def _finish(self, task: "asyncio.Task[None]") -> None:
        del self._loading[task]
        self._last_change = time.monotonic()

    async def _intercept(self, network: CDPSession, event: dict[str, Any]) -> None:
        request = {"requestId": event["requestId"]}
        with suppress(BrowserError):  # the page has closed, or no longer wants it
            try:
                await network.send("Fetch.fulfillRequest", request | await self._fulfilment(event))
            except (BacktrailError, BrowserError):
                await network.send("Fetch.failRequest", request | {"errorReason": "Failed"})

    async def _fulfilment(self, event: dict[str, Any]) -> dict[str, Any]:
        if event["resourceType"] == "Document" and event["frameId"] == self._frame:
            if self._is_served:  # "No content" keeps a page that tries to leave where it is
                return {"responseCode": 204}
            self._is_served = True
            return document_fulfilment(self.page.exchange)
        request = self._request(event)
        response = await self._fetcher.send(request)
        exchange = response.exchange
        if response.is_public:
            self._public.add(event["requestId"])
        self._size += len(exchange.body)
        if request.body:
            exchange = replace(exchange, request_digest=digest_of_request(self._key, request.body))
        if exchange.status < 400 and exchange.method in ("GET", "POST"):
            self.exchanges.append(exchange)
        return fulfilment(exchange.status, exchange.response_headers, decoded_body(exchange))

    def _request(self, event: dict[str, Any]) -> Request:
        asked, kind = event["request"], event["resourceType"]
        url = resolve(asked["url"])
        self._requests += 1
        is_over_limit = self._requests > MAX_REQUESTS or self._size > MAX_RESOURCE_BYTES
        if not url or is_over_limit or kind in _SHOWS_NOTHING or asked["method"] not in _METHODS:
            raise FetchError("It is not needed to show the page.")
        pieces = asked.get("postDataEntries", ())
        return Request(
            url,
            DESTINATIONS.get(kind, "empty"),
            from_public=self._may_come_from_public(url, event),
            method=asked["method"],
            headers=Headers(asked["headers"].items()),
            body=b"".join(base64.b64decode(piece.get("bytes", "")) for piece in pieces),
        )

    def _may_come_from_public(self, url: str, event: dict[str, Any]) -> bool:
        """Whether a request must be kept from private addresses.

        Once a private page has loaded anything public, it may reach only its own server.
        """
        if self.page.is_public or event.get("redirectedRequestId") in self._public:
            return True
        is_own = origin_of(url) == origin_of(self.page.exchange.url)
        return bool(self._public) and not (is_own and event.get("frameId") == self._frame)
