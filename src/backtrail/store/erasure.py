"""Works out everything that has to go, or change, when some captures are forgotten."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from sqlite3 import Row

from backtrail.page.urls import host_of, page_key, root_of
from backtrail.store.archive import Archive
from backtrail.store.exclusions import Exclusion, Exclusions, Kind
from backtrail.store.related_requests import drawn_from, fetched_ahead, reporting
from backtrail.store.sql import IN_LIST, SECOND, listed, prefix_range
from backtrail.store.subresources import Rows, Subresources

_HOVERING = 60 * SECOND  # a tracker reports a link before it is followed


@dataclass(frozen=True, slots=True)
class Erasure:
    captures: list[str]
    visits: list[str]
    pages: list[str]  # the page keys of those visits
    hosts: list[str]  # of which no page remains
    referring: list[str]  # captures that stay, but lose their Referer
    tombstones: list[Exclusion]
    size: int
    spared: int = 0  # bytes that were chosen, but that kept pages need
    impaired: list[str] = field(default_factory=list)  # kept pages that lose data


def plan_erasure(
    archive: Archive, exclusions: Exclusions, chosen_ids: Iterable[str], is_expiry: bool = False
) -> Erasure:
    """An expiry leaves alone the requests of other pages that only name or quote these."""
    subresources = Subresources(archive)
    chosen = subresources.by_id(chosen_ids)
    visits = {key: row for key, row in chosen.items() if row["page"] is not None}
    per_root = Counter(root_of(row["key"]) for row in visits.values())
    deserted = {root for root, count in per_root.items() if count == _visits_under(archive, root)}
    inhabited = per_root.keys() - deserted

    candidates = chosen | subresources.parts(chosen.values(), borrowed=False)
    candidates |= subresources.by_id(archive.uses.needed_by(visits))
    for root in deserted:
        candidates |= _leftovers(subresources, root)
    related_requests = (
        [] if is_expiry else _related_requests(archive, visits, inhabited, but=candidates)
    )
    candidates |= {row["id"]: row for row in related_requests} | subresources.parts(
        related_requests, borrowed=False
    )
    candidates = {key: row for key, row in candidates.items() if key not in visits}
    needed = subresources.still_needed(candidates, visits) & candidates.keys()
    users = archive.uses.users_of(candidates)
    needed |= {key for key in users if users[key] - visits.keys() and not candidates[key]["kind"]}
    gone = visits | {key: row for key, row in candidates.items() if key not in needed}
    vanished = _vanished_keys(archive, gone)
    gone |= _redirects_to(subresources, vanished)

    # A bare origin as Referer gives nothing away while other pages of that origin remain.
    referring = {row["id"] for row in _referring(subresources, vanished - inhabited, deserted)}
    referring |= {key for key in needed if candidates[key]["referrer"] not in {""} | inhabited}
    return Erasure(
        captures=sorted(gone),
        visits=sorted(visits),
        pages=sorted({row["page"] for row in visits.values()}),
        hosts=sorted(set(map(host_of, deserted)) - set(map(host_of, inhabited))),
        referring=sorted(referring - gone.keys()),
        tombstones=[
            each
            for row in gone.values()
            for each in exclusions.tombstones_for(row["url"], row["time"])
        ]
        + [exclusions.of_visit(Kind.TOMBSTONE, key, row["time"]) for key, row in visits.items()],
        size=sum(row["length"] for row in gone.values()),
        spared=sum(row["length"] for key, row in chosen.items() if key not in gone),
        impaired=sorted(
            drawn_from(archive, (row for row in related_requests if row["id"] in gone), visits)
        ),
    )


def _related_requests(archive: Archive, visits: Rows, inhabited: set[str], but: Rows) -> list[Row]:
    rows = list(fetched_ahead(archive, visits, but))
    # A bare origin gives nothing away while other pages of that origin remain.
    if pages := _vanished_pages(archive, visits) - set(map(page_key, inhabited)):
        rows += reporting(archive, pages, min(row["time"] for row in visits.values()) - _HOVERING)
    return [row for row in rows if row["id"] not in but]


def _visits_under(archive: Archive, root: str) -> int:
    sql = "SELECT count(*) FROM captures JOIN visits USING (id) WHERE key BETWEEN ? AND ?"
    return int(archive.database.value(sql, prefix_range(root)))


def _leftovers(subresources: Subresources, root: str) -> Rows:
    """What an origin served that no other site asked for. With its last page, that goes too."""
    rows = subresources.where(
        "key BETWEEN ?1 AND ?2 AND (referrer = '' OR referrer BETWEEN ?1 AND ?2)",
        prefix_range(root),
    )
    return {row["id"]: row for row in rows}


def _vanished_pages(archive: Archive, visits: Rows) -> set[str]:
    """The keys of the pages that have no other visit."""
    pages = {row["page"] for row in visits.values()}
    sql = f"SELECT page FROM visits WHERE page {IN_LIST} AND id NOT {IN_LIST}"
    return pages - set(archive.database.column(sql, [listed(pages), listed(visits)]))


def _vanished_keys(archive: Archive, gone: Rows) -> set[str]:
    """The addresses that no remaining capture has, also as a page may have tidied them."""
    keys = {row["key"] for row in gone.values()}
    keys |= {f"{key.partition(':')[0]}://{page_key(key)}" for key in keys}
    remaining = archive.database.column(
        f"SELECT DISTINCT key FROM captures WHERE key {IN_LIST} AND id NOT {IN_LIST}",
        [listed(keys), listed(gone)],
    )
    return keys - set(remaining)


def _redirects_to(subresources: Subresources, keys: set[str]) -> Rows:
    rows = subresources.where(f"redirect {IN_LIST}", [listed(keys)])
    return {row["id"]: row for row in rows}


def _referring(subresources: Subresources, keys: set[str], roots: set[str]) -> list[Row]:
    rows = subresources.where(f"referrer != '' AND referrer {IN_LIST}", [listed(keys)])
    for root in roots:
        rows += subresources.where(
            "referrer != '' AND referrer BETWEEN ? AND ?", prefix_range(root)
        )
    return rows
