"""Tables in CSV and its relatives, read on past a row that is damaged."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from backtrail.errors import LimitError

DELIMITERS = ",;\t|"
MAX_DAMAGED_ROWS = 200  # each may send the parser to the end of the table and back

csv.field_size_limit(2**30)  # a cell can hold a whole article


class Row(NamedTuple):
    line: int  # where it starts, counted from 1
    cells: list[str] | None  # None if it opens a quote and does not close it


def lines_of(text: str) -> list[str]:
    """Split text into lines. Unlike `splitlines`, not at a form feed or U+2028."""
    return io.StringIO(text, newline="").readlines()


def cells_of(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        return [cell.strip() for cell in cells]
    return [line]


def read_rows(lines: Sequence[str], delimiter: str, first: int = 0) -> Iterator[Row]:
    """The rows that are not blank, from the line at index `first`."""
    width = damaged = 0
    while first < len(lines):
        rest = (lines[index] for index in range(first, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error:
            cells = None
        # An open quote swallows the lines up to the next quote, which seldom leaves a whole row.
        if cells is not None and (reader.line_num == 1 or len(cells) == width or not width):
            taken = reader.line_num
        else:
            taken, line = 1, lines[first]
            cells = None if line.count('"') % 2 else cells_of(line, delimiter)
            if reader.line_num > 1 and (damaged := damaged + 1) > MAX_DAMAGED_ROWS:
                raise LimitError(f"Line {first + 1}: too many quotes are not closed to read on.")
        if cells is None:
            yield Row(first + 1, None)
        elif any(cells := [cell.strip() for cell in cells]):
            width = width or len(cells)
            yield Row(first + 1, cells)
        first += taken


def column_name(cell: str) -> str:
    """Normalise a header: `Time Added` and `time_added` both become `timeadded`."""
    return re.sub(r"[\W_]+", "", cell.casefold())
