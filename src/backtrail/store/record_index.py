"""Writes records into the catalog, and tells their locations in the WARC files."""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import starmap
from typing import Any

from backtrail.page.urls import host_of, page_key, resolve, resource_key
from backtrail.store import pages, ranges, revisits
from backtrail.store.database import Database
from backtrail.store.digests import short_hash
from backtrail.store.exchange import Event, Exchange, Headers
from backtrail.store.files import Location
from backtrail.store.schema import as_capture
from backtrail.store.sql import IN_LIST, listed, reversed_host, to_micros
from backtrail.store.tasks import Tasks
from backtrail.store.use_index import enter_uses

# Events come after their visit, in an import too, and each of these changes how it is indexed.
_INDEXED_EVENTS = ("snapshot", "layout", "screenshot", "reading")
# A line of history sent no requests, so only a redirect that led to it can be linked to it.
_QUEUE_FOR_LINKER = f"""
    INSERT OR IGNORE INTO unlinked SELECT serial, time FROM captures AS new WHERE serial {IN_LIST}
    AND (source != 'history' OR EXISTS (SELECT 1 FROM captures WHERE redirect = new.key))"""


class RecordIndex:
    def __init__(self, database: Database, tasks: Tasks) -> None:
        self._database = database
        self._tasks = tasks

    def enter(self, stored: Exchange, location: Location) -> None:
        """Catalog an exchange as it was written. A later copy with the same id replaces it."""
        with self._database.transaction():
            earlier, event = self.location(stored.id), stored.event
            if earlier is None and event and event.about and event.kind in _INDEXED_EVENTS:
                self._tasks.add("words", [event.about])
            if earlier and earlier != location:
                self.mark_wasteful(earlier.file)
            self.enter_all([(stored, location)])

    def enter_all(self, records: Iterable[tuple[Exchange, Location]]) -> None:
        """Catalog new exchanges in one transaction.

        None may be an event about a visit. Each is entered before the next is taken from `records`.
        """
        with self._database.transaction():
            rows = list(starmap(self._enter_capture, records))
            sizes = {row["file"]: row["offset"] + row["length"] for row in rows}
            self._database.execute_many(
                """INSERT INTO files VALUES (?1, ?2, 0)
                   ON CONFLICT DO UPDATE SET size = max(size, ?2)""",
                sizes.items(),
            )
            whole = [row for row in rows if row["original"] and not row["about"]]
            linked = [*whole, *(row for row in rows if row["kind"] == pages.ADDRESS_EVENT)]
            self._database.execute(_QUEUE_FOR_LINKER, [listed(row["serial"] for row in linked)])
            self._enter_visits(list(filter(_is_visit, whole)))

    def has(self, capture_id: str) -> bool:
        return self.location(capture_id) is not None

    def visits_among(self, ids: Iterable[str]) -> set[str]:
        return set(
            self._database.column(f"SELECT id FROM visits WHERE id {IN_LIST}", [listed(ids)])
        )

    def newest(self) -> int:
        """The highest serial in the catalog, which changes when a capture is entered."""
        return int(self._database.value("SELECT max(serial) FROM captures") or 0)

    def entered_after(self, newest: int) -> list[str]:
        return self._database.column("SELECT id FROM captures WHERE serial > ?", [newest])

    def count(self, serials: range) -> tuple[int, int]:
        """The numbers of captures, and of visits, that remain with these serials."""
        sql = """SELECT count(*), count(page) FROM captures LEFT JOIN visits USING (id)
                 WHERE serial >= ? AND serial < ?"""
        captures, visits = self._database.rows(sql, [serials.start, serials.stop])[0]
        return captures, visits

    def location(self, capture_id: str) -> Location | None:
        sql = "SELECT file, offset, length FROM captures WHERE id = ?"
        return next((Location(*row) for row in self._database.rows(sql, [capture_id])), None)

    def locations(self, ids: Collection[str]) -> dict[str, Location]:
        sql = f"SELECT id, file, offset, length FROM captures WHERE id {IN_LIST}"
        return {row[0]: Location(*row[1:]) for row in self._database.rows(sql, [listed(ids)])}

    def with_payload(self, digest: str) -> list[sqlite3.Row]:
        """The captures that store this payload themselves, and are no revisits."""
        sql = """SELECT * FROM captures
                 WHERE original = id AND digest = ? AND NOT truncated AND kind = ''"""
        return self._database.rows(sql, [digest])

    def original_of(self, capture_id: str) -> str | None:
        sql = "SELECT original FROM captures WHERE id = ?"
        original: str | None = self._database.value(sql, [capture_id])
        return original

    def revisits_of(self, ids: Collection[str]) -> list[str]:
        sql = f"SELECT id FROM captures WHERE original != id AND original {IN_LIST} ORDER BY time"
        return self._database.column(sql, [listed(ids)])

    def unresolved(self) -> list[str]:
        """The ids of the revisits whose original is not in the archive, oldest first."""
        return self._database.column("SELECT id FROM captures WHERE original IS NULL ORDER BY time")

    def remove(self, ids: Collection[str]) -> None:
        """Drop captures. Their bytes stay in the files until those are compacted."""
        removed = [listed(ids)]
        with self._database.transaction():
            self._database.execute(
                f"""UPDATE files SET has_waste = 1
                    WHERE name IN (SELECT file FROM captures WHERE id {IN_LIST})""",
                removed,
            )
            self._database.execute(
                f"UPDATE captures SET original = NULL WHERE original != id AND original {IN_LIST}",
                removed,
            )
            self._database.execute(f"DELETE FROM captures WHERE id {IN_LIST}", removed)

    def demote(self, visit_ids: Collection[str]) -> None:
        """Remove these from the visits. They stay as captures."""
        sql = f"DELETE FROM visits WHERE id {IN_LIST}"
        self._database.execute(sql, [listed(visit_ids)])

    def file_sizes(self) -> dict[str, int]:
        return {row["name"]: row["size"] for row in self._database.rows("SELECT * FROM files")}

    def set_file_size(self, name: str, size: int) -> None:
        self._database.execute(
            "INSERT INTO files VALUES (?1, ?2, 0) ON CONFLICT DO UPDATE SET size = ?2", [name, size]
        )

    def mark_wasteful(self, name: str) -> None:
        """Mark a file for compaction, since it holds bytes that the catalog does not list."""
        self._database.execute("UPDATE files SET has_waste = 1 WHERE name = ?", [name])

    def wasteful_files(self) -> list[str]:
        return self._database.column("SELECT name FROM files WHERE has_waste ORDER BY name")

    def contents(self, name: str) -> dict[str, Location]:
        """The location of each capture in a file, by id, in the file's order."""
        sql = "SELECT id, file, offset, length FROM captures WHERE file = ? ORDER BY offset"
        return {row[0]: Location(*row[1:]) for row in self._database.rows(sql, [name])}

    def move(self, name: str, locations: Sequence[Location]) -> None:
        """Point a file's captures, in their order, at their places in its rewritten copy."""
        with self._database.transaction():
            sql = "SELECT serial FROM captures WHERE file = ? ORDER BY offset"
            moves = zip(self._database.column(sql, [name]), locations, strict=True)
            self._database.execute_many(
                "UPDATE captures SET file = ?, offset = ? WHERE serial = ?",
                [(new.file, new.offset, serial) for serial, new in moves],
            )
            self.set_file_size(locations[-1].file, locations[-1].end)

    def drop_file(self, name: str) -> None:
        with self._database.transaction():
            self.remove(self.contents(name))
            self._database.execute("DELETE FROM files WHERE name = ?", [name])

    def _enter_capture(self, stored: Exchange, location: Location) -> dict[str, Any]:
        row = row_of(stored)
        row["file"], row["offset"], row["length"] = location
        original = revisits.find_original(self._database, stored) if stored.revisit_of else None
        if original:
            row |= _inherited(stored, original)
        row |= flags_of(stored, row, original)
        serial = row["serial"] = self._database.value(_upsert(tuple(row)), list(row.values()))
        for alias in stored.aliases:
            sql = "INSERT OR IGNORE INTO aliases VALUES (?, ?)"
            self._database.execute(sql, [serial, revisits.alias_hash(alias)])
        enter_uses(self._database, stored, serial)
        return row

    def _enter_visits(self, rows: list[dict[str, Any]]) -> None:
        if rows:
            known = self.visits_among(row["id"] for row in rows)
            new = [row for row in rows if row["id"] not in known]
            self._database.execute_many(
                "INSERT INTO visits VALUES (?, ?, ?, ?)",
                [(row["id"], page_key(row["url"]), row["time"], row["host"]) for row in new],
            )
            self._tasks.add("words", [row["id"] for row in new])


