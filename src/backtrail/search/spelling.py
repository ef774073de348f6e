"""Which of the archive's words a mistyped or half-typed word may stand for."""

import re
import string
from itertools import compress

from rapidfuzz import process
from rapidfuzz.distance import OSA

from backtrail.search.backend import Backend
from backtrail.search.conditions import HasPhrase

_HEAD = 3  # edits within this many letters are tried one by one; later ones are found by prefix
_SHORTEST_TYPO, _SHORTEST_DOUBLE_TYPO, _LONGEST = 4, 8, 40
_MAX_GUESSES = 4
_ALPHABETS = (
    string.ascii_lowercase,
    "абвгдежзийклмнопрстуфхцчшщъыьэюя",
    "αβγδεζηθικλμνξοπρστυφχψω",
)
_ATTACHED_PREFIXES = [
    (re.compile(letters), [first + second for first in ("", conjunction) for second in ["", *rest]])
    for letters, conjunction, rest in [
        ("[\u05d0-\u05ea]+", "ו", ["ב", "ה", "כ", "ל", "מ", "ש", "מה", "שב", "שה", "של", "כש"]),
        ("[\u0621-\u064a]+", "و", ["ال", "ب", "ف", "ك", "ل", "بال", "فال", "كال", "لل"]),
    ]
]
_SHORTEST_STEM = 3
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_DIGITS = {word: str(number) for number, word in enumerate(_NUMBERS) if number > 1}
_OTHER_NOTATION = _DIGITS | {digits: word for word, digits in _DIGITS.items()}
_BRITISH_AND_AMERICAN = [
    (re.compile(rf"(?<=\w\w\w){old}(?=(?:{endings})$)"), new)
    for pair, endings in [
        (("our", "or"), "|s|ed|ing|ful|ite|ites|able|hood"),
        (("is", "iz"), "e|es|ed|er|ers|ing|ation|ations"),
        (("ys", "yz"), "e|ed|er|ing"),
        (("tre", "ter"), "|s"),
    ]
    for old, new in (pair, pair[::-1])
]


def variants(word: str) -> list[str]:
    """Other right ways to write `word`, which nobody remembers apart."""
    if word in _OTHER_NOTATION:
        return [_OTHER_NOTATION[word]]
    return [rule.sub(new, word) for rule, new in _BRITISH_AND_AMERICAN if rule.search(word)]


def with_other_prefixes(backend: Backend, word: str) -> list[str]:
    """The archive's forms of `word` in a script that joins "and", "in" or "the" to the word."""
    for letters, prefixes in _ATTACHED_PREFIXES:
        if letters.fullmatch(word):
            stems = {word.removeprefix(prefix) for prefix in prefixes}
            forms = {p + stem for stem in stems if len(stem) >= _SHORTEST_STEM for p in prefixes}
            others = sorted(forms - {word})
            return list(compress(others, backend.frequencies("words", others)))
    return []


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
    counts = dict(zip(edits, backend.frequencies("words", edits), strict=True))
    counts |= backend.words_from(word[:_HEAD])
    known = [other for other, count in counts.items() if count and other != word]
    allowed = 2 if len(word) >= _SHORTEST_DOUBLE_TYPO else 1
    near = process.extract(word, known, scorer=OSA.distance, score_cutoff=allowed, limit=None)
    return _commonest({other: counts[other] for other, gap, _ in near if gap == near[0][1]})


def splits(backend: Backend, word: str, least: int) -> dict[tuple[str, str], int]:
    """The pairs that at least `least` pages write side by side in place of `word`."""
    if not _SHORTEST_TYPO <= len(word) <= _LONGEST:
        return {}
    counts = {}
    for i in range(1, len(word)):
        pair = word[:i], word[i:]
        if all(
            backend.frequencies("words", [half])[0] >= least for half in sorted(pair, key=len)[::-1]
        ):
            counts[pair] = backend.count(HasPhrase("words", pair))
    return {pair: count for pair, count in counts.items() if count >= least}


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
