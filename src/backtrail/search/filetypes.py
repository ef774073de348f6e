"""The kinds of page that `filetype:` tells apart."""

from urllib.parse import urlsplit

from backtrail.errors import UsageError
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source

_BY_NAME = {name: name for name in ("html", "pdf", "txt", "md", "json")} | {
    "htm": "html",
    "xhtml": "html",
    "text": "txt",
    "plain": "txt",
    "markdown": "md",
}


def named_filetype(name: str) -> str:
    if filetype := _BY_NAME.get(name.lower().lstrip("*.")):
        return filetype
    raise UsageError(f"'{name}' is not one of html, pdf, txt, md and json.")


def filetype_of(visit: Visit) -> str:
    """A visit's kind, by its media type or, for a line of history, its address."""
    if visit.source is Source.HISTORY:
        name = urlsplit(visit.url).path.rpartition(".")[2].lower()
    else:
        name = visit.media_type.replace("+", "/").rpartition("/")[2]
    return _BY_NAME.get(name, "html")
