"""Lays out archived pages in a headless Chromium that has no way to the network."""

import asyncio
import base64
import json
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

from playwright.async_api import Browser, CDPSession, Playwright, async_playwright
from playwright.async_api import Error as BrowserError

from backtrail.errors import BacktrailError, LimitError, NotArchivedError
from backtrail.page.layout import Layout, read_layout
from backtrail.page.urls import origin_of, resource_key
from backtrail.replay.assets import source
from backtrail.replay.chromium import HEIGHT, WIDTH, find_chromium
from backtrail.replay.devtools import (
    DESTINATIONS,
    document_fulfilment,
    fulfilment,
    launch_offline,
    main_frame_of,
    snapshot_json,
)
from backtrail.replay.links import is_route
from backtrail.replay.matching import Matcher
from backtrail.replay.responses import recorded_response, stand_in_cookies
from backtrail.replay.unvisited import was_referrer
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.store.exchange import Exchange, Headers
from backtrail.store.pages import HTML_TYPES

THUMBNAIL_WIDTH = 480
MAX_PICTURE_HEIGHT = 16_000  # WebP holds little more
TIME_LIMIT = 45.0

_LOADING_SECONDS = 10
_HUNG_SECONDS = 8
_QUIET_SECONDS = 0.3
# False for a blank page, and for a few words beside a spinner.
_TEXT_IF_READY = """{
    const text = document.body.innerText.trim();
    const isBlank = !text && !document.querySelector("img, svg, canvas, video, iframe, embed");
    const isSpinning = document.getAnimations().some((each) => each.playState === "running");
    !isBlank && !(text.length < 80 && isSpinning) && text;
}"""

T = TypeVar("T")
_Reading = Callable[[CDPSession], Coroutine[Any, Any, T]]


@dataclass(frozen=True, slots=True)
class Rendered:
    layout: Layout
    thumbnail: bytes  # WebP of the first screen
    frames: tuple[str, ...]  # the archived addresses that it framed, by markup or by script


