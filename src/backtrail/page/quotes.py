"""W3C text-quote selectors, and finding them again in a page's text."""

import re
import unicodedata
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate
from os.path import commonprefix
from typing import NamedTuple

CONTEXT = 32  # characters on either side of a quote
_LEAST_SIMILARITY = 70  # percent
_SHORTEST_FUZZY = 20  # characters; something like a shorter quote is on every page
_LONGEST_FUZZY = 300  # of a longer quote the two ends are sought, which keeps the cost linear
_PLAIN_MARKS = str.maketrans("‘’‚“”„‐‑–—", "'''\"\"\"----", "\u00ad\u200b\u2060\ufeff")
_WORD = re.compile(r"\S+")


@dataclass(frozen=True, slots=True)
class TextQuote:
    """A passage, with the text before and after it to tell it from its repetitions."""

    exact: str
    prefix: str = ""
    suffix: str = ""


class Match(NamedTuple):
    start: int
    end: int
    is_changed: bool = False  # the text there is only similar


def folded(text: str) -> str:
    """Text without spacing, case and the kind of quotation mark, which vary with the reader."""
    return "".join(unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN_MARKS).split())


class PageText:
    """A text, prepared for finding any number of quotes in it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._words = [word.span() for word in _WORD.finditer(text)]
        pieces = [folded(text[start:end]) for start, end in self._words]
        self._offsets = list(accumulate(map(len, pieces), initial=0))
        self._folded = "".join(pieces)

    def find(self, quote: TextQuote) -> Match | None:
        """The occurrence whose surroundings agree best, or else a passage that is much like it."""
        exact, prefix, suffix = map(folded, (quote.exact, quote.prefix, quote.suffix))
        if not exact:
            return None

        def agreement(found: re.Match[str]) -> int:
            before = self._folded[max(found.start() - len(prefix), 0) : found.start()]
            after = self._folded[found.end() : found.end() + len(suffix)]
            pairs = [before[::-1], prefix[::-1]], [after, suffix]
            return sum(len(commonprefix(pair)) for pair in pairs)  # noqa: RUF071

        if best := max(re.finditer(re.escape(exact), self._folded), key=agreement, default=None):
            return Match(self._position(best.start()), self._position(best.end() - 1) + 1)
        if similar := self._similar(exact):
            start, end = self._position(similar[0]), self._position(similar[1] - 1) + 1
            first, last = self._word_at(similar[0]), self._word_at(similar[1] - 1)
            start, end = _rounded(start, self._words[first]), _rounded(end, self._words[last])
            passage = self.text[start:end]
            start += len(passage) - len(passage.lstrip())
            return Match(start, start + len(passage.strip()), is_changed=True)
        return None

    def quote(self, match: Match) -> TextQuote:
        before = self.text[max(match.start - CONTEXT, 0) : match.start]
        after = self.text[match.end : match.end + CONTEXT]
        return TextQuote(self.text[match.start : match.end], before, after)

    def _similar(self, exact: str) -> tuple[int, int] | None:
        if len(exact) < _SHORTEST_FUZZY:
            return None
        if len(exact) <= _LONGEST_FUZZY:
            return self._aligned(exact, 0, len(self._folded))
        size = _LONGEST_FUZZY // 2
        head = self._aligned(exact[:size], 0, len(self._folded))
        tail = head and self._aligned(exact[-size:], head[0], head[0] + 2 * len(exact))
        return (head[0], tail[1]) if head and tail else None

    def _aligned(self, needle: str, start: int, end: int) -> tuple[int, int] | None:
        from rapidfuzz.fuzz import partial_ratio_alignment  # commands load this module

        found = partial_ratio_alignment(
            needle, self._folded[start:end], score_cutoff=_LEAST_SIMILARITY
        )
        if found is None or 2 * (found.dest_end - found.dest_start) < len(needle):
            return None
        return start + found.dest_start, start + found.dest_end

    def _word_at(self, offset: int) -> int:
        return bisect_right(self._offsets, offset) - 1

    def _position(self, offset: int) -> int:
        """Where in the text the character at this offset of the folded text came from."""
        word = self._word_at(offset)
        start, end = self._words[word]
        sizes = accumulate(len(folded(character)) for character in self.text[start:end])
        return start + bisect_right(list(sizes), offset - self._offsets[word])


def _rounded(position: int, word: tuple[int, int]) -> int:
    """Move a position to the nearer end of its word. A script without spaces has none near."""
    nearest = min(word, key=lambda edge: abs(edge - position))
    return nearest if word[1] - word[0] <= CONTEXT else position
