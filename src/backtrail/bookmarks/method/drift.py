"""Finds a part that has drifted from its examples, by way of the page's versions in between."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from backtrail.bookmarks.method.example_features import ExampleFeatures

_MIN_CONFIDENCE_TO_LEARN = 0.8  # of a match that is learned from
_MAX_PROBES = 16


class Scored(Protocol):
    @property
    def confidence(self) -> float: ...


Version = TypeVar("Version")
Found = TypeVar("Found", bound=Scored)


def find_after_drift(
    version: Version,
    earlier: Sequence[Version],
    find_in: Callable[[Version, Found | None], Found | None],
) -> Found | None:
    """Searches `version` for what a recent, confident match in `earlier` ones looked like.

    `find_in` goes by the user's examples, or by the match that it is given. Those examples are
    always asked first, so that a wrong match is not handed on for longer than they find nothing.
    The probes go from the oldest version in strides that halve, so they repeat, and can be cached,
    as versions are added.
    """
    learned: Found | None = None
    position, stride = -1, 1 << len(earlier).bit_length()
    for _ in range(_MAX_PROBES):
        while stride and position + stride >= len(earlier):
            stride //= 2
        if not stride:
            break
        probe = earlier[position + stride]
        found = find_in(probe, None) or (learned and find_in(probe, learned))
        if found and found.confidence >= _MIN_CONFIDENCE_TO_LEARN:
            position, learned = position + stride, found
        else:
            stride //= 2
    return learned and find_in(version, learned)


def has_similar_size(one: ExampleFeatures, other: ExampleFeatures) -> bool:
    """Whether neither part has twice the other's links. A match can drift into a wider part."""
    return abs(one.shape.get("links", 0) - other.shape.get("links", 0)) < math.log(2)