class Renderer:
    """Renders one page at a time, for callers on any thread. Chromium starts on first use."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._chromium = find_chromium()
        self._thread = ThreadPoolExecutor(1, "renderer")
        self._loop = asyncio.Runner()
        self._driver: Playwright | None = None
        self._browser: Browser | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.submit(self._loop.run, self._stop()).result()
        self._thread.submit(self._loop.close).result()
        self._thread.shutdown()

    def render(self, visit: Visit) -> Rendered:
        """Load a visit, and take its layout and thumbnail.

        Raises LimitError past the time limit, BacktrailError if the page cannot be shown.
        """
        interceptor = _Interceptor(self._archive, visit)

        async def read(tab: CDPSession) -> Rendered:
            layout = await _snapshot(tab)
            thumbnail = await _screenshot(tab, HEIGHT, THUMBNAIL_WIDTH / WIDTH)
            return Rendered(layout, thumbnail, tuple(sorted(interceptor.frames)))

        return self._run(interceptor, read)

    def picture(self, visit: Visit) -> bytes:
        """A screenshot of the whole page as WebP, at the scale of its blocks' boxes."""

        async def read(tab: CDPSession) -> bytes:
            height = (await _snapshot(tab)).height
            return await _screenshot(tab, min(max(height, HEIGHT), MAX_PICTURE_HEIGHT), 1)

        return self._run(_Interceptor(self._archive, visit), read)

    def markup(self, visit: Visit, url: str = "") -> str:
        """The page as its scripts leave it, with its shadow roots and the styles that they made.

        `url` names another that the visit fetched or routed to. Empty if that cannot be shown.
        """
        url = url or visit.url
        interceptor = _Interceptor(self._archive, visit)
        interceptor.awaits_text = True
        is_loaded = url == visit.url or is_route(url)
        fetched = None if is_loaded else interceptor.matcher.load(url, "image")
        if fetched and fetched.media_type in HTML_TYPES:
            interceptor.url, interceptor.document = url, fetched
        elif origin_of(url) != origin_of(visit.url):
            return ""
        elif is_loaded:
            interceptor.url = url
        else:
            arguments = json.dumps([url, was_referrer(self._archive, visit, url)])
            interceptor.routing = f"({source('replay/injected/routing.js')})(...{arguments})"
        try:
            return self._run(interceptor, _serialised)
        except NotArchivedError:
            return ""

    def request_bodies(self, visit: Visit) -> list[bytes]:
        """The request bodies that the page sends while it loads."""
        interceptor = _Interceptor(self._archive, visit)
        self._run(interceptor, _snapshot)
        return interceptor.request_bodies

    def _run(self, interceptor: "_Interceptor", read: _Reading[T]) -> T:
        return self._thread.submit(self._loop.run, self._visit(interceptor, read)).result()

    async def _visit(self, interceptor: "_Interceptor", read: _Reading[T]) -> T:
        browser = await self._start()
        try:
            async with asyncio.timeout(TIME_LIMIT):
                return await self._show(browser, interceptor, read)
        except TimeoutError:
            raise LimitError(f"The page took over {TIME_LIMIT:g} s to render.") from None
        except BrowserError:
            raise BacktrailError("Chromium could not show the page.") from None  # cause has its URL
        finally:
            if browser.contexts:  # it may be stuck, and the next page should not pay for that
                await self._stop()

    async def _show(self, browser: Browser, interceptor: "_Interceptor", read: _Reading[T]) -> T:
        context = await browser.new_context(
            viewport={"width": WIDTH, "height": HEIGHT},
            service_workers="block",
            accept_downloads=False,
            reduced_motion="reduce",
        )
        await context.clock.set_system_time(interceptor.visit.time)
        page = await context.new_page()
        tab = await context.new_cdp_session(page)
        # The browser's session, unlike Playwright's routes, also sees redirects and workers.
        network = await browser.new_browser_cdp_session()
        await interceptor.attach(network, await main_frame_of(tab))
        await page.goto(interceptor.url, wait_until="commit")
        await _settle(tab, interceptor)
        if interceptor.routing:
            if not await _value(tab, interceptor.routing):
                raise NotArchivedError("The page's scripts do not draw that address.")
            await _settle(tab, interceptor)
        if interceptor.awaits_text:
            await _await_text(tab)
        try:
            result = await asyncio.wait_for(read(tab), _HUNG_SECONDS)
        except TimeoutError:  # a script hangs; the rest of the page is still worth having
            await tab.send("Emulation.setScriptExecutionDisabled", {"value": True})
            await tab.send("Runtime.terminateExecution")
            await _settle(tab, interceptor)
            result = await read(tab)
        await context.close()
        await network.detach()
        return result

    async def _start(self) -> Browser:
        if self._browser is None or not self._browser.is_connected():
            self._driver = self._driver or await async_playwright().start()
            self._browser = await launch_offline(self._driver, self._chromium)
        return self._browser

    async def _stop(self) -> None:
        if self._driver:
            await self._driver.stop()  # which ends its browser
        self._driver = self._browser = None


