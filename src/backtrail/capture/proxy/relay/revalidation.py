"""Whether the archive has the version that a conditional request names."""

import asyncio
import time
from collections import OrderedDict
from datetime import UTC, datetime
from functools import cached_property

from backtrail.capture.proxy.settings import ProxySettings
from backtrail.ingest.url_secrets import redact_url
from backtrail.store.archive import Archive
from backtrail.store.exchange import Exchange, Headers

VALIDATORS = {"if-none-match": "etag", "if-modified-since": "last-modified"}

_STORED_WITHIN_SECONDS = 3
_REMEMBERED = 1000


class ArchivedVersions:
    """Looks versions up in the archive. In doubt it answers no, which only costs a download."""

    def __init__(self, settings: ProxySettings) -> None:
        self._settings = settings
        self._not_yet_stored: OrderedDict[str, tuple[float, Headers]] = OrderedDict()

    def note(self, head: Exchange) -> None:
        """Remember the validators of a whole response until the catalog has it."""
        if head.method == "GET" and head.status == 200:
            headers = head.response_headers
            validators = Headers((name, headers.get(name)) for name in VALIDATORS.values())
            self._not_yet_stored[head.url] = time.monotonic(), validators
            if len(self._not_yet_stored) > _REMEMBERED:
                self._not_yet_stored.popitem(last=False)

    def clear(self) -> None:
        self._not_yet_stored.clear()

    async def has(self, url: str, request: Headers) -> bool:
        if recent := self._not_yet_stored.get(url):
            handed_over, response = recent
            if time.monotonic() - handed_over < _STORED_WITHIN_SECONDS:
                return _is_same_version(request, response)
        try:
            return _is_same_version(request, await asyncio.to_thread(self._latest_head, url))
        except Exception:  # whatever is wrong with the archive, browsing goes on
            return False

    @cached_property
    def _archive(self) -> Archive:
        return Archive(self._settings.home, self._settings.key)

    def _latest_head(self, url: str) -> Headers:
        for capture in self._archive.catalog.captures_of(redact_url(url), datetime.now(UTC)):
            if capture.method == "GET" and capture.status == 200 and not capture.truncated:
                return self._archive.read(capture.id).response_headers
        return Headers()


def _is_same_version(request: Headers, response: Headers) -> bool:
    for asked, answered in VALIDATORS.items():
        if wanted := request.get(asked):
            return wanted.removeprefix("W/") == response.get(answered).removeprefix("W/")
    return False
