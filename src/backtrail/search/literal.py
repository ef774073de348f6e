"""Whether one page that is not in the index has a query's words, as forgetting asks."""

from collections.abc import Collection

from backtrail.page.model import Rendition
from backtrail.page.urls import host_of, is_within
from backtrail.page.words import spaced
from backtrail.search.filetypes import filetype_of
from backtrail.search.filters import VisitFilter
from backtrail.search.query import Phrase, Site, parse_query
from backtrail.store.entries import Visit
from backtrail.store.sql import to_micros


def has_words(query: str, visit: Visit, rendition: Rendition, labels: Collection[str] = ()) -> bool:
    """Whether `SearchEngine.visits_with_words` would find this visit if it were indexed."""
    parsed = parse_query(query)
    lines = list(map(spaced, rendition.texts))

    def holds(phrase: Phrase) -> bool:
        wanted = f" {' '.join(phrase.words)} "
        among = lines[:1] if phrase.field == "title" else lines
        return any(wanted in line for line in among) != phrase.is_excluded

    loose = (Phrase("words", tuple(words), False, False) for words in parsed.loose)
    allowed = [_is_on(visit, site) for site in parsed.sites if not site.is_excluded]
    filetype = filetype_of(visit)
    return (
        bool(parsed.wanted)
        and all(map(holds, (*loose, *parsed.phrases)))
        and any(allowed or [True])
        and not any(_is_on(visit, site) for site in parsed.sites if site.is_excluded)
        and filetype in (parsed.filetypes or [filetype])
        and filetype not in parsed.excluded_filetypes
        and VisitFilter.of(parsed).admits(to_micros(visit.time), labels)
    )


def _is_on(visit: Visit, site: Site) -> bool:
    host, path = host_of(visit.url), visit.page.partition("/")[2]
    is_named = "." not in site.host and not site.path and site.host in host.split(".")
    return is_named or (is_within(host, site.host) and path.lower().startswith(site.path.lower()))
