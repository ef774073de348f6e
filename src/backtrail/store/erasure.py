"""Works out everything that has to go, or change, when some captures are forgotten.

Every look-up is by index, and none lists all the users of a shared resource.
"""

from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TypeVar

from backtrail.page.urls import host_of, page_key, root_of
from backtrail.store.archive import Archive
from backtrail.store.database import Database, Parameters, Row
from backtrail.store.exclusions import Exclusion, Exclusions, Kind
from backtrail.store.inference.related_requests import RelatedRequests
from backtrail.store.pages import HTML_TYPES
from backtrail.store.sql import IN_LIST, listed, prefix_range
from backtrail.store.use_index import CACHED, LOADED, NAMED, POSSIBLE, SHARED

T = TypeVar("T")
Rows = dict[str, Row]  # by id

_SELECT = """SELECT serial, id, file, length, url, key, host, time, kind, about, page,
                    media_type, destination, is_referrer, is_code, is_download
             FROM captures LEFT JOIN visits USING (id)"""
_SURE = LOADED | CACHED | NAMED
_ANY = _SURE | SHARED | POSSIBLE


@dataclass(frozen=True, slots=True)
class Erasure:
    """The records that an erasure removes or changes, and the side effects for its preview."""

    captures: list[str]
    visits: list[str] = field(default_factory=list)
    pages: list[str] = field(default_factory=list)  # the page keys of those visits
    hosts: list[str] = field(default_factory=list)  # of which no page remains
    referring: list[str] = field(default_factory=list)  # captures that stay, but lose their Referer
    tombstones: list[Exclusion] = field(default_factory=list)  # beside `record_tombstones`
    size: int = 0
    spared: int = 0  # bytes that were chosen, but that kept pages need
    impaired: list[str] = field(default_factory=list)  # kept pages that lose data
    new_owners: dict[str, str] = field(default_factory=dict)  # the visit that a capture passes to
    in_doubt: int = 0  # scripts, styles and fonts that stay since a kept page may need them
    downloads: list[str] = field(default_factory=list)  # the addresses of the files that go
    record_tombstones: dict[str, list[Exclusion]] = field(default_factory=dict)  # by capture

    @property
    def all_tombstones(self) -> list[Exclusion]:
        return list(chain(self.tombstones, *self.record_tombstones.values()))


