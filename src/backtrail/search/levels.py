"""How both back ends tell each term's level: a hit has only a score, so terms share its bits."""

import numpy as np

LEVEL_FIELDS = ("terms", "terms2", "terms3")  # one for each of an entry's `levels`
SCORE_BITS = 24  # a score is a float, exact to this many
_LEVEL_BITS = len(LEVEL_FIELDS).bit_length()
TERMS_PER_QUERY = SCORE_BITS // _LEVEL_BITS


def level_score(term: int) -> int:
    """What each level that has a query's nth term adds to the score."""
    return 1 << term * _LEVEL_BITS


def levels_in(scores: np.ndarray, terms: int) -> np.ndarray:
    """A row for each score, and a column for each term."""
    return np.asarray(scores[:, None] >> np.arange(terms) * _LEVEL_BITS & (1 << _LEVEL_BITS) - 1)
