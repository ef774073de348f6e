"""Splits text into sentences and phrases."""

import re
from collections.abc import Callable

from backtrail.page.languages import is_filler
from backtrail.page.words import words_of

_SENTENCE_END = re.compile(r"(?<=[.!?;।؟])\s+|(?<=[。！？])|\n")
_PUNCTUATION = re.compile(r"[.,;:!?]+(?:\s|$)|[()\[\]{}\"“”„«»|–—…、，。！？：；（）]|\s-\s")
_ENOUGH = 150  # characters of context
_REACH = 150  # on either side of the anchor, at most


def sentences_of(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def phrases_of(
    sentence: str, language: str, is_gap: Callable[[str, str], bool] = is_filler
) -> list[str]:
    """Split a sentence at punctuation, and at filler words or whatever else `is_gap` accepts."""
    phrases: list[list[str]] = []
    for clause in _PUNCTUATION.split(sentence):
        phrases.append([])
        for word in clause.split():
            if all(is_gap(part, language) for part in words_of(word)):
                phrases.append([])
            else:
                phrases[-1].append(word)
    return [" ".join(words) for words in phrases if words]


def anchor_context(anchor: str, text: str) -> str:
    """The anchor's sentence, with its neighbours if it says little."""
    text = " ".join(text.split())
    start = max(text.find(anchor), 0)
    end = start + len(anchor)
    breaks = [match.end() for match in _SENTENCE_END.finditer(text)]
    openings = [0, *(place for place in breaks if place <= start)]
    closings = [len(text), *(place for place in reversed(breaks) if place >= end)]
    first, last = openings.pop(), closings.pop()
    while last - first < _ENOUGH and (openings or closings):
        first, last = (openings.pop(), last) if openings else (first, closings.pop())
    if first < start - _REACH:
        first = text.find(" ", start - _REACH, start) + 1 or start - _REACH
    if last > end + _REACH:
        space = text.rfind(" ", end, end + _REACH)
        last = space if space > 0 else end + _REACH
    return text[first:last].strip()