def plan_erasure(
    archive: Archive, exclusions: Exclusions, chosen_ids: Iterable[str], is_expiry: bool = False
) -> Erasure:
    """Work out what goes with the chosen captures, and what kept pages still need.

    Unlike a forget, expiry keeps all that a kept page may use, and requests that quote a page.
    """
    related, graph = RelatedRequests(archive), _Graph(archive.database)
    chosen = graph.where(f"id {IN_LIST}", [listed(chosen_ids)])
    gone = graph.with_events({key: row for key, row in chosen.items() if _is_top_level(row)})
    if not is_expiry:  # a PDF in a frame, or one that was downloaded, is a visit too
        files = {key: row for key, row in graph.used_by(gone, LOADED).items() if row["page"]}
        gone |= graph.with_events(_without(files, graph.kept_users(files, gone, _SURE)))
    users, visits = gone.copy(), {key: row for key, row in gone.items() if row["page"]}
    roots = Counter(root_of(row["key"]) for row in visits.values())
    kept_origins = {root for root, count in roots.items() if graph.has_more_visits(root, count)}
    emptied_origins = roots.keys() - kept_origins

    unwanted = _without(chosen, gone)
    if not is_expiry:
        # A bare origin gives nothing away while other pages of that origin remain.
        pages = graph.unvisited_pages(visits) - set(map(page_key, kept_origins))
        quoting = [*related.prefetched_data(gone), *related.requests_naming(pages)]
        unwanted |= {row["id"]: row for row in quoting}
    released = graph.used_by(gone, _ANY)
    for root in emptied_origins:
        released |= graph.unshared_resources(root)
    released = {key: row for key, row in released.items() if not row["page"]}
    candidates = _without(released | unwanted, gone)

    code = {key: row for key, row in candidates.items() if row["is_code"]}
    needed = graph.kept_users(_without(candidates, unwanted), gone, _SURE)
    # A page keeps the pictures and styles that it names, but not a frame, whose text is its own.
    parts = {key: row for key, row in unwanted.items() if row["media_type"] not in HTML_TYPES}
    needed |= graph.kept_users(parts, gone, CACHED | NAMED)
    needed |= graph.kept_users(code, gone, _SURE)
    # Doubt does not spare the code of a site that is forgotten whole: its address would name it.
    named = {key for key, row in unwanted.items() if root_of(row["key"]) in emptied_origins}
    doubtful = candidates if is_expiry else _without(code, named)
    in_doubt = graph.kept_users(_without(doubtful, needed), gone, _ANY)
    needed |= in_doubt
    gone |= _without(candidates, needed)
    unused = graph.unused_keys(gone)
    gone |= graph.where(f"redirect {IN_LIST}", [listed(unused)])

    # What stays of a page's requests passes to a visit that needs it, and no longer names the page.
    kept_requests = _without(graph.used_by(users, LOADED), gone)
    new_owners = {key: needed[key] for key in kept_requests.keys() & needed.keys()}
    referring = graph.referring(unused - kept_origins, emptied_origins) | new_owners.keys()
    return replace(
        _erasure_of(exclusions, gone, visits, referring),
        hosts=sorted(set(map(host_of, emptied_origins)) - set(map(host_of, kept_origins))),
        spared=sum(row["length"] for row in _without(chosen, gone).values()),
        impaired=sorted(related.pages_using_text_of(_without(unwanted, needed).values(), gone)),
        new_owners=new_owners,
        in_doubt=len(in_doubt.keys() & code.keys()),
    )


def plan_recent_erasure(archive: Archive, exclusions: Exclusions, ids: Iterable[str]) -> Erasure:
    """Plan to erase those of `ids` recorded since a new catalog was begun, and their events.

    No older record can need them. Nothing is inferred, since that takes the whole catalog.
    """
    graph = _Graph(archive.database)

    def recent(rows: Rows) -> Rows:
        return {key: row for key, row in rows.items() if archive.cataloguer.is_recent(row["file"])}

    gone = recent(graph.with_events(graph.where(f"id {IN_LIST}", [listed(ids)])))
    visits = {key: row for key, row in gone.items() if row["page"]}
    referring = graph.referring(graph.unused_keys(gone), set())
    referring = set(recent(graph.where(f"id {IN_LIST}", [listed(referring)])))
    return _erasure_of(exclusions, gone, visits, referring)


def _erasure_of(exclusions: Exclusions, gone: Rows, visits: Rows, referring: set[str]) -> Erasure:
    return Erasure(
        captures=sorted(gone),
        visits=sorted(visits),
        pages=sorted({row["page"] for row in visits.values()}),
        referring=sorted(referring - gone.keys()),
        tombstones=[exclusions.of_visit(Kind.TOMBSTONE, k, r["time"]) for k, r in visits.items()],
        size=sum(row["length"] for row in gone.values()),
        downloads=sorted({row["url"] for row in gone.values() if row["is_download"]}),
        record_tombstones={
            key: exclusions.tombstones_for(row["url"], row["time"])
            for key, row in gone.items()
            # A kept visit's event has its address, and a tombstone would keep out its neighbours.
            if not row["about"] or row["about"] in gone
        },
    )


