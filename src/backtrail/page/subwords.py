"""What else a word may be searched by: an identifier's parts, a version's, a name with its symbol.

A *subword* starts with MARK, so that it is never taken for a word that the page has.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from backtrail.page.words import DOTTED_NUMBER

MARK = "~"
_REACH = 64  # characters on either side of a hint

# Quick to search for, since it starts with a set of characters. The others run only around it.
_HINT = re.compile(
    r"[A-Z.$€£@#&+*%](?:(?<=[a-z0-9][A-Z])|(?<=[A-Z]{2})(?=[a-z]{2})|(?<=[0-9]\.)(?=[0-9])"
    r"|(?<=[.$€£@#])(?<![\w.].)(?=\w)|(?<=\w&)(?=\w)|(?<=\w[+*%])(?![\w+*]))"
)
_IDENTIFIER = re.compile(r"[A-Za-z0-9]+")
_PART = re.compile(r"[A-Z]+(?=[A-Z][a-z]{2})|[A-Z]+[a-z]*[0-9]*|[a-z]+[0-9]*")
# .NET, $5, @name, AT&T, Disney+, A*, 50%
_NAME = re.compile(r"(?<![\w.])[.$€£@#]\w+(?:\.\d+)?|\b\w+(?:&\w+|[+*%](?![\w+*]))", re.ASCII)


class Subword(NamedTuple):
    start: int
    end: int
    text: str


def subwords_of(text: str) -> Iterator[Subword]:
    """The subwords of a text, in its order."""
    end = 0
    while hint := _HINT.search(text, end):
        earliest, latest = max(end, hint.start() - _REACH), hint.end() + _REACH
        start = max(earliest, text.rfind(" ", earliest, hint.start()) + 1)
        end = space if (space := text.find(" ", hint.end(), latest)) >= 0 else latest
        for subword in _subwords(text[start:end]):
            yield Subword(start + subword.start, start + subword.end, subword.text)


def names_in(text: str) -> list[str]:
    """The subwords that keep a symbol."""
    return [MARK + name.lower() for name in _NAME.findall(text)]


def identifiers_in(text: str) -> dict[str, list[str]]:
    """The words that are written in camel case, and their parts."""
    split = {word.lower(): _PART.findall(word) for word in _IDENTIFIER.findall(text)}
    return {word: [*map(str.lower, parts)] for word, parts in split.items() if len(parts) > 1}


@lru_cache(maxsize=4096)
def _subwords(text: str) -> list[Subword]:
    found = [(*name.span(), name[0]) for name in _NAME.finditer(text)]
    for word in _IDENTIFIER.finditer(text):
        if len(parts := list(_PART.finditer(text, *word.span()))) > 1:
            found += [(*part.span(), part[0]) for part in parts if len(part[0]) > 1]
    for number in DOTTED_NUMBER.finditer(text):
        # 3.11.4 is a release of 3.11 and of 3, and 14.03.2026 a day of 2026.
        *leading, last = number[0].split(".")
        start = number.start()
        found += [(start, start + len(x), x) for x in accumulate(leading, "{}.{}".format)]
        if len(last) == 4:
            found.append((number.end() - len(last), number.end(), last))
    return [Subword(start, end, MARK + part.lower()) for start, end, part in sorted(found)]
