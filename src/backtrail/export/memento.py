"""Memento (RFC 7089): an address's captures by time, as other archives offer them."""

from datetime import UTC, datetime
from email.utils import format_datetime
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Header, Response

from backtrail.errors import NotArchivedError, UsageError
from backtrail.page.urls import resolve
from backtrail.replay.confinement import INERT
from backtrail.replay.responses import harmless_headers, range_response, recorded_response
from backtrail.replay.routes import HALF_A_SECOND, address_in_path, parse_timestamp
from backtrail.store.dates import http_date
from backtrail.store.entries import Capture
from backtrail.ui.frame import Frame, own_origin

_LINK_FORMAT = "application/link-format"
_MAX_CAPTURES = 100_000
_GET_OR_HEAD = ["GET", "HEAD"]

router = APIRouter()


@router.api_route("/timegate/{address:path}", methods=_GET_OR_HEAD)
def timegate(frame: Frame, accept_datetime: Annotated[str | None, Header()] = None) -> Response:
    url = address_in_path(frame, 1)
    wanted = http_date(accept_datetime or "")
    if accept_datetime and wanted is None:
        raise UsageError("Accept-Datetime must be like Sun, 01 Mar 2026 12:00:00 GMT.")
    nearest = _mementos(frame, url, wanted)[0]
    headers = {"Location": _memento_url(frame, nearest), "Vary": "accept-datetime"}
    return Response(None, 302, headers | {"Link": ", ".join(_links(frame, url))})


@router.api_route("/timemap/link/{address:path}", methods=_GET_OR_HEAD)
def timemap(frame: Frame) -> Response:
    url = address_in_path(frame, 2)
    mementos = sorted(_mementos(frame, url), key=lambda capture: capture.time)
    entries = _links(frame, url, timemap="self")
    for capture in mementos:
        ends = ("first " * (capture is mementos[0])) + ("last " * (capture is mementos[-1]))
        link = f'<{_memento_url(frame, capture)}>; rel="{ends}memento"'
        entries.append(f'{link}; datetime="{_http_date(capture)}"')
    return Response(",\n".join(entries) + "\n", media_type=_LINK_FORMAT)


@router.api_route("/web/{stamp}id_/{address:path}", methods=_GET_OR_HEAD)
def memento(frame: Frame, stamp: str) -> Response:
    """Serve a response as it was recorded, kept from running or loading anything."""
    # The app's policy trusts every script and style on its origin.
    if frame.request.headers.get("sec-fetch-dest", "empty") not in ("document", "empty"):
        raise UsageError("A memento cannot be a part of a page.")
    url = address_in_path(frame, 2)
    capture = _mementos(frame, url, parse_timestamp(stamp) + HALF_A_SECOND)[0]
    recorded = recorded_response(frame.core.archive, capture)
    sendable = harmless_headers(recorded.response_headers)
    headers = INERT | {
        "Content-Type": sendable.get("content-type", "application/octet-stream"),
        "Memento-Datetime": _http_date(capture),
        "Link": ", ".join(_links(frame, url)),
    }
    location = recorded.response_headers.get("location")
    if location and (target := resolve(location, url)):
        headers["Location"] = f"{own_origin(frame.request)}/web/{stamp}id_/{target}"
    return range_response(
        recorded.body, recorded.status, headers, frame.request.headers.get("range", "")
    )


def _mementos(frame: Frame, url: str, near: datetime | None = None) -> list[Capture]:
    """An address's whole responses, nearest to `near` first, or else latest first."""
    catalog = frame.core.archive.catalog
    captures = catalog.copies_of(url, near or datetime.max.replace(tzinfo=UTC), _MAX_CAPTURES)
    mementos = [c for c in captures if c.method == "GET" and c.status >= 200 and c.status != 206]
    if not mementos:
        raise NotArchivedError(f"{url} is not in the archive.")
    return mementos


def _links(frame: Frame, url: str, timemap: str = "timemap") -> list[str]:
    origin, url = own_origin(frame.request), _quote_for_link(url)
    return [
        f'<{url}>; rel="original"',
        f'<{origin}/timegate/{url}>; rel="timegate"',
        f'<{origin}/timemap/link/{url}>; rel="{timemap}"; type="{_LINK_FORMAT}"',
    ]


def _memento_url(frame: Frame, capture: Capture) -> str:
    path = f"/web/{capture.time:%Y%m%d%H%M%S}id_/{_quote_for_link(capture.url)}"
    return own_origin(frame.request) + path


def _quote_for_link(url: str) -> str:
    return quote(url, safe="%/:?=&;,@+$!*'()[]~")


def _http_date(capture: Capture) -> str:
    return format_datetime(capture.time, usegmt=True)
