"""The addresses that were pasted or uploaded and are not yet fetched. They outlast a restart."""

from collections.abc import Iterable

from backtrail.core import Core
from backtrail.page.urls import page_key
from backtrail.store.derived import DerivedSchema
from backtrail.store.eraser import ForgetRequest, Forgetter, Plan
from backtrail.store.erasure import Erasure
from backtrail.store.sql import IN_LIST, listed
from backtrail.ui.amounts import counted

_QUEUE = DerivedSchema(
    1,
    """CREATE TABLE queue (
           number INTEGER PRIMARY KEY AUTOINCREMENT, url TEXT UNIQUE, browser INTEGER NOT NULL
       )""",
)


class FetchQueue(Forgetter):
    """Stores the addresses that wait to be fetched, and drops those that a forget covers."""

    name = "fetch queue"

    def __init__(self, core: Core) -> None:
        self._database = core.open_derived("fetch-queue", _QUEUE)

    def add(self, urls: Iterable[str], *, browser: bool) -> None:
        with self._database.transaction():
            self._database.execute_many(
                """INSERT INTO queue (url, browser) VALUES (?1, ?2)
                   ON CONFLICT DO UPDATE SET browser = ?2""",
                [(url, browser) for url in urls],
            )

    def count(self) -> int:
        return int(self._database.value("SELECT count(*) FROM queue"))

    def waiting(self, *, browser: bool) -> list[str]:
        sql = "SELECT url FROM queue WHERE browser = ? ORDER BY number"
        return self._database.column(sql, [browser])

    def has(self, url: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM queue WHERE url = ?", [url]))

    def remove(self, url: str) -> None:
        self._database.execute("DELETE FROM queue WHERE url = ?", [url])

    def clear(self) -> None:
        self._database.execute("DELETE FROM queue")
        self._database.scrub()

    def plan(self, erasure: Erasure, request: ForgetRequest) -> Plan:
        pages = set() if request.is_expiry else set(erasure.pages)
        # An address has no words or time yet, so only a selection without them can name it.
        selections = [
            each
            for each in request.selections
            if not (each.query or each.since or each.until or each.visits is not None)
        ]
        numbers = [
            number
            for number, url in self._database.rows("SELECT number, url FROM queue")
            if page_key(url) in pages
            or request.is_skipped(url)
            or any(each.covers_address(url) for each in selections)
        ]
        note = f"{counted(len(numbers), 'link')} that you listed will not be fetched."
        return Plan([note], {"queue": numbers}) if numbers else Plan()

    def apply(self, erasure: Erasure, plan: Plan) -> None:
        sql = f"DELETE FROM queue WHERE number {IN_LIST}"
        self._database.execute(sql, [listed(plan.keys.get("queue", []))])
        self._database.scrub()  # also of the addresses that were fetched
