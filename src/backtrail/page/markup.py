"""Reads the outline of a page from its DOM."""

from selectolax.lexbor import LexborNode

from backtrail.page.limits import MAX_DEPTH, too_deep
from backtrail.page.outline import BREAK, Part, Run, are_two_words, keep_unique_ids
from backtrail.page.roles import declared_role
from backtrail.page.tags import BLOCK_LEVEL, IN_WORDS, PREFORMATTED, UNSHOWN, WORD_BREAKING


def read_outline(body: LexborNode) -> Part:
    """One loop with few calls and no recursion, since it sees every node of every page."""
    root = block = element = Part("body")
    run = Run()
    pieces = run.pieces
    named: list[Part] = []
    outer: list[tuple[LexborNode, Part]] = []
    link: Part | None = None
    preformatted = position = 0
    seam = False  # whether an element that may be styled apart began or ended since the last text
    closed: LexborNode | None = None  # the inline element that ended since then
    node = body.first_child
    while node is not None or outer:
        if node is None:
            node, outer_block = outer.pop()
            tag = element.tag
            if element is block:
                if pieces:
                    run.end(block)
                if tag in PREFORMATTED:
                    preformatted -= 1
                if block.size:
                    attributes = node.attributes
                    if name := attributes.get("id"):
                        block.id = name
                        named.append(block)
                    block.role = declared_role(tag, attributes)
                    outer_block.adopt(block)
                block = outer_block
            else:
                if element is link:
                    link = None
                elif tag in WORD_BREAKING:
                    pieces.append(" ")
                seam, closed = seam or tag not in IN_WORDS, node
            position, element = element.position, element.parent or root
        elif (text := node.text_content) is not None:
            if pieces or (text and not text.isspace()):
                if preformatted:
                    text = text.replace("\n", BREAK)
                elif seam and pieces and are_two_words(pieces[-1], text):
                    pieces.append(" ")
                pieces.append(text)
                if link:
                    run.linked.append(text)
            seam, closed = False, None
        elif (tag := node.tag or "-")[0] != "-":
            position += 1
            child = None if tag in UNSHOWN else node.first_child
            is_block = tag in BLOCK_LEVEL
            if not pieces:
                pass
            elif is_block:
                run.end(block)
            elif tag == "br":
                pieces.append(BREAK)
            elif tag == "rt":
                run.readings.append(node.text())
                child = None
            elif tag in WORD_BREAKING or (closed and not preformatted and _are_items(closed, node)):
                pieces.append(" ")
            elif tag not in IN_WORDS:
                seam = True
            if child is not None:
                outer.append((node, block))
                if len(outer) > MAX_DEPTH:
                    raise too_deep()
                element = Part(tag, element, position)
                if is_block:
                    block = element
                    if tag in PREFORMATTED:
                        preformatted += 1
                elif tag == "a" and not link and "href" in node.attrs:
                    link = element
                node, position, closed = child, 0, None
                continue
        node = node.next
    run.end(root)
    keep_unique_ids(named)
    return root


def _are_items(first: LexborNode, second: LexborNode) -> bool:
    """Whether two elements that touch are like items of a list: links, or labels of one class."""
    if first.tag != second.tag:
        return False
    if first.tag == "a":
        return first.attrs.get("href") != second.attrs.get("href")
    kind = first.attrs.get("class")
    return bool(kind) and kind == second.attrs.get("class") and len(first.text()) > 2
