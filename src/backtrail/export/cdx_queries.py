"""Queries of the index, with the parameters of pywb's CDX server."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from backtrail.errors import UsageError
from backtrail.export.cdx import CdxEntry, sort_key
from backtrail.page.urls import host_of, is_within, typed_url
from backtrail.replay.routes import parse_timestamp
from backtrail.store.catalog import Catalog
from backtrail.ui.frame import Frame
from backtrail.ui.times import parse_time

_FIELDS = ("urlkey", "timestamp", "url", "mime", "status", "digest", "method")
_OTHER_NAMES = {"original": "url", "mimetype": "mime", "statuscode": "status"}
_MOST_WORDS = 8

Row = dict[str, str]

router = APIRouter()


class CdxQuery(BaseModel):
    url: str
    matchType: Literal["exact", "prefix", "host", "domain"] = "exact"
    since: str = Field("", alias="from")
    to: str = ""
    limit: int = Field(1000, ge=1, le=100_000)
    output: Literal["cdxj", "json", "text"] = "cdxj"
    filter: list[str] = []
    fl: str = ""
    fields: str = ""  # another name for `fl`
    closest: str = ""
    sort: Literal["", "closest", "reverse"] = ""


@router.get("/cdx")
def cdx(frame: Frame, query: Annotated[CdxQuery, Query()]) -> Response:
    known = {field.alias or name for name, field in CdxQuery.model_fields.items()}
    if unknown := sorted(frame.request.query_params.keys() - known - {"token"}):
        raise UsageError(f"/cdx does not take {unknown[0]!r}. It takes {', '.join(sorted(known))}.")
    if query.sort == "closest" and not query.closest:
        raise UsageError("sort=closest needs a time in `closest`.")
    tests = list(map(_filter, query.filter))
    names = [_field(name) for name in (query.fl or query.fields).split(",") if name]
    entries = sorted(_entries(frame.core.archive.catalog, query), key=lambda e: (e.key, e.time))
    if query.closest:
        time = parse_timestamp(query.closest)
        entries.sort(key=lambda entry: abs(entry.time - time))
    elif query.sort == "reverse":
        entries.reverse()
    rows = [row for row in map(_row, entries) if all(test(row) for test in tests)][: query.limit]
    text = "".join(f"{_line(row, names, query.output)}\n" for row in rows)
    subtype = {"cdxj": "x-cdxj", "json": "x-ndjson", "text": "plain"}[query.output]
    return Response(text, media_type=f"text/{subtype}")


def _entries(catalog: Catalog, query: CdxQuery) -> list[CdxEntry]:
    url, match = query.url, query.matchType
    if url.startswith("*."):
        url, match = url[2:], "domain"
    elif url.endswith("*"):
        url, match = url[:-1], "prefix"
    address = typed_url(url)
    key, site = sort_key(address), host_of(address).removeprefix("www.")

    def is_match(found: str) -> bool:
        if match == "domain":
            return is_within(host_of(found), site)
        start = key.partition(")")[0] + ")" if match == "host" else key
        return sort_key(found) == key if match == "exact" else sort_key(found).startswith(start)

    period = _bound(query.since, end=False), _bound(query.to, end=True)
    # However an address with this key is spelt, it has the key's letters and digits.
    words = re.findall(r"(?<!%)(?<!%.)[a-z0-9]+", key.partition(")")[2])
    words = words[-_MOST_WORDS:] if match in ("exact", "prefix") else []
    captures = catalog.captures_on(site, *period, subdomains=match == "domain", words=words)
    return [CdxEntry.of(replace(each, kind="")) for each in captures if is_match(each.url)]


def _bound(text: str, *, end: bool) -> datetime | None:
    if text.isdecimal():
        return parse_timestamp(text, end=end).replace(microsecond=999_999 * end)
    return parse_time(text, end=end) if text else None


def _row(entry: CdxEntry) -> Row:
    stamp = f"{entry.time:%Y%m%d%H%M%S}"
    return {"urlkey": entry.key, "timestamp": stamp, "url": entry.url, **entry.fields}


def _field(name: str) -> str:
    if (field := _OTHER_NAMES.get(name, name)) not in _FIELDS:
        raise UsageError(f"There is no field {name!r}. There are {', '.join(_FIELDS)}.")
    return field


def _filter(text: str) -> Callable[[Row], bool]:
    """Parse `field:part` or `=field:whole` into a test of a row. A leading `!` negates it."""
    is_negated, text = text.startswith("!"), text.removeprefix("!")
    if text.startswith("~") or ":" not in text:
        raise UsageError("A filter is field:part or =field:whole. Patterns are not supported.")
    name, _, wanted = text.removeprefix("=").partition(":")
    field, is_exact = _field(name), text.startswith("=")

    def passes(row: Row) -> bool:
        value = row.get(field, "")
        return (value == wanted if is_exact else wanted in value) != is_negated

    return passes


def _line(row: Row, names: list[str], output: str) -> str:
    chosen = {name: row.get(name, "-") for name in names} or dict(row)
    if output == "json":
        return json.dumps(chosen)
    if output == "text" or names:
        return " ".join(chosen.values())
    return f"{chosen.pop('urlkey')} {chosen.pop('timestamp')} {json.dumps(chosen)}"
