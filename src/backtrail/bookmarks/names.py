"""What a page's author called its elements."""

import re
from functools import lru_cache

from backtrail.bookmarks.tree import Tag

_LONGEST_VALUE = 80  # longer ones are data or prose
_NAMING = ("id", "class", "role", "name", "itemprop", "aria-label", "aria-labelledby", "data-")
_WORD = re.compile(r"[^\W\d_][^\W\dA-Z_]{2,}")


def names_of(tags: list[Tag]) -> frozenset[str]:
    """Tags, classes and attributes to the letter. They last as long as a site's template does."""
    names = set()
    for tag, attributes in tags:
        if tag not in ("div", "span"):
            names.add(tag)
        for key, value in attributes.items():
            if key == "class":
                names.update(_classes(value or ""))
            elif key.startswith(_NAMING) and len(value or "") <= _LONGEST_VALUE:
                names.add(f"{key}={value}")
    return frozenset(names)


def hints_in(names: frozenset[str]) -> frozenset[str]:
    """The words within names, such as "nav" and "top", which other templates use too."""
    return frozenset().union(*map(_words_in, names))


@lru_cache(maxsize=4096)
def _classes(value: str) -> list[str]:
    return [f".{name[:_LONGEST_VALUE]}" for name in value.split()]


@lru_cache(maxsize=16384)
def _words_in(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name.rpartition("=")[2])]
