"""Classifies exchanges: pages, frames, downloads, shared code and referrers."""

import re

from backtrail.store.bodies import decoded_start
from backtrail.store.entries import Capture
from backtrail.store.exchange import REDIRECT_STATUSES, Exchange, Headers, Source

HTML_TYPES = ("text/html", "application/xhtml+xml")
PDF_TYPE = "application/pdf"
FRAME_DESTINATIONS = ("iframe", "frame", "embed", "object", "fencedframe")
ADDRESS_EVENT = "address"  # its address is one that a visit's scripts put in the address bar
_TEXT_TYPES = ("text/plain", "text/markdown")
HIDING_POLICIES = ("no-referrer", "same-origin", "never", "none")

_HEAD_BYTES = 16 * 1024
_POLICY_TAG = re.compile(
    rb"""<meta(?=[^<>]*name=["']?referrer)[^<>]*content=["']?([\w-]+)""", re.IGNORECASE
)
_CODE_TYPE = re.compile(r"css$|(java|ecma)script|font|woff|wasm")
_WORDS_IN_QUERY = re.compile(r"[?&][^=&]*=(?:[A-Za-z+]|%\w\w){3,}(?:&|$)")


def destination(request: Headers) -> str:
    """What the request was for, as in Sec-Fetch-Dest, which plain HTTP and crawlers omit."""
    if declared := request.get("sec-fetch-dest"):
        # A service worker passes on a page's request, or a frame's, without its destination.
        is_relayed = declared == "empty" and request.get("sec-fetch-mode") == "navigate"
        return "" if is_relayed else declared
    if request.get("x-requested-with").lower() == "xmlhttprequest":
        return "empty"
    accept, agent = request.get("accept"), request.get("user-agent")
    is_browser = agent.startswith("Mozilla/") and "compatible;" not in agent
    if is_browser and accept and "text/html" not in accept:
        for kind, sign in (("style", "text/css"), ("image", "image/")):
            if accept.startswith(sign):
                return kind
        if request.get("referer") or request.get("origin"):
            return "empty"
    return ""


def is_navigation(exchange: Exchange) -> bool:
    """Whether this loads a page of its own, as opposed to a part of another."""
    headers = exchange.request_headers
    if purpose := destination(headers):
        return purpose == "document"
    # Plain HTTP and older archives do not say.
    if headers.get("sec-fetch-mode") == "navigate" or headers.get("upgrade-insecure-requests"):
        return True
    return exchange.media_type in (*HTML_TYPES, PDF_TYPE, "text/plain")


def referrer_policy(page: Exchange) -> str:
    """A page's referrer policy, from its markup or header; empty for the browser's default."""
    if tag := _POLICY_TAG.search(decoded_start(page, _HEAD_BYTES)):
        return tag[1].decode().lower()
    return page.response_headers.get("referrer-policy").rpartition(",")[2].strip().lower()


def hides_referrer(page: Exchange) -> bool:
    """Whether a page's requests to other origins say nothing of it."""
    return referrer_policy(page) in HIDING_POLICIES


def is_referrer(exchange: Exchange, media_type: str, purpose: str) -> bool:
    """Whether it can send requests in its own name: a page, a frame or a stylesheet."""
    if exchange.event:
        return not exchange.event.about and exchange.source is not Source.HISTORY
    if exchange.status in REDIRECT_STATUSES:
        return False
    is_markup = media_type in HTML_TYPES and purpose != "empty"
    return is_markup or media_type == "text/css" or exchange.is_visit


def is_shared_code(exchange: Exchange, media_type: str, purpose: str) -> bool:
    """Whether it is a script, style or font that a browser may keep for a site's other pages."""
    is_code = purpose in ("script", "style", "font", "worker") or _CODE_TYPE.search(media_type)
    is_for_one_page = _WORDS_IN_QUERY.search(exchange.url) or (
        "no-store" in exchange.response_headers.get("cache-control").lower()
    )
    return bool(is_code and exchange.method == "GET" and not is_for_one_page)


def is_download(exchange: Exchange, media_type: str, purpose: str) -> bool:
    """Whether it is a file that a link led to, and that the browser did not show as a page."""
    if exchange.is_visit or exchange.event:
        return False
    if exchange.response_headers.get("content-disposition").lower().startswith("attachment"):
        return purpose == "document" or (
            not purpose and bool(exchange.request_headers.get("referer"))
        )
    is_shown = media_type in (*HTML_TYPES, PDF_TYPE, *_TEXT_TYPES) or media_type.endswith("json")
    return purpose == "document" and not is_shown


def is_page(capture: Capture) -> bool:
    if capture.status not in (200, 203) or capture.method not in ("GET", "POST"):
        return False
    # A PDF is read just as well in a frame or in a viewer that fetches it.
    if capture.media_type == PDF_TYPE:
        return not capture.truncated
    if capture.media_type.endswith("json"):
        return capture.destination == "document"
    if capture.media_type not in (*HTML_TYPES, *_TEXT_TYPES):
        return False
    if capture.destination:
        return capture.destination == "document"
    return capture.method == "GET" and not capture.url.endswith(("/robots.txt", "/favicon.ico"))
