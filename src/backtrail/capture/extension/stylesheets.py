"""The fonts, pictures and further sheets that archived style sheets name."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from backtrail.errors import BacktrailError
from backtrail.ingest.url_secrets import redact_url
from backtrail.page.resources import stylesheet_references
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_text

_MAX_NAMED = 2000


def named_by_stylesheets(archive: Archive, urls: Iterable[str], time: datetime) -> set[str]:
    """Of `urls`, only those count that the archive holds as style sheets."""
    named: set[str] = set()
    rest = list(urls)
    while rest and len(named) < _MAX_NAMED:
        sheet = archive.catalog.cached_copy(redact_url(rest.pop()), time)
        if sheet and sheet.media_type == "text/css":
            with suppress(BacktrailError):
                found = (
                    set(stylesheet_references(decoded_text(archive.read(sheet.id)), sheet.url))
                    - named
                )
                named |= found
                rest += found
    return named
