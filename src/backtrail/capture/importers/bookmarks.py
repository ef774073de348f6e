"""Lists of saved links: any browser's bookmark HTML, and Pocket's HTML and CSV exports."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from html import unescape

from backtrail.capture.importers.history import history_visit, unix_time
from backtrail.errors import BacktrailError
from backtrail.page.text import decode_text
from backtrail.page.urls import resolve
from backtrail.store.exchange import Exchange
from backtrail.store.problem import Problem

BOOKMARKS_START = re.compile(
    r"(\s|<!--.*?-->)*+<!doctype\s+netscape-bookmark-file"
    r"|.{0,2000}?<title>\s*pocket export\s*</title>",
    re.IGNORECASE | re.DOTALL,
)

# These files leave their elements unclosed, and nest too deeply for an HTML parser's limits.
_LINK = re.compile(r"""<a\s((?:[^<>"]++|"[^"]*+")*+)>([^<]*)""", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)\s*+=\s*+("[^"]*+"|'[^']*+'|\S++)""")
_ENTITY = re.compile(r"&#?\w+;")
_WHOLE_NUMBER = re.compile(r"(\d{1,3}(?:[,.'\u2019\s]\d{3}){3,}|\d+)(?:[.,]\d{1,2})?")
_HEADER_LINES = 20

Items = Iterator[Exchange | Problem]


def read_bookmarks(data: bytes, saved: datetime) -> Items:
    """A link without a date gets the time at which the file was `saved`."""
    for written, title in _LINK.findall(decode_text(data, "text/html")):
        link = {name.lower(): value.strip("\"'") for name, value in _ATTRIBUTE.findall(written)}
        time = _time(link.get("add_date") or link.get("time_added") or "")
        # Only whole entities, since some exporters leave `?a=1&copy=2` unescaped.
        url = _ENTITY.sub(lambda entity: unescape(entity[0]), link.get("href", ""))
        if visit := history_visit(url, time or saved, unescape(title), is_dated=bool(time)):
            yield visit


def pocket_header(text: str) -> tuple[int, str] | None:
    """The number of lines above the column names, and their delimiter."""
    for number, line in enumerate(text.splitlines()[:_HEADER_LINES]):
        for delimiter in ",;\t|":
            if {"url", "time_added"} <= set(map(_column_name, line.split(delimiter))):
                return number, delimiter
    return None


def read_pocket(data: bytes, name: str, saved: datetime) -> Items:
    text = decode_text(data, "text/csv")
    skipped, delimiter = pocket_header(text[:8192]) or (0, ",")
    lines = io.StringIO("".join(text.splitlines(keepends=True)[skipped:]), newline="")
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    faults = []
    try:
        columns = [_column_name(cell) for cell in next(rows)]
        for cells in rows:
            row = dict(zip(columns, map(str.strip, cells), strict=False))
            url, added = row.get("url", ""), row.get("time_added", "")
            if not url or _column_name(url) == "url":
                continue
            time, place = _time(added), f"Line {rows.line_num + skipped}"
            if not resolve(url):
                faults.append(f"{place}: {url[:60]!r} is not a web address.")
            elif added.strip("0") and not time:
                faults.append(f"{place}: time_added is {added[:40]!r}, not seconds since 1970.")
            elif visit := history_visit(
                url, time or saved, row.get("title", ""), is_dated=bool(time)
            ):
                yield visit
    except csv.Error:
        raise BacktrailError(f"Line {rows.line_num + skipped}: a quote is not closed.") from None
    if faults:
        others = f", as were {len(faults) - 1:,} more" if faults[1:] else ""
        yield Problem(name, f"{faults[0]} It was left out{others}.")


def _column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().strip("\"'\ufeff").strip().lower())


def _time(text: str) -> datetime | None:
    """Exporters count in seconds, milliseconds or microseconds."""
    if number := _WHOLE_NUMBER.fullmatch(text.strip().lstrip("'")[:40]):
        count = int(re.sub(r"\D", "", number[1]))
        if count < 10**8:  # before the web
            return None
        return unix_time(count * (10**6 if count < 10**11 else 1000 if count < 10**14 else 1))
    with suppress(ValueError, OverflowError, OSError):
        return unix_time(datetime.fromisoformat(text).timestamp() * 1e6)
    return None
