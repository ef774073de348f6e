"""Extracts the main content from a page's DOM."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from backtrail.page.dom import parse_dom
from backtrail.page.markup import read_outline
from backtrail.page.model import Role
from backtrail.page.outline import Part, runs_of
from backtrail.page.resources import srcset_candidates
from backtrail.page.roles import declared_role, settle_roles
from backtrail.page.tags import BLOCK_LEVEL, PROSE

_NEVER_READ = (
    "script, style, template, noscript, iframe, noframes, noembed, audio, video, canvas, datalist, "
    "title, annotation, svg:not(:has(text, foreignObject)), svg :is(defs, desc, symbol, metadata)"
)
# The sanitiser would drop these with their text, or run that into its neighbours'.
_RENAMED = {"button": "span", "select": "ul", "option": "li"}
_RENAMED |= {"textarea": "pre", "xmp": "pre", "legend": "div", "dialog": "div"}
_RENAMED_TAG = re.compile(rf"<(/?)({'|'.join(_RENAMED)})(?=[ >])")
_LAZY_SOURCE = re.compile(r"data-.*(src|original)")
_HIDDEN = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_LINK_WEIGHT = 0.2  # enough for a page that is all links to have a main part
_MAIN_SHARE = 0.85
_MAX_SOURCES = 16

Weights = dict[int, float]


class _Needed(NamedTuple):
    """The `mem_id` of the elements that must not be removed."""

    paragraphs: set[int]  # a wanted line is their own text
    holders: set[int]  # those, and all that are around them


def line_key(line: str) -> str:
    """A line without its spacing, which differs between a parser and a browser."""
    return "".join(line.split())


def lines_of(root: LexborNode) -> list[str]:
    """The `line_key` of each line of an element's text."""
    return [key for run in runs_of([read_outline(root)]) for key in _keys(run)]


def holds_any(root: LexborNode, wanted: set[str]) -> bool:
    return not wanted.isdisjoint(lines_of(root))


def main_content(tree: LexborHTMLParser) -> LexborNode | None:
    """The element that holds nearly all the prose, once menus and the like are removed."""
    return _main(tree.body, _remove_boilerplate(tree.body, set())) if tree.body else None


def split_main_content(tree: LexborHTMLParser, wanted: set[str]) -> tuple[LexborNode, LexborNode]:
    """Split a page into its main content and whatever else holds a `wanted` line.

    The tree is used up.
    """
    holder, empty = parse_dom("<div></div><div></div>").css("div")
    if (body := tree.body) is None:
        return holder, empty
    needed = _remove_boilerplate(body, wanted)
    main = _main(body, needed)
    if main.mem_id == body.mem_id:
        return _with_plain_tags(body), empty
    holder.insert_child(main)
    main.decompose()
    _remove(body, lambda node: node.mem_id not in needed.holders, needed)
    for picture in body.css("img"):
        picture.decompose()
    return _with_plain_tags(holder), _with_plain_tags(body)


def choose_pictures(root: LexborNode, is_held: Callable[[str], bool]) -> None:
    """Give each picture a source that was recorded, or replace it with its `alt` text."""
    for picture in root.css("img"):
        source = next(filter(is_held, picture_sources(picture)), None)
        if source is None:
            description = (picture.attributes.get("alt") or "").strip()
            picture.replace_with(f"[{description}] " if description else "")
        else:
            picture.attrs["src"] = source
            is_large = re.match(r"[1-9]\d\d", picture.attributes.get("width") or "")
            picture.attrs["class"] = "large" if is_large else ""


def is_lazy(picture: LexborNode) -> bool:
    attributes = picture.attributes
    is_blank = (attributes.get("src") or "data:").startswith("data:")
    return is_blank or any(map(_LAZY_SOURCE.fullmatch, attributes))


def mark_captions(root: LexborNode) -> None:
    for caption in root.css("[class*=caption i]"):
        caption.attrs["class"] = "caption"


def picture_sources(picture: LexborNode) -> Iterator[str]:
    """A picture's possible addresses, best first.

    Lazy loaders keep the real address in a `data-` attribute and a placeholder in `src`.
    """
    attributes = {name: value for name, value in picture.attributes.items() if value}
    parent = picture.parent
    alternatives = islice(parent.iter(), _MAX_SOURCES) if parent and parent.tag == "picture" else []
    lazy = [name for name in attributes if _LAZY_SOURCE.fullmatch(name)]
    yield from (attributes[name] for name in lazy)
    for node in (picture, *alternatives):
        for name in ("data-srcset", "srcset"):
            candidates = srcset_candidates(node.attributes.get(name) or "")
            yield from (url for url, _ in reversed(candidates))
    if "src" in attributes:
        yield attributes["src"]


def _elements(parent: LexborNode) -> list[LexborNode]:
    return [child for child in parent.iter() if child.is_element_node]


