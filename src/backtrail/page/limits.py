"""Refuses markup that the HTML parser would choke on, before the parser sees it.

An HTML5 parser takes quadratic time on deep nesting and on long attribute lists, and clones
unclosed formatting elements into every later paragraph. Lexbor cannot be interrupted, so this
first follows the open elements by a simplified form of its rules.
"""

import re
from itertools import islice

from backtrail.errors import LimitError
from backtrail.page import tags

MAX_TEXT_LENGTH = 32 * 2**20
MAX_DEPTH = 2_000
MAX_ELEMENTS = 500_000
MAX_ATTRIBUTES = 1_000
_MAX_STEPS = 10_000_000  # spent looking for what a misplaced tag closes

_TAG = re.compile(
    r"""<(?: (/?)([a-zA-Z][^\t\n\f\r />]*+)
             ([^>=]*+ (?:=\s*+ (?:"[^"]*+"|'[^']*+'|[^\s>]*+) [^>=]*+)*+)
           | !--(?:-?>|.*?(?:--!?>|\Z))
           | [!?/][^>]*+ )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ATTRIBUTE = re.compile(r"""[^\s/=]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|\S*+))?""", re.ASCII)
_LONG_TAG = re.compile(
    r"""<(?=[a-zA-Z](?:="[^"]*+"|[^>=]{1,32}+|=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]{0,32}+)){60}+)""",
    re.ASCII,
)
# Formatting that the parser may clone without bound, and tags whose attributes add up.
_RISKY = sorted(tags.FORMATTING - {"a"} | {"html", "body"})
_INITIALS = "".join(dict.fromkeys(name[0] for name in _RISKY))  # these rule out most tags quickly
_RISKY_TAG = re.compile(
    rf"<(?=[{_INITIALS}])({'|'.join(_RISKY)})(?=[\s/])"
    r"""(?!(?:\s++[\w-]++="[^"]*+")*+>[^<]*+</\1>(?<!</html>)(?<!</body>))""",
    re.IGNORECASE | re.ASCII,
)
_RAW_TEXT_END = {
    name: re.compile(rf"</{name}(?=[\s/>])", re.IGNORECASE | re.ASCII) for name in tags.RAW_TEXT
}

# Start tags that close an earlier element: which ones, and what shields those.
_TABLE = frozenset(["table", "template"])
_CLOSES = {
    "li": ({"li"}, tags.SPECIAL - {"address", "div", "p"}),
    **dict.fromkeys(["dd", "dt"], ({"dd", "dt"}, tags.SPECIAL - {"address", "div", "p"})),
    **dict.fromkeys(["td", "th"], ({"td", "th"}, _TABLE | {"tr"})),
    **{name: ({name}, _TABLE) for name in ("tr", "tbody")},
    **{name: ({name}, tags.SPECIAL) for name in ("button", "p")},
}
_NEVER_IN_ITSELF = tags.HEADINGS | {"form", "option", "select", "table"}
_ENDING_FORMATTING = tags.TABLE_PARTS | {"applet", "marquee", "object", "template"}
_ROOTS = frozenset(["html", "body"])
_UNUSUAL = tags.VOID | tags.RAW_TEXT | tags.FORMATTING | tags.FOREIGN | _ROOTS
_UNUSUAL |= tags.TABLE_PARTS | _NEVER_IN_ITSELF | set(_CLOSES)


def check_length(text: str) -> None:
    if len(text) > MAX_TEXT_LENGTH:
        raise LimitError(f"The page is longer than {MAX_TEXT_LENGTH:,} characters.")


def check_markup(html: str, *, scripting: bool) -> None:
    check_length(html)
    if not _is_harmless(html):
        _follow(html, scripting)


def _is_harmless(html: str) -> bool:
    """Whether a page is too small to hurt whatever it nests. Most are spared the longer check."""
    if len(html) > 2_000_000 or (most_tags := html.count("<")) > 10_000:
        return False
    risky, long = _tags_at(_RISKY_TAG, html), _tags_at(_LONG_TAG, html)
    if risky is None or long is None or any(_is_crowded(attributes) for _, attributes in long):
        return False
    cloning = sum(_clone_size(attributes) for _, attributes in risky)
    return cloning * most_tags <= 200_000 and sum(name in _ROOTS for name, _ in risky) <= 20


def _tags_at(start: re.Pattern[str], html: str) -> list[tuple[str, str]] | None:
    """The name and attributes of whatever looks like a tag. None if they overlap too much."""
    found, unread = [], len(html)
    for match in start.finditer(html):
        if tag := _TAG.match(html, match.start()):
            found.append((tag[2].lower(), tag[3]))
            if (unread := unread - len(tag[0])) < 0:
                return None
    return found


def _clone_size(attributes: str) -> int:
    """The memory that a clone takes, counted in elements. It has copies of the attributes."""
    return 1 + len(_ATTRIBUTE.findall(attributes)) // 4 + len(attributes) // 500


