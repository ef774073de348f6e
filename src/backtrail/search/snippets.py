"""The few lines of a page that show why it was found."""

import re
from typing import NamedTuple

from backtrail.page.captions import TIME_MARK
from backtrail.page.model import Rendition, Role
from backtrail.page.subwords import subwords_of
from backtrail.page.words import (
    LONGEST_RUN,
    has_unspaced,
    located_words,
    term_of,
    terms_of,
    words_of,
)
from backtrail.search.query_terms import QueryTerms
from backtrail.search.results import Snippet
from backtrail.search.scoring import MatchLocation
from backtrail.search.sections import checksum_of

LENGTH = 240
_CONTEXT = 60  # of context before the first highlight, at least
_PASSAGE_LENGTH = 80
_SENTENCE_START = re.compile(r"(?:[.!?।] |[。！？\n])(?=\S)")


class _Mark(NamedTuple):
    start: int
    end: int
    term: str


def snippet_at(
    texts: list[str], location: MatchLocation, language: str, query: QueryTerms
) -> Snippet | None:
    """The snippet around a match in a page's blocks. None if the page has just been replaced."""
    text = next(
        (t for t in texts if len(t) == location.size and checksum_of(t) == location.checksum), None
    )
    if text is None:
        return None
    weights = query.points
    for phrase in query.phrases:
        for other in (text, *texts):
            if mark := _phrase_in(other, phrase):
                marks = _marks(other, mark.start - LENGTH, mark.end + LENGTH, language, weights)
                return _cut(other, [mark], sorted([mark, *marks]))
    # The location is counted in terms, so it gives only a rough place among the characters.
    middle, reach = int(location.fraction * len(text)), LENGTH + len(text) // 25
    marks = _marks(text, middle - reach, middle + reach, language, weights)
    marks = marks or _marks(text, 0, len(text), language, weights)
    return _cut(text, _densest(marks, weights), marks) if marks else excerpt(text)


def opening(rendition: Rendition) -> Snippet:
    """A page's first prose, as the snippet if no block matches."""
    content = [block.text for block in rendition.blocks if block.role is Role.CONTENT]
    texts = content or [block.text for block in rendition.blocks]
    prose = (i for i, block in enumerate(texts) if len(block) > _PASSAGE_LENGTH)
    first = next(prose, 0)
    text = "\n".join(texts[first : first + 10]).removeprefix(f"{rendition.title}\n")
    return Snippet(excerpt(text).text)


def excerpt(text: str) -> Snippet:
    return _cut(text, [], [])


def _marks(text: str, start: int, end: int, language: str, weights: dict[str, int]) -> list[_Mark]:
    start = _word_start(text, max(start, 0))
    stretch = text[start : _word_start(text, end)]
    words, edges = located_words(stretch, start)
    marks = [
        _Mark(start + subword.start, start + subword.end, term)
        for subword in subwords_of(stretch)
        if (term := term_of(subword.text, language)) in weights
    ]
    if not has_unspaced(stretch):
        terms = enumerate(terms_of(words, language))
        marks += [_Mark(edges[2 * i], edges[2 * i + 1], t) for i, t in terms if t in weights]
        return sorted(marks)
    for i, word in enumerate(words):
        for last in range(i, min(i + (LONGEST_RUN if has_unspaced(word) else 1), len(words))):
            if (term := term_of("".join(words[i : last + 1]), language)) in weights:
                marks.append(_Mark(edges[2 * i], edges[2 * last + 1], term))
    return sorted(marks)


def _phrase_in(text: str, phrase: tuple[str, ...]) -> _Mark | None:
    if " ".join(phrase) not in " ".join(words_of(text)):
        return None
    words, edges = located_words(text)
    for i, word in enumerate(words):
        if word == phrase[0] and tuple(words[i : i + len(phrase)]) == phrase:
            return _Mark(edges[2 * i], edges[2 * (i + len(phrase)) - 1], "")
    return None


def _densest(marks: list[_Mark], weights: dict[str, int]) -> list[_Mark]:
    """The shortest run of marks that fits a snippet and has the most of the query."""
    best, best_worth = marks[:1], (0, 0)
    for i, (start, _, _) in enumerate(marks):
        terms: set[str] = set()
        worth = 0
        for j in range(i, len(marks)):
            _, end, term = marks[j]
            if end - start > LENGTH - _CONTEXT:
                break
            if term not in terms:
                terms.add(term)
                worth += weights[term]
                if (worth, start - end) > best_worth:
                    best, best_worth = marks[i : j + 1], (worth, start - end)
    return best


def _cut(text: str, core: list[_Mark], marks: list[_Mark]) -> Snippet:
    first, last = (core[0].start, core[-1].end) if core else (0, 0)
    earliest = max(0, min(first, last - LENGTH + _CONTEXT // 2))
    sentences = [m.end() for m in _SENTENCE_START.finditer(text, earliest, first + 1)]
    if len(text) <= LENGTH or not (sentences or earliest):
        start, prefix = 0, ""
    elif sentences:
        start, prefix = sentences[-1], ""
    else:
        start, prefix = _word_start(text, max(0, first - _CONTEXT)), "… "
    end = max(_word_start(text, start + LENGTH), last)
    shown = text[start:end].replace("\n", " ").rstrip()
    highlights: list[tuple[int, int]] = []
    for mark in marks:
        if start <= mark.start and mark.end <= end:
            left, right = (at - start + len(prefix) for at in (mark.start, mark.end))
            if highlights and left <= highlights[-1][1]:
                left, right = highlights[-1][0], max(right, highlights.pop()[1])
            highlights.append((left, right))
    suffix = " …" if end < len(text) else ""
    return Snippet(prefix + shown + suffix, tuple(highlights), _passage(text, core))


def _passage(text: str, core: list[_Mark]) -> str:
    """Words from the line with the most marks, since a browser finds no text across paragraphs."""
    lines = [text.rfind("\n", 0, mark.start) + 1 for mark in core] or [0]
    line_start = max(lines, key=lines.count)
    line = text[line_start:].partition("\n")[0]
    own = [mark for mark, start in zip(core, lines, strict=False) if start == line_start]
    first, last = (own[0].start - line_start, own[-1].end - line_start) if own else (0, 0)
    start = _word_start(line, max(0, min(first, len(line) - _PASSAGE_LENGTH)))
    if TIME_MARK.match(line):  # the replay winds its video there
        start = 0
    return line[start : max(last, _word_start(line, start + _PASSAGE_LENGTH))].strip()


def _word_start(text: str, at: int) -> int:
    """`at`, moved back to the start of its word if there is a space nearby."""
    if at >= len(text):
        return len(text)
    earliest = max(0, at - 30)
    space = max(text.rfind(" ", earliest, at), text.rfind("\n", earliest, at))
    return space + 1 if space >= 0 else at if earliest else 0