def _prose_weights(root: LexborNode) -> Weights:
    """The amount of prose in each element, by `mem_id`. Link text counts for less."""
    weights: Weights = defaultdict(float)
    for node in reversed(list(root.traverse(include_text=True))):
        if node.is_text_node:
            weights[node.mem_id] = len((node.text_content or "").strip())
        elif node.tag == "a":
            weights[node.mem_id] *= _LINK_WEIGHT
        if node.parent:
            weights[node.parent.mem_id] += weights[node.mem_id]
    return weights


def _remove_boilerplate(body: LexborNode, wanted: set[str]) -> _Needed:
    """Remove menus, adverts and hidden parts, unless they are needed for a wanted line."""
    for node in reversed(body.css(_NEVER_READ)):
        node.decompose()
    needed, weights = _find_needed(body, wanted), _prose_weights(body)
    in_article = {node.mem_id for node in body.css(":is(article, main, [role=main]) *")}

    def is_surrounding(node: LexborNode) -> bool:
        # A wrapper that holds most of the page is not what its name, or its hiding, suggests.
        if node.mem_id in needed.holders or 2 * weights[node.mem_id] > weights[body.mem_id]:
            return False
        role = declared_role(node.tag or "", node.attributes)
        is_article_header = role is Role.HEADER and node.mem_id in in_article
        return _is_hidden(node) or not (role in (None, Role.CONTENT) or is_article_header)

    _remove(body, is_surrounding, needed)
    return needed


def _remove(root: LexborNode, is_unwanted: Callable[[LexborNode], bool], needed: _Needed) -> None:
    pending = [(root, root.mem_id in needed.paragraphs)]
    while pending:
        parent, in_line = pending.pop()
        for node in _elements(parent):
            if node.tag in BLOCK_LEVEL:
                is_line = node.mem_id in needed.paragraphs
            elif is_line := in_line:
                pending.append((node, True))
                continue
            if is_unwanted(node):
                node.decompose()
            elif node.tag not in ("p", "pre", "h1", "h2", "h3"):  # inside these, all is text
                pending.append((node, is_line))


def _find_needed(body: LexborNode, wanted: set[str]) -> _Needed:
    """The elements with the wanted lines. Of repeats, those in visible content are chosen."""
    nodes = {node.mem_id: node for node in body.traverse()}
    outline = read_outline(body)
    settle_roles(outline)
    paragraphs: set[int] = set()
    best: dict[str, tuple[tuple[bool, bool], int]] = {}
    pending = [(outline, False)]
    while pending:
        part, is_hidden = pending.pop()
        is_hidden = is_hidden or (part.node in nodes and _is_hidden(nodes[part.node]))
        pending += ((child, is_hidden) for child in reversed(part.children) if child.tag)
        for run in (child for child in part.children if child.text):
            flaws = (run.role is not Role.CONTENT, is_hidden)
            for key in wanted.intersection(_keys(run)):
                if not any(flaws):
                    paragraphs.add(part.node)
                if key not in best or flaws < best[key][0]:
                    best[key] = flaws, part.node
    paragraphs.update(node_id for _, node_id in best.values())
    holders: set[int] = set()
    for node in map(nodes.get, paragraphs):
        while node and node.mem_id not in holders:
            holders.add(node.mem_id)
            node = node.parent
    return _Needed(paragraphs, holders)


def _main(body: LexborNode, needed: _Needed) -> LexborNode:
    """The innermost container that holds the headline and nearly all the prose."""
    weights, main = _prose_weights(body), body
    enough = _MAIN_SHARE * weights[main.mem_id]
    # What stands between the headline and the text, such as a summary, is a part of it.
    headline = next((node for node in body.css("h1") if node.mem_id in needed.holders), None)
    around_headline = set()
    while headline:
        around_headline.add(headline.mem_id)
        headline = headline.parent
    while enough and main.tag not in ("article", "table"):
        holders = (child for child in _elements(main) if weights[child.mem_id] >= enough)
        holder = next(holders, None)
        if holder is None or holder.tag in PROSE - {"table"}:
            break
        if around_headline and holder.mem_id not in around_headline:
            break
        main = holder
    return main


def _with_plain_tags(root: LexborNode) -> LexborNode:
    """A copy with `<details>` open, and plain tags in place of controls and drawings."""
    for drawing in reversed(root.css("svg")):
        drawing.replace_with(f" {drawing.text(separator=' ')} ")
    for fold in root.css("details"):
        fold.attrs["open"] = ""
    html = _RENAMED_TAG.sub(lambda tag: f" <{tag[1]}{_RENAMED[tag[2]]}", root.inner_html or "")
    return parse_dom(f"<body>{html}").css("body")[0]


def _keys(run: Part) -> list[str]:
    return [line_key(line) for line in run.text.split("\n")]


def _is_hidden(node: LexborNode) -> bool:
    attributes = node.attributes
    return "hidden" in attributes or bool(_HIDDEN.search(attributes.get("style") or ""))
