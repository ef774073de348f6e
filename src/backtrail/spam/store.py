"""The spam tables in the settings: marks, blocklists, training rows, blocks and the model."""

import json
from array import array
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from backtrail.spam.blocklists import Blocklist
from backtrail.spam.gate import SpamGate
from backtrail.spam.models import Model
from backtrail.spam.samples import Sample
from backtrail.store.database import Database
from backtrail.store.exchange import Headers
from backtrail.store.sql import IN_LIST, listed

# A row is kept for each file that has it, and counts once.
_DISTINCT_SAMPLES = """(
    SELECT host, ip, headers, spam, max(rowid) AS newest FROM spam_samples GROUP BY 1, 2, 3, 4
)"""


class HostBlocks(NamedTuple):
    """The totals of one host's blocked pages."""

    host: str
    capture_id: str  # of the latest, like the reason
    reason: str
    pages: int
    size: int


class SpamStore:
    def __init__(self, settings: Database) -> None:
        self._settings = settings

    def gate(self) -> SpamGate:
        marks = self._settings.rows("SELECT host, spam FROM spam_marks ORDER BY rowid DESC")
        lists = self._settings.rows("SELECT * FROM spam_lists ORDER BY name")
        model = self._settings.value("SELECT model FROM spam_model")
        return SpamGate(
            {host: bool(spam) for host, spam in marks},
            tuple(Blocklist(name, array("q", one), array("q", two)) for name, one, two in lists),
            Model.from_json(model) if model else None,
        )

    def set_marks(self, marks: Mapping[str, bool | None]) -> None:
        """Set marks by host. None removes a mark."""
        self.unmark(marks)
        rows = [(host, is_spam) for host, is_spam in marks.items() if is_spam is not None]
        self._settings.execute_many("INSERT INTO spam_marks VALUES (?, ?)", rows)

    def unmark(self, hosts: Collection[str]) -> int:
        return self._delete("spam_marks", "host", hosts)

    def put_blocklist(self, blocklist: Blocklist) -> None:
        self._settings.execute(
            "INSERT OR REPLACE INTO spam_lists VALUES (?, ?, ?)",
            [blocklist.name, blocklist.listed.tobytes(), blocklist.excepted.tobytes()],
        )

    def add_samples(self, file: str, samples: Iterable[Sample]) -> None:
        self._settings.execute_many(
            "INSERT OR REPLACE INTO spam_samples VALUES (?, ?, ?, ?, ?)",
            ((file, s.host, s.ip, json.dumps(s.headers), s.is_spam) for s in samples),
        )

    def samples(self) -> list[Sample]:
        """The training rows, newest first."""
        sql = f"SELECT * FROM {_DISTINCT_SAMPLES} ORDER BY newest DESC"
        return [
            Sample(host, ip, Headers(map(tuple, json.loads(headers))), bool(spam))
            for host, ip, headers, spam, _ in self._settings.rows(sql)
        ]

    def files(self) -> dict[str, int]:
        """How many samples each labelled file gave."""
        return self._settings.pairs("SELECT file, count(*) FROM spam_samples GROUP BY file")

    def remove_file(self, name: str) -> bool:
        lists = self._delete("spam_lists", "name", [name])
        return bool(lists + self._delete("spam_samples", "file", [name]))

    def log_block(self, capture_id: str, host: str, reason: str, size: int) -> None:
        sql = "INSERT OR REPLACE INTO spam_blocks VALUES (?, ?, ?, ?)"
        self._settings.execute(sql, [capture_id, host, reason, size])

    def blocks(self) -> list[HostBlocks]:
        """The blocked pages by host, latest first."""
        rows = self._settings.rows(
            """SELECT host, capture, reason, count(*), sum(size), max(rowid) AS last
               FROM spam_blocks GROUP BY host ORDER BY last DESC"""
        )
        return [HostBlocks(*row[:-1]) for row in rows]

    def has_blocked(self, host: str) -> bool:
        return bool(self._settings.value("SELECT 1 FROM spam_blocks WHERE host = ?", [host]))

    def blocked_hosts(self, capture_ids: Collection[str], *, among: bool) -> set[str]:
        """The hosts of the blocked pages among these captures or, without `among`, outside them."""
        sql = f"SELECT host FROM spam_blocks WHERE (capture {IN_LIST}) = ?"
        return set(self._settings.column(sql, [listed(capture_ids), among]))

    def sampled_hosts(self) -> list[str]:
        return self._settings.column("SELECT DISTINCT host FROM spam_samples")

    def count_samples(self, hosts: Collection[str]) -> int:
        sql = f"SELECT count(*) FROM {_DISTINCT_SAMPLES} WHERE host {IN_LIST}"
        return int(self._settings.value(sql, [listed(hosts)]))

    def erase(self, capture_ids: Collection[str], hosts: Collection[str]) -> None:
        """Delete blocks and training rows, and the model, whose features quote headers."""
        self._delete("spam_blocks", "capture", capture_ids)
        self._delete("spam_samples", "host", hosts)
        self._settings.execute("UPDATE spam_model SET model = NULL, is_stale = 1")

    @property
    def is_stale(self) -> bool:
        return bool(self._settings.value("SELECT is_stale FROM spam_model"))

    @property
    def trained(self) -> int | None:
        """When training last ran, in microseconds; None if nothing was ever taught."""
        micros: int | None = self._settings.value("SELECT trained FROM spam_model")
        return micros

    def mark_model_stale(self) -> None:
        self._settings.execute(
            "INSERT INTO spam_model VALUES (1, NULL, 0, 1) ON CONFLICT DO UPDATE SET is_stale = 1"
        )

    def put_model(self, model: Model | None, trained: int) -> None:
        sql = "INSERT OR REPLACE INTO spam_model VALUES (1, ?, ?, 0)"
        self._settings.execute(sql, [model and model.to_json(), trained])

    def _delete(self, table: str, column: str, values: Collection[str]) -> int:
        sql = f"DELETE FROM {table} WHERE {column} {IN_LIST}"
        return self._settings.execute(sql, [listed(values)])
