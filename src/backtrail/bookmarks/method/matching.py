"""Finds a bookmark's part of a page, or finds that it is not there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from backtrail.bookmarks.method.example_features import MIN_CONFIDENCE, ExampleFeatures
from backtrail.bookmarks.method.gaps import without_gaps
from backtrail.bookmarks.method.page_features import Floats, PageFeatures, prefix_sums
from backtrail.bookmarks.method.resolution import resolve
from backtrail.bookmarks.method.similarity import (
    MIN_EVIDENCE,
    Similarities,
    compare,
    is_of_site,
    selected_by,
)
from backtrail.bookmarks.method.tree import Node, Span, enclosing_span

# What each similarity adds to the log odds of a span against "not on this page".
# `benchmarks/bookmarks_weights.py` estimates them, and checks them on sites that it has not seen.
WEIGHTS: dict[str, float] = {
    "title": 7,
    "title in place": 3,
    "title of another": 12,
    "no sign": 12,
    "own name": 5,
    "own name gone": 7.5,
    "selector": 8,
    "names": 8,
    "hints": 11.5,
    "inner names": 6.5,
    "inner words": 5.5,
    "inner paths": 12,
    "first of its kind": 3.5,
    "last of its kind": 5,
    "way down": 12.5,
    "landmarks": 2.5,
    "share of page": 5.5,
    "fewer links": 3,
    "more links": 1,
    "text per link": 1.5,
    "address length": 1.5,
    "links away": 7,
    "pictures": 2.5,
    "titles": 1.5,
    "run from midway": 7.5,
    "run cut short": 6.5,
    "threshold": -2.5,
    "known template": 16.5,
    "known title": 3,
    "both known": 7.5,
}
_MAX_CANDIDATES = 64
_MIN_CONFIDENCE_TO_KEEP = 0.25
_MAX_MATCHES = 3  # for each bookmark, when several contend for a page's parts
_CLEAR_LEAD = 2  # in log odds
_RENAMED = 0.25  # how much more alike the words in names are than the names
_SAME_PLACE = 0.05  # of a page's text
_SAME_SIZE = 0.7  # of the example's links


@dataclass(frozen=True, slots=True)
class Concept:
    """What to look for: the features of a bookmark's examples and mistakes."""

    examples: Sequence[ExampleFeatures]
    mistakes: Sequence[ExampleFeatures] = ()  # matches that the user has called wrong


@dataclass(frozen=True, slots=True)
class Match:
    span: Span
    score: float
    confidence: float  # how much of it is expected to be right, from 0 to 1
    nodes: list[Node] = field(compare=False)


def find(concept: Concept, page: PageFeatures, rivals: Sequence[Concept] = ()) -> Match | None:
    """The best match for a concept, among the parts that do not clearly belong to a rival.

    Examples from different pages of a site can disagree so much that together they find nothing.
    After a correction, the latest then decides alone.
    """
    match = _find(concept, page, rivals)
    of_site = [each for each in concept.examples if is_of_site(each, page)]
    if match or not concept.mistakes or len(of_site) < 2:
        return match
    return _find(Concept(of_site[-1:], concept.mistakes), page, rivals)


def _find(concept: Concept, page: PageFeatures, rivals: Sequence[Concept]) -> Match | None:
    own = _best_matches(concept, page, _MAX_MATCHES if rivals else 1)
    if not own:
        return None
    claims = [own]
    for rival in rivals:
        claims.append(
            [
                each
                for each in _best_matches(rival, page, _MAX_MATCHES)
                if each.confidence >= MIN_CONFIDENCE
            ]
        )
    # Claims that mostly overlap are to one part, which goes by the first of them.
    parts = [match.span for matches in claims for match in matches]
    edges = [{_first_alike(page, m.span, parts): m for m in matches} for matches in claims]
    best = {part: max((e[part].score for e in edges if part in e), default=0) for part in parts}
    serious = {
        number: {part: m.score for part, m in each.items() if m.score > best[part] - _CLEAR_LEAD}
        for number, each in enumerate(edges)
    }
    part = resolve(serious).get(0)
    return edges[0][part] if part else None


