"""Reads the outline of a page from its DOM."""

from collections import Counter

from selectolax.lexbor import LexborNode

from backtrail.page import tags
from backtrail.page.limits import MAX_DEPTH, too_deep
from backtrail.page.outline import SEAM, Part, tidy, tidy_lines
from backtrail.page.roles import declared_role

_BREAK = "\N{PARAGRAPH SEPARATOR}"


def read_outline(body: LexborNode) -> Part:
    """One loop without recursion, since it sees every node of every page."""
    root = block = element = Part("body")
    run = _Run()
    pieces = run.pieces
    ids: list[str] = []
    named: list[Part] = []
    outer: list[tuple[LexborNode, Part]] = []
    links = preformatted = position = 0
    just_closed = ""
    node = body.first_child
    while node is not None or outer:
        if node is None:
            node, outer_block = outer.pop()
            tag = element.tag
            if element is block:
                if pieces:
                    run.end(block, preformatted)
                preformatted -= tag in tags.PREFORMATTED
                if block.size:
                    attributes = node.attributes
                    block.role = declared_role(tag, attributes)
                    if name := attributes.get("id"):
                        block.id = name
                        ids.append(name)
                        named.append(block)
                    outer_block.adopt(block)
                block = outer_block
            elif tag == "a":
                links -= 1
            elif tag in tags.WORD_BREAKING:
                pieces.append(" ")
            just_closed = tag
            position, element = element.position, element.parent or root
        elif (tag := node.tag or "-") == "-text":
            text = node.text_content or ""
            just_closed = ""
            if pieces or not text.isspace():
                pieces.append(text)
                if links:
                    run.linked.append(text)
        elif tag[0] != "-":
            position += 1
            child = None if tag in tags.UNSHOWN else node.first_child
            is_block = tag in tags.BLOCK_LEVEL
            if not pieces:
                pass
            elif is_block:
                run.end(block, preformatted)
            elif tag == "br":
                pieces.append(_BREAK)
            elif tag in tags.WORD_BREAKING or tag == just_closed == "a":
                pieces.append(" ")
            elif tag == "rt":
                run.readings.append(node.text())
                child = None
            elif (just_closed or tag == "sup") and not preformatted:
                pieces.append(SEAM)
            if child is not None:
                outer.append((node, block))
                if len(outer) > MAX_DEPTH:
                    raise too_deep()
                element = Part(tag, element, position)
                if is_block:
                    block = element
                    preformatted += tag in tags.PREFORMATTED
                elif tag == "a":
                    links += 1
                node, position, just_closed = child, 0, ""
                continue
        node = node.next
    run.end(root, preformatted)
    uses = Counter(ids)
    for part in named:
        if uses[part.id] > 1:
            part.id = ""
    return root


class _Run:
    """The text since the last block-level tag."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.linked: list[str] = []
        self.readings: list[str] = []  # ruby, which would cut into the words it explains

    def end(self, block: Part, preformatted: int) -> None:
        raw = " ".join(["".join(self.pieces), *self.readings])
        if preformatted:
            text = tidy_lines(raw)
        else:
            text = tidy_lines(raw.replace("\n", " ")) if _BREAK in raw else tidy(raw)
        if text:
            linked = min(len(text), len(tidy(" ".join(self.linked)))) if self.linked else 0
            block.adopt(Part("", block, text=text, size=len(text), linked=linked))
        self.pieces.clear()
        self.linked.clear()
        self.readings.clear()
