"""Vision-based page segmentation (Cai, Yu, Wen and Ma 2003).

Each round extracts a pool of visual blocks from a part of the page, weighs the separators between
them, and builds the content structure by merging across the light ones. Its leaves, the largest
nodes above the permitted degree of coherence, are the blocks.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from backtrail.page.layout import Layout
from backtrail.page.model import Block, Rendition, Role
from backtrail.page.outline import MAX_TITLE_LENGTH, Part, tidy
from backtrail.page.roles import settle_roles
from backtrail.page.segment import block_of, segment_outline, starts_with_heading
from backtrail.page.separators import split_pool
from backtrail.page.visual import enclosing, visual_outline

PERMITTED_COHERENCE = 6.0  # from 1 to 10; higher gives finer blocks

_COHERENCE_A_WEIGHT = 0.75
_SMALL = 250  # characters on display; a node with no more is not divided
_MAX_FOLDED = 3_000  # characters not on display that may stay with the node that holds them
_HEADING_LENGTH = 100
_MAX_ROUNDS = 100
_MAX_SEARCHED = 10**9  # characters scanned for lines that the layout may lack


@dataclass(slots=True)
class VisualBlock:
    """A node of the content structure. A leaf of no coherence has no layout to go by."""

    parts: list[Part]
    coherence: float
    children: list["VisualBlock"] = field(default_factory=list)

    def leaves(self) -> Iterator["VisualBlock"]:
        if not self.children:
            yield self
        for child in self.children:
            yield from child.leaves()


def segment_layout(
    layout: Layout, parsed: Rendition, permitted: float = PERMITTED_COHERENCE
) -> Rendition:
    """The page as it was laid out. Text that was not on display is in blocks without a box."""
    root = visual_outline(layout)
    settle_roles(root)
    blocks = list(_blocks(content_structure([root], permitted))) if root.size else []
    blocks = _place_roles(blocks)
    blocks += _lost_blocks(parsed, blocks)
    title = tidy(layout.title)[:MAX_TITLE_LENGTH] or parsed.title
    return replace(parsed, kind="rendered", title=title, blocks=tuple(blocks))


def content_structure(pool: list[Part], permitted: float, rounds: int = 0) -> VisualBlock:
    if rounds > _MAX_ROUNDS or not any(part.shown for part in pool):
        return VisualBlock(pool, 0)
    if len(pool) == 1:
        return _divide(pool[0], permitted, rounds + 1)
    bands, weights = split_pool(pool)
    nodes: list[VisualBlock] = []
    coherence = across = 10.0
    for band, weight in zip(bands, [0, *weights], strict=True):
        across = min(across, max(1, 10 - _COHERENCE_A_WEIGHT * weight))
        if not any(part.size for part in band):
            continue  # a picture or a rule: the separators on both its sides count as one
        node = content_structure(band, permitted, rounds + 1)
        joint = min(across, node.coherence, nodes[-1].coherence) if nodes else node.coherence
        if nodes and joint > permitted:
            nodes[-1].parts += node.parts
            nodes[-1].coherence = joint
        else:
            nodes.append(node)
        coherence, across = min(coherence, joint), 10.0
    return nodes[0] if len(nodes) == 1 else VisualBlock(pool, coherence, nodes)


def _divide(part: Part, permitted: float, rounds: int) -> VisualBlock:
    """Apply the rules of block extraction: keep a node whole, or segment its children."""
    node = part
    while len(node.children) == 1:
        node = node.children[0]
    if not node.children:
        return VisualBlock([part], 10)
    if part.shown <= _SMALL and part.size - part.shown <= _MAX_FOLDED:
        return VisualBlock([part], 10)
    inner = content_structure([child for child in node.children if child.box], permitted, rounds)
    folded = [child for child in node.children if not child.box]
    if inner.coherence > permitted and sum(child.size for child in folded) <= _MAX_FOLDED:
        return VisualBlock([part], inner.coherence)
    return VisualBlock([part], 0, [inner, VisualBlock(folded, 0)]) if folded else inner


def _blocks(structure: VisualBlock) -> Iterator[Block]:
    groups: list[list[Part]] = []
    unseen: list[Block] = []
    for leaf in structure.leaves():
        if not leaf.coherence:
            unseen += segment_outline(leaf.parts)
        elif groups and _heads(groups[-1], leaf.parts):
            groups[-1] = groups[-1] + leaf.parts
        else:
            groups.append(leaf.parts)
    for group in groups:
        yield block_of(group, enclosing(part.box for part in group))
    yield from unseen


def _heads(group: list[Part], following: list[Part]) -> bool:
    """Whether a group is a lone heading, which goes with the first block of its section."""
    alone = len(group) == 1 and group[0].size <= _HEADING_LENGTH
    return alone and starts_with_heading(group[0]) and group[0].role is following[0].role


def _place_roles(blocks: list[Block]) -> list[Block]:
    """Make an aside of each narrow column beside the text that makes up most of the page."""
    content = [block for block in blocks if block.box and block.role is Role.CONTENT]
    widest = max(content, key=_prose_length, default=None)
    if widest is None or (main := widest.box) is None:
        return blocks

    def is_beside(block: Block) -> bool:
        if (box := block.box) is None or block.role is not Role.CONTENT:
            return False
        apart = box.x >= main.x + main.width or box.x + box.width <= main.x
        return apart and 2 * box.width < main.width

    if 3 * sum(map(_prose_length, filter(is_beside, content))) > sum(map(_prose_length, content)):
        return blocks
    return [replace(block, role=Role.ASIDE) if is_beside(block) else block for block in blocks]


def _prose_length(block: Block) -> float:
    return len(block.text) * (1 - block.link_share)


def _lost_blocks(parsed: Rendition, blocks: list[Block]) -> Iterator[Block]:
    """Text that was served but is gone, as when a script that misses its server blanks the page."""
    lines = ["".join(line.split()) for block in blocks for line in block.text.split("\n")]
    known, whole = set(lines), "".join(lines)
    searches = _MAX_SEARCHED // (len(whole) + 1)
    for block in parsed.blocks:
        lost = []
        for line in block.text.split("\n"):
            if (key := "".join(line.split())) not in known:
                searches -= 1
                if searches < 0 or key not in whole:
                    lost.append(line)
        if lost:
            yield replace(block, text="\n".join(lost), box=None)
