"""Turns a tool's records into visits, readable copies and stars, by a description of its fields."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

from backtrail.capture.importers.dates import parse_time
from backtrail.capture.importers.files import File
from backtrail.capture.importers.history import history_visit
from backtrail.capture.importers.items import NOT_ON_THE_WEB, Items, Skipped, Starred
from backtrail.capture.importers.saved import made_up_address, saved_exchange
from backtrail.errors import BacktrailError
from backtrail.ingest.annotations import Annotation, Highlight
from backtrail.page.quotes import TextQuote
from backtrail.page.urls import resolve
from backtrail.store.problem import Problem

Record = dict[str, Any]

_MAX_REPORTS = 20
_OTHER_SCHEME = re.compile(r"(?!https?:)[a-z][\w+.-]*:(?!\s)", re.IGNORECASE)
_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_LIST = re.compile(rf"\[(?:{_STRING}|[\s,])*+\]")  # as JSON or Python writes one


@dataclass(frozen=True, slots=True)
class Tool:
    """The fields of one tool's export, each as a path like `tags.name` that runs through lists."""

    name: str
    signature: str  # the names of fields that mark its files, with commas between
    url: str = "url"
    title: str = "title"
    time: str = ""
    tags: str = "tags"
    tag_separator: str = ","
    folders: str = "folders"
    default_folders: tuple[str, ...] = ()  # which the user did not make
    note: str = "note"
    favorite: str = "favorite"
    highlights: str = "highlights"  # records with a `quote`, and any comment as `text`
    html: str = ""  # the article
    text: str = ""  # the article, or a note that has no address
    are_bookmarks: bool = False  # then each is a star, even with nothing added
    only_annotates: bool = False  # then a record is no visit, and its page must have one
    # Edits a record in place, where paths are not enough. Returns the reason to skip it, if any.
    prepare: Callable[[Record, File], str | None] = lambda _record, _file: None
    list_key: str = ""  # in JSON, of the list of records, which is then read in a stream
    records_in: Callable[[Any], Iterable[object]] = lambda value: [value]  # a JSON value

    def is_marked_by(self, fields: Collection[str]) -> bool:
        return all(name in fields for name in self.signature.split(","))


class Entry(NamedTuple):
    place: str  # such as "Line 3"
    record: object  # an exception if it could not be read


def read_entries(entries: Iterable[Entry], tool: Tool, file: File) -> Items:
    faults, place = 0, ""
    for place, record in entries:
        try:
            if isinstance(record, BacktrailError):
                raise record
            if not isinstance(record, dict):
                raise BacktrailError(f"it is not as {tool.name} writes one.")
            yield from _convert(record, tool, file)
        except BacktrailError as error:
            if (faults := faults + 1) <= _MAX_REPORTS:
                yield Problem(file.label, f"{place}: {error} It was left out.")
    if not place:
        yield Skipped("without any links", file.label)
    if faults > _MAX_REPORTS:
        yield Problem(file.label, f"{faults - _MAX_REPORTS:,} more could not be read either.")


def values(record: object, path: str) -> list[Any]:
    """Every value at a dotted path such as `tags.name`, with lists flattened."""
    found = [record] if path else []
    for key in path.split("."):
        inside = (each.get(key) for each in found if isinstance(each, dict))
        found = [one for each in inside for one in (each if isinstance(each, list) else [each])]
    return [each for each in found if each is not None]


def texts(record: object, path: str) -> list[str]:
    plain = (str(each) for each in values(record, path) if isinstance(each, str | int | float))
    # JSON can hold half a surrogate pair.
    return [text for each in plain if (text := each.strip().encode(errors="replace").decode())]


def text(record: object, path: str) -> str:
    return "\n\n".join(texts(record, path))


def is_set(record: object, path: str) -> bool:
    return text(record, path).lower() in ("1", "true", "yes")


def _convert(record: Record, tool: Tool, file: File) -> Items:
    if reason := tool.prepare(record, file):
        yield Skipped(reason)
        return
    written, title = text(record, tool.url), text(record, tool.title)
    article = text(record, tool.html) or _paragraphs(text(record, tool.text))
    url = resolve(written)
    if not url and article:
        url = made_up_address(title[:60] or "note", article.encode())
    if not url:
        if written and not (tool.are_bookmarks or _OTHER_SCHEME.match(written)):
            raise BacktrailError(f"{written[:60]!r} is not a web address.")
        yield Skipped(NOT_ON_THE_WEB)
        return
    date = text(record, tool.time)
    time = parse_time(date)
    if not time and date.strip("0") and not tool.are_bookmarks:
        raise BacktrailError(
            f"its time is {date[:40]!r}, not seconds since 1970 or a date such as 2024-03-05."
        )
    if article:
        page = f"<!DOCTYPE html><title>{escape(title)}</title><article>{article}</article>"
        time = time or file.modified
        yield saved_exchange(url, time, "text/html; charset=utf-8", page.encode())
    elif not tool.only_annotates:
        visit = history_visit(url, time or file.modified, title, is_dated=bool(time))
        yield visit or Skipped(NOT_ON_THE_WEB)
    annotation = annotation_of(record, tool)
    if annotation != Annotation() or tool.are_bookmarks or is_set(record, tool.favorite):
        yield Starred(url, time, annotation)
    elif tool.only_annotates:
        yield Skipped("without a highlight")


def annotation_of(record: Record, tool: Tool) -> Annotation:
    folders = [name for name in texts(record, tool.folders) if name not in tool.default_folders]
    quoted = [(text(each, "quote"), text(each, "text")) for each in values(record, tool.highlights)]
    notes = [*texts(record, tool.note), *(comment for quote, comment in quoted if not quote)]
    return Annotation(
        tags=(*folders, *_tags(record, tool)),
        note="\n\n".join(filter(None, notes)),
        highlights=tuple(
            Highlight(TextQuote(quote), comment) for quote, comment in quoted if quote
        ),
    )


def _tags(record: Record, tool: Tool) -> Iterator[str]:
    for cell in texts(record, tool.tags):
        tags = cell.split(tool.tag_separator)
        if _LIST.fullmatch(cell):
            tags = [_unquoted(quoted) for quoted in re.findall(_STRING, cell)]
        yield from filter(None, map(str.strip, tags))


def _unquoted(quoted: str) -> str:
    with suppress(ValueError):
        return str(json.loads(quoted))
    return re.sub(r"\\(.)", r"\1", quoted[1:-1])


def _paragraphs(plain: str) -> str:
    return "".join(f"<p>{escape(line)}</p>" for line in plain.splitlines() if line.strip())
