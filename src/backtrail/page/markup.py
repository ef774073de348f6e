"""Reads the outline of a page from its DOM."""

from selectolax.lexbor import LexborNode

from backtrail.page.limits import MAX_DEPTH, too_deep
from backtrail.page.outline import BREAK, Part, Run, are_two_words
from backtrail.page.roles import declared_role
from backtrail.page.tags import BLOCK_LEVEL, IN_WORDS, PREFORMATTED, UNSHOWN, WORD_BREAKING


def read_outline(body: LexborNode) -> Part:
    """The outline of a body.

    It is one loop with few calls and no recursion, since it sees every node of every page.
    """
    parts: list[Part] = []  # those that are finished, of the innermost open block
    run = Run()
    pieces = run.pieces
    # The open elements; with each block, the parts that were finished before it.
    outer: list[tuple[LexborNode, str, list[Part] | None]] = []
    link: LexborNode | None = None
    preformatted = 0
    seam = False  # whether an element that may be styled apart began or ended since the last text
    closed: LexborNode | None = None  # the inline element that ended since then
    node = body.first_child
    while True:
        if node is None:
            if not outer:
                break
            node, tag, earlier = outer.pop()
            if earlier is not None:
                if pieces and (last := run.end()):
                    parts.append(last)
                if preformatted and tag in PREFORMATTED:
                    preformatted -= 1
                if parts:
                    earlier.append(_block(node, tag, parts))
                parts = earlier
            else:
                if node is link:
                    link = None
                elif tag in WORD_BREAKING:
                    pieces.append(" ")
                seam, closed = seam or tag not in IN_WORDS, node
        elif (text := node.text_content) is not None:
            if pieces or (text and not text.isspace()):
                if preformatted:
                    text = text.replace("\n", BREAK)
                elif seam and pieces and are_two_words(pieces[-1], text):
                    pieces.append(" ")
                pieces.append(text)
                if link is not None:
                    run.linked.append(text)
            seam, closed = False, None
        elif (tag := node.tag or "-") in BLOCK_LEVEL:
            if pieces and (last := run.end()):
                parts.append(last)
            if (child := node.first_child) is not None:
                outer.append((node, tag, parts))
                if len(outer) > MAX_DEPTH:
                    raise too_deep()
                if tag in PREFORMATTED:
                    preformatted += 1
                node, parts, closed = child, [], None
                continue
        elif tag[0] != "-":
            child = _shadow_of(node, tag) if tag in UNSHOWN else node.first_child
            if not pieces:
                pass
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
                outer.append((node, tag, None))
                if len(outer) > MAX_DEPTH:
                    raise too_deep()
                if tag == "a" and link is None and "href" in node.attrs:
                    link = node
                node, closed = child, None
                continue
        node = node.next
    if last := run.end():
        parts.append(last)
    return _block(body, "body", parts)


def _shadow_of(element: LexborNode, tag: str) -> LexborNode | None:
    """The first node of the shadow tree that a template declares, which is on display."""
    if tag == "template" and ("shadowrootmode" in element.attrs or "shadowroot" in element.attrs):
        return element.template_fragments()[0].first_child
    return None


def _block(element: LexborNode, tag: str, children: list[Part]) -> Part:
    size = linked = 0
    for child in children:
        size += child.size
        linked += child.linked
    role = declared_role(tag, element.attributes)
    return Part(tag, children, "", size, linked, role, element.mem_id)


def _are_items(first: LexborNode, second: LexborNode) -> bool:
    """Whether two elements that touch are like items of a list: links, or labels of one class."""
    if first.tag != second.tag:
        return False
    if first.tag == "a":
        return first.attrs.get("href") != second.attrs.get("href")
    kind = first.attrs.get("class")
    return bool(kind) and kind == second.attrs.get("class") and len(first.text()) > 2