class _Interceptor:
    """Answers every request of one visit from the archive, unchanged."""

    def __init__(self, archive: Archive, visit: Visit) -> None:
        if "html" not in visit.media_type:
            raise BacktrailError("Only HTML pages have a layout.")
        self.visit = visit
        self.url, self.document = visit.url, archive.read(visit.id)  # where the tab starts
        self.routing = ""  # a script that takes it on from there
        self.awaits_text = False
        self.frames: set[str] = set()
        self.request_bodies: list[bytes] = []
        self._archive = archive
        self.matcher = Matcher(archive, visit)
        self.traffic = 0  # requests and answers so far

    async def attach(self, network: CDPSession, main_frame: str) -> None:
        # Twice, since a page may reload itself once, as after storing a setting.
        documents = [document_fulfilment(self._with_cookies(self.document))] * 2

        async def answer(event: dict[str, Any]) -> None:
            self.traffic += 1
            if event["resourceType"] == "Document" and event["frameId"] == main_frame:
                # "No content" keeps a page that tries to leave where it is.
                is_own = resource_key(event["request"]["url"]) == resource_key(self.url)
                is_served = len(documents) == 2 or (documents and is_own)
                response = documents.pop() if is_served else {"responseCode": 204}
            else:
                response = self._response(event["request"], event["resourceType"])
            request = {"requestId": event["requestId"]}
            with suppress(BrowserError):  # the page has closed, or no longer wants it
                try:
                    await network.send("Fetch.fulfillRequest", request | response)
                except BrowserError:
                    await network.send("Fetch.failRequest", request | {"errorReason": "Failed"})
            self.traffic += 1

        network.on("Fetch.requestPaused", answer)
        await network.send("Fetch.enable")

    def _response(self, request: dict[str, Any], kind: str) -> dict[str, Any]:
        asked = Headers(request["headers"].items())
        permissions = _permissions(asked)
        if asked.get("access-control-request-method"):
            return fulfilment(204, permissions, b"")
        pieces = request.get("postDataEntries", ())
        body = b"".join(base64.b64decode(piece.get("bytes", "")) for piece in pieces)
        if body:
            self.request_bodies.append(body)
        method, url, destination = request["method"], request["url"], DESTINATIONS.get(kind, "")
        with suppress(BacktrailError):
            if found := self.matcher.find(method, url, body, destination=destination):
                if kind == "Document":
                    self.frames.add(found.url)
                exchange = self._with_cookies(recorded_response(self._archive, found))
                headers = exchange.response_headers.without(*(name for name, _ in permissions))
                return fulfilment(exchange.status, Headers(headers + permissions), exchange.body)
        return fulfilment(404, permissions, b"")

    def _with_cookies(self, exchange: Exchange) -> Exchange:
        cookies = stand_in_cookies(exchange, self.visit)
        return replace(exchange, response_headers=Headers(exchange.response_headers + cookies))


def _permissions(asked: Headers) -> Headers:
    """CORS headers that allow a request. Its response may have been for another origin."""
    if not asked.get("origin"):
        return Headers()
    granted = {
        "origin": asked.get("origin"),
        "credentials": "true",
        "methods": asked.get("access-control-request-method"),
        "headers": asked.get("access-control-request-headers"),
    }
    return Headers((f"access-control-allow-{name}", value) for name, value in granted.items())


async def _settle(tab: CDPSession, interceptor: _Interceptor) -> None:
    """Wait until the page is loaded and quiet. One that tried to leave fires no load event."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_LOADING_SECONDS):
            while True:
                loaded = await _value(tab, "document.readyState") == "complete"
                traffic = interceptor.traffic
                await asyncio.sleep(_QUIET_SECONDS if loaded else _QUIET_SECONDS / 4)
                if loaded and traffic == interceptor.traffic:
                    return


async def _await_text(tab: CDPSession) -> None:
    """Wait until the text stops changing, which may be well after the last request."""
    with suppress(TimeoutError, BrowserError):
        async with asyncio.timeout(_LOADING_SECONDS):
            before = None
            while (text := await _value(tab, _TEXT_IF_READY)) is False or text != before:
                await asyncio.sleep(_QUIET_SECONDS * (1 if before is None else 3))
                before = text


async def _value(tab: CDPSession, script: str) -> object:
    reply = await tab.send("Runtime.evaluate", {"expression": script, "awaitPromise": True})
    return reply["result"].get("value", "")


async def _serialised(tab: CDPSession) -> str:
    return str(await _value(tab, source("replay/injected/serialise.js")))


async def _snapshot(tab: CDPSession) -> Layout:
    return read_layout(await snapshot_json(tab))


async def _screenshot(tab: CDPSession, height: int, scale: float) -> bytes:
    clip = {"x": 0, "y": 0, "width": WIDTH, "height": height, "scale": scale}
    options = {"format": "webp", "quality": 75, "captureBeyondViewport": height > HEIGHT}
    reply = await tab.send("Page.captureScreenshot", {**options, "clip": clip})
    return base64.b64decode(reply["data"])
