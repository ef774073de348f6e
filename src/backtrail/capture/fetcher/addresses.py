"""Reads a list of web addresses, in whatever form people paste or save one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from backtrail.capture.fetcher.tables import DELIMITERS, cells_of, column_name, lines_of, read_rows
from backtrail.capture.fetcher.text_urls import BULLETS, addresses_in, may_be_cut
from backtrail.errors import LimitError
from backtrail.page.urls import host_of, resolve, typed_url
from backtrail.ui.amounts import counted

MAX_LIST_BYTES = 32 * 2**20

_HEADER_LINES, _SAMPLE_LINES = 20, 500
_INVISIBLE = re.compile("[\ufeff\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\0]")
_QUOTES = "\"'`\u2018\u2019\u201c\u201d«»"
_WHOLE_ADDRESS = re.compile(r"https?://(?:(?![\s,;|]https?://).)+", re.IGNORECASE)
_BARE_ADDRESS = re.compile(
    r"(?:(?:[\w-]++\.)++[^\W\d_]{2,}|localhost|\d+(?:\.\d+){3})(?::\d+)?(?:[/?#]\S*)?"
)
_MISTYPED = re.compile(r":/|\bwww\.|\bhttps?\W*/", re.IGNORECASE)
_PAGE_COLUMN = re.compile(r"(?:page)?(?:url|link|address|href|uri)s?")
_OTHER_COLUMN = re.compile(r"cover|image|img|thumb|icon|photo|picture|avatar|logo|refer")
_PICTURE = re.compile(r"\.(?:png|jpe?g|gif|webp|avif|svg|ico)(?:[?#]|$)", re.IGNORECASE)


@dataclass(slots=True)
class AddressList:
    urls: list[str] = field(default_factory=list)
    mistyped: list[str] = field(default_factory=list)  # lines meant as an address
    doubtful: list[str] = field(default_factory=list)  # lines whose address was ended at a space
    other_lines: int = 0  # headings, titles and the like

    @property
    def doubt(self) -> str:
        """A warning about the lines whose address was ended at a space."""
        lines = counted(len(self.doubtful), "line")
        return (
            f"In {lines}, the words after the address were taken as its title, as in "
            f"{self.doubtful[0]!r}. Write a space that is part of an address as %20."
        )


class _Table(NamedTuple):
    delimiter: str
    first: int  # the index of its first line
    has_header: bool
    columns: list[int]  # those with the addresses of pages


def read_addresses(text: str) -> AddressList:
    """Find the addresses among bullets, quotes, titles, Markdown, comments and table columns."""
    if len(text) > MAX_LIST_BYTES:
        raise LimitError(f"A list of addresses may have {MAX_LIST_BYTES // 2**20} MiB.")
    found, lines = AddressList(), lines_of(_INVISIBLE.sub("", text))
    table = _find_table(lines[:_SAMPLE_LINES])
    for line in lines[: table.first] if table else lines:
        _read_line(line.strip(), found)
    if table:
        _read_table(lines, table, found)
    found.urls = list(dict.fromkeys(found.urls))
    return found


def _read_line(line: str, found: AddressList) -> None:
    if _is_blank(line):
        return
    bare = (url for cell in line.split("\t") if (url := _bare_address(cell)))
    if urls := addresses_in(line) or list(islice(bare, 1)):
        found.urls += urls
        if may_be_cut(line):
            found.doubtful.append(line[:200])
    elif _MISTYPED.search(line):
        found.mistyped.append(line[:200])
    else:
        found.other_lines += 1


def _read_table(lines: list[str], table: _Table, found: AddressList) -> None:
    for number, cells in islice(
        read_rows(lines, table.delimiter, table.first), table.has_header, None
    ):
        line = lines[number - 1].strip()
        if line.startswith("#"):
            continue
        if cells is None:  # without its stray quote, the line may still be a row
            cells = cells_of(line.replace('"', ""), table.delimiter)
        chosen = [cells[column] for column in table.columns if column < len(cells)]
        if urls := [url for cell in chosen if (url := _address_of(cell))]:
            found.urls += urls
        elif len(cells) == 1:
            _read_line(line, found)
        elif any(chosen) and _MISTYPED.search(line):
            found.mistyped.append(line[:200])
        elif not _is_blank(line):
            found.other_lines += 1


def _find_table(lines: list[str]) -> _Table | None:
    """Find the earliest line from which the rows have a column of addresses."""
    for first, line in enumerate(lines[:_HEADER_LINES]):
        tables = (_table_at(lines, first, each) for each in DELIMITERS if each in line)
        if not _is_blank(line) and (table := next(filter(None, tables), None)):
            return table
        if addresses_in(line):
            break
    return None


def _table_at(lines: list[str], first: int, delimiter: str) -> _Table | None:
    sample = islice(read_rows(lines, delimiter, first), 50)
    top, *rows = [row.cells for row in sample if row.cells] or [[]]
    has_header = not any(map(_address_of, top)) and not addresses_in(lines[first])
    rows = rows if has_header else [top, *rows]
    whole = [cells for cells in rows if len(cells) == len(top)]
    names = [column_name(cell) if has_header else "" for cell in top]
    if len(top) < 2 or not rows:
        return None
    named = [at for at, name in enumerate(names) if _PAGE_COLUMN.fullmatch(name)]
    for at in named:
        if any(_address_of(cells[at]) for cells in rows if at < len(cells)):
            return _Table(delimiter, first, True, [at])
    if len(whole) < len(rows) * (0.6 if has_header else 1):
        return None
    columns = list(_address_columns(names, whole))
    is_table = columns and (has_header or _is_table_without_header(whole, columns))
    return _Table(delimiter, first, has_header, columns) if is_table else None


def _address_columns(names: list[str], rows: list[list[str]]) -> Iterator[int]:
    """The columns that hold pages' addresses, not those of pictures or referrers.

    An address without a scheme counts only if no cell has one with a scheme.
    """
    has_scheme = any(_WHOLE_ADDRESS.match(cell) for cells in rows for cell in cells)
    for at, name in enumerate(names):
        filled = [cells[at] for cells in rows if cells[at]]
        pages = [
            cell
            for cell in filled
            if _address_of(cell)
            and not _PICTURE.search(cell)
            and (_WHOLE_ADDRESS.match(cell) or not has_scheme)
        ]
        if len(pages) * 2 > len(filled) and not _OTHER_COLUMN.search(name):
            yield at


def _is_table_without_header(rows: list[list[str]], columns: list[int]) -> bool:
    """Whether these are rows, and not prose or addresses that have commas in them."""
    cells = [row[columns[0]] for row in rows]
    linked = [cell for row in rows for cell in row if "://" in cell and not _PICTURE.search(cell)]
    if linked != cells or any(" " in cell or not _address_of(cell) for cell in cells):
        return False
    return columns[0] > 0 or len(set(map(host_of, cells))) > 1 or " " in "".join(rows[0])


def _is_blank(line: str) -> bool:
    return line.startswith("#") or not any(map(str.isalnum, line))


def _address_of(cell: str) -> str | None:
    """The address that fills a cell, spaces and all."""
    return resolve(cell) if _WHOLE_ADDRESS.fullmatch(cell) else _bare_address(cell)


def _bare_address(text: str) -> str | None:
    text = BULLETS.sub("", text).strip(f" \xa0<>,;{_QUOTES}")
    is_address = _BARE_ADDRESS.fullmatch(text) and resolve(f"https://{text}")
    return typed_url(text) if is_address else None
