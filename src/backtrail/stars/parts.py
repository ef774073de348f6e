"""Finds the further parts of an article that is spread over several pages."""

from collections.abc import Iterator

from backtrail.page.urls import host_of
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit

MAX_PARTS = 20


def next_part_url(archive: Archive, visit: Visit) -> str | None:
    """Where the visit's "next page" link leads, if that is on the same host."""
    rendition = archive.versions.rendition_of(visit.id)
    url = rendition.next_url if rendition else None
    return url if url and host_of(url) == host_of(visit.url) else None


def with_further_parts(archive: Archive, visit: Visit) -> Iterator[Visit]:
    """The visit, then the visit nearest in time to each further part that is archived."""
    seen: set[str] = set()
    part: Visit | None = visit
    while part and part.page not in seen and len(seen) <= MAX_PARTS:
        yield part
        seen.add(part.page)
        url = next_part_url(archive, part)
        part = archive.catalog.nearest_visit(url, part.time) if url else None
