"""Which pages a query finds, before any filter.

That depends only on the query and the whole archive, so a filter can only ever remove results.
"""

from collections.abc import Mapping
from enum import IntEnum

import numpy as np

from backtrail.search.backend import Backend
from backtrail.search.conditions import EVERYTHING, AnyOf, Condition, Has, all_of
from backtrail.search.query_terms import QueryTerms

# Unless some page has this much of the query, nothing was found. A page has more of it by chance
# the more pages there are in its language, so the bar rises between these numbers of them.
_LEAST_COVERAGE, _ARCHIVE_SIZES = (0.3, 0.55), (50, 2000)
_SHORT_QUERY = 5  # words; of a longer one, chance gives less
_NEARLY_ALL = 0.9
_LEAST_SHARE_OF_WORDS = 0.25


class Doubt(IntEnum):
    """Whether a query may be about nothing in the archive."""

    NONE = 0  # some page has all its words, or is very close in meaning
    SOME = 1
    MUCH = 2  # no page is even close


def is_answered(query: QueryTerms, backend: Backend, sizes: Mapping[str, int]) -> bool:
    """Whether any page has enough of the query's words."""
    if not query.groups:
        return False
    worth = query.weights.max(axis=0)  # of the words that some page has
    highest = np.interp(np.log(sizes[query.language]), np.log(_ARCHIVE_SIZES), _LEAST_COVERAGE)
    # Nearly all that is to be had is enough, and so is one word of two.
    plenty = _NEARLY_ALL * (worth.sum() if query.length > 2 else worth.max())
    bar = np.clip(plenty, _LEAST_COVERAGE[0], highest) * min(1, _SHORT_QUERY / query.length) ** 0.5
    return bool(worth.max() >= bar) or backend.reaches(query.groups, float(bar))


def lacks_words(query: QueryTerms, backend: Backend) -> bool:
    """Whether it has several words, and no page has them all."""
    return query.length > 2 and not (query.groups and backend.reaches(query.groups, _NEARLY_ALL))


def has_enough_words(query: QueryTerms) -> Condition:
    """One of its rarer words, and of a long query a fair share."""
    at_least = round(min(len(query.groups), query.length) * _LEAST_SHARE_OF_WORDS - 0.01)
    words = tuple(Has("terms", tuple(term for term, _ in group)) for group in query.groups)
    return all_of(
        Has("terms", query.selective), AnyOf(words, at_least) if at_least > 1 else EVERYTHING
    )
