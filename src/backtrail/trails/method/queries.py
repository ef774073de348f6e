"""The words that were typed into a search box, read from the address of the results."""

from urllib.parse import parse_qsl, urlsplit

from backtrail.page.languages import language_of
from backtrail.page.outline import tidy
from backtrail.page.words import terms_of, words_of
from backtrail.trails.method.stop_words import is_stop_word

_ALWAYS = {"q", "query", "search", "search_query", "searchterm", "keyword", "keywords"}
# These often mean something else, so the page has to repeat their value in its title.
_IF_IN_TITLE = {"p", "s", "k", "kw", "text", "term", "wd", "word", "_nkw"}
_IN_ANY_QUERY = {"best", "buy", "cheap", "free", "good", "new", "online", "search", "top"}
_MAX_LENGTH = 200


def typed_query(url: str, title: str) -> str:
    for name, value in parse_qsl(urlsplit(url).query) if "?" in url else ():
        name, value = name.lower(), tidy(value)
        is_named = name in _ALWAYS or (name in _IF_IN_TITLE and value.lower() in title.lower())
        if is_named and _is_typed(value):
            return value
    return ""


def _is_typed(value: str) -> bool:
    """Whether a value is a query, and not a number, path or address."""
    is_path = "/" in value and " " not in value
    return any(map(str.isalpha, value)) and not is_path and len(value) <= _MAX_LENGTH


def topic_terms(text: str) -> set[str]:
    """The terms by which two queries or titles are on the same topic."""
    words = words_of(text)
    language = language_of("", words)
    telling = [w for w in words if not is_stop_word(w, language) and w not in _IN_ANY_QUERY]
    return set(terms_of(telling, "en"))  # one stemmer, since two short texts are compared
