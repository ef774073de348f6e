"""The features of a span that do not depend on any example."""

import numpy as np

from backtrail.bookmarks.method.page_features import (
    Floats,
    Numbers,
    PageFeatures,
    Spans,
    prefix_sums,
)


def shape(page: PageFeatures, spans: Spans) -> dict[str, Floats]:
    """Each span's size, and its share of pictures, titles, menus and so on, by trait."""
    leaves, links = spans.total(page.is_leaf), spans.total(page.is_link)

    def per_link(values: Floats) -> Floats:
        return spans.total(values) / np.maximum(links, 1)

    return {
        "links": np.log1p(links),
        "share of page": np.sqrt(spans.total(page.letters) / max(page.letters.sum(), 1)),
        "text per link": np.log1p(per_link(page.letters)),
        "address length": per_link(page.link_path),
        "links away": per_link(page.is_away),
        "pictures": np.minimum(per_link(page.is_picture), 1),
        "titles": np.log1p(spans.total(page.is_title)),
        # By the root, a little of a menu among stories already tells.
        **{
            role: np.sqrt(spans.total(own * page.is_leaf) / leaves)
            for role, own in page.landmarks.items()
        },
    }


def link_traits(page: PageFeatures) -> Floats:
    """A row for each node: its link's text length and path length, and its landmarks.

    Stories have long texts and addresses, and lie outside landmarks.
    """
    return np.column_stack([page.link_text / 2, page.link_path, *page.landmarks.values()])


def text_before(page: PageFeatures, spans: Spans) -> Floats:
    letters = prefix_sums(page.letters)
    return np.asarray(letters[spans.starts] / max(letters[-1], 1))


def similar_links(
    page: PageFeatures, spans: Spans, typical: Floats
) -> tuple[Floats, Floats, Floats]:
    """Of the links like a typical one: the percentage before each span and after it, and the
    number within it."""
    sums = prefix_sums(page.is_link * np.exp(-((link_traits(page) - typical) ** 2).sum(axis=1)))
    before, until, percent = sums[spans.starts], sums[spans.ends], max(sums[-1], 1) / 100
    return before / percent, (sums[-1] - until) / percent, until - before


def is_leading(page: PageFeatures, spans: Spans) -> Floats:
    return np.asarray(page.parents[spans.starts] == spans.starts - 1, float)


def titles_around(page: PageFeatures, spans: Spans) -> tuple[Numbers, Numbers, Numbers]:
    """The titles that each span begins with, comes under and is followed by; -1 for none."""
    texts = np.flatnonzero(page.letters)
    titles = np.concatenate([[-1], np.where(page.is_title[texts], texts, -1), [-1]])
    first, following = np.searchsorted(texts, [spans.starts, spans.ends]) + 1
    inside, before = titles[first], titles[first - 1]
    return (
        np.where(inside < spans.ends, inside, -1),
        np.where(page.title_ends[before] >= spans.ends, before, -1),
        titles[following],
    )


def share_of_units(page: PageFeatures, spans: Spans, kind: str) -> Floats:
    """The weight of one token in each span: one over its number of links, or of leaves."""
    return 1 / np.maximum(spans.total(page.is_link if kind == "paths" else page.is_leaf), 1)
