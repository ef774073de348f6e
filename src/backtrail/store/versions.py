"""Which version each visit saw, and what that version embeds."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from backtrail.page.model import Rendition
from backtrail.page.urls import resource_key
from backtrail.store.database import Database
from backtrail.store.digests import tag_of, tags_in
from backtrail.store.entries import Visit
from backtrail.store.renditions import Renditions
from backtrail.store.sql import IN_LIST, SECOND, listed, to_micros

_SCANNED_AT_ONCE = 2000
_FRAME_DELAY = 60 * SECOND


def version_id(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:20]


def resource_tags(urls: Iterable[str]) -> set[bytes]:
    return {tag_of(resource_key(url)) for url in urls}


class Versions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.renditions = Renditions(database)

    def record(
        self, visit_id: str, version: str, rendition: Rendition, resources: set[bytes]
    ) -> None:
        with self._database.transaction():
            earlier = self.version_of(visit_id)
            self.renditions.put(version, rendition)
            number = self._database.value(
                """INSERT INTO versions (version, has_title) VALUES (?1, ?2)
                   ON CONFLICT DO UPDATE SET has_title = ?2 RETURNING number""",
                [version, bool(rendition.title)],
            )
            self._database.execute("INSERT OR REPLACE INTO shown VALUES (?, ?)", [visit_id, number])
            embedded = sorted(resources.union(self._tags_embedded_by(visit_id) or ()))
            self._database.execute(
                "INSERT OR REPLACE INTO embeds VALUES (?, ?)", [number, b"".join(embedded)]
            )
            self._database.execute_many(
                "INSERT OR IGNORE INTO frames VALUES (?, ?)",
                [(number, frame) for frame in resource_tags(rendition.frames)],
            )
            if earlier and earlier != version:
                self.prune([earlier])

    def version_of(self, visit_id: str) -> str | None:
        sql = "SELECT version FROM shown JOIN versions USING (number) WHERE visit = ?"
        version: str | None = self._database.value(sql, [visit_id])
        return version

    def rendition_of(self, visit_id: str) -> Rendition | None:
        version = self.version_of(visit_id)
        return self.renditions.get(version) if version else None

    def visits_of(self, version: str, limit: int) -> list[str]:
        sql = "SELECT visit FROM shown JOIN versions USING (number) WHERE version = ? LIMIT ?"
        return self._database.column(sql, [version, limit])

    def of_pages(self, pages: Collection[str]) -> list[str]:
        return self._database.column(
            f"""SELECT DISTINCT version FROM visits JOIN shown ON visit = id
                JOIN versions USING (number) WHERE page {IN_LIST}""",
            [listed(pages)],
        )

    def titles(self, visit_ids: Collection[str]) -> dict[str, str]:
        sql = f"SELECT visit, version FROM shown JOIN versions USING (number) WHERE visit {IN_LIST}"
        rows = self._database.rows(sql, [listed(visit_ids)])
        return {visit: self.renditions.title(version) for visit, version in rows}

    def untitled_visits(self) -> list[str]:
        """Among them are all those whose text is not kept."""
        sql = "SELECT visit FROM versions JOIN shown USING (number) WHERE NOT has_title"
        return self._database.column(sql)

    def embedded_by(self, visit_id: str) -> list[str] | None:
        """The captured keys that any rendition of its version embeds. None if it is unread."""
        if (tags := self._tags_embedded_by(visit_id)) is None:
            return None
        sql = "SELECT key FROM captures WHERE key_tag = ? LIMIT 1"
        return [key for tag in tags for key in self._database.column(sql, [tag])]

    def embedders(self, keys: Collection[str], but: Collection[str]) -> dict[str, list[int]]:
        """For each resource key, when it was embedded by a visit that is not among `but`."""
        by_tag = {tag_of(key): key for key in keys}
        embedded = dict(self._embedding(set(by_tag))) if keys else {}
        rows = self._database.rows(
            f"""SELECT number, time FROM shown JOIN captures ON id = visit
                WHERE number {IN_LIST} AND visit NOT {IN_LIST}""",
            [listed(embedded), listed(but)],
        )
        times = defaultdict(list)
        for number, time in rows:
            for tag in embedded[number]:
                times[by_tag[tag]].append(time)
        return dict(times)

    def frames_among_visits(self, visit: Visit, rendition: Rendition) -> list[str]:
        """Visits that turn out to be frames: this one's, or this one itself.

        Without Sec-Fetch-Dest a frame is requested just like a page. Only its parent tells.
        """
        time = to_micros(visit.time)
        frames: list[str] = self._database.column(
            f"""SELECT id FROM captures JOIN visits USING (id)
                WHERE key {IN_LIST} AND time BETWEEN ? AND ? AND destination = '' AND page != ?
                  AND media_type != 'application/pdf'""",
            [
                json.dumps([resource_key(url) for url in rendition.frames]),
                time,
                time + _FRAME_DELAY,
                visit.page,
            ],
        )
        is_framed = self._database.value(
            """SELECT 1 FROM frames JOIN shown USING (number) JOIN captures ON id = visit
                WHERE resource = :resource AND key != :key
                  AND time BETWEEN :time - :delay AND :time AND EXISTS (
                      SELECT 1 FROM captures
                      WHERE id = :id AND destination = '' AND media_type != 'application/pdf'
                  )""",
            {
                "resource": tag_of(resource_key(visit.url)),
                "key": resource_key(visit.url),
                "time": time,
                "delay": _FRAME_DELAY,
                "id": visit.id,
            },
        )
        return [visit.id] if is_framed else frames

    def prune(self, versions: Collection[str] | None = None) -> None:
        """Drop those of `versions`, or of all, that no visit shows any more."""
        among = "" if versions is None else f"version {IN_LIST} AND"
        with self._database.transaction():
            for version in self._database.column(
                f"""DELETE FROM versions WHERE {among}
                    NOT EXISTS (SELECT 1 FROM shown WHERE number = versions.number)
                    RETURNING version""",
                [] if versions is None else [listed(versions)],
            ):
                self.renditions.remove(version)

    def clear(self) -> None:
        with self._database.transaction():
            self._database.execute("DELETE FROM shown")
            self._database.execute("DELETE FROM versions")
            self.renditions.clear()

    def _tags_embedded_by(self, visit_id: str) -> list[bytes] | None:
        sql = "SELECT resources FROM shown JOIN embeds USING (number) WHERE visit = ?"
        packed = self._database.value(sql, [visit_id])
        return None if packed is None else tags_in(packed)

    def _embedding(self, wanted: set[bytes]) -> Iterator[tuple[int, set[bytes]]]:
        """The versions that embed any of `wanted`, and which."""
        sql, number = "SELECT * FROM embeds WHERE number > ? ORDER BY number LIMIT ?", 0
        while rows := self._database.rows(sql, [number, _SCANNED_AT_ONCE]):
            for number, resources in rows:
                if found := wanted.intersection(tags_in(resources)):
                    yield number, found
