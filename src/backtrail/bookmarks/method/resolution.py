"""The paper's ambiguity resolution (2.3): one part of a page is an instance of one concept."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import TypeVar

Concept = TypeVar("Concept", bound=Hashable)
Part = TypeVar("Part", bound=Hashable)


def resolve(candidates: Mapping[Concept, Mapping[Part, float]]) -> dict[Concept, Part]:
    """Give each concept its likeliest part that no other claims, which frees its other claims."""
    waiting = dict(candidates)
    resolved: dict[Concept, Part] = {}
    while True:
        claims = Counter(part for parts in waiting.values() for part in parts)
        settled = {
            concept: max(own, key=parts.__getitem__)
            for concept, parts in waiting.items()
            if (own := [part for part in parts if claims[part] == 1])
        }
        if not settled:
            return resolved
        resolved |= settled
        waiting = {concept: parts for concept, parts in waiting.items() if concept not in settled}
