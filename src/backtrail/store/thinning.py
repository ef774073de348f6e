"""Which visits can be thinned, and what goes when they are."""

from collections.abc import Collection
from datetime import datetime

from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.store.erasure import Erasure, plan_erasure
from backtrail.store.exchange import REDIRECT_STATUSES
from backtrail.store.exclusions import Exclusions
from backtrail.store.pages import HTML_TYPES
from backtrail.store.schema import SELECT_VISITS, as_visit
from backtrail.store.sql import IN_LIST, listed, to_micros
from backtrail.store.use_index import CACHED_EVENT
from backtrail.store.warc_reader import read_spans

# HTTP's status for a payload that was transformed on its way. No 304 is taken to confirm one.
THIN_STATUS = 203
THUMBNAIL_EVENT = "thumbnail"
_REPLACED_EVENTS = ("snapshot", "layout", "screenshot", CACHED_EVENT)


def unthinned(archive: Archive, before: datetime) -> list[Visit]:
    """The HTML visits before a time that are not thinned yet, oldest first."""
    rows = archive.database.rows(
        f"""{SELECT_VISITS} WHERE visited < ? AND status != {THIN_STATUS} AND source != 'history'
            AND media_type {IN_LIST} ORDER BY visited, id""",
        [to_micros(before), listed(HTML_TYPES)],
    )
    return list(map(as_visit, rows))


def plan_thinning(archive: Archive, exclusions: Exclusions, visit_ids: Collection[str]) -> Erasure:
    """Plan to erase what would expire with these visits, but not the visits themselves.

    Their redirects and reading events stay too. The plan's size includes the visits' own records,
    which are replaced. It leaves no tombstone.
    """
    expiry = plan_erasure(archive, exclusions, visit_ids, is_expiry=True)
    rows = archive.database.rows(
        f"""SELECT id, kind, status, destination, length, page IS NOT NULL AS is_visit
            FROM captures LEFT JOIN visits USING (id) WHERE id {IN_LIST}""",
        [listed(expiry.captures)],
    )
    gone, size = [], 0
    for capture_id, kind, status, destination, length, is_visit in rows:
        leads_there = status in REDIRECT_STATUSES and destination in ("document", "")
        if is_visit:
            size += length
        elif kind in _REPLACED_EVENTS or not (kind or leads_there):
            gone.append(capture_id)
            size += length
    owners = expiry.new_owners
    return Erasure(sorted(gone), referring=sorted(owners), size=size, new_owners=owners)


def store_replacements(archive: Archive, records: list[bytes], erased: Collection[str]) -> None:
    """Store new records under existing ids.

    Revisits of the old records are first written again, so that they keep the old payloads.
    """
    exchanges = [each for data in records for span in read_spans(data) if (each := span.exchange())]
    ids = {each.id for each in exchanges}
    going = ids.union(erased)
    for capture_id in archive.records.revisits_of(ids):
        if capture_id not in going:
            archive.store(archive.read(capture_id), avoiding=going)
    for exchange in exchanges:
        archive.store(exchange, avoiding=going)
        going.remove(exchange.id)
    archive.database.execute(
        f"DELETE FROM uses WHERE visit IN (SELECT serial FROM captures WHERE id {IN_LIST})",
        [listed(ids)],
    )
