"""What other archives speak: Memento (RFC 7089) and CDXJ queries."""

import calendar
import re
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Header, Query, Response
from starlette.responses import PlainTextResponse

from backtrail.errors import NotArchivedError, UsageError
from backtrail.export.cdx import cdxj_line, sort_key
from backtrail.page.urls import host_of, is_within, resolve, typed_url
from backtrail.replay.confinement import INERT
from backtrail.replay.responses import harmless_headers, ranged, recorded_response
from backtrail.replay.routes import address_in_path, stamped_time
from backtrail.store.dates import http_date
from backtrail.store.entries import Capture
from backtrail.ui.frame import Frame, own_origin
from backtrail.ui.times import parse_time

_LINK_FORMAT = "application/link-format"
_MAX_CAPTURES = 100_000
_HALF_A_SECOND = timedelta(seconds=0.5)  # a timestamp names a whole second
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
    """The response as it was recorded, kept from running or loading anything."""
    # The app's policy trusts every script and style on its origin.
    if frame.request.headers.get("sec-fetch-dest", "empty") not in ("document", "empty"):
        raise UsageError("A memento cannot be a part of a page.")
    url = address_in_path(frame, 2)
    capture = _mementos(frame, url, stamped_time(stamp) + _HALF_A_SECOND)[0]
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
    return ranged(recorded.body, recorded.status, headers, frame.request.headers.get("range", ""))


@router.get("/cdx")
def cdx(
    frame: Frame,
    url: str,
    match: Annotated[
        Literal["exact", "prefix", "host", "domain"], Query(alias="matchType")
    ] = "exact",
    since: Annotated[str, Query(alias="from")] = "",
    until: Annotated[str, Query(alias="to")] = "",
    limit: Annotated[int, Query(ge=1, le=_MAX_CAPTURES)] = 1000,
) -> Response:
    if url.startswith("*."):
        url, match = url[2:], "domain"
    elif url.endswith("*"):
        url, match = url[:-1], "prefix"
    address = typed_url(url)
    key, site = sort_key(address), host_of(address).removeprefix("www.")

    def is_match(capture: Capture) -> bool:
        if match == "domain":
            return is_within(host_of(capture.url), site)
        start = key.partition(")")[0] + ")" if match == "host" else key
        found = sort_key(capture.url)
        return found == key if match == "exact" else found.startswith(start)

    captures = frame.core.archive.catalog.captures_on(
        site, _bound(since), _bound(until, end=True), subdomains=match == "domain"
    )
    lines = sorted(map(cdxj_line, filter(is_match, captures)))[:limit]
    return PlainTextResponse("".join(f"{line}\n" for line in lines), media_type="text/x-cdxj")


def _mementos(frame: Frame, url: str, near: datetime | None = None) -> list[Capture]:
    """Nearest first, or latest first."""
    catalog = frame.core.archive.catalog
    captures = catalog.captures_of(url, near or datetime.max.replace(tzinfo=UTC), _MAX_CAPTURES)
    mementos = [c for c in captures if c.method == "GET" and c.status >= 200 and c.status != 206]
    if not mementos:
        raise NotArchivedError(f"{url} is not in the archive.")
    return mementos


def _links(frame: Frame, url: str, timemap: str = "timemap") -> list[str]:
    origin, url = own_origin(frame.request), _in_brackets(url)
    return [
        f'<{url}>; rel="original"',
        f'<{origin}/timegate/{url}>; rel="timegate"',
        f'<{origin}/timemap/link/{url}>; rel="{timemap}"; type="{_LINK_FORMAT}"',
    ]


def _memento_url(frame: Frame, capture: Capture) -> str:
    path = f"/web/{capture.time:%Y%m%d%H%M%S}id_/{_in_brackets(capture.url)}"
    return own_origin(frame.request) + path


def _in_brackets(url: str) -> str:
    return quote(url, safe="%/:?=&;,@+$!*'()[]~")


def _http_date(capture: Capture) -> str:
    return format_datetime(capture.time, usegmt=True)


def _bound(text: str, *, end: bool = False) -> datetime | None:
    """The start of a timestamp, such as 2026 or 202603, stands for all of that period."""
    if not re.fullmatch(r"([0-9]{2}){2,7}", text):
        return parse_time(text, end=end) if text else None
    if len(text) == 6 and end:  # months differ in length
        text += str(calendar.monthrange(int(text[:4]), min(max(int(text[4:]), 1), 12))[1])
    padding = "99991231235959" if end else "00000101000000"
    return stamped_time(text + padding[len(text) :]).replace(microsecond=999_999 * end)
