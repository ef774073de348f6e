"""Exports in CSV. Columns are named here in lower case, without spaces or punctuation."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from backtrail.capture.fetcher.tables import DELIMITERS, cells_of, column_name, lines_of, read_rows
from backtrail.capture.importers.exports.documents import WALLABAG
from backtrail.capture.importers.exports.markup import INSTAPAPER_FOLDERS
from backtrail.capture.importers.exports.records import (
    Entry,
    Record,
    Tool,
    is_set,
    read_entries,
    text,
)
from backtrail.capture.importers.files import File
from backtrail.capture.importers.items import Items
from backtrail.errors import BacktrailError
from backtrail.page.text import decode_text

_HEADER_LINES = 20
_TIME_COLUMN = re.compile(
    r"(?:date|time)?(?:last)?(?:added|created|saved|visit(?:ed)?)?(?:at|on|date|time|timestamp)?"
)
_GOOGLE_MAPS = re.compile(r"https?://(www\.google\.[a-z.]+/maps/|maps\.google\.)")


def _instapaper(record: Record, _: File) -> None:
    record["favorite"] = record.get("folder") == "Starred"
    record["highlights"] = {"quote": record.get("selection")}


def _raindrop(record: Record, _: File) -> None:
    record["folders"] = text(record, "folder").split("/")
    marked = re.split(r"(?m)^Highlight:", text(record, "highlights"))
    parts = (each.partition("\nNote:") for each in marked)
    record["highlights"] = [{"quote": quote, "text": comment} for quote, _, comment in parts]


def _saved(record: Record, _: File) -> None:
    record["note"] = [record.get("savednote"), record.get("comment")]


def _reader(record: Record, _: File) -> str | None:
    is_unread = record.get("location") == "feed" and not is_set(record, "seen")
    return "an item of a feed that was never opened" if is_unread else None


def _wallabag(record: Record, file: File) -> None:
    WALLABAG.prepare(record, file)
    date = text(record, "creationdate")
    record["creationdate"] = re.sub(r"^(\d\d)/(\d\d)/(\d{4})", r"\3-\2-\1", date)


_TOOLS = (
    Tool("Pocket", "url,timeadded", time="timeadded", tag_separator="|"),
    Tool(
        "Instapaper",
        "url,selection,folder",
        time="timestamp",
        folders="folder",
        default_folders=INSTAPAPER_FOLDERS,
        prepare=_instapaper,
    ),
    Tool(
        "Raindrop",
        "url,excerpt,created",
        time="created",
        default_folders=("Unsorted",),
        prepare=_raindrop,
    ),
    Tool(
        "Readwise Reader", "url,saveddate", time="saveddate", tags="documenttags", prepare=_reader
    ),
    replace(WALLABAG, signature="url,content,mimetype", time="creationdate", prepare=_wallabag),
    Tool("Google's Saved", "title,savednote,url", prepare=_saved),
)


class Header(NamedTuple):
    first: int  # the index of its line
    delimiter: str
    names: list[str]

    @property
    def known_tool(self) -> Tool | None:
        return next((tool for tool in _TOOLS if tool.is_marked_by(self.names)), None)

    @property
    def tool(self) -> Tool | None:
        """The known tool, or a generic one for any table of addresses, titles and times."""
        times = [name for name in self.names if name and _TIME_COLUMN.fullmatch(name)]
        if self.known_tool or len(times) != 1 or "title" not in self.names:
            return self.known_tool
        return Tool("a table", "", time=times[0], folders="folder")


def find_header(start: str) -> Header | None:
    """The first line that names a column `url`."""
    for index, line in enumerate(lines_of(start)[:_HEADER_LINES]):
        for delimiter in DELIMITERS if "url" in line.lower() else "":
            names = [column_name(cell) for cell in cells_of(line, delimiter)]
            if _is_googles_saved(names, start):
                middle = ["tags"] * (len(names) == 5)
                names = ["title", "savednote", "url", *middle, "comment"]
            if "url" in names and names[1:]:
                return Header(index, delimiter, names)
    return None


def _is_googles_saved(names: list[str], start: str) -> bool:
    """Whether these are the columns of Google's Saved.

    Takeout names them in the account's language, but keeps their order.
    """
    if len(names) > 5 or names[2:3] not in (["url"], ["itemcontenturl"]) or "password" in names:
        return False
    is_dated = any(map(_TIME_COLUMN.fullmatch, filter(None, names)))
    return not is_dated and (names[:2] == ["title", "note"] or bool(_GOOGLE_MAPS.search(start)))


def read_table(file: File, data: bytes) -> Items:
    whole = decode_text(data, "text/csv")
    if not ((header := find_header(whole[: 2**15])) and header.tool):
        raise BacktrailError("Its columns are not those of an export.")
    return read_entries(_entries(lines_of(whole), header, file), header.tool, file)


def _entries(lines: list[str], header: Header, file: File) -> Iterator[Entry]:
    for number, cells in read_rows(lines, header.delimiter, header.first):
        file.share, place = number / len(lines), f"Line {number}"
        if cells is None:
            yield Entry(place, BacktrailError("a quote is not closed."))
            continue
        record = dict(zip(header.names, cells, strict=False))
        if "url" not in record and cells[1:]:
            yield Entry(place, BacktrailError("it ends before its address."))
        elif column_name(record.get("url", "")) != "url":  # files that were joined repeat it
            yield Entry(place, record)
