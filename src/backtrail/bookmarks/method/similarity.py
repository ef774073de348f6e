"""Compares spans of a page with a bookmark's examples, feature by feature.

A similarity runs from 0 to 1 and a difference from 0 down, so the higher the better throughout.
"""

from collections.abc import Sequence

import numpy as np

from backtrail.bookmarks.method import span_features
from backtrail.bookmarks.method.example_features import ExampleFeatures
from backtrail.bookmarks.method.page_features import (
    CONTENTS,
    Floats,
    Index,
    PageFeatures,
    Spans,
    prefix_sums,
)
from backtrail.bookmarks.method.titles import resemblance
from backtrail.bookmarks.method.tree import Node, enclosing_span
from backtrail.page.urls import host_of, page_key, site_of

Similarities = dict[str, Floats]

MIN_EVIDENCE = 0.2
_MAX_EXAMPLES = 12  # the latest
_STABLE_SHARE = 0.85  # of a page's commonest classes, from day to day
# Of these, the best over all examples counts. The others are averaged.
_MAXIMISED = ("title", "selector", "no sign")


def compare(examples: Sequence[ExampleFeatures], page: PageFeatures, spans: Spans) -> Similarities:
    """Compare spans with this page's examples if there are any, else its site's, else all."""
    of_site = [each for each in examples if is_of_site(each, page)]
    of_page = [each for each in of_site if page_key(each.url) == page_key(page.tree.url)]
    examples = (of_page or of_site or examples)[-_MAX_EXAMPLES:]
    # After a redesign, an example of the new design outweighs those of the old.
    weights = [0.1 + _template_overlap(each, page) ** 2 for each in examples]
    per_example = [_similarities(each, page, spans) for each in examples]
    return {
        name: np.max([similarities[name] for similarities in per_example], axis=0)
        if name in _MAXIMISED
        else np.average(
            [similarities[name] for similarities in per_example], axis=0, weights=weights
        )
        for name in per_example[0]
    }


def is_of_site(example: ExampleFeatures, page: PageFeatures) -> bool:
    return site_of(host_of(example.url)) == page.site


def selected_by(example: ExampleFeatures, page: PageFeatures) -> list[Node]:
    """The nodes that an example's own selector matches on a page; none on another site."""
    return (
        page.tree.select(example.selector) if example.selector and is_of_site(example, page) else []
    )


def _similarities(example: ExampleFeatures, page: PageFeatures, spans: Spans) -> Similarities:
    familiar, is_titled = _template_overlap(example, page), bool(example.title)
    everywhere = np.ones(len(spans.starts))
    similarities = {
        **_shape(example, page, spans),
        **_place(example, page, spans),
        **_bounds(example, page, spans),
        **_names(example, page, spans),
        **{f"inner {kind}": _shared(example, page, spans, kind) for kind in CONTENTS},
        # The same for every span, these are the threshold: the more there is to recognise a part
        # by, the more of it must be there.
        "threshold": -everywhere,
        "known template": -everywhere * familiar,
        "known title": -everywhere * is_titled,
        "both known": -everywhere * familiar * is_titled,
    }
    # Titled boxes look alike, above all within one template, so looks alone prove nothing.
    signs = [
        similarities[name] > MIN_EVIDENCE for name in ("title", "own name", "first of its kind")
    ]
    lacks_sign = ~np.any(signs, axis=0) & is_titled & _is_content(example)
    is_named = bool(example.own_names) * familiar**2
    return similarities | {
        "no sign": -(1 + familiar) * lacks_sign,
        "selector": similarities["selector"] * ~lacks_sign,
        "own name gone": -is_named
        * (np.maximum(similarities["own name"], similarities["title"]) < MIN_EVIDENCE),
    }


def _is_content(example: ExampleFeatures) -> bool:
    """Whether an example lies outside menus and footers, where a heading is just an entry."""
    return all(example.shape.get(role, 0) < 0.7 for role in ("navigation", "header", "footer"))


def _template_overlap(example: ExampleFeatures, page: PageFeatures) -> float:
    """How much of a template an example's page and this page share, from 0 to 1.

    It is checked both ways, because a redesign that goes part by part adds new classes long
    before it drops the old ones.
    """
    kept = sum(name in page.indexes["names"] for name in example.template)
    known = len(set(page.template).intersection(example.template))
    return min(
        kept / max(len(example.template), 1),
        known / max(_STABLE_SHARE * len(page.template), 1),
    )


