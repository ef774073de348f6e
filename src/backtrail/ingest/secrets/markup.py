"""Where a position lies in HTML or XML, found without parsing it, so that no other byte changes."""

import re
from enum import Enum, auto

TAG_REST = rb"""(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+'|(?!["'])))*+>"""

_WINDOW = 2000
_SCRIPT = rb"<script\b(?:[^<]++|<(?!/script))*+</|<style\b(?:[^<]++|<(?!/style))*+</"
_COMMENT = rb"<!--(?:[^-]++|-(?!->))*+-->"
_RAW_TEXT = rb"<textarea\b(?:[^<]++|<(?!/textarea))*+</|<!\[cdata\[(?:[^\]]++|](?!]>))*+]]>"
_TAG = rb"<(?!script\b|style\b|textarea\b|!--|!\[cdata\[)[a-z/!?]" + TAG_REST
_WHOLE_PARTS = re.compile(
    b"(?:%b)*+" % b"|".join([rb"[^<]++", _TAG, _SCRIPT, _COMMENT, _RAW_TEXT, rb"<(?=[^a-z/!?])"])
)
_PART = re.compile(b"|".join([_TAG, _SCRIPT, _COMMENT, _RAW_TEXT]))
_CODE_TAG = re.compile(rb"<(/?)(?:pre|code|samp|kbd)\b")

_LAST_QUOTE = re.compile(rb'"(?!\\)')  # in reversed text
_DATA_START = re.compile(rb"[\[{](?!\\+n|\n|&#10;)|\w+:\w?[\[{]")
_WRITING = re.compile(rb"\\n|\n|```|[a-z] [a-z]")
_LINK_START = re.compile(rb"""(?:href|src|action)=\\*["']$""")


class Place(Enum):
    TEXT = auto()  # what a reader sees
    DATA = auto()  # a tag, a script, a style or a comment


class Places:
    """Reads a document in lower case once, from its start, as far as it is asked."""

    def __init__(self, folded: bytes) -> None:
        self._folded = folded
        self._end = 0
        self._place = Place.TEXT

    def at(self, position: int) -> Place:
        """The place of a position, which may not be less than the one asked for before."""
        while position >= self._end:
            skipped = _WHOLE_PARTS.match(self._folded, self._end, position + 1)
            start = skipped.end() if skipped else self._end
            if start > position:
                self._end, self._place = start, Place.TEXT
            elif not re.match(rb"<[a-z/!?]", self._folded[start : start + 2]):
                self._end, self._place = start + 1, Place.TEXT
            else:
                part = _PART.match(self._folded, start)
                self._end = part.end() if part else len(self._folded)
                is_text = self._folded.startswith((b"<textarea", b"<![cdata["), start)
                self._place = Place.TEXT if is_text else Place.DATA
        return self._place


def is_in_code(folded: bytes, position: int) -> bool:
    """Whether text is set as a code sample."""
    tags = _CODE_TAG.findall(folded, max(position - _WINDOW, 0), position)
    return bool(tags) and not tags[-1]


def is_in_writing(folded: bytes, position: int) -> bool:
    """Whether data lies in a quoted string that holds prose or a code sample, and not more data."""
    before = folded[max(position - _WINDOW, 0) : position]
    if _LINK_START.search(before, max(len(before) - 12, 0)):
        return False
    quote = _LAST_QUOTE.search(before[::-1])
    if quote is None:
        return b"\\n" in before[-200:]
    start = len(before) - quote.start()
    is_opening = before[: start - 1].rstrip()[-1:] in (b":", b",", b"[", b"(", b"=")
    text = before[start:]
    return is_opening and not _DATA_START.match(text) and bool(_WRITING.search(text))
