"""Logs queries, clicks and outcomes: in the game, and in real searches if the user opts in."""

import json
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from backtrail.core import Core
from backtrail.game.interface import SearchLogInterface, Tally
from backtrail.search.results import Result
from backtrail.store.erasure import Erasure
from backtrail.store.sql import IN_LIST, listed

REAL = "real"

_ROUND_GAP_SECONDS = 300
_LONGEST_QUERY = 1000


@dataclass(frozen=True, slots=True)
class Round:
    """One attempt to find a page, in the game or in a real search, with its queries."""

    id: int
    kind: str
    visit: str
    url: str
    outcome: str
    queries: list[str]


class SearchLog(SearchLogInterface):
    def __init__(self, core: Core) -> None:
        self._settings = core.settings

    def keeps_real_searches(self) -> bool:
        return bool(self._settings.value("SELECT 1 FROM keeps_real_searches"))

    def keep_real_searches(self, is_wanted: bool) -> None:
        start = "INSERT OR IGNORE INTO keeps_real_searches VALUES (1)"
        self._settings.execute(start if is_wanted else "DELETE FROM keeps_real_searches")

    def begin(self, kind: str, visit: str | None = None, url: str | None = None) -> int:
        sql = "INSERT INTO rounds (kind, visit, url) VALUES (?, ?, ?) RETURNING id"
        return int(self._settings.value(sql, [kind, visit, url]))

    def round(self, round_id: int) -> Round | None:
        sql = "SELECT text FROM queries WHERE round = ? ORDER BY id"
        for row in self._settings.rows("SELECT * FROM rounds WHERE id = ?", [round_id]):
            return Round(**row, queries=self._settings.column(sql, [round_id]))
        return None

    def end(self, round_id: int, outcome: str) -> None:
        sql = "UPDATE rounds SET outcome = ? WHERE id = ? AND outcome = ''"
        self._settings.execute(sql, [outcome, round_id])

    def log_query(self, round_id: int, query: str, results: Sequence[Result]) -> None:
        shown = json.dumps([result.visit_id for result in results])
        self._settings.execute(
            "INSERT INTO queries (round, text, time, shown) VALUES (?, ?, ?, ?)",
            [round_id, query.strip()[:_LONGEST_QUERY], time.time(), shown],
        )

    def log_click(self, round_id: int, visit: str) -> None:
        sql = (
            "INSERT INTO clicks SELECT id, ? FROM queries WHERE round = ? ORDER BY id DESC LIMIT 1"
        )
        self._settings.execute(sql, [visit, round_id])

    def log_real_search(self, query: str, results: Sequence[Result]) -> int | None:
        """Log a search, if the user opted in, and return its round.

        Queries in quick succession are one round, until a result is opened.
        """
        if not (query.strip() and self.keeps_real_searches()):
            return None
        with self._settings.transaction():
            latest = self._settings.rows(
                """SELECT round, text, outcome FROM queries JOIN rounds ON rounds.id = round
                   WHERE kind = ? AND time > ? ORDER BY queries.id DESC LIMIT 1""",
                [REAL, time.time() - _ROUND_GAP_SECONDS],
            )
            search_id, last_query, outcome = latest[0] if latest else (0, "", "")
            if last_query != query.strip():
                search_id = self.begin(REAL) if outcome or not search_id else search_id
                self.log_query(search_id, query, results)
            return int(search_id)

    def log_real_click(self, search_id: int, visit: str, url: str) -> None:
        """Log an opened result. The last one counts as the page that was sought."""
        self.log_click(search_id, visit)
        sql = "UPDATE rounds SET visit = ?, url = ?, outcome = 'found' WHERE id = ?"
        self._settings.execute(sql, [visit, url, search_id])

    def tallies(self) -> list[Tally]:
        rows = self._settings.rows(
            """SELECT kind, count(*), sum(outcome = 'found'),
                      sum((SELECT count(*) FROM queries WHERE round = rounds.id)),
                      sum((SELECT count(*) FROM clicks JOIN queries ON queries.id = query
                           WHERE round = rounds.id))
               FROM rounds WHERE outcome != '' OR kind = ? GROUP BY kind ORDER BY kind""",
            [REAL],
        )
        return [Tally(*row) for row in rows]

    def query_set(self) -> str:
        rows = self._settings.rows(
            """SELECT text AS query, url, kind FROM queries JOIN rounds ON rounds.id = round
               WHERE url IS NOT NULL ORDER BY queries.id"""
        )
        return "".join(json.dumps(dict(row), ensure_ascii=False) + "\n" for row in rows)

    def clear(self) -> None:
        self._settings.execute("DELETE FROM rounds")
        self._settings.scrub()

    def queries(self) -> list[tuple[int, str, datetime]]:
        """Every query, with its round and its time."""
        rows = self._settings.rows("SELECT round, text, time FROM queries")
        return [(key, text, datetime.fromtimestamp(when, UTC)) for key, text, when in rows]

    def touched_by(self, erasure: Erasure) -> list[int]:
        """The rounds that sought, listed or opened an erased visit."""
        return self._settings.column(
            f"""SELECT id FROM rounds WHERE visit {IN_LIST}
                UNION SELECT round FROM queries, json_each(shown) AS listed
                WHERE listed.value {IN_LIST}
                UNION SELECT round FROM queries JOIN clicks ON query = id WHERE visit {IN_LIST}""",
            [listed(erasure.visits)] * 3,
        )

    def erase(self, rounds: Iterable[int]) -> None:
        self._settings.execute(f"DELETE FROM rounds WHERE id {IN_LIST}", [listed(rounds)])
