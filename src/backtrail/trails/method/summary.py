"""Writes a need as text: the links' words, the best sentences, then key phrases, none twice."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from backtrail.page.words import spaced
from backtrail.trails.method.evidence import Evidence
from backtrail.trails.method.sentences import phrases_of, sentences_of
from backtrail.trails.method.terms import Bag, bag_of

MAX_WORDS = 950
_LINK_WORDS = 450
_SENTENCE_WORDS = 150
_PIECE = 80  # characters
_PHRASE_TERMS = 6
_SHORT_SENTENCE = 8  # words added to each, so that a bare heading does not beat a sentence


class _Summary:
    """Builds a text whose term counts are about proportional to the weights."""

    def __init__(self, weights: Bag) -> None:
        scale = MAX_WORDS / (sum(weights.values()) or 1)
        self._wanted = defaultdict(float, {term: w * scale for term, w in weights.items()})
        self._added: list[str] = []
        self.lines: list[str] = []
        self.length = 0

    def has(self, text: str) -> bool:
        """Whether the summary has this text, or a long piece of it."""
        plain = spaced(text)
        return any(
            plain in added or (len(added) > _PIECE and added in plain) for added in self._added
        )

    def add(self, text: str, bag: Bag) -> None:
        self.lines.append(text)
        self._added.append(spaced(text))
        self.count(text, bag)

    def count(self, text: str, bag: Bag) -> None:
        self.length += _length(text)
        for term, count in bag.items():
            self._wanted[term] -= count

    def gain(self, bag: Bag) -> float:
        """How much a bag of words would cut the summary's squared error, per word."""
        nearer = sum(count * (2 * self._wanted[term] - count) for term, count in bag.items())
        return nearer / sum(bag.values())


def summarise(evidence: Sequence[Evidence], weights: Bag) -> str:
    summary = _Summary(weights)
    for each in reversed(evidence):
        for text in (*each.queries, each.context, each.anchor, each.title):
            for sentence in sentences_of(text):
                if not summary.has(sentence) and summary.length + _length(sentence) <= _LINK_WORDS:
                    summary.add(sentence, bag_of(sentence, each.language))

    languages = {
        sentence: each.language
        for each in evidence
        for passage in (*each.reached, *each.left)
        for sentence in sentences_of(passage.text)
    }
    bags = {sentence: bag_of(sentence, language) for sentence, language in languages.items()}
    limit = summary.length + _SENTENCE_WORDS
    phrases: dict[str, tuple[str, Bag]] = {}
    for sentence in sorted(bags, key=lambda each: -_density(bags[each], weights)):
        if summary.has(sentence):
            continue
        if summary.length + _length(sentence) <= limit and _density(bags[sentence], weights):
            summary.add(sentence, bags[sentence])
            continue
        for phrase in phrases_of(sentence, languages[sentence]):
            bag = bag_of(phrase, languages[sentence])
            if 0 < bag.total() <= _PHRASE_TERMS:
                phrases.setdefault(spaced(phrase), (phrase, bag))
    last = ", ".join(_key_phrases(summary, list(phrases.values())))
    return "\n".join(filter(None, [*summary.lines, last]))


def _key_phrases(summary: _Summary, phrases: list[tuple[str, Bag]]) -> Iterator[str]:
    """Add the phrases that gain most, greedily.

    A phrase's gain only falls, so it is computed again only when the phrase comes up.
    """
    queue = [(-summary.gain(bag), index) for index, (_, bag) in enumerate(phrases)]
    heapq.heapify(queue)
    while queue:
        promised, index = heapq.heappop(queue)
        phrase, bag = phrases[index]
        if promised >= 0 or summary.length + _length(phrase) > MAX_WORDS:
            return
        if (gain := summary.gain(bag)) < -promised:
            heapq.heappush(queue, (-gain, index))
        else:
            summary.count(phrase, bag)
            yield phrase


def _density(bag: Bag, weights: Bag) -> float:
    worth = sum(count * math.sqrt(weights.get(term, 0)) for term, count in bag.items())
    return worth / (sum(bag.values()) + _SHORT_SENTENCE)


def _length(text: str) -> int:
    return max(len(text.split()), len(text) // 12)  # some scripts have no spaces
