"""A list of web addresses, as people paste or save one."""

import csv
import re
from contextlib import suppress
from dataclasses import dataclass, field

from backtrail.errors import LimitError
from backtrail.page.urls import resolve, typed_url

MAX_LIST_BYTES = 32 * 2**20

_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u2060\0]")
_QUOTES = "\"'`\u2018\u2019\u201c\u201d«»"
_ADDRESS = re.compile(
    r"https?://(?:(?![,;|]https?://|\]\()[^\s<>\"`\u201c\u201d«»])+", re.IGNORECASE
)
_BULLETS = re.compile(r"^(?:(?:[-*+•>]|\d+[.)]|\[[ xX]\])\s+)+")
_BARE_ADDRESS = re.compile(
    r"(?:(?:[\w-]++\.)++[^\W\d_]{2,}|localhost|\d+(?:\.\d+){3})(?::\d+)?(?:[/?#]\S*)?"
)
_MISTYPED = re.compile(r":/|\bwww\.|\bhttps?\W*/", re.IGNORECASE)
_COLUMN = re.compile(r"(?:url|link|address|href|uri|website)s?", re.IGNORECASE)
_CLOSERS = {")": "(", "]": "[", "}": "{"}


@dataclass(slots=True)
class AddressList:
    urls: list[str] = field(default_factory=list)
    mistyped: list[str] = field(default_factory=list)  # lines meant as an address
    other_lines: int = 0  # headings, titles and the like


def read_addresses(text: str) -> AddressList:
    """Takes them from among bullets, quotes, titles, Markdown, comments and table columns."""
    if len(text) > MAX_LIST_BYTES:
        raise LimitError(f"A list of addresses may have {MAX_LIST_BYTES // 2**20} MiB.")
    found, delimiter = AddressList(), ""
    for line in map(str.strip, _INVISIBLE.sub("", text).splitlines()):
        if line.startswith("#") or not any(map(str.isalnum, line)):
            continue
        if not (found.urls or delimiter) and (delimiter := _table_delimiter(line)):
            continue
        cells = _cells(line, delimiter)
        urls = [url for cell in cells for url in _whole_addresses(cell)]
        if urls := urls or [url for cell in cells if (url := _bare_address(cell))][:1]:
            found.urls += urls
        elif _MISTYPED.search(line):
            found.mistyped.append(line[:200])
        else:
            found.other_lines += 1
    found.urls = list(dict.fromkeys(found.urls))
    return found


def _table_delimiter(line: str) -> str:
    for delimiter in ",;\t":
        cells = _cells(line, delimiter)
        if cells[1:] and any(_COLUMN.fullmatch(cell.strip()) for cell in cells):
            return delimiter
    return ""


def _cells(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=delimiter or "\t", skipinitialspace=True))
    return [line]


def _whole_addresses(text: str) -> list[str]:
    urls, alone = [], _BULLETS.sub("", text).strip()
    for match in _ADDRESS.finditer(text):
        before = text[max(match.start() - 1, 0) : match.start()]
        # Alone on its line, a final full stop is the address's own, as in /wiki/Apple_Inc.
        marks = ",;|" if match[0] == alone else ",;|.:!?*"
        if before in ("'", "\u2018"):
            marks += "'\u2019"
        urls.append(resolve(_trimmed(match[0], marks).replace("&amp;", "&")))
    return [url for url in urls if url]


def _trimmed(address: str, marks: str) -> str:
    """Without the punctuation around it, but with brackets that it opened itself."""
    spare = {
        close: address.count(close) - address.count(open_) for close, open_ in _CLOSERS.items()
    }
    end = len(address)
    while (last := address[end - 1]) in marks or spare.get(last, 0) > 0:
        spare[last] = spare.get(last, 0) - 1
        end -= 1
    return address[:end]


def _bare_address(text: str) -> str | None:
    text = _BULLETS.sub("", text).strip(f" \xa0<>,;{_QUOTES}")
    is_address = _BARE_ADDRESS.fullmatch(text) and resolve(f"https://{text}")
    return typed_url(text) if is_address else None
