"""Reads a JSON array an element at a time: memory stays flat, and a cut-off one gives its start."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any

from backtrail.errors import BacktrailError, LimitError
from backtrail.store.streams import Stream

MAX_IN_MEMORY = 512 * 2**20

_READ_BYTES = 2**18
_SEPARATOR = re.compile(r"[\s,]*")
_DECODER = json.JSONDecoder(strict=False)


class _Text:
    """The part of a stream's text that is read and not yet used."""

    def __init__(self, stream: Stream) -> None:
        self.text, self.at = "", 0
        self._stream = stream
        encoding = json.detect_encoding(stream.peek(4))
        self._decoder = codecs.getincrementaldecoder(encoding)(errors="replace")

    def read_more(self) -> bool:
        """Read more text, and return False at the end of the stream.

        The unused text doubles, so that a long element is not parsed over and over.
        """
        unused = self.text[self.at :]
        if len(unused) >= MAX_IN_MEMORY:
            raise LimitError(f"An entry is damaged, or has over {MAX_IN_MEMORY // 2**20} MiB.")
        data = self._stream.read(max(len(unused), _READ_BYTES))
        self.text, self.at = unused + self._decoder.decode(data, final=not data), 0
        return bool(data)

    def next_character(self) -> str:
        """Skip space and commas, and peek at the next character. Empty at the end."""
        while True:
            self.at += len(match[0]) if (match := _SEPARATOR.match(self.text, self.at)) else 0
            if self.at < len(self.text) or not self.read_more():
                return self.text[self.at : self.at + 1]

    def next_value(self) -> Any:
        """Parse the next JSON value. Raises ValueError."""
        while True:
            try:
                value, self.at = _DECODER.raw_decode(self.text, self.at)
            except RecursionError:
                raise ValueError from None
            except ValueError:
                if not self.read_more():
                    raise
            else:
                return value


def elements(stream: Stream, key: str = "") -> Iterator[Any]:
    """Yield the elements of the first array under `key`.

    Without a key, yield every top-level value, or its elements if it is an array.
    """
    text = _Text(stream)
    if key:
        opening = re.compile(rf'"{key}"\s*:\s*(?=\[)')
        while not (found := opening.search(text.text)):
            if not text.read_more():
                raise BacktrailError(f'It is JSON, but has no list of "{key}".')
        text.at = found.end()
    number, is_in_array = 0, False
    while (character := text.next_character()) or is_in_array:
        if character == ("]" if is_in_array else "["):
            text.at, is_in_array = text.at + 1, not is_in_array
            if key and not is_in_array:
                return
            continue
        number += 1
        try:
            yield text.next_value()
        except ValueError:
            what = f"Entry {number}" if is_in_array or number > 1 else "Its JSON"
            kept = "; those before it were kept" if number > 1 else ""
            raise BacktrailError(f"{what} is cut off or damaged{kept}.") from None
