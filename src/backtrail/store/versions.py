"""Which version each visit saw."""

import hashlib
import json
from collections.abc import Collection, Mapping

from backtrail.page.model import Rendition
from backtrail.store.database import Database
from backtrail.store.renditions import Renditions
from backtrail.store.sql import IN_LIST, listed


def version_id(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:20]


class Versions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.renditions = Renditions(database)

    def record(self, visit_id: str, version: str, rendition: Rendition) -> None:
        self.record_all({visit_id: version}, {version: rendition})

    def record_all(self, shown: Mapping[str, str], renditions: Mapping[str, Rendition]) -> None:
        """Store which version each visit showed (`shown`), and each version's rendition."""
        with self._database.transaction():
            earlier = {*self.versions_of(shown).values()} - renditions.keys()
            self.renditions.put_all(renditions)
            self._database.execute_many(
                """INSERT INTO versions (version, has_title) VALUES (?1, ?2)
                   ON CONFLICT DO UPDATE SET has_title = ?2""",
                [(version, bool(rendition.title)) for version, rendition in renditions.items()],
            )
            self._database.execute(
                """INSERT OR REPLACE INTO shown SELECT key, number FROM json_each(?)
                   CROSS JOIN versions ON version = value""",
                [json.dumps(shown)],
            )
            if earlier:
                self.prune(earlier)

    def unrecord(self, visit_ids: Collection[str]) -> None:
        """Detach these visits from their versions. `prune` then drops what only they showed."""
        self._database.execute(f"DELETE FROM shown WHERE visit {IN_LIST}", [listed(visit_ids)])

    def version_of(self, visit_id: str) -> str | None:
        sql = "SELECT version FROM shown JOIN versions USING (number) WHERE visit = ?"
        version: str | None = self._database.value(sql, [visit_id])
        return version

    def versions_of(self, visit_ids: Collection[str]) -> dict[str, str]:
        sql = f"SELECT visit, version FROM shown JOIN versions USING (number) WHERE visit {IN_LIST}"
        return self._database.pairs(sql, [listed(visit_ids)])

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
        shown = self.versions_of(visit_ids)
        titles = self.renditions.titles(shown.values())
        return {visit: titles.get(version, "") for visit, version in shown.items()}

    def title_of(self, visit_id: str) -> str:
        return self.titles([visit_id]).get(visit_id, "")

    def untitled_visits(self) -> list[str]:
        """The visits without a title, which include all that a rule keeps out of the index."""
        sql = "SELECT visit FROM versions CROSS JOIN shown USING (number) WHERE NOT has_title"
        return self._database.column(sql)

    def prune(self, versions: Collection[str] | None = None) -> None:
        """Delete the versions, among these or all, that no visit shows any more."""
        # EXCEPT steps through two indexes side by side, where NOT EXISTS would seek for each.
        unshown = (
            "number IN (SELECT number FROM versions EXCEPT SELECT number FROM shown ORDER BY 1)"
        )
        if versions is not None:
            unshown = f"""version {IN_LIST}
                          AND NOT EXISTS (SELECT 1 FROM shown WHERE number = versions.number)"""
        with self._database.transaction():
            pruned = self._database.column(
                f"DELETE FROM versions WHERE {unshown} RETURNING version",
                [] if versions is None else [listed(versions)],
            )
            self.renditions.remove(pruned)

    def clear(self) -> None:
        with self._database.transaction():
            self._database.execute("DELETE FROM shown")
            self._database.execute("DELETE FROM versions")
            self.renditions.clear()
