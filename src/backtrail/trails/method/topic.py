"""Tells the text on a link's topic from the rest of a page."""

from collections import Counter
from collections.abc import Iterator
from heapq import nlargest

from backtrail.page.outline import Part
from backtrail.page.tags import HEADINGS
from backtrail.trails.method.terms import Bag, dot, norm
from backtrail.trails.method.units import PageUnits

_SEEDS = 3
_ON_TOPIC, _ON_TOPIC_IN_SECTION = 0.12, 0.03
_LONG_SECTION = 8  # runs of text
_MOSTLY = 0.6
_MENU_LINK_SHARE = 0.8


def topic_of(cue: Counter[str], page: PageUnits, language: str) -> Bag:
    """The link's terms, plus those of the target's passages that are most similar to them."""
    bags = [page.bag(run, language) for run in page.content]
    best = nlargest(_SEEDS, ((dot(bag, cue) / (norm(bag) + 1), n) for n, bag in enumerate(bags)))
    topic = cue.copy()
    for score, number in best:
        if score > best[0][0] / 2:
            topic.update(bags[number])
    return topic


def on_topic(page: PageUnits, topic: Bag, language: str) -> dict[Part, float]:
    """The runs that are on the topic, each with its cosine.

    In a long section that is mostly on topic, a low cosine is enough.
    """
    length = norm(topic)
    found: dict[Part, float] = {}
    for section in _sections(page):
        fits = {}
        for run in section:
            bag = page.bag(run, language)
            if (product := dot(bag, topic)) and run.linked <= _MENU_LINK_SHARE * run.size:
                fits[run] = product / length / norm(bag)
        plainly = sum(run.size for run, fit in fits.items() if fit > _ON_TOPIC)
        is_mostly = plainly > _MOSTLY * sum(run.size for run in section)
        least = _ON_TOPIC_IN_SECTION if is_mostly and len(section) >= _LONG_SECTION else _ON_TOPIC
        found |= {run: fit for run, fit in fits.items() if fit > least}
    return found


def _sections(page: PageUnits) -> Iterator[list[Part]]:
    """Split a page's content into sections: sibling paragraphs, up to the next heading."""
    section: list[Part] = []
    container = None
    for run in page.content:
        paragraph = page.parents[run]
        earlier, container = container, page.parents.get(paragraph)
        if section and (paragraph.tag in HEADINGS or container is not earlier):
            yield section
            section = []
        section.append(run)
    yield section