def _shape(example: ExampleFeatures, page: PageFeatures, spans: Spans) -> Similarities:
    surplus = {
        trait: values - example.shape.get(trait, 0)
        for trait, values in span_features.shape(page, spans).items()
    }
    return {
        "fewer links": np.minimum(surplus["links"], 0),
        "more links": -np.maximum(surplus.pop("links"), 0),
        "landmarks": -np.sum([abs(surplus.pop(role)) for role in page.landmarks], axis=0),
        **{trait: -abs(values) for trait, values in surplus.items()},
    }


def _place(example: ExampleFeatures, page: PageFeatures, spans: Spans) -> Similarities:
    """Compare positions on the page, by text and among links of the same kind."""
    text_before, like_before, like_after = example.place
    before, after, within = span_features.similar_links(page, spans, np.array(example.typical_link))
    has_such = np.minimum(within, 1)
    return {
        "way down": -abs(span_features.text_before(page, spans) - text_before),
        "first of its kind": has_such / np.sqrt((1 + before) * (1 + like_before)),
        "last of its kind": has_such / np.sqrt((1 + after) * (1 + like_after)),
    }


def _bounds(example: ExampleFeatures, page: PageFeatures, spans: Spans) -> Similarities:
    """Compare each span's title, and score whether it begins and ends where a part would."""
    others = set(example.other_titles if _is_content(example) else ())
    alike, is_another = np.zeros((2, len(page.letters) + 1))
    for number, title in page.titles.items():
        alike[number] = resemblance(title.text, example.title)
        is_another[number] = title.text.casefold() in others
    inside, before, following = span_features.titles_around(page, spans)
    is_run = (spans.starts != spans.lasts).astype(float)
    best = np.maximum(alike[inside], alike[before])
    return {
        "title": best * (1 + best) / 2,
        "title in place": alike[inside if example.title_is_inside else before],
        "title of another": -np.maximum(is_another[inside], is_another[before]) * (1 - best),
        "run from midway": -is_run * (1 - span_features.is_leading(page, spans)),
        "run cut short": -is_run * (following < 0),
    }


def _names(example: ExampleFeatures, page: PageFeatures, spans: Spans) -> Similarities:
    names = page.indexes["names"]
    own = {name: 1 / len(names[name]) for name in example.own_names if name in names}
    selected = selected_by(example, page)
    start, end = enclosing_span(selected) if selected else (0, 0)
    return {
        "names": _over_members(page, spans, _present(names, example.names)),
        "hints": _over_members(page, spans, _present(page.indexes["hints"], example.hints)),
        "own name": np.minimum(_present(names, own), 1)[spans.starts],
        "selector": ((spans.starts == start) & (spans.ends == end)).astype(float),
    }


def _present(index: Index, weights: dict[str, float]) -> Floats:
    """For each node, the weight of the tokens that it has."""
    present = np.zeros(index.size)
    for token, weight in weights.items():
        present[index.get(token, [])] += weight
    return present


def _over_members(page: PageFeatures, spans: Spans, values: Floats) -> Floats:
    """The mean of a per-node value over the siblings that make up each span."""
    order = np.argsort(page.parents, kind="stable")  # siblings side by side
    places, sums = np.argsort(order), prefix_sums(values[order])
    first, after = places[spans.starts], places[spans.lasts] + 1
    return np.asarray((sums[after] - sums[first]) / (after - first))


def _shared(example: ExampleFeatures, page: PageFeatures, spans: Spans, kind: str) -> Floats:
    """The overlap of each span's token histogram with the example's."""
    index, contents = page.indexes[kind], example.contents.get(kind, {})
    unit = span_features.share_of_units(page, spans, kind)
    shared = np.zeros(len(unit))
    for token, (share, rarity) in contents.items():
        if token in index:
            shared += rarity * np.minimum(spans.total(index.marks(token)) * unit, share)
    return np.sqrt(shared / (sum(share * rarity for share, rarity in contents.values()) or 1))