@cache
def _upsert(columns: tuple[str, ...]) -> str:
    changes = ", ".join(f"{name} = excluded.{name}" for name in columns if name != "id")
    return f"""INSERT INTO captures ({", ".join(columns)}) VALUES ({", ".join("?" * len(columns))})
               ON CONFLICT (id) DO UPDATE SET {changes} RETURNING serial"""


def _is_visit(row: dict[str, Any]) -> bool:
    if row["kind"] or row["part_of"] == row["id"]:
        return True
    if row["part_of"] and row["media_type"] != pages.PDF_TYPE:
        return False
    return bool(row["size"]) and pages.is_page(as_capture(row | {"page": None}))


def row_of(stored: Exchange) -> dict[str, Any]:
    """The columns of `captures` that follow from an exchange alone, except its flags."""
    headers, event = stored.response_headers, stored.event or Event("")
    key = resource_key(stored.url)
    request, host = stored.request_headers, host_of(stored.url)
    destination = pages.destination(request)
    if stored.event:  # its record keeps no other header
        request = Headers([("Referer", request.get("referer"))])
    origin = request.get("origin") if destination not in ("document", "") else ""
    referrer = resolve(request.get("referer") or origin)
    is_redirect = 300 <= stored.status < 400 and headers.get("location")
    target = resolve(headers.get("location"), stored.url) if is_redirect else None
    range_start, range_total = ranges.part_of(stored) or (None, None)
    return {
        "id": stored.id,
        "url": stored.url,
        "key": key,
        "key_tag": short_hash(key),
        "host": host,
        "reversed_host": reversed_host(host),
        "time": to_micros(stored.time),
        "method": stored.method,
        "request_digest": stored.request_digest,
        "source": stored.source,
        "is_signed_in": stored.is_signed_in,
        "destination": destination,
        "fetch_site": request.get("sec-fetch-site"),
        "referrer": resource_key(referrer) if referrer else "",
        "status": stored.status,
        "media_type": stored.media_type or _sniffed_type(stored.body),
        "etag": headers.get("etag").removeprefix("W/"),
        "redirect": resource_key(target) if target else None,
        "digest": "" if stored.revisit_of else stored.body_digest,
        "size": len(stored.body),
        "truncated": bool(stored.truncated),
        "original": None if stored.revisit_of else stored.id,
        "has_head": stored.status not in (0, 304),
        "range_start": range_start,
        "range_total": range_total,
        "part_of": stored.visit or None,
        "kind": event.kind,
        "about": event.about or None,
        "also_about": event.also_about or None,
    }


