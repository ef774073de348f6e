"""Which language a page is in, and that language's stems and filler words."""

import threading
import unicodedata
from collections import Counter
from functools import cache

import Stemmer  # type: ignore[import-not-found]

OTHER = "xx"  # any language without a stemmer; the English words in its pages still get stems
_STEMMED = "ar ca cs da de el en es et eu fa fi fr ga hi hu hy id it lt ne nl no pl pt ro ru sr sv"
LANGUAGES = (OTHER, *_STEMMED.split(), "ta", "tr")
_ALIASES = {"nb": "no", "nn": "no", "hr": "sr", "bs": "sr", "ms": "id"}
_BY_SCRIPT = {
    "ARABIC": "ar",
    "ARMENIAN": "hy",
    "CYRILLIC": "ru",
    "DEVANAGARI": "hi",
    "GREEK": "el",
    "TAMIL": "ta",
}
# Folded, like the words they are compared with.
_FILLER_LISTS = {
    "en": "the of and to a an in is are was were be been it its that this these those for on with "
    "as at by from or but if than then there their they he she his her we our you your i my me "
    "do does did has have had can could would should will what which who whom when where why how "
    "about into s t",
    "de": "der die das den dem des und ist sind ein eine einen einer nicht mit von zu im in auf "
    "fur sich auch wird wurde wie was wer welche",
    "fr": "le la les l de des du d un une et est sont que qui dans pour pas sur au aux avec ce il "
    "en a",
    "es": "el la los las de del un una y es que en por para con se su al lo como cual fue a",
    "it": "il lo la gli le di del della un una e che in per con non sono si da nel alla a",
    "pt": "o a os as de do da dos das um uma e que em no na para com nao por se ao foi",
    "nl": "de het een en van is dat die in op te met voor niet zijn ook aan er wordt",
    "sv": "och att det som en ett ar av for med pa till den har inte om i jag",
    "da": "og at det som en et er af for med pa til den har ikke om i jeg",
    "no": "og a det som en et er av for med pa til den har ikke om i jeg",
    "fi": "ja on ei etta se oli ovat mutta kun myos tai joka han ole kuin",
    "hu": "a az es hogy nem egy is van meg ez de volt mint csak vagy",
    "pl": "i w z na sie nie do to ze jest o jak od po przez dla oraz",
    "cs": "a v se na je ze s z do to pro ve jako ale jsou by od",
    "ro": "si de la in a cu o un este pe care din nu sa se pentru au fost",
    "tr": "ve bir bu da de ile icin olarak olan daha cok en gibi ne mi kadar",
    "id": "yang dan di ke dari ini itu dengan untuk tidak pada adalah dalam akan",
}
_FILLERS = {language: frozenset(words.split()) for language, words in _FILLER_LISTS.items()}
_stemming = threading.Lock()


def language_of(declared: str, sample: list[str]) -> str:
    """One of LANGUAGES, for a page that declares `declared` and has the words `sample`."""
    declared = _ALIASES.get(declared, declared)
    # Templates say "en" whatever is written in them, so that one is checked against the text.
    if declared not in ("", "en", "und"):
        return declared if declared in LANGUAGES else OTHER
    if (script := _script_of(sample)) != "LATIN":
        return _BY_SCRIPT.get(script, OTHER)
    present = set(sample)
    votes = {language: len(fillers & present) for language, fillers in _FILLERS.items()}
    best = max(votes, key=votes.__getitem__)
    return best if votes[best] > votes["en"] + (3 if declared else 0) and votes[best] > 1 else "en"


def stem(word: str, language: str) -> str:
    with _stemming:  # a stemmer keeps its working state in itself
        return str(_stemmer(language).stemWord(word)) or word


def is_filler(word: str, language: str) -> bool:
    return word in _FILLERS.get("en" if language == OTHER else language, ())


def _script_of(words: list[str]) -> str:
    """The commonest script among the words."""
    if 2 * sum(map(str.isascii, words)) > len(words):
        return "LATIN"
    scripts = Counter(
        "LATIN" if word.isascii() else unicodedata.name(word[0], "?").split()[0] for word in words
    )
    return max(scripts, key=scripts.__getitem__, default="LATIN")


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer("en" if language == OTHER else language, 0)
