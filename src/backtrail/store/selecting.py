"""Finds the captures that a selection names."""

from collections.abc import Collection

from backtrail.page.urls import page_key
from backtrail.store.archive import Archive
from backtrail.store.selection import Selection, port_of
from backtrail.store.sql import (
    IN_LIST,
    key_ranges,
    listed,
    prefix_range,
    reversed_host,
    time_range,
)


def selected(
    archive: Archive, selection: Selection, with_words: Collection[str] | None
) -> set[str]:
    """The ids of the captures that a selection names. `with_words` are its query's matches."""
    at_url = None if selection.url is None else _of_page(archive, selection.url)
    lists = [set(ids) for ids in (at_url, selection.visits, with_words) if ids is not None]
    # A plus keeps SQLite off an index, so that it takes the narrowest.
    conditions = [f"{'+' if lists or selection.site else ''}time BETWEEN ? AND ?"]
    parameters: list[str | int] = [*time_range(selection.since, selection.until)]
    if selection.site is not None:
        conditions.append(f"{'+' if lists else ''}reversed_host BETWEEN ? AND ?")
        parameters += prefix_range(reversed_host(selection.site))
    if lists:
        conditions.append(f"id {IN_LIST}")
        parameters.append(listed(set.intersection(*lists)))
    sql = f"SELECT id, url, about FROM captures WHERE {' AND '.join(conditions)}"
    rows = archive.database.rows(sql, parameters)
    if selection.port is not None:
        rows = [row for row in rows if port_of(row["url"]) == selection.port]
    # What was read in a period belongs to a visit that may have begun before it.
    subjects = archive.catalog.visits({row["about"] for row in rows if row["about"]})
    return {row["id"] for row in rows} | {visit.id for visit in subjects}


def _of_page(archive: Archive, url: str) -> set[str]:
    """Every capture of a page, error pages included, and of the page that it redirects to."""
    visit = archive.catalog.visit_reached(url)
    found: set[str] = set()
    for page in {page_key(url), visit.page if visit else page_key(url)}:
        for bounds in key_ranges(page):
            sql = "SELECT id, url FROM captures WHERE key BETWEEN ? AND ?"
            rows = archive.database.rows(sql, bounds)
            found.update(row["id"] for row in rows if page_key(row["url"]) == page)
    return found
