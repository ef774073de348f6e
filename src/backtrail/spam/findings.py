"""The signs of spam in archived pages. Derived: inspecting them again makes it anew."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import NamedTuple

from backtrail.core import Core
from backtrail.spam.schema import FINDINGS
from backtrail.store.sql import IN_LIST, listed

TASK = "spam"


class Finding(NamedTuple):
    evidence: str = ""  # in its blocks
    is_flagged: bool = False  # by the model


class Findings:
    def __init__(self, core: Core) -> None:
        inspect_all = partial(core.archive.tasks.add_every_visit, TASK)
        self._database = core.open_derived("spam", FINDINGS, inspect_all)

    def all(self) -> dict[str, Finding]:
        """The findings by visit. Visits without any are left out."""
        rows = self._database.rows("SELECT * FROM findings")
        return {key: Finding(evidence, bool(is_flagged)) for key, evidence, is_flagged in rows}

    def with_evidence(self, visit_ids: Collection[str]) -> set[str]:
        sql = f"SELECT visit FROM findings WHERE visit {IN_LIST} AND evidence != ''"
        return set(self._database.column(sql, [listed(visit_ids)]))

    def put(self, findings: Mapping[str, Finding]) -> None:
        with self._database.transaction():
            self.remove(findings)
            self._database.execute_many(
                "INSERT INTO findings VALUES (?, ?, ?)",
                [(key, *finding) for key, finding in findings.items() if any(finding)],
            )

    def remove(self, visit_ids: Collection[str]) -> None:
        self._database.execute(f"DELETE FROM findings WHERE visit {IN_LIST}", [listed(visit_ids)])

    def clear(self) -> None:
        self._database.execute("DELETE FROM findings")

    def scrub(self) -> None:
        self._database.scrub()
