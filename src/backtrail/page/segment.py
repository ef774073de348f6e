"""Blocks from the markup alone, for pages that no browser has laid out."""

from collections.abc import Iterator

from backtrail.page import tags
from backtrail.page.model import Block, Box
from backtrail.page.outline import Part, runs_of
from backtrail.page.roles import role_of

_SMALL = 1000  # characters; a container with no more is one block
_SCRAP = 80  # with no more, it joins its neighbours


def segment_outline(parts: list[Part]) -> list[Block]:
    return [block_of(group) for group in _groups(parts)]


def block_of(parts: list[Part], box: Box | None = None) -> Block:
    runs = runs_of(parts)
    link_share = sum(part.linked for part in parts) / sum(part.size for part in parts)
    text = "\n".join([run.text for run in runs])
    return Block(text, role_of(runs), round(link_share, 3), box)


def _groups(parts: list[Part]) -> Iterator[list[Part]]:
    group: list[Part] = []
    size = 0
    for part, opens in _units(parts):
        if group and (part.role is not group[0].role or (opens and size > _SCRAP)):
            yield group
            group, size = [], 0
        group.append(part)
        size += part.size
    if group:
        yield group


def _units(parts: list[Part]) -> Iterator[tuple[Part, bool]]:
    """The parts that stay whole, each with whether it may open a new block."""
    pending: list[Part | None] = [*reversed(parts)]
    boundary = False
    while pending:
        part = pending.pop()
        if part is None:
            boundary = True
        elif not part.size:
            continue
        elif part.mixed or (part.size > _SMALL and not is_prose(part)):
            pending += [None, *part.children[::-1], None]
        else:
            alone = part.size > _SCRAP and not is_prose(part)
            yield part, boundary or alone or starts_with_heading(part)
            boundary = alone


def is_prose(part: Part) -> bool:
    while len(part.children) == 1 and part.tag not in tags.PROSE:
        part = part.children[0]
    if part.tag in ("table", "ul", "ol", "dl", "li", "dd"):
        return part.size <= _SMALL or all(child.size <= _SMALL for child in _items(part))
    return not part.tag or part.tag in tags.PROSE


def _items(part: Part) -> list[Part]:
    if part.tag == "table":
        return [row for section in part.children for row in section.children]
    return part.children


def starts_with_heading(part: Part) -> bool:
    while part.children and part.tag not in tags.HEADINGS:
        part = part.children[0]
    return part.tag in tags.HEADINGS
