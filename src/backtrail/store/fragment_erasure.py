"""Works out which of the bytes that were set aside as damaged a forget must take."""

from dataclasses import replace
from typing import TYPE_CHECKING

from backtrail.page.urls import page_key, resource_key
from backtrail.store.archive import Archive
from backtrail.store.erased import unused_keys
from backtrail.store.erasure import Erasure
from backtrail.store.exclusions import Exclusions
from backtrail.store.fragments import FragmentHeaders
from backtrail.store.selection import Selection
from backtrail.store.sql import IN_LIST, listed, to_micros

if TYPE_CHECKING:
    from backtrail.store.eraser import ForgetRequest


def with_fragments(
    archive: Archive, exclusions: Exclusions, erasure: Erasure, request: "ForgetRequest"
) -> tuple[Erasure, list[str]]:
    """Add damaged fragments to an erasure.

    Returns it and the names of the fragments to delete. The erasure is extended to what those
    fragments' records left elsewhere.
    """
    found = {name: archive.fragments.headers(name) for name in archive.fragments.names()}
    chosen = {name: each for name, each in found.items() if _may_hold(each, erasure, request)}
    if request.is_expiry and found and (expired := archive.catalog.visits(erasure.visits)):
        until = expired[-1].time
        chosen |= {n: each for n, each in found.items() if each.times and max(each.times) <= until}
    if not chosen:
        return erasure, []
    # The index may still hold the words of a visit that left the catalog with its record.
    lost = {key for each in chosen.values() for key in each.ids if not archive.records.has(key)}
    pages = {page_key(url) for each in chosen.values() for url in each.addresses}
    # What only goes for being in doubt may still be put back from a backup.
    named = [each for each in chosen.values() if _is_named(each, request)]
    keys = unused_keys(
        archive, {resource_key(url) for each in named for url in each.addresses}, erasure.captures
    )
    sql = f"SELECT id FROM captures WHERE referrer != '' AND referrer {IN_LIST}"
    referring = {*erasure.referring, *archive.database.column(sql, [listed(keys)])}
    captures = {*erasure.captures, *(key for each in named for key in each.ids & lost)}
    tombstones = [
        tombstone
        for each in named
        for url in each.addresses
        for time in set(each.times)
        for tombstone in exclusions.tombstones_for(url, to_micros(time))
    ]
    return replace(
        erasure,
        captures=sorted(captures),
        visits=sorted({*erasure.visits, *lost}),
        pages=sorted({*erasure.pages, *pages}),
        referring=sorted(referring - captures),
        tombstones=erasure.tombstones + tombstones,
    ), list(chosen)


def _may_hold(headers: FragmentHeaders, erasure: Erasure, request: "ForgetRequest") -> bool:
    """Whether a fragment may hold something that is erased. Doubt counts only in a forget."""
    urls = headers.addresses | headers.referrers
    if not (headers.ids | headers.visits).isdisjoint(erasure.captures):
        return True
    if any(map(request.is_skipped, urls)):
        return True
    if request.selections and not (headers.is_complete and headers.addresses):
        return True
    return not set(map(page_key, headers.referrers)).isdisjoint(erasure.pages) or any(
        _covers(selection, url, headers) for selection in request.selections for url in urls
    )


def _is_named(headers: FragmentHeaders, request: "ForgetRequest") -> bool:
    """Whether the request itself covers every address in a fragment, beyond doubt."""
    selections = [each for each in request.selections if each.query is None]
    return all(
        request.is_skipped(url) or any(_covers(each, url, headers) for each in selections)
        for url in headers.addresses
    )


def _covers(selection: Selection, url: str, headers: FragmentHeaders) -> bool:
    """Whether a selection covers a fragment's address and time.

    Its words are not compared, since a damaged body cannot be read.
    """
    is_then = any(map(selection.covers_time, headers.times)) or not headers.times
    return selection.visits is None and is_then and selection.covers_address(url)
