"""Section 3 of Gasparetti and Micarelli: expands a link's words with similar units of its page."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from backtrail.page.outline import Part, runs_of
from backtrail.trails.method.terms import Bag, bag_of, dot, norm
from backtrail.trails.method.units import PageUnits


@dataclass(slots=True)
class _Sum:
    """A unit's term counts, with the running sums that its cosine needs."""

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


class Expansion(NamedTuple):
    text: str
    runs: Collection[Part]


def expand_link_text(link_text: str, page: PageUnits, language: str, threshold: float) -> Expansion:
    """Add to `link_text` (anchor, context and target's title) the similar units of `page`."""
    runs = related_runs(page, link_text, language, threshold)
    added = dict.fromkeys(run.text for run in runs if run.text not in link_text)
    return Expansion("\n".join([link_text, *added]), runs)


def related_runs(page: PageUnits, text: str, language: str, threshold: float) -> dict[Part, float]:
    """The runs of the units whose cosine with `text` passes the threshold, in reading order."""
    similarity = _similarities(page, bag_of(text, language), language)
    related: dict[Part, float] = {}
    pending = [page.root]
    while pending:
        unit = pending.pop()
        if similarity[unit] > threshold:
            related |= dict.fromkeys(runs_of([unit]), similarity[unit])
        else:
            pending += unit.children[::-1]
    return related


def _similarities(page: PageUnits, link_text: Bag, language: str) -> dict[Part, float]:
    """Every unit's cosine with `link_text`, from the leaves up to the root."""
    units = [page.root]
    for unit in units:
        units += unit.children
    length = norm(link_text)
    sums: dict[Part, _Sum] = {}
    found = {}
    for unit in reversed(units):
        bag = page.bag(unit, language).copy() if unit.text else Counter()
        total = _Sum(bag, dot(bag, link_text), norm(bag) ** 2)
        for child in unit.children:
            total = total.joined(sums.pop(child))
        sums[unit] = total
        found[unit] = total.product / (length * total.squares**0.5) if total.product else 0.0
    return found
