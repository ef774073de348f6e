"""Text to words, and words to terms.

A *word* is folded but otherwise literal; in scripts written without spaces it is one character.
A *term* is what ranking counts: a stem or a short run of such characters, marked with a language.
"""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import accumulate, groupby

from backtrail.page.languages import stem

_ACCENTS = "\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u065f\u0670\u093c"
_SKIN_TONES = "\U0001f3fb-\U0001f3ff"
_INVISIBLE = f"\u00ad\u0640\u200c-\u200f\u2060\ufe00-\ufe0f\ufeff{_SKIN_TONES}"
_IDEOGRAPHS = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_SYLLABLES = "\u3041-\u3096\u30a1-\u30fa\u30fc\uac00-\ud7a3"  # Japanese and Korean
_ABUGIDAS = "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3"  # Thai and kin
_UNSPACED = _IDEOGRAPHS + _SYLLABLES + _ABUGIDAS
# `\w` leaves out combining marks, which are the vowels of Hindi and Thai.
_MARKS = "".join(
    c for c in map(chr, range(0x300, 0x309B)) if unicodedata.category(c).startswith("M")
)
_SUFFIX = r"(?:(?:\+\+|#)(?!\w))?"  # C++, C#
_LONGEST_WORD = 64
_LETTER = f"[^\\W_{_UNSPACED}]"
_EMOJI = (
    "[\U0001f1e6-\U0001f1ff]{2}"  # a flag
    "|[\u2600-\u26ff\U0001f300-\U0001f3fa\U0001f400-\U0001faff⌚⌛⏰⏳✂✅✈-✍✏✨❄❌❓❗❤⭐]"
)
DOTTED_NUMBER = re.compile(r"([0-9][0-9]{0,15}(?:\.[0-9]{1,16}){1,7})")  # 3.11.4 is one word


def _word_pattern(letter: str) -> str:
    return (
        f"{letter}{{1,{_LONGEST_WORD}}}"
        f"(?:[{_MARKS}{_INVISIBLE}]{{1,8}}{letter}{{0,{_LONGEST_WORD}}}){{0,32}}{_SUFFIX}"
        f"|[{_UNSPACED}][{_MARKS}]{{0,8}}|{_EMOJI}"
    )


_NUMBER = DOTTED_NUMBER.pattern[1:-1]
WORD = re.compile(f"({_NUMBER}|{_word_pattern(f'(?:(?!{_NUMBER}){_LETTER})')})")
# The same but quicker, for text without such numbers, and for such text in ASCII.
_UNDOTTED_WORD = re.compile(f"({_word_pattern(_LETTER)})")
_ASCII_WORD = re.compile(f"([A-Za-z0-9]{{1,{_LONGEST_WORD}}}{_SUFFIX})")
_has_dotted_number = re.compile(r"\.(?<=[0-9]\.)[0-9]").search
_has_emoji = re.compile(_EMOJI).search
_SPACED_OUT = "".join(c.lower() if c.isalnum() else " " for c in map(chr, range(128)))
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_IGNORED = re.compile(f"(?<!и)\u0306|(?!\u0306)[{_ACCENTS}{_INVISIBLE}]")  # й is its own letter
_PLAIN_LETTERS = str.maketrans(
    dict(zip("øłđðıħىیکة", "olddihييكه", strict=True))
    | {"æ": "ae", "œ": "oe", "þ": "th"}
    | {chr(zero + i): str(i) for zero in (0x660, 0x6F0, 0x966, 0xE50) for i in range(10)}
)
_SIGNS = re.compile("[™℠№]")  # these would decompose into letters and join the word before
_is_ideograph = re.compile(f"[{_IDEOGRAPHS}]").match
_is_abugida = re.compile(f"[{_ABUGIDAS}]").match
_find_unspaced = re.compile(f"[{_UNSPACED}]").search
LONGEST_RUN = 3  # of unspaced characters in one term
_CACHED_TERMS = 50_000


def words_of(text: str) -> list[str]:
    """The words of `text`, without case or accents."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda run: _fold(run[0]), text)
    if not _has_dotted_number(text):
        return _undotted_words(text)
    words: list[str] = []
    for i, piece in enumerate(DOTTED_NUMBER.split(text)):
        words += [piece] if i % 2 else _undotted_words(piece)
    return words


def _undotted_words(text: str) -> list[str]:
    if text.isascii() and "++" not in text and "#" not in text:
        words = text.translate(_SPACED_OUT).split()  # the same, and several times as quick
        if max(map(len, words), default=0) <= _LONGEST_WORD:
            return words
    return _UNDOTTED_WORD.findall(text.lower())


def located_words(text: str, offset: int = 0) -> tuple[list[str], list[int]]:
    """Its folded words, and where each of them starts and ends, counted from `offset`."""
    undotted = _ASCII_WORD if text.isascii() else _UNDOTTED_WORD
    gaps_and_words = (WORD if _has_dotted_number(text) else undotted).split(text)
    words = list(map(str.lower if text.isascii() else _as_one_word, gaps_and_words[1::2]))
    return words, list(accumulate(map(len, gaps_and_words), initial=offset))[1:]


def _as_one_word(word: str) -> str:
    return word.lower() if word.isascii() else "".join(words_of(word))


def spaced(text: str) -> str:
    """Its words between spaces, so that `in` finds whole words in a row."""
    return f" {' '.join(words_of(text))} "


def has_unspaced(text: str) -> bool:
    return not text.isascii() and bool(_find_unspaced(text))


def terms_of(words: list[str], language: str) -> list[str]:
    return list(map(stems_of(language).__getitem__, units_of(words)))


def term_of(unit: str, language: str) -> str:
    return f"{language}:{unit if has_unspaced(unit) else stem(unit, language)}"


def units_of(words: list[str]) -> list[str]:
    """The words, with each run of unspaced characters cut into overlapping pieces."""
    if not has_unspaced("".join(words)):
        return words
    units: list[str] = []
    for is_unspaced, group in groupby(words, key=has_unspaced):
        run = list(group)
        if not is_unspaced or len(run) == 1:
            units += run
            continue
        for i, character in enumerate(run):
            # An ideograph means something alone; a Thai letter says little even in pairs.
            sizes = (
                (1, 2) if _is_ideograph(character) else (2, 3) if _is_abugida(character) else (2,)
            )
            units += ("".join(run[i : i + size]) for size in sizes if i + size <= len(run))
    return units


@lru_cache(maxsize=256)  # most runs are one quotation mark, dash or accented letter
def _fold(run: str) -> str:
    decomposed = unicodedata.normalize("NFKD", _SIGNS.sub(" ", run)).casefold()
    folded = unicodedata.normalize("NFC", _IGNORED.sub("", decomposed)).translate(_PLAIN_LETTERS)
    # Most English is ASCII but for its punctuation, and ASCII is quicker to split.
    return folded if not folded or any(map(str.isalnum, folded)) or _has_emoji(folded) else " "


class _Stems(dict[str, str]):
    def __init__(self, language: str) -> None:
        self._language = language

    def __missing__(self, unit: str) -> str:
        if len(self) > _CACHED_TERMS:
            self.clear()
        term = self[unit] = term_of(unit, self._language)
        return term


stems_of = cache(_Stems)  # a language's `term_of` each unit, remembered
