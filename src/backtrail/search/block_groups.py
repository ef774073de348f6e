"""Pieces, the unit of indexing: the sections of a page that exactly the same versions have.

A page with one version is one piece. A second version splits it into what stayed and what went,
and adds what is new, so an unchanged block is indexed once. The split depends only on which
versions there are, never on the order in which they came.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain

import numpy as np

from backtrail.search import layouts
from backtrail.search.backend import Entry
from backtrail.search.sections import FULL_WEIGHT, Kind, Section, Sections

Keys = tuple[bytes, ...]

K1, B = 1.2, 0.75  # BM25's usual constants
PAGE_LENGTH = 750  # a fixed "average", so that a page's score does not depend on its neighbours
LEVEL_STRENGTHS = np.array([0, 0.3, 0.62, 0.92], np.float32)  # typical of each level
_LEVEL_THRESHOLDS = (0.47, 0.8)
REPEATS = np.array([5 if kind in (Kind.TITLE, Kind.ADDRESS) else 1 for kind in Kind])  # BM25F
_VISIBLE = (Kind.TEXT, Kind.TITLE)


def group(versions: Mapping[int, Iterable[bytes]]) -> dict[Keys, list[int]]:
    """Given each version's section keys, each piece's keys and the versions that hold it."""
    holders = defaultdict(list)
    for version, keys in sorted(versions.items()):
        for key in keys:
            holders[key].append(version)
    pieces = defaultdict(list)
    for key in sorted(holders):
        pieces[tuple(holders[key])].append(key)
    return {tuple(keys): list(held_by) for held_by, keys in pieces.items()}


def entry_for(piece: int, sections: Sections) -> Entry:
    strong = [s for s in sections.values() if s.weight * 2 > FULL_WEIGHT]
    weak = [s for s in sections.values() if s.weight * 2 <= FULL_WEIGHT]
    counts = Counter(chain.from_iterable(s.terms * int(REPEATS[s.kind]) for s in strong))
    upper_levels = _upper_levels(counts, strong)
    counts.update(chain.from_iterable(s.terms for s in weak))
    titles = [s for s in sections.values() if s.kind is Kind.TITLE]
    return Entry(
        piece,
        words=[" ".join(s.words) for s in sections.values() if s.kind in _VISIBLE],
        title=[" ".join(tokens) for title in titles for tokens in (title.words, title.terms)],
        levels=[" ".join(terms) for terms in (counts, *upper_levels)],
        layout=layouts.pack(sections, counts),
    )


def saturation(count: np.ndarray, relative_length: np.ndarray | float) -> np.ndarray:
    """BM25's term frequency, scaled to stay below 1."""
    return np.asarray(count / (count + K1 * (1 - B + B * relative_length)))


def _upper_levels(counts: Counter[str], strong: list[Section]) -> list[list[str]]:
    """The terms by their rough BM25 strength, which is all that choosing candidates needs."""
    half_way = K1 * (1 - B + B * sum(len(s.terms) for s in strong) / PAGE_LENGTH)
    bars = (half_way * threshold / (1 - threshold) for threshold in _LEVEL_THRESHOLDS)
    return [[term for term, count in counts.items() if count >= bar] for bar in bars]
