"""Section 3 of Gasparetti and Micarelli: widening a link's words by the units like them."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from backtrail.page.outline import Part, runs_of
from backtrail.trails.method.parsed_page import ParsedPage
from backtrail.trails.method.terms import Bag, bag_of, dot, norm


@dataclass(slots=True)
class _Sum:
    """A unit's terms, with what its cosine needs kept up to date."""

    bag: Counter[str] = field(default_factory=Counter)
    product: float = 0.0
    squares: float = 0.0

    def joined(self, other: "_Sum") -> "_Sum":
        # The smaller goes into the larger, so that depth does not multiply the work.
        large, small = (self, other) if len(self.bag) > len(other.bag) else (other, self)
        for term, count in small.bag.items():
            large.squares += count * (2 * large.bag[term] + count)
            large.bag[term] += count
        large.product += small.product
        return large


class Widened(NamedTuple):
    text: str
    runs: Collection[Part]


def widen(scent: str, sheet: ParsedPage, language: str, threshold: float) -> Widened:
    """`scent` is a link's anchor, its target's title and its context; `sheet` holds the link."""
    runs = related_runs(sheet, scent, language, threshold)
    added = dict.fromkeys(run.text for run in runs if run.text not in scent)
    return Widened("\n".join([scent, *added]), runs)


def related_runs(
    sheet: ParsedPage, text: str, language: str, threshold: float
) -> dict[Part, float]:
    """What the units that pass hold, in reading order and each once, with its unit's cosine."""
    similarity = _similarities(sheet, bag_of(text, language), language)
    related: dict[Part, float] = {}
    pending = [sheet.root]
    while pending:
        unit = pending.pop()
        if similarity[unit] > threshold:
            related |= dict.fromkeys(runs_of([unit]), similarity[unit])
        else:
            pending += unit.children[::-1]
    return related


def _similarities(sheet: ParsedPage, scent: Bag, language: str) -> dict[Part, float]:
    """Every unit's cosine with `scent`, from the leaves up to the root."""
    units = [sheet.root]
    for unit in units:
        units += unit.children
    length = norm(scent)
    sums: dict[Part, _Sum] = {}
    found = {}
    for unit in reversed(units):
        bag = sheet.bag(unit, language).copy() if unit.text else Counter()
        total = _Sum(bag, dot(bag, scent), norm(bag) ** 2)
        for child in unit.children:
            total = total.joined(sums.pop(child))
        sums[unit] = total
        found[unit] = total.product / (length * total.squares**0.5) if total.product else 0.0
    return found
