"""Finds the copies that were fetched for lines of history, which have a later time of their own."""

from collections.abc import Collection

from backtrail.store.archive import Archive
from backtrail.store.exchange import Source


def copies_fetched_for(archive: Archive, chosen: Collection[str]) -> list[str]:
    """The fetched copy of each chosen line's page, unless a visit that stays may want it too."""
    gone, copies = set(chosen), set()
    visits = archive.catalog.visits(gone)
    for line in {each.page: each for each in visits if each.source is Source.HISTORY}.values():
        copy = archive.catalog.nearest_visit(line.url, line.time)
        if copy and copy.source is Source.FETCHED:
            others = (
                v for page in {line.page, copy.page} for v in archive.visit_lists.of_page(page)
            )
            if all(each.id in gone or each.source is Source.FETCHED for each in others):
                copies.add(copy.id)
    return sorted(copies - gone)
