"""Which of the archive's words a mistyped or half-typed word may stand for."""

import string

from rapidfuzz import process
from rapidfuzz.distance import OSA

from backtrail.search.backend import Backend

_HEAD = 3  # edits within this many letters are tried one by one; later ones are found by prefix
_SHORTEST_TYPO, _SHORTEST_DOUBLE_TYPO, _LONGEST = 4, 8, 40
_MAX_GUESSES = 4
_ALPHABETS = (
    string.ascii_lowercase,
    "абвгдежзийклмнопрстуфхцчшщъыьэюя",
    "αβγδεζηθικλμνξοπρστυφχψω",
)


def completions(backend: Backend, prefix: str) -> dict[str, int]:
    """The commonest longer words that begin with `prefix`, and their counts."""
    counts = backend.words_from(prefix)
    counts.pop(prefix, None)
    return _commonest(counts)


def corrections(backend: Backend, word: str) -> dict[str, int]:
    """The commonest of the nearest other words, and their counts."""
    if not _SHORTEST_TYPO <= len(word) <= _LONGEST or any(map(str.isdigit, word)):
        return {}
    edits = _edits_of_head(word)
    counts = dict(zip(edits, backend.counts("words", edits), strict=True))
    counts |= backend.words_from(word[:_HEAD])
    known = [other for other, count in counts.items() if count and other != word]
    allowed = 2 if len(word) >= _SHORTEST_DOUBLE_TYPO else 1
    near = process.extract(word, known, scorer=OSA.distance, score_cutoff=allowed, limit=None)
    return _commonest({other: counts[other] for other, gap, _ in near if gap == near[0][1]})


def split(backend: Backend, word: str) -> tuple[str, str] | None:
    """The two words that pages most often write side by side in place of `word`."""
    if not _SHORTEST_TYPO <= len(word) <= _LONGEST:
        return None
    pairs = [(word[:i], word[i:]) for i in range(1, len(word))]
    known = [pair for pair in pairs if all(backend.counts("words", pair))]
    counts = {pair: len(backend.matching("words", pair)) for pair in known}
    best = max(counts, key=counts.__getitem__, default=None)
    return best if best and counts[best] else None


def _edits_of_head(word: str) -> list[str]:
    alphabet = next((letters for letters in _ALPHABETS if word[-1] in letters), "")
    edits = set()
    for i in range(_HEAD):
        before, after = word[:i], word[i:]
        edits |= {before + after[1:], before + after[1] + after[0] + after[2:]}
        edits |= {before + letter + rest for letter in alphabet for rest in (after, after[1:])}
    return sorted(edits)


def _commonest(counts: dict[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:_MAX_GUESSES])
