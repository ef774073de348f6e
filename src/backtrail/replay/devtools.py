"""Drives a Chromium that has no network, and answers its requests, over the DevTools protocol."""

import base64
import re
from pathlib import Path
from typing import Any

from playwright.async_api import Browser, CDPSession, Playwright
from playwright.async_api import Error as BrowserError
from w3lib.encoding import html_encoding

from backtrail.page.layout import MAX_LENGTH
from backtrail.replay.assets import source
from backtrail.replay.chromium import QUIET_FLAGS, NoChromiumError, can_sandbox
from backtrail.store.bodies import decoded_body
from backtrail.store.exchange import Exchange, Headers

# The Sec-Fetch-Dest of each of the protocol's resource types.
DESTINATIONS = {
    "Document": "iframe",
    "Font": "font",
    "Image": "image",
    "Media": "video",
    "Script": "script",
    "Stylesheet": "style",
}

_FLAGS = (
    *QUIET_FLAGS,
    # Interception misses WebSockets, WebRTC and preconnects. These leave them nowhere to go: the
    # rule also covers addresses written as numbers.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--blink-settings=lazyLoadEnabled=false",
    "--js-flags=--max-old-space-size=512",
)
_TRANSPORT_HEADERS = ("content-encoding", "content-length", "transfer-encoding")
_SOUND_HEADER = re.compile(r"[A-Za-z0-9-]+:[^\0\r\n]*")
_SCRIPT = re.sub(r"(?m)^export ", "", source("capture/extension/webextension/layout.js"))
_SNAPSHOT = f"""(async () => {{
    {_SCRIPT}
    scrollTo({{ left: 0, top: 0, behavior: "instant" }});
    return JSON.stringify(await snapshotLayout(null)).slice(0, {MAX_LENGTH + 1});
}})()"""


async def launch_offline(driver: Playwright, program: Path) -> Browser:
    """Launch a Chromium that has no network, and gets only the answers that we give it."""
    try:
        return await driver.chromium.launch(
            executable_path=program,
            chromium_sandbox=can_sandbox(),
            args=_FLAGS,
            ignore_default_args=["--disable-popup-blocking"],
        )
    except BrowserError as error:
        reason = error.message.partition("\n")[0]
        raise NoChromiumError(f"{program} did not start: {reason}") from error


def document_fulfilment(exchange: Exchange) -> dict[str, Any]:
    body = decoded_body(exchange)
    content_type = exchange.response_headers.get("content-type")
    if html_encoding(content_type, body) == "utf-8":  # Chromium never guesses this one
        content_type = "text/html; charset=utf-8"
    headers = exchange.response_headers.replacing("Content-Type", content_type or "text/html")
    return fulfilment(200, headers.without("content-disposition"), body)


def fulfilment(status: int, headers: Headers, body: bytes) -> dict[str, Any]:
    """A response as the parameters of `Fetch.fulfillRequest`."""
    fields = [
        {"name": name, "value": value}
        for name, value in headers.without(*_TRANSPORT_HEADERS)
        if _SOUND_HEADER.fullmatch(f"{name}:{value}")
    ]
    encoded = base64.b64encode(body).decode()
    return {
        "responseCode": status,
        "responsePhrase": "-",
        "responseHeaders": fields,
        "body": encoded,
    }


async def main_frame_of(tab: CDPSession) -> str:
    return str((await tab.send("Page.getFrameTree"))["frameTree"]["frame"]["id"])


async def evaluate(tab: CDPSession, script: str) -> object:
    """Run a script in an isolated world, which shares the DOM but not the page's JavaScript."""
    world = await tab.send("Page.createIsolatedWorld", {"frameId": await main_frame_of(tab)})
    call = {"expression": script, "contextId": world["executionContextId"], "awaitPromise": True}
    return (await tab.send("Runtime.evaluate", call))["result"].get("value", "")


async def snapshot_json(tab: CDPSession) -> str:
    return str(await evaluate(tab, _SNAPSHOT))
