"""The second step of VIPS: the gaps between visual blocks, and how strongly each separates."""

import math
from itertools import pairwise
from typing import NamedTuple

from backtrail.page import tags
from backtrail.page.outline import Part
from backtrail.page.segment import is_prose

_TOP, _RIGHT, _BOTTOM, _LEFT = 1, 2, 4, 8
_SLACK = 3  # pixels by which neighbours may overlap
_EDGE_DEPTH = 12


class Split(NamedTuple):
    bands: list[list[Part]]  # rows or columns
    weights: list[float]  # of the separators between them


def split_pool(pool: list[Part]) -> Split:
    """Split blocks into rows or columns, whichever the heaviest separator runs between."""
    splits = [split for columns in (False, True) if (split := _split(pool, columns)).weights]
    if splits:
        return max(splits, key=lambda split: max(split.weights))
    # The blocks overlap, and only the order of the source is left to go by.
    bands = [[part] for part in pool]
    return Split(bands, [_weight(*pair, gap=0, columns=False) for pair in pairwise(bands)])


def _split(pool: list[Part], columns: bool) -> Split:
    """Split blocks at every strip across the whole pool that no block reaches into."""
    spans = [
        (box.x, box.width, part) if columns else (box.y, box.height, part)
        for part in pool
        if (box := part.box)
    ]
    bands: list[list[Part]] = []
    gaps: list[int] = []
    reach = 0
    for start, length, part in sorted(spans, key=lambda span: span[0]):
        if bands and start < reach - min(_SLACK, length - 1):
            bands[-1].append(part)
        else:
            bands.append([part])
            gaps.append(max(start - reach, 0))
        reach = max(reach, start + length)
    between = zip(pairwise(bands), gaps[1:], strict=True)
    return Split(bands, [_weight(*pair, gap=gap, columns=columns) for pair, gap in between])


def _weight(before: list[Part], after: list[Part], *, gap: int, columns: bool) -> float:
    return _visual_weight(before[-1], after[0], gap, columns) + _content_weight(before, after)


def _visual_weight(before: Part, after: Part, gap: int, columns: bool) -> float:
    """A separator's weight by the cues of Cai et al.: distance, rules, backgrounds and fonts."""
    ending, starting = _edge(before, last=True), _edge(after)
    weight = math.log2(1 + min(gap, 120) / 8) + columns
    near, far = (_RIGHT, _LEFT) if columns else (_BOTTOM, _TOP)
    if _has_rule(ending, near) or _has_rule(starting, far):
        weight += 1
    if _background(ending) != _background(starting):
        weight += 3
    elif is_prose(before) and is_prose(after):
        weight -= 3
    if (one := ending[-1].look) and (other := starting[-1].look):
        if (other.font_size, other.bold) > (one.font_size, one.bold):
            weight += 1
        elif (other.font_size, other.bold, other.colour) != (one.font_size, one.bold, one.colour):
            weight += 0.5
    if any(part.tag in tags.HEADINGS for part in starting):
        weight += 2
    if any(part.tag in tags.HEADINGS for part in ending[:2]):
        weight -= 2
    if [part.tag for part in _edge(before)] == [part.tag for part in starting]:
        weight -= 1.5
    return weight


def _content_weight(before: list[Part], after: list[Part]) -> float:
    """A separator's weight by our own cues: the length, links and roles on either side."""
    sizes = [sum(part.size for part in band) for band in (before, after)]
    links = [sum(part.linked for part in band) for band in (before, after)]
    weight = math.log2(1 + min(*sizes, 2000) / 50)
    weight += 2 * abs(links[0] / (sizes[0] + 1) - links[1] / (sizes[1] + 1))
    if before[-1].role is not after[0].role:
        weight += 2
    return weight


def _edge(part: Part, *, last: bool = False) -> list[Part]:
    """The part, and those inside it down to its first or last line."""
    edge = [part]
    while len(edge) < _EDGE_DEPTH:
        inside = reversed(edge[-1].children) if last else edge[-1].children
        if not (inner := next((child for child in inside if child.shown), None)):
            break
        edge.append(inner)
    return edge


def _has_rule(edge: list[Part], border: int) -> bool:
    bordered = (part.tag and part.look and part.look.borders & border for part in edge[:3])
    return edge[0].tag == "hr" or any(bordered)


def _background(edge: list[Part]) -> int | None:
    look = edge[:2][-1].look
    return look.background if look else None
