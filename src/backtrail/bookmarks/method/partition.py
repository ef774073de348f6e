"""The paper's structural analysis (2.1): recurring types become groups and patterns."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby

from backtrail.bookmarks.method.tree import Span

# Bounds that keep the analysis linear in the number of siblings.
_LONGEST_PATTERN = 12
_MAX_ROUNDS = 12


class Kind(Enum):
    LEAF = auto()
    GROUP = auto()  # repeated items
    PATTERN = auto()  # one such item


@dataclass(slots=True, eq=False)
class Partition:
    """A node of the partition tree: one sibling, a repeated item, or a group of such items."""

    kind: Kind
    type: int
    span: Span
    children: tuple["Partition", ...] = ()
    optional: int = 0  # how many of a pattern's last children are no part of the repeat


class Types(dict[Hashable, int]):
    """Gives each type a number, so that comparing two takes no longer than comparing numbers."""

    def __missing__(self, description: Hashable) -> int:
        self[description] = number = len(self)
        return number


def analyse(siblings: Sequence[Partition], types: Types) -> list[Partition]:
    """Group siblings and mine patterns until none is left, then group the last patterns."""
    sequence = _grouped(siblings)
    last = None
    for _ in range(_MAX_ROUNDS):
        repeat = maximal_repeat([each.type for each in sequence])
        if not repeat:
            break
        last = types[Kind.PATTERN, repeat]
        sequence = _with_patterns(sequence, repeat, last)
        patterned, sequence = sequence, _grouped(sequence)
    if last is None or len(sequence) == 1:
        return sequence
    return _with_leftovers(patterned, last)


def maximal_repeat(sequence: Sequence[int]) -> tuple[int, ...]:
    """The shortest of the repeating substrings that cover most of `sequence`."""
    best: tuple[int, ...] = ()
    most = 0
    for length in range(2, min(_LONGEST_PATTERN, len(sequence) // 2) + 1):
        counts: Counter[tuple[int, ...]] = Counter()
        free_from: dict[tuple[int, ...], int] = {}
        for start in range(len(sequence) - length + 1):
            substring = tuple(sequence[start : start + length])
            if start >= free_from.get(substring, 0):
                counts[substring] += 1
                free_from[substring] = start + length
        substring, count = counts.most_common(1)[0]
        if count < 2:
            break
        if count * length > most:
            best, most = substring, count * length
    return best


def walk(roots: Sequence[Partition]) -> list[Partition]:
    """These nodes and all below them, parents first."""
    nodes = list(roots)
    for node in nodes:
        nodes += node.children
    return nodes


def parent_of(kind: Kind, type: int, children: Sequence[Partition]) -> Partition:
    return Partition(kind, type, (children[0].span[0], children[-1].span[1]), tuple(children))


def _grouped(sequence: Sequence[Partition]) -> list[Partition]:
    runs = (list(run) for _, run in groupby(sequence, key=lambda each: each.type))
    return [parent_of(Kind.GROUP, run[0].type, run) if run[1:] else run[0] for run in runs]


def _with_patterns(
    sequence: list[Partition], repeat: tuple[int, ...], pattern: int
) -> list[Partition]:
    collapsed = []
    position = 0
    while position < len(sequence):
        window = sequence[position : position + len(repeat)]
        matches = tuple(each.type for each in window) == repeat
        collapsed.append(parent_of(Kind.PATTERN, pattern, window) if matches else window[0])
        position += len(window) if matches else 1
    return collapsed


def _with_leftovers(sequence: list[Partition], pattern: int) -> list[Partition]:
    """Merge each non-pattern into the pattern before it. What precedes them all stays apart."""
    starts = [i for i, each in enumerate(sequence) if each.type == pattern]
    items = []
    for start, end in zip(starts, [*starts[1:], len(sequence)], strict=True):
        leftovers = sequence[start + 1 : end]
        items.append(parent_of(Kind.PATTERN, pattern, [*sequence[start].children, *leftovers]))
        items[-1].optional = len(leftovers)
    return [*sequence[: starts[0]], parent_of(Kind.GROUP, pattern, items)]
