"""The addresses that a page or a style sheet embeds."""

import re
from collections.abc import Iterable, Iterator

from selectolax.lexbor import LexborHTMLParser

from backtrail.page.urls import resolve

_EMBEDDING = "[src],[srcset],[style*='('],[background],[poster],[data-src],[data-srcset]"
_EMBEDDING += ",[data-original],[data-lazy-src],link,style,object,image,use"
_ADDRESS_ATTRIBUTES = ("src", "poster", "background", "data-src", "data-original", "data-lazy-src")
_SET_ATTRIBUTES = ("srcset", "data-srcset", "imagesrcset")
_LOADED_LINK = re.compile(r"stylesheet|icon|preload|prefetch|manifest|image", re.IGNORECASE)
# An address may hold commas; only one at its end, or after its descriptors, separates.
_CANDIDATE = re.compile(r"([^\s,]\S*)(?:(?<=,)|[^,]*)")

_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?)"""
_CSS_TOKEN = re.compile(
    rf"""/\*.*?(?:\*/|\Z)
    | url\(\s*+(?P<url>{_STRING}|(?:[^)\s\\]|\\[0-9a-f]{{1,6}}\s?|\\.)*+)
    | @import\s*+(?P<sheet>{_STRING})
    | (?P<set>image-set\()
    | (?P<type>type\(\s*+{_STRING})
    | (?P<string>{_STRING})""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_CSS_HINT = re.compile(r"url\(|@import|image-set\(", re.IGNORECASE)
_CSS_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|\n|(.))")


def embedded(tree: LexborHTMLParser, base: str) -> tuple[list[str], list[str]]:
    """Everything that the markup embeds, and the frames among it."""
    references: list[str] = []
    frames: list[str] = []
    for node in tree.css(_EMBEDDING):
        tag, attributes = node.tag, node.attributes
        found = [address for name in _ADDRESS_ATTRIBUTES if (address := attributes.get(name))]
        references += found
        for name in _SET_ATTRIBUTES:
            if candidates := attributes.get(name):
                references += (address.rstrip(",") for address in _CANDIDATE.findall(candidates))
        if style := attributes.get("style"):
            references += _css_references(style)
        if tag == "style":
            references += _css_references(node.text())
        elif tag in ("iframe", "frame"):
            frames += found
        elif tag == "object":
            references.append(attributes.get("data") or "")
        elif tag in ("image", "use") or _LOADED_LINK.search(attributes.get("rel") or ""):
            references.append(attributes.get("href") or attributes.get("xlink:href") or "")
    return _absolute(references, base), _absolute(frames, base)


def stylesheet_references(css: str, base: str) -> list[str]:
    """The images, fonts and further style sheets that `css` names, as absolute addresses."""
    return _absolute(_css_references(css), base)


def _css_references(css: str) -> Iterator[str]:
    if not _CSS_HINT.search(css):
        return
    in_image_set, end = False, 0
    for token in _CSS_TOKEN.finditer(css):
        in_image_set = in_image_set and not re.search("[;}]", css[end : token.start()])
        kind, end = token.lastgroup, token.end()
        if kind == "set":
            in_image_set = True
        elif kind in ("url", "sheet") or (kind == "string" and in_image_set):
            yield _CSS_ESCAPE.sub(_unescape, token[kind].strip("\"'"))


def _unescape(match: re.Match[str]) -> str:
    return chr(min(int(match[1], 16), 0x10FFFF)) if match[1] else match[2] or ""


def _absolute(references: Iterable[str], base: str) -> list[str]:
    distinct = dict.fromkeys(reference.strip().partition("#")[0] for reference in references)
    addresses = (resolve(ref, base) for ref in distinct if ref and not ref.startswith("data:"))
    return list(dict.fromkeys(filter(None, addresses)))