class _Graph:
    """The catalog's captures, and the uses and references between them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._read: dict[int, Row] = {}  # by serial

    def where(self, condition: str, parameters: Parameters) -> Rows:
        rows = self._database.rows(f"{_SELECT} WHERE {condition}", parameters)
        self._read.update((row["serial"], row) for row in rows)
        return {row["id"]: row for row in rows}

    def with_events(self, rows: Rows) -> Rows:
        ids = [listed(rows)]
        return rows | self.where(f"about {IN_LIST}", ids) | self.where(f"also_about {IN_LIST}", ids)

    def used_by(self, users: Rows, how: int) -> Rows:
        sql = f"SELECT DISTINCT capture FROM uses WHERE visit {IN_LIST} AND how & ?"
        used = self._database.column(sql, [_serials(users), how])
        self.where(f"serial {IN_LIST}", [listed(set(used).difference(self._read))])
        return {row["id"]: row for row in map(self._read.get, used) if row}

    def kept_users(self, captures: Rows, gone: Rows, how: int) -> dict[str, str]:
        """For each capture that a remaining page used in one of these ways, the first such page."""
        if not captures:
            return {}
        return self._database.pairs(
            f"""SELECT used.id, coalesce(user.about, user.id) FROM captures AS used
                CROSS JOIN captures AS user ON user.serial = (
                    SELECT visit FROM uses WHERE capture = used.serial AND how & ?
                    AND +visit NOT {IN_LIST} ORDER BY visit LIMIT 1
                ) WHERE used.serial {IN_LIST}""",
            [how, _serials(gone), _serials(captures)],
        )

    def has_more_visits(self, root: str, than: int) -> bool:
        return bool(
            self._database.rows(
                """SELECT 1 FROM visits CROSS JOIN captures USING (id)
                   WHERE page BETWEEN ? AND ? AND +key BETWEEN ? AND ? LIMIT 1 OFFSET ?""",
                [*prefix_range(page_key(root)), *prefix_range(root), than],
            )
        )

    def unshared_resources(self, root: str) -> Rows:
        """An origin's captures that no other site asked for. They go with its last page."""
        condition = "key BETWEEN ?1 AND ?2 AND (referrer = '' OR +referrer BETWEEN ?1 AND ?2)"
        return self.where(condition, prefix_range(root))

    def unvisited_pages(self, visits: Rows) -> set[str]:
        """The keys of the pages that have no other visit."""
        return set(
            self._database.column(
                f"""SELECT value FROM json_each(?) AS gone WHERE NOT EXISTS (
                        SELECT 1 FROM visits WHERE page = gone.value AND id NOT {IN_LIST}
                    )""",
                [listed({row["page"] for row in visits.values()}), listed(visits)],
            )
        )

    def unused_keys(self, gone: Rows) -> set[str]:
        """The addresses, also without tracking parameters, that no remaining capture has."""
        keys = {row["key"] for row in gone.values()}
        keys |= {f"{key.partition(':')[0]}://{page_key(key)}" for key in keys}
        return set(
            self._database.column(
                f"""SELECT value FROM json_each(?) AS gone WHERE NOT EXISTS (
                        SELECT 1 FROM captures
                        WHERE captures.key = gone.value AND +serial NOT {IN_LIST}
                    )""",
                [listed(keys), _serials(gone)],
            )
        )

    def referring(self, keys: set[str], roots: set[str]) -> set[str]:
        """The captures whose Referer is one of these addresses, or under one of these origins."""
        select = "SELECT id FROM captures WHERE referrer != '' AND referrer"
        ids = self._database.column(f"{select} {IN_LIST}", [listed(keys)])
        for root in roots:
            ids += self._database.column(f"{select} BETWEEN ? AND ?", prefix_range(root))
        return set(ids)


def _is_top_level(row: Row) -> bool:
    """Whether a row is a visit, an event or an error page, which no other page can need."""
    is_page = row["destination"] == "document" and row["is_referrer"]
    return bool(row["page"] or row["kind"] or is_page)


def _without(rows: dict[str, T], unwanted: Container[str]) -> dict[str, T]:
    return {key: row for key, row in rows.items() if key not in unwanted}


def _serials(rows: Rows) -> str:
    return listed(row["serial"] for row in rows.values())
