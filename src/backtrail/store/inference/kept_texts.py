"""The markup, styles, scripts and data that were lately stored, which can vouch for a request."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from urllib.parse import unquote

from backtrail.errors import BacktrailError
from backtrail.page.urls import host_of, origin_of, resolve, resource_key
from backtrail.store.bodies import decoded_start
from backtrail.store.digests import short_hash
from backtrail.store.exchange import REDIRECT_STATUSES, Exchange
from backtrail.store.inference.contents import read_contents
from backtrail.store.inference.open_page import OpenPage
from backtrail.store.pages import HTML_TYPES, destination, is_shared_code

_MAX_TEXTS, _MAX_BYTES, _MAX_BYTES_EACH = 512, 32 * 2**20, 4 * 2**20
_TEXT_TYPE = re.compile(r"html|css|script|json")
_ESCAPE = re.compile(r"%\w\w")
_WORD = re.compile(r"[A-Za-z0-9]+")
_SEGMENT = re.compile(r"[^/?&]+")


class KeptText:
    """One stored response, to be searched for the address of a request."""

    def __init__(self, page: OpenPage, exchange: Exchange) -> None:
        self.page, self.origin = page, origin_of(page.key)
        self.size = len(exchange.body)
        self._exchange = exchange

    def has(self, part: str) -> bool:
        return part.encode() in self._text

    @cached_property
    def embedded(self) -> frozenset[int]:
        """The tags of the addresses that a browser loads for this text without any script."""
        exchange = self._exchange
        if exchange.status in REDIRECT_STATUSES:
            target = resolve(exchange.response_headers.get("location"), exchange.url)
            return frozenset([short_hash(resource_key(target))] if target else [])
        if exchange.media_type not in (*HTML_TYPES, "text/css"):
            return frozenset()
        try:
            return read_contents(exchange, exchange.media_type).mentions
        except BacktrailError:
            return frozenset()

    @cached_property
    def _text(self) -> bytes:
        exchange, headers = self._exchange, self._exchange.response_headers
        head = " ".join([exchange.url, headers.get("location"), headers.get("link"), ""])
        text = head.encode() + decoded_start(exchange, _MAX_BYTES_EACH)
        self.size += len(text)
        return text


class KeptTexts:
    """The latest stored texts. Each is decoded only when a request is in doubt."""

    def __init__(self) -> None:
        self._texts: deque[KeptText] = deque(maxlen=_MAX_TEXTS)

    def __iter__(self) -> Iterator[KeptText]:
        return reversed(self._texts)

    def add(self, page: OpenPage, exchange: Exchange) -> None:
        is_text = _TEXT_TYPE.search(exchange.media_type) or exchange.status in REDIRECT_STATUSES
        if is_text and len(exchange.body) <= _MAX_BYTES_EACH:
            self._texts.append(KeptText(page, exchange))
            excess = sum(text.size for text in self._texts) - _MAX_BYTES
            while excess > 0:
                excess -= self._texts.popleft().size


def text_naming(texts: Sequence[KeptText], request: Exchange) -> KeptText | None:
    """The page, frame, stylesheet or redirect that names exactly this address."""
    if request.method != "GET":
        return None
    key = resource_key(request.url)
    # Looking for one word of the file's name spares parsing most of them.
    name = _ESCAPE.sub(" ", key.partition("?")[0].rpartition("/")[2])
    word, tag = max(_WORD.findall(name), key=len, default=""), short_hash(key)
    return next((text for text in texts if text.has(word) and tag in text.embedded), None)


def can_build_address(texts: Sequence[KeptText], request: Exchange) -> bool:
    """Whether it is a picture or code whose address a script could put together from these.

    Such an address tells nothing that is not stored already. Data and frames never count, since a
    site's scripts name the addresses of its private pages' data too.
    """
    if not is_public_asset(request):
        return False
    target = request.url.split("/", 3)[-1]
    # Bundlers join a name and a hash.
    parts = (
        _WORD.findall(_ESCAPE.sub(" ", target)) if _is_code(request) else _SEGMENT.findall(target)
    )
    return all(
        any(text.has(form) for form in {part, unquote(part)} for text in texts)
        for part in sorted({host_of(request.url), *parts}, key=len, reverse=True)
    )


def is_public_asset(request: Exchange) -> bool:
    """Whether it is a picture, script, style or font that is not marked as one person's."""
    headers = request.request_headers
    purpose = destination(headers)
    # A service worker passes on an element's request with its mode, but without its destination.
    is_data = purpose == "empty" and headers.get("sec-fetch-mode") != "no-cors"
    is_picture = purpose == "image" or request.media_type.startswith("image/")
    is_asset = request.method == "GET" and not is_data and (is_picture or _is_code(request))
    return is_asset and not _is_personal(request)


def _is_code(request: Exchange) -> bool:
    return is_shared_code(request, request.media_type, destination(request.request_headers))


def _is_personal(exchange: Exchange) -> bool:
    caching = exchange.response_headers.get("cache-control").lower()
    has_cookie = bool(exchange.request_headers.get("cookie"))
    return "no-store" in caching or (has_cookie and "private" in caching)