def _follow(html: str, scripting: bool) -> None:
    elements = _OpenElements()
    names, formatting = elements.names, elements.formatting
    position = count = 0
    while tag := _TAG.search(html, position):
        position = tag.end()
        slash, name, attributes = tag.groups()
        if name is None:
            count += 1
        elif not slash:
            if len(attributes) > 2 * MAX_ATTRIBUTES:
                _check_attributes(attributes)
            count += 1 + elements.cloning
            name = name.lower()
            if name not in _UNUSUAL and not elements.foreign_depth:
                names.append(name)
            elif elements.start(name, attributes) and (scripting or name != "noscript"):
                end = _RAW_TEXT_END[name].search(html, position)
                position = end.start() if end else len(html)
            if len(names) > MAX_DEPTH:
                raise too_deep()
        elif names[-1] == name and not elements.foreign_depth:
            formatting.pop(len(names), None)
            names.pop()
            count += elements.cloning
        else:
            elements.end(name.lower())
            count += 1 + elements.cloning
        if count > MAX_ELEMENTS:
            raise LimitError(f"The page has more than {MAX_ELEMENTS:,} elements.")


def too_deep() -> LimitError:
    return LimitError(f"The page nests its elements more than {MAX_DEPTH:,} deep.")


def _is_crowded(attributes: str) -> bool:
    is_long = len(attributes) > 2 * MAX_ATTRIBUTES
    return is_long and any(islice(_ATTRIBUTE.finditer(attributes), MAX_ATTRIBUTES, None))


def _check_attributes(attributes: str) -> None:
    if _is_crowded(attributes):
        raise LimitError(f"An element of the page has more than {MAX_ATTRIBUTES:,} attributes.")


class _OpenElements:
    def __init__(self) -> None:
        self.names = [""]
        self.formatting: dict[int, tuple[str, str]] = {}  # name and attributes, by depth
        self.unclosed: dict[tuple[str, str], int] = {}  # formatting that the parser will clone
        self.cloning = 0  # the sum of their sizes
        self.foreign_depth = 0  # of the open `<svg>` or `<math>`
        self._root_attributes: dict[str, None] = {}
        self._steps = 0

    def start(self, name: str, attributes: str) -> bool:
        """Open an element. Returns whether raw text follows."""
        names = self.names
        if name in _ROOTS:  # a repeated one adds its attributes to the first
            self._root_attributes |= dict.fromkeys(_ATTRIBUTE.findall(attributes))
            if len(self._root_attributes) > MAX_ATTRIBUTES:
                _check_attributes(" ".join(self._root_attributes))
            return False
        if self.foreign_depth and name in tags.LEAVING_FOREIGN and names[-1] not in tags.SCOPES:
            self._close(self.foreign_depth)
        if self.foreign_depth or name in tags.FOREIGN:
            if not attributes.endswith("/") or name in tags.SPECIAL:
                names.append(name)
                self.foreign_depth = self.foreign_depth or len(names)
            return False
        if name in tags.TABLE_PARTS and name != "table" and not self._find(_TABLE, frozenset()):
            return False
        if name in _CLOSES and (depth := self._find(*_CLOSES[name])):
            self._close(depth)
        elif name in _NEVER_IN_ITSELF and names[-1] == name:
            names.pop()
        elif name in ("a", "nobr") and (depth := self._find({name}, tags.SCOPES)):
            self._lift(depth)
        if name not in tags.VOID:
            names.append(name)
        if name in tags.FORMATTING and name != "a":
            self.formatting[len(names)] = name, attributes
        return name in tags.RAW_TEXT

    def end(self, name: str) -> None:
        if name in tags.TABLE_PARTS:
            shields = _TABLE
        else:
            shields = tags.SCOPES if name in tags.SPECIAL else tags.SPECIAL
        if depth := self._find(tags.HEADINGS if name in tags.HEADINGS else {name}, shields):
            self.formatting.pop(depth, None)
            self._close(depth)
        elif name in tags.FORMATTING:
            self._steps += len(self.unclosed)
            if left := next((tag for tag in reversed(self.unclosed) if tag[0] == name), None):
                self.cloning -= self.unclosed.pop(left)
            elif depth := self._find({name}, tags.SCOPES):
                self._lift(depth)

    def _find(self, wanted: set[str] | frozenset[str], shields: frozenset[str]) -> int:
        """The depth of the innermost wanted element, or 0 if it is shielded or not open."""
        depth = len(self.names)
        for name in reversed(self.names):
            if name in wanted or name in shields:
                break
            depth -= 1
        self._steps += len(self.names) - depth
        if self._steps > _MAX_STEPS:
            raise LimitError("The page has too many misplaced tags.")
        return depth if name in wanted else 0

    def _close(self, depth: int) -> None:
        outlives = self.names[depth - 1] not in _ENDING_FORMATTING
        while len(self.names) >= depth:
            tag = self.formatting.pop(len(self.names), None)
            if tag and outlives and tag not in self.unclosed:
                self.unclosed[tag] = _clone_size(tag[1])
                self.cloning += self.unclosed[tag]
            self.names.pop()
        if depth <= self.foreign_depth:
            self.foreign_depth = 0

    def _lift(self, depth: int) -> None:
        """Closes a formatting element, while the blocks that began inside it stay open."""
        self._steps += len(self.formatting)
        del self.names[depth - 1]
        kept = {at - (at > depth): tag for at, tag in self.formatting.items() if at != depth}
        self.formatting.clear()
        self.formatting.update(kept)
        self.foreign_depth -= self.foreign_depth > depth
