"""The tags, classes and attributes that name an element."""

import re

from backtrail.bookmarks.method.tree import Tag

_LONGEST_VALUE = 80  # longer ones are data or prose
_NAMING = ("id", "class", "role", "name", "itemprop", "aria-label", "aria-labelledby", "data-")
_WORD = re.compile(r"[^\W\d_][^\W\dA-Z_]{2,}")


def names_of(tags: list[Tag]) -> frozenset[str]:
    """An element's tags, classes and naming attributes, exactly as its template has them."""
    names = set()
    for tag, attributes in tags:
        if tag not in ("div", "span"):
            names.add(tag)
        for key, value in attributes.items():
            if key == "class":
                names.update(f".{name[:_LONGEST_VALUE]}" for name in (value or "").split())
            elif key.startswith(_NAMING) and len(value or "") <= _LONGEST_VALUE:
                names.add(f"{key}={value}")
    return frozenset(names)


def hints_in(names: frozenset[str]) -> frozenset[str]:
    """The words within names, such as "nav" and "top", which other templates use too."""
    values = " ".join(name.rpartition("=")[2] for name in names)
    return frozenset(map(str.lower, _WORD.findall(values)))