def choose(scores: Floats, starts: Floats, ends: Floats) -> tuple[int, float] | None:
    """Pick the span with the highest expected overlap with the true part.

    Returns its index and the confidence, or None if the part is absent.

    `starts` and `ends` are on any one scale. The best score alone would overlook that many
    near-equal spans, which differ by an item, all vote for the same place.
    """
    top = max(scores.max(), 0)
    odds, absent = np.exp(scores - top), np.exp(-top)
    best = np.argsort(-scores, kind="stable")[:_MAX_CANDIDATES]
    expected = _overlaps(starts[best], ends[best]) @ odds[best]
    confidence = expected.max() / (odds.sum() + absent)
    if expected.max() <= absent or confidence < _MIN_CONFIDENCE_TO_KEEP:
        return None
    return int(best[expected.argmax()]), float(confidence)


def extents(page: PageFeatures) -> Floats:
    """Each node's offset on the page, counted in links. A text or picture adds a hundredth."""
    return prefix_sums(page.is_link + page.is_leaf / 100)


def _best_matches(concept: Concept, page: PageFeatures, most: int) -> list[Match]:
    """The best match, and others elsewhere on the page that are nearly as good."""
    if not concept.examples or page.tree.is_blank:
        return []
    selections = {
        enclosing_span(nodes): nodes for e in concept.examples if (nodes := selected_by(e, page))
    }
    spans = page.candidates(selections)
    similarities = compare(concept.examples, page, spans)
    starts, ends = extents(page)[[spans.starts, spans.ends]]
    scores = _scores(similarities)
    if is_rebuilt := choose(scores, starts, ends) is None:
        scores = np.where(spans.starts == spans.lasts, _scores_if_rebuilt(similarities), -np.inf)
    for mistake in concept.mistakes:
        for wrong in (
            _best_matches(Concept([mistake]), page, 1) if is_of_site(mistake, page) else ()
        ):
            if not any(is_of_site(each, page) for each in concept.examples):
                return []  # the user said that this site lacks the part, and it looks as it did
            scores[spans.meeting(wrong.span) & (scores < wrong.score - _CLEAR_LEAD)] = -np.inf
    claims: list[Match] = []
    while len(claims) < most and (chosen := choose(scores, starts, ends)):
        number, confidence = chosen
        score = min([float(scores[number]), *(each.score for each in claims)])  # keeps their order
        if claims and score < claims[0].score - _CLEAR_LEAD:
            break
        is_titled = all(each.title for each in concept.examples)
        if is_rebuilt or (is_titled and similarities["title"][number] < MIN_EVIDENCE):
            confidence /= 2  # renamed, or replaced by something else: only the user can tell
        span = int(spans.starts[number]), int(spans.ends[number])
        nodes = selections.get(span) or without_gaps(concept.examples, page, span)
        claims.append(Match(span, score, confidence, nodes))
        scores[spans.meeting(span)] = -np.inf
    return claims


def _scores(similarities: Similarities) -> Floats:
    return np.asarray(sum(weight * similarities[name] for name, weight in WEIGHTS.items()))


def _scores_if_rebuilt(similarities: Similarities) -> Floats:
    """Score only the spans that look like the part with its markup rewritten.

    But what merely moved up into its place shares whole names with it, or nothing. A rewritten
    element has its place and size, and new names made of the same words. It is judged as on an
    unknown template.
    """
    is_renamed = (
        (similarities["own name gone"] < 0)
        & (similarities["hints"] - similarities["names"] > _RENAMED)
        & (similarities["way down"] > -_SAME_PLACE)
        & (similarities["landmarks"] > -MIN_EVIDENCE)
        & (similarities["fewer links"] > math.log(_SAME_SIZE))
    )
    unknown = dict.fromkeys(("known template", "own name gone"), np.zeros(len(is_renamed)))
    return np.where(is_renamed, _scores(similarities | unknown), -np.inf)


def _overlaps(starts: Floats, ends: Floats) -> Floats:
    """Dice's coefficient of each pair of stretches."""
    shared = np.minimum.outer(ends, ends) - np.maximum.outer(starts, starts)
    return np.asarray(2 * np.maximum(shared, 0) / np.add.outer(ends - starts, ends - starts))


def _first_alike(page: PageFeatures, span: Span, spans: list[Span]) -> Span:
    overlaps = _overlaps(*extents(page)[np.transpose([span, *spans])])[0, 1:]
    return spans[np.argmax(overlaps > 0.5)]
