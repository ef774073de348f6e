"""The phrases that may name a step's topic: from its query, title and anchor, and what recurs."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from backtrail.page.words import words_of
from backtrail.trails.method.evidence import Evidence
from backtrail.trails.method.sentences import phrases_of
from backtrail.trails.method.stop_words import is_stop_word
from backtrail.trails.method.terms import bag_of, without_addresses

_TYPED, _TITLE, _ANCHOR, _RECURRING = 1.5, 1.0, 0.8, 0.6
_MAX_WORDS, _MAX_LENGTH = 5, 60
_MOST_RECURRING = 6
_LONE_WORD_COUNT = 3  # how often a word must recur to be a topic alone


class Phrase(NamedTuple):
    terms: str  # sorted, with spaces between
    text: str
    weight: float  # by where it was found


def key_phrases(evidence: Evidence) -> list[Phrase]:
    """The short phrases that may name a step's topic, one for each set of terms."""
    language = evidence.language
    found: dict[str, Phrase] = {}
    for weight, text in _candidates(evidence):
        terms = " ".join(sorted(bag_of(text, language)))
        is_short = len(text.split()) <= _MAX_WORDS and len(text) <= _MAX_LENGTH
        if terms and is_short and any(map(str.isalpha, text)):
            found.setdefault(terms, Phrase(terms, text, weight))
    return list(found.values())


def _candidates(evidence: Evidence) -> Iterator[tuple[float, str]]:
    """A step's candidate phrases, weightiest first."""

    def stretches(text: str) -> list[str]:
        lines = without_addresses(text).lower().splitlines()
        return [
            each for line in lines for each in phrases_of(line, evidence.language, is_stop_word)
        ]

    read = [evidence.title, *(passage.text for passage in evidence.reached)]
    labels = [*((_TYPED, query) for query in evidence.queries), (_TITLE, evidence.title)]
    # An anchor such as "Continue" is about the link, and so is not repeated by the page.
    if set(words_of(evidence.anchor)) <= set(words_of("\n".join(read))):
        labels.append((_ANCHOR, evidence.anchor))
    for weight, text in labels:
        pieces = stretches(text)
        # One word out of a longer title says little: "loud" in "How loud is a heat pump?"
        has_phrase = any(len(words_of(piece)) > 1 for piece in pieces)
        yield from ((weight, p) for p in pieces if len(words_of(p)) > 1 or not has_phrase)
    texts = [evidence.anchor, *read]
    counts = Counter(
        " ".join(words[start : start + length])
        for words in map(str.split, stretches("\n".join(dict.fromkeys(texts))))
        for length in (3, 2, 1)
        for start in range(len(words) - length + 1)
    )
    recurring = [
        (count * len(text.split()) ** 2, text)
        for text, count in counts.items()
        if count >= (2 if " " in text else _LONE_WORD_COUNT)
    ]
    yield from ((_RECURRING, text) for _, text in sorted(recurring, reverse=True)[:_MOST_RECURRING])
