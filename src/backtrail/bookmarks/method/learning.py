"""Extracts the features of the selected part of a page."""

import re
from bisect import bisect_left
from collections import Counter

from backtrail.bookmarks.method import span_features
from backtrail.bookmarks.method.example_features import ExampleFeatures
from backtrail.bookmarks.method.gaps import gaps_in
from backtrail.bookmarks.method.page_features import (
    CONTENTS,
    MAX_TOKENS,
    Index,
    PageFeatures,
    hints_in,
)
from backtrail.bookmarks.method.tree import Node, Span, enclosing_span

# A bare tag, or a name that ends in a number, may be another part's tomorrow.
_LASTING = re.compile(r"(\.|.*=).*\D")
_ONLY_COUNTS = re.compile(r"(body(>:nth-child\(\d+\))*,?)+")


def learn(page: PageFeatures, selected: list[Node], selector: str = "") -> ExampleFeatures:
    """The features of the selected nodes."""
    start, end = span = enclosing_span(selected)
    own, members = page.spans([span]), page.tree.members(span)
    names = page.indexes["names"]
    inside, before, _ = (numbers.item() for numbers in span_features.titles_around(page, own))
    title = page.titles.get(inside) or page.titles.get(before)
    is_link = page.is_link[start:end]
    typical_link = is_link @ span_features.link_traits(page)[start:end] / max(is_link.sum(), 1)
    like_before, like_after, _ = span_features.similar_links(page, own, typical_link)
    return ExampleFeatures(
        url=page.tree.url,
        selector="" if _ONLY_COUNTS.fullmatch(selector) else selector,
        span=span,
        title=title.text if title else "",
        title_is_inside=inside >= 0,
        other_titles=_other_titles(page, span, title.text if title else ""),
        shape={trait: value.item() for trait, value in span_features.shape(page, own).items()},
        typical_link=tuple(typical_link.tolist()),
        place=(span_features.text_before(page, own).item(), like_before.item(), like_after.item()),
        names=_token_weights(names, [page.names[node.start] for node in members]),
        hints=_token_weights(
            page.indexes["hints"], [hints_in(page.names[n.start]) for n in members]
        ),
        own_names=[
            name
            for name in sorted(page.names[start])
            if start <= names[name][0] <= names[name][-1] < end and _LASTING.fullmatch(name)
        ],
        contents={
            kind: _contents(
                page.indexes[kind], span, span_features.share_of_units(page, own, kind).item()
            )
            for kind in CONTENTS
        },
        template=page.template,
        gaps=gaps_in(page, selected),
    )


def _other_titles(page: PageFeatures, span: Span, own: str) -> list[str]:
    titles = {number: title.text.casefold() for number, title in page.titles.items()}
    inner = {text for number, text in titles.items() if span[0] <= number < span[1]}
    inner.add(own.casefold())
    nearest = sorted(titles, key=lambda number: abs(number - span[0]))
    others = dict.fromkeys(titles[number] for number in nearest)
    return [text for text in others if text not in inner][:MAX_TOKENS]


def _token_weights(index: Index, owners: list[frozenset[str]]) -> dict[str, float]:
    counts = Counter(token for tokens in owners for token in sorted(tokens))
    weights = _heaviest(
        {token: count * index.rarity(token) ** 2 for token, count in counts.items()}
    )
    return {token: weight / sum(weights.values()) for token, weight in weights.items()}


def _contents(index: Index, span: Span, unit: float) -> dict[str, tuple[float, float]]:
    shares = {
        token: count * unit
        for token, numbers in index.items()
        if (count := bisect_left(numbers, span[1]) - bisect_left(numbers, span[0]))
    }
    telling = _heaviest({token: share * index.rarity(token) for token, share in shares.items()})
    return {token: (shares[token], index.rarity(token)) for token in telling}


def _heaviest(weights: dict[str, float]) -> dict[str, float]:
    return dict(sorted(weights.items(), key=lambda item: (-item[1], item[0]))[:MAX_TOKENS])
