"""The words that were typed into a search box, read from the address of the results."""

from urllib.parse import parse_qsl, urlsplit

from backtrail.page.outline import tidy

_ALWAYS = {"q", "query", "search", "search_query", "searchterm", "keyword", "keywords"}
# These often mean something else, so the page has to repeat their value in its title.
_IF_IN_TITLE = {"p", "s", "k", "kw", "text", "term", "wd", "word", "_nkw"}
_MAX_LENGTH = 200


def typed_query(url: str, title: str) -> str:
    for name, value in parse_qsl(urlsplit(url).query):
        name, value = name.lower(), tidy(value)
        is_named = name in _ALWAYS or (name in _IF_IN_TITLE and value.lower() in title.lower())
        if is_named and _is_typed(value):
            return value
    return ""


def _is_typed(value: str) -> bool:
    """Not a number, nor the path or address that some sites keep in `q`."""
    is_path = "/" in value and " " not in value
    return any(map(str.isalpha, value)) and not is_path and len(value) <= _MAX_LENGTH
