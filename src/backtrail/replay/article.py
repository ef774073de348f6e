"""Cuts a page's DOM down to what someone came to read."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from backtrail.page.model import Role
from backtrail.page.resources import srcset_candidates
from backtrail.page.roles import declared_role
from backtrail.page.tags import PROSE

_NEVER_READ = "script, style, template, svg, select, button, iframe, noframes"
_HIDDEN = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_LINK_WEIGHT = 0.2  # enough for a page that is all links to have a main part
_MAIN_SHARE = 0.85
_MAX_SOURCES = 16

Weights = dict[int, float]


def main_content(tree: LexborHTMLParser) -> LexborNode | None:
    """The element that holds nearly all the prose, once menus and the like are removed."""
    if tree.body is None:
        return None
    for node in reversed(tree.body.css(_NEVER_READ)):
        node.decompose()
    _remove_surroundings(tree.body, _weigh(tree.body))
    weights, main = _weigh(tree.body), tree.body
    enough = _MAIN_SHARE * weights[main.mem_id]
    while enough and main.tag not in ("article", "table"):
        holders = (child for child in _elements(main) if weights[child.mem_id] >= enough)
        holder = next(holders, None)
        if holder is None or holder.tag in PROSE - {"table"}:
            break
        main = holder
    return main


def choose_pictures(root: LexborNode, is_held: Callable[[str], bool]) -> None:
    """Gives each picture a source that was recorded, or puts its description in its place."""
    previous = None
    for picture in root.css("img"):
        source = next(filter(is_held, picture_sources(picture)), None)
        if source is None:
            description = (picture.attributes.get("alt") or "").strip()
            picture.replace_with(f"[{description}] " if description else "")
        elif source == previous and picture.parent and picture.parent.tag == "noscript":
            picture.decompose()  # the stand-in for the lazy picture just before it
        else:
            picture.attrs["src"] = previous = source
            is_large = re.match(r"[1-9]\d\d", picture.attributes.get("width") or "")
            picture.attrs["class"] = "large" if is_large else ""


def mark_captions(root: LexborNode) -> None:
    for caption in root.css("[class*=caption i]"):
        caption.attrs["class"] = "caption"


def picture_sources(picture: LexborNode) -> Iterator[str]:
    """Lazy loaders keep the real address in a `data-` attribute and a placeholder in `src`."""
    attributes = {name: value for name, value in picture.attributes.items() if value}
    parent = picture.parent
    alternatives = islice(parent.iter(), _MAX_SOURCES) if parent and parent.tag == "picture" else []
    lazy = [name for name in attributes if re.fullmatch(r"data-.*(src|original)", name)]
    yield from (attributes[name] for name in lazy)
    for node in (picture, *alternatives):
        for name in ("data-srcset", "srcset"):
            candidates = srcset_candidates(node.attributes.get(name) or "")
            yield from (url for url, _ in reversed(candidates))
    if "src" in attributes:
        yield attributes["src"]


def _elements(parent: LexborNode) -> list[LexborNode]:
    return [child for child in parent.iter() if child.is_element_node]


def _weigh(root: LexborNode) -> Weights:
    """How much prose each element holds."""
    weights: Weights = defaultdict(float)
    for node in reversed(list(root.traverse(include_text=True))):
        if node.is_text_node:
            weights[node.mem_id] = len((node.text_content or "").strip())
        elif node.tag == "a":
            weights[node.mem_id] *= _LINK_WEIGHT
        if node.parent:
            weights[node.parent.mem_id] += weights[node.mem_id]
    return weights


def _remove_surroundings(root: LexborNode, weights: Weights) -> None:
    # A wrapper that holds most of the page is not what its name, or its hiding, suggests.
    most = weights[root.mem_id] / 2
    pending = [(child, False) for child in _elements(root)]
    while pending:
        node, in_article = pending.pop()
        attributes = node.attributes
        role = declared_role(node.tag or "", attributes)
        is_hidden = "hidden" in attributes or _HIDDEN.search(attributes.get("style") or "")
        is_article_header = in_article and role is Role.HEADER
        is_surrounding = role not in (None, Role.CONTENT) and not is_article_header
        if (is_hidden or is_surrounding) and weights[node.mem_id] <= most:
            node.decompose()
        elif node.tag not in ("p", "pre", "h1", "h2", "h3"):  # inside these, all is text
            pending += ((child, in_article or role is Role.CONTENT) for child in _elements(node))
