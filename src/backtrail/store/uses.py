"""Which visit used which capture. Replay, export and erasure all read this."""

from collections import defaultdict
from collections.abc import Callable, Collection

from backtrail.store.database import Database
from backtrail.store.entries import Capture, Visit
from backtrail.store.exchange import Exchange
from backtrail.store.inference.linker import Linker
from backtrail.store.schema import SELECT_CAPTURES, as_capture
from backtrail.store.sql import IN_LIST, listed
from backtrail.store.use_index import (
    CACHED,
    CACHED_EVENT,
    IS_EMBEDDED_TEXT,
    LOADED,
    POSSIBLE,
    decode_cached,
)

# A request that another tab more likely sent must not leave in this page's export.
_IS_NEEDED = f"""(uses.how > {POSSIBLE} OR NOT EXISTS (
    SELECT 1 FROM uses AS other WHERE other.capture = uses.capture AND other.how > {POSSIBLE}
))"""
# A snapshot that was joined to a response is an event of that visit, and brings its uses along.
_OF_VISIT = "uses.visit IN (SELECT serial FROM captures WHERE id = ?1 OR about = ?1)"
_MOST_EMBEDDED = 500  # a stream's captions come in many parts


class Uses:
    def __init__(self, database: Database, linker: Linker, read: Callable[[str], Exchange]) -> None:
        self._database = database
        self._linker = linker
        self._read = read

    def needed_by(self, visit_ids: Collection[str]) -> set[str]:
        """The captures that these visits need to stand alone: their own, events and resources."""
        self._linker.catch_up()
        return set(
            self._database.column(
                f"""WITH own AS (
                        SELECT serial, id FROM captures WHERE id {IN_LIST}
                        UNION SELECT serial, id FROM captures WHERE about {IN_LIST}
                    )
                    SELECT id FROM own UNION SELECT used.id FROM own
                    CROSS JOIN uses ON visit = own.serial
                    CROSS JOIN captures AS used ON used.serial = capture WHERE {_IS_NEEDED}""",
                [listed(visit_ids)] * 2,
            )
        )

    def users_of(self, capture_ids: Collection[str]) -> dict[str, set[str]]:
        """For each of these captures that any visit needs, the ids of those visits."""
        self._linker.catch_up()
        users = defaultdict(set)
        for capture_id, visit_id in self._database.rows(
            f"""SELECT used.id, coalesce(user.about, user.id) FROM captures AS used
                CROSS JOIN uses ON capture = used.serial
                CROSS JOIN captures AS user ON user.serial = visit
                WHERE used.id {IN_LIST} AND {_IS_NEEDED}
                UNION ALL SELECT id, coalesce(about, id) FROM captures LEFT JOIN visits USING (id)
                WHERE id {IN_LIST} AND coalesce(about, page) IS NOT NULL""",
            [listed(capture_ids)] * 2,
        ):
            users[capture_id].add(visit_id)
        return dict(users)

    def borrowed_by(self, visit_ids: Collection[str]) -> dict[str, str]:
        """The captures that these visits need but did not load, each with its first user."""
        return self._database.pairs(
            f"""SELECT used.id, coalesce(user.about, user.id), min(user.time) FROM captures AS user
                CROSS JOIN uses ON visit = user.serial
                CROSS JOIN captures AS used ON used.serial = capture
                WHERE user.id {IN_LIST} AND how > {POSSIBLE}
                AND used.id NOT IN (SELECT id FROM visits)
                GROUP BY used.id HAVING NOT total(how & {LOADED})""",
            [listed(visit_ids)],
        )

    def catch_up_on(self, visit: Visit) -> None:
        """Finish inferring one visit's uses. Call it before `how` or `captures`."""
        self._linker.catch_up(visit.time)

    def how(self, visit_id: str, capture_id: str) -> int:
        """How a visit used a capture, as the bits that `use_index` names; 0 if it did not."""
        sql = f"""SELECT max(how) FROM uses
                  WHERE {_OF_VISIT} AND capture = (SELECT serial FROM captures WHERE id = ?2)"""
        return int(self._database.value(sql, [visit_id, capture_id]) or 0)

    def captures(self, visit_id: str) -> list[Capture]:
        """The captures that a visit used or may have used."""
        sql = f"{SELECT_CAPTURES} WHERE serial IN (SELECT capture FROM uses WHERE {_OF_VISIT})"
        return list(map(as_capture, self._database.rows(sql, [visit_id])))

    def embedded_in(self, visit_id: str) -> list[Capture]:
        """A visit's frames and captions, oldest first."""
        sql = f"""{SELECT_CAPTURES} WHERE serial IN (
                      SELECT capture FROM uses WHERE how > {POSSIBLE} AND {_OF_VISIT}
                  ) AND {IS_EMBEDDED_TEXT} ORDER BY time, id LIMIT {_MOST_EMBEDDED}"""
        return list(map(as_capture, self._database.rows(sql, [visit_id])))

    def visits_showing(self, capture_ids: Collection[str]) -> list[str]:
        """The visits whose text or thumbnail is taken from any of these."""
        return self._database.column(
            f"""SELECT DISTINCT coalesce(about, id) FROM captures WHERE serial IN (
                    SELECT visit FROM uses WHERE how > {POSSIBLE} AND capture IN (
                        SELECT serial FROM captures WHERE id {IN_LIST} AND {IS_EMBEDDED_TEXT}
                    )
                ) UNION SELECT about FROM captures WHERE id {IN_LIST} AND kind = 'screenshot'""",
            [listed(capture_ids)] * 2,
        )

    def is_known(self, visit_id: str) -> bool:
        """Whether the browser itself said what this visit used."""
        sql = "SELECT part_of = id FROM captures WHERE id = ?"
        return bool(self._database.value(sql, [visit_id]))

    def stored_for(self, visit_id: str) -> list[str]:
        """The ids of a visit's own record, if it has arrived, and of those that name it."""
        sql = "SELECT id FROM captures WHERE id = ?1 OR part_of = ?1 OR about = ?1"
        return self._database.column(sql, [visit_id])

    def stored_within(self, frames: Collection[str]) -> list[str]:
        """The ids of the records that were loaded within any of these frames."""
        sql = f"""SELECT DISTINCT id FROM frame_parts CROSS JOIN captures ON serial = capture
                  WHERE frame {IN_LIST}"""
        return self._database.column(sql, [listed(frames)])

    def withdraw(self, record_ids: Collection[str]) -> None:
        """Delete the uses that only these records state, so that nothing is spared for them."""
        self._linker.catch_up()
        database, ids, withdrawn = self._database, listed(record_ids), set(record_ids)
        own = f"SELECT serial FROM captures WHERE id {IN_LIST}"
        with database.transaction():
            sql = f"SELECT DISTINCT part_of FROM captures WHERE id {IN_LIST}"
            for visit_id in database.column(sql, [ids]):
                stored = set(self.stored_for(visit_id))
                unused = self._used_by(stored & withdrawn) - self._used_by(stored - withdrawn)
                # A frame's text stays the visit's until it is erased, which has that read again.
                database.execute(
                    f"""DELETE FROM uses WHERE visit = (SELECT serial FROM captures WHERE id = ?)
                        AND capture IN ({own} AND NOT ({IS_EMBEDDED_TEXT}))""",
                    [visit_id, listed(unused)],
                )
            # Or the linker would find again that their markup and styles name those files.
            database.execute(
                f"""DELETE FROM mentions WHERE capture IN ({own}) AND NOT EXISTS (
                        SELECT 1 FROM uses WHERE capture = mentions.capture AND how & {CACHED}
                    )""",
                [ids],
            )

    def _used_by(self, record_ids: set[str]) -> set[str]:
        """These records, and the copies that the `cached` events among them list."""
        sql = f"SELECT id FROM captures WHERE id {IN_LIST} AND +kind = ?"
        events = self._database.column(sql, [listed(record_ids), CACHED_EVENT])
        return record_ids.union(*(decode_cached(self._read(each).body) for each in events))
