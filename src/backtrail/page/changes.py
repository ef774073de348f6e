"""What changed between two renditions of a page, line by line.

Lines are compared as a bag and without their white space, so text that only moved, or that was
segmented or wrapped differently, is no change.
"""

import re
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby, islice, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Indel

from backtrail.page.model import Rendition, Role

# Scripts without spaces are compared by character.
_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"(?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])++"
# 07:15, 1,299.50 and well-known change whole, or the old and the new would run into each other.
_TOKEN = re.compile(rf"\s*(?:[{_UNSPACED}]|{_WORD}(?:[:.,/'’–-]{_WORD})*+|\S)")
_LONG_LINE = 5_000  # past this a line is compared by sentences, as alignment is quadratic
_SENTENCE = re.compile(r"\S.{0,1000}?(?:[.!?](?= )|。|$)|\S.{0,1000}(?= )|\S.{0,1000}")
_SIMILAR = 0.5
_CANDIDATES = 8
_PREFIX = 12


class Kind(StrEnum):
    SAME = "same"
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"


class Span(NamedTuple):
    kind: Kind  # never CHANGED
    text: str


@dataclass(frozen=True, slots=True)
class Change:
    kind: Kind  # never SAME
    role: Role
    spans: tuple[Span, ...]

    @property
    def before(self) -> str:
        return "".join(span.text for span in self.spans if span.kind is not Kind.ADDED).strip()

    @property
    def after(self) -> str:
        return "".join(span.text for span in self.spans if span.kind is not Kind.REMOVED).strip()


@dataclass(frozen=True, slots=True)
class Changes:
    lines: tuple[Change, ...]  # in the order of the newer page
    title: Change | None = None

    def __bool__(self) -> bool:
        return bool(self.lines or self.title)


@dataclass(slots=True, eq=False)
class _Line:
    text: str
    key: str
    role: Role
    index: int
    twin: "_Line | None" = None  # where it is in the other rendition


def compare(old: Rendition, new: Rendition) -> Changes:
    before, after = _lines(old), _lines(new)
    _pair_equal(before, after)
    _pair_joined(_unpaired(before), after)
    _pair_joined(_unpaired(after), before)
    added = _unpaired(after)
    _pair_similar(_unpaired(before), added)

    placed: list[tuple[float, Change]] = []
    position = -1
    for line in before:
        if line.twin:
            position = line.twin.index
        else:
            placed.append((position + 0.5, _whole(Kind.REMOVED, line)))
    for line in added:
        change = _edit(line.twin.text, line.text, line.role) if line.twin else None
        placed.append((line.index, change or _whole(Kind.ADDED, line)))
    placed.sort(key=lambda pair: pair[0])
    title = _edit(old.title, new.title, Role.CONTENT) if old.title != new.title else None
    return Changes(tuple(change for _, change in placed), title)


def _lines(rendition: Rendition) -> list[_Line]:
    lines: list[_Line] = []
    for block in rendition.blocks:
        for line in block.text.split("\n"):
            for text in _SENTENCE.findall(line) if len(line) > _LONG_LINE else [line]:
                if key := "".join(text.split()):
                    lines.append(_Line(text, key, block.role, len(lines)))
    return lines


def _unpaired(lines: list[_Line]) -> list[_Line]:
    return [line for line in lines if not line.twin]


def _pair_equal(before: list[_Line], after: list[_Line]) -> None:
    waiting: dict[str, deque[_Line]] = defaultdict(deque)
    for line in before:
        waiting[line.key].append(line)
    for line in after:
        if equals := waiting.get(line.key):
            line.twin = equals.popleft()
            line.twin.twin = line


def _pair_joined(wholes: list[_Line], others: list[_Line]) -> None:
    """Pair each line with several others that spell it, as when a style sheet stacks its parts."""
    starts: dict[str, deque[_Line]] = defaultdict(deque)
    for line in _unpaired(others):
        starts[line.key[:_PREFIX]].append(line)
    for whole in wholes:
        for piece in _spelling(whole.key, starts):
            whole.twin, piece.twin = piece, whole
            starts[piece.key[:_PREFIX]].remove(piece)


def _spelling(key: str, starts: dict[str, deque[_Line]]) -> list[_Line]:
    """Lines that together spell `key`, or none."""
    pieces: dict[_Line, None] = {}
    done = 0
    while done < len(key):
        fitting = (
            line
            for length in range(1, _PREFIX + 1)
            for line in islice(starts.get(key[done : done + length], ()), _CANDIDATES)
            if line not in pieces and key.startswith(line.key, done)
        )
        if not (longest := max(fitting, key=lambda line: len(line.key), default=None)):
            return []
        pieces[longest] = None
        done += len(longest.key)
    return list(pieces)


def _pair_similar(removed: list[_Line], added: list[_Line]) -> None:
    """Pair edited lines. Only those that share an uncommon word are compared, to stay linear."""
    words = {line: _words(line.text) for line in removed + added}
    holders: dict[str, list[_Line]] = defaultdict(list)
    for line in removed:
        for term in _terms(words[line]):
            holders[term].append(line)
    pairs = []
    for line in added:
        shared = (holders.get(term, ()) for term in _terms(words[line]))
        votes = Counter(other for lines in shared if len(lines) <= _CANDIDATES for other in lines)
        for other, _ in votes.most_common(_CANDIDATES):
            similarity = Indel.normalized_similarity(words[other], words[line])
            if similarity >= _SIMILAR:
                pairs.append((similarity, other, line))
    for _, other, line in sorted(pairs, key=lambda pair: -pair[0]):
        if not other.twin and not line.twin:
            other.twin, line.twin = line, other


def _words(text: str) -> list[str]:
    return [token.strip() for token in _TOKEN.findall(text)]


def _terms(words: list[str]) -> dict[str, None]:
    return dict.fromkeys(words + [" ".join(pair) for pair in pairwise(words)])


def _whole(kind: Kind, line: _Line) -> Change:
    return Change(kind, line.role, (Span(kind, line.text),))


def _edit(old: str, new: str, role: Role) -> Change:
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    spans: list[Span] = []
    removed = added = 0  # where the tokens not yet in a span start
    for match in Indel.opcodes(_words(old), _words(new)).as_matching_blocks():
        spans.append(Span(Kind.REMOVED, "".join(before[removed : match.a])))
        spans.append(Span(Kind.ADDED, "".join(after[added : match.b])))
        removed, added = match.a + match.size, match.b + match.size
        for was, now in zip(before[match.a : removed], after[match.b : added], strict=True):
            if was != now:  # only one of them has a space before it
                spans.append(Span(Kind.REMOVED if was[0].isspace() else Kind.ADDED, " "))
            spans.append(Span(Kind.SAME, min(was, now, key=len)))
    kinds = groupby((span for span in spans if span.text), key=lambda span: span.kind)
    joined = (Span(kind, "".join(span.text for span in group)) for kind, group in kinds)
    return Change(Kind.CHANGED, role, tuple(joined))
