"""The addresses that a page or a style sheet embeds."""

import re
from collections.abc import Iterable, Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from backtrail.page.urls import resolve

_EMBEDDING = "[src],[srcset],[style*='('],[background],[poster],[data-src],[data-srcset]"
_EMBEDDING += ",[data-original],[data-lazy-src],link,style,object,image,use"
_ADDRESS_ATTRIBUTES = ("src", "poster", "background", "data-src", "data-original", "data-lazy-src")
_SET_ATTRIBUTES = ("srcset", "data-srcset", "imagesrcset")
_LOADED_LINK = re.compile(r"stylesheet|icon|preload|prefetch|manifest|image", re.IGNORECASE)
# An address may hold commas; only one at its end, or after its descriptors, separates.
_CANDIDATE = re.compile(r"([^\s,](?:\S*[^\s,])?)(?:,|\s*+([^,]*+))")

_STRING = r"""\"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
# Every branch starts with a plain character, which lets the search skip ahead quickly.
_CSS_TOKEN = re.compile(
    rf"""/\*.*?(?:\*/|\Z)
    | \((?<=(?i:url)\()\s*+(?P<url>{_STRING}|(?:[^)\s\\]++|\\[0-9a-fA-F]{{1,6}}\s?|\\.)*+)
    | @(?i:import)\s*+(?P<sheet>{_STRING})
    | \((?<=(?i:image-set)\()(?P<set>(?:{_STRING}|\((?:{_STRING}|[^)])*+\)?|[^)])*+)
    | {_STRING}""",
    re.DOTALL | re.VERBOSE,
)
_IMAGE_OPTION = re.compile(rf"(?i:type)\([^)]*+|(?i:url)\(\s*+([^)\s\"']++)|({_STRING})")
_CSS_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|\n|(.))")


def embedded(tree: LexborHTMLParser | LexborNode, base: str) -> tuple[list[str], list[str]]:
    """Everything that the markup embeds, and the frames among it."""
    references: list[str] = []
    frames: list[str] = []
    for node in tree.css(_EMBEDDING):
        tag, attributes = node.tag, node.attributes
        found = [address for name in _ADDRESS_ATTRIBUTES if (address := attributes.get(name))]
        references += found
        for name in _SET_ATTRIBUTES:
            if candidates := attributes.get(name):
                references += (address for address, _ in srcset_candidates(candidates))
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


def srcset_candidates(srcset: str) -> list[tuple[str, str]]:
    """Each address with its descriptor, such as "2x"."""
    return _CANDIDATE.findall(srcset)


def stylesheet_references(css: str, base: str) -> list[str]:
    """The images, fonts and further style sheets that `css` names, as absolute addresses."""
    return _absolute(_css_references(css), base)


def _css_references(css: str) -> Iterator[str]:
    for url, sheet, options in filter(any, _CSS_TOKEN.findall(css)):
        for written in (url, sheet, *map("".join, _IMAGE_OPTION.findall(options))):
            if written:
                yield _CSS_ESCAPE.sub(_unescape, written.strip("\"'"))


def _unescape(match: re.Match[str]) -> str:
    return chr(min(int(match[1], 16), 0x10FFFF)) if match[1] else match[2] or ""


def _absolute(references: Iterable[str], base: str) -> list[str]:
    distinct = dict.fromkeys(reference.strip().partition("#")[0] for reference in references)
    addresses = (resolve(ref, base) for ref in distinct if ref and not ref.startswith("data:"))
    return list(dict.fromkeys(filter(None, addresses)))
