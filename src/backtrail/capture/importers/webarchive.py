"""Safari's web archives: a property list of a page, its resources and its frames."""

import plistlib
from contextlib import suppress
from datetime import datetime
from xml.parsers.expat import ExpatError

from backtrail.capture.importers.dates import parse_time
from backtrail.capture.importers.exports.records import text, values
from backtrail.capture.importers.files import File
from backtrail.capture.importers.items import NOT_ON_THE_WEB, Items, Skipped
from backtrail.capture.importers.saved import made_up_address, saved_exchange
from backtrail.errors import BacktrailError
from backtrail.page.urls import resolve
from backtrail.store.exchange import Exchange

_PLIST_ERRORS = (ValueError, ExpatError, RecursionError, AttributeError, IndexError, KeyError)


def read_webarchive(file: File, data: bytes) -> Items:
    root = _plist(data)
    if not (main := values(root, "WebMainResource")) or not _body(main[0]):
        raise BacktrailError("The web archive is cut off or damaged.")
    url = resolve(text(main[0], "WebResourceURL")) or made_up_address(file.name, data)
    # WebKit keeps no response for the page itself, and older resources came from its cache.
    time = max(filter(None, map(_date, values(root, "WebSubresources"))), default=file.modified)
    yield _exchange(main[0], url, time)
    waiting, seen = [(root, url)], set()
    while waiting:
        archive, page = waiting.pop()
        frames = values(archive, "WebSubframeArchives")
        documents = [each for frame in frames for each in values(frame, "WebMainResource")]
        for resource in (*values(archive, "WebSubresources"), *documents):
            if id(resource) not in seen:  # a binary list can name one object any number of times
                seen.add(id(resource))
                if address := resolve(text(resource, "WebResourceURL")):
                    yield _exchange(resource, address, time, page)
                else:
                    yield Skipped(NOT_ON_THE_WEB)
        for frame in frames:
            if id(frame) not in seen:
                seen.add(id(frame))
                address = resolve(text(frame, "WebMainResource.WebResourceURL"))
                waiting.append((frame, address or page))


def _exchange(resource: object, url: str, time: datetime, page: str = "") -> Exchange:
    media_type = text(resource, "WebResourceMIMEType") or "application/octet-stream"
    charset = text(resource, "WebResourceTextEncodingName")
    content_type = f"{media_type}; charset={charset}" if charset else media_type
    printable = "".join(each for each in content_type if " " <= each <= "~")
    return saved_exchange(url, time, printable, _body(resource), page)


def _body(resource: object) -> bytes:
    return b"".join(each for each in values(resource, "WebResourceData") if isinstance(each, bytes))


def _date(resource: object) -> datetime | None:
    """The `Date` header of a resource's response, which is an NSKeyedArchiver's plist."""
    responses = map(_plist, values(resource, "WebResourceResponse"))
    objects = [each for response in responses for each in values(response, "$objects")]
    with suppress(*_PLIST_ERRORS, TypeError):
        for fields in objects:
            if isinstance(fields, dict) and "NS.keys" in fields:
                for name, value in zip(fields["NS.keys"], fields["NS.objects"], strict=True):
                    if objects[name.data] in ("Date", "date"):
                        return parse_time(objects[value.data])
    return None


def _plist(data: object) -> object:
    with suppress(*_PLIST_ERRORS):
        return plistlib.loads(data) if isinstance(data, bytes) else None
    return None
