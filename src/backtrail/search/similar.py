"""More like this: the query that a page itself amounts to."""

import math
from collections import Counter
from collections.abc import Mapping

from backtrail.page.languages import is_filler
from backtrail.page.model import Rendition
from backtrail.page.words import term_of, units_of, words_of
from backtrail.search.backend import Backend
from backtrail.search.passages import passages_of

_COMMONEST = 60  # of its words, whose rarity is looked up
_WORDS = 12


def distinctive_words(
    rendition: Rendition, language: str, backend: Backend, sizes: Mapping[str, int]
) -> list[str]:
    """The words that are frequent in a page and rare elsewhere, but that some other page has."""
    units = units_of(words_of(" ".join([rendition.title, *passages_of(rendition)])))
    counts = Counter(unit for unit in units if not (is_filler(unit, language) or unit.isdigit()))
    words = {term_of(word, language): word for word, _ in counts.most_common(_COMMONEST)[::-1]}
    size = sum(sizes.values()) + 1
    worth = {
        word: math.sqrt(counts[word]) * math.log(size / having)
        for word, having in zip(words.values(), backend.frequencies("terms", [*words]), strict=True)
        if having > 1
    }
    return sorted(worth, key=lambda word: (-worth[word], word))[:_WORDS]
