"""Keeps a browser's cache from hiding what a recorded page needs."""

import re
from collections import OrderedDict
from dataclasses import replace

from mitmproxy import http

from backtrail.page.urls import origin_of, resolve
from backtrail.store.bodies import decoded_start
from backtrail.store.exchange import Exchange
from backtrail.store.pages import HTML_TYPES, destination, is_navigation

_SHARED_BETWEEN_PAGES = ("font", "image", "script", "style")
_DICTIONARY_ENCODINGS = ("dcb", "dcz")
_REMEMBERED_ORIGINS = 1024
_SHORT_PAGE_BYTES = 32 * 1024
_PASSWORD_BOX = re.compile(rb"""type\s*=\s*["']?password""", re.IGNORECASE)


def refuse_dictionaries(request: http.Request) -> None:
    """Take the offer of dictionary compression out of a request.

    A body that is compressed against an earlier one cannot be read without the cache.
    """
    if request.headers.pop("available-dictionary", None) is not None:
        request.headers.pop("dictionary-id", None)
        offered = (each.strip() for each in request.headers.get("accept-encoding", "").split(","))
        plain = (each for each in offered if not each.startswith(_DICTIONARY_ENCODINGS))
        request.headers["accept-encoding"] = ", ".join(plain)


class UnrecordedResources:
    """Makes the browser revalidate the resources of a page that is not recorded.

    Otherwise the site's next page would take its styles from the cache, unseen.
    """

    def __init__(self) -> None:
        self._origins: OrderedDict[str, None] = OrderedDict()  # whose last page is not recorded

    def note(self, head: Exchange, response: http.Response, is_recorded: bool) -> None:
        if is_navigation(head):
            self._note_page(head.url, is_recorded)
        elif destination(head.request_headers) in _SHARED_BETWEEN_PAGES:
            referrer = resolve(head.request_headers.get("referer")) or head.url
            is_kept = is_recorded and origin_of(referrer) not in self._origins
            if not is_kept and "no-store" not in response.headers.get("cache-control", ""):
                response.headers["cache-control"] = "no-cache"

    def note_body(self, head: Exchange, start: bytearray) -> None:
        """Count a short page with a password box as unrecorded.

        It may be skipped, and that verdict would come too late.
        """
        if head.media_type in HTML_TYPES and is_navigation(head):
            html = decoded_start(replace(head, body=bytes(start)), _SHORT_PAGE_BYTES)
            if len(html) < _SHORT_PAGE_BYTES and _PASSWORD_BOX.search(html):
                self._note_page(head.url, is_recorded=False)

    def _note_page(self, url: str, is_recorded: bool) -> None:
        self._origins.pop(origin_of(url), None)
        if not is_recorded:
            self._origins[origin_of(url)] = None
        if len(self._origins) > _REMEMBERED_ORIGINS:
            self._origins.popitem(last=False)
