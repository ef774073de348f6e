"""Text as a bag of terms, and how alike two bags are."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from urllib.parse import unquote

from backtrail.page.languages import LANGUAGES, is_filler
from backtrail.page.words import WORD, stems_of, term_of, terms_of, units_of, words_of

Bag = Mapping[str, float]
Rarity = Callable[[Sequence[str]], Sequence[float]]  # each term's inverse document frequency

# Without a scheme, it takes more than one slash to tell an address from "Node.js/Deno".
_ADDRESS = re.compile(
    r"(?:https?://|(?<![\w.-])(?:www\.|[a-z0-9.-]{1,253}\.[a-z]{2,24}/[\w.~-]*+[/%?]))[^\s，。、]*"
)
_UNDECODED_WORD = re.compile(r"(?<!\w)\w*+\ufffd[\w\ufffd]*")


def without_addresses(text: str) -> str:
    """The text with a line break for each address, and other percent-encoded words decoded."""
    if "/" in text or "www." in text:
        text = _ADDRESS.sub("\n", text)
    text = unquote(text)
    return _UNDECODED_WORD.sub("\n", text) if "\ufffd" in text else text


def bag_of(text: str, language: str) -> Counter[str]:
    """Count a text's stems, without filler words, as in TextTiling."""
    if not text:
        return Counter()
    return Counter(terms_of(_content_words(without_addresses(text), language), language))


def spellings(text: str, language: str) -> dict[str, str]:
    """Map each term of a text to the word that first spells it there."""
    text = without_addresses(text)
    words = () if text.isascii() else dict.fromkeys(WORD.findall(text))
    accented = [word for word in words if not word.isascii()]
    written = {"".join(words_of(word)): word for word in reversed(accented)}
    units = reversed(dict.fromkeys(units_of(_content_words(text, language))))
    stems = stems_of(language)
    return {stems[unit]: written.get(unit, unit).lower() for unit in units}


def terms_by_word(query: str) -> dict[str, set[str]]:
    """For each word of a query, the terms that it would be in any language."""
    units = units_of(_content_words(query, "en") or words_of(query))
    return {unit: {term_of(unit, language) for language in LANGUAGES} for unit in units}


def dot(first: Bag, second: Bag) -> float:
    if len(first) > len(second):
        first, second = second, first
    return sum(weight * second.get(term, 0) for term, weight in first.items())


def norm(bag: Bag) -> float:
    return math.hypot(*bag.values())


def cosine(first: Bag, second: Bag) -> float:
    return product / (norm(first) * norm(second)) if (product := dot(first, second)) else 0.0


def _content_words(text: str, language: str) -> list[str]:
    return [word for word in words_of(text) if not is_filler(word, language)]