def flags_of(
    stored: Exchange, row: dict[str, Any], original: sqlite3.Row | None
) -> dict[str, bool]:
    """A capture's boolean columns. A revisit has no body, so some come from its original."""
    media_type, destination = row["media_type"], row["destination"]
    is_referrer = pages.is_referrer(stored, media_type, destination)
    hides_referrer = bool(
        original and original["host"] == row["host"] and original["hides_referrer"]
    ) or (media_type in pages.HTML_TYPES and pages.hides_referrer(stored))
    return {
        "is_referrer": is_referrer,
        "hides_referrer": is_referrer and hides_referrer,
        "is_code": pages.is_shared_code(stored, media_type, destination),
        "is_download": row["status"] == 200 and pages.is_download(stored, media_type, destination),
    }


def _inherited(revisit: Exchange, original: sqlite3.Row) -> dict[str, Any]:
    """The columns that a revisit takes from its original."""
    names = ["digest", "size", "truncated"]
    if revisit.status in (0, 304):
        names += ["status", "media_type", "etag", "redirect"]
    elif not revisit.media_type:
        names += ["media_type"]
    return {"original": original["id"]} | {name: original[name] for name in names}


def _sniffed_type(body: bytes) -> str:
    """`text/html` if an unlabelled body starts like a page, as browsers guess; else empty."""
    start = body[:512].lstrip().lower()
    return "text/html" if start.startswith((b"<!doctype html", b"<html")) else ""
