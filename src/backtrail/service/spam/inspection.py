"""Looks archived pages over for spam, and ranks down what is, or seems to be."""

from collections.abc import Callable, Collection
from contextlib import closing
from typing import NamedTuple

from backtrail.archive.archive import Archive
from backtrail.archive.entries import Visit
from backtrail.archive.exchange import Source
from backtrail.archive.pages import HTML_TYPES
from backtrail.archive.schema import IN_LIST, from_micros, listed
from backtrail.errors import BacktrailError
from backtrail.service.background.pipeline import Stage
from backtrail.service.background.worker import Worker, outcome
from backtrail.service.core import Core
from backtrail.service.opening.home import Home
from backtrail.service.spam.reports import Suspect
from backtrail.spam.evidence import evidence_against
from backtrail.spam.gate import SUSPECTED, Gate

_SCHEMA = """
CREATE TABLE IF NOT EXISTS spam_findings (
    visit TEXT PRIMARY KEY REFERENCES visits ON DELETE CASCADE,
    evidence TEXT NOT NULL, is_flagged INTEGER NOT NULL
) WITHOUT ROWID;
"""
_VISITS = "visits JOIN captures USING (id) LEFT JOIN spam_findings ON visit = id"
_BATCH = 200
_KNOWN_WEIGHT = 0.1
_SUSPECT_WEIGHT = 0.3


class Finding(NamedTuple):
    evidence: str = ""  # in its blocks
    is_flagged: bool = False  # by the model


class Inspection(Stage):
    name = "spam"
    activity = "Looking for spam"
    niceness = 10

    def __init__(
        self, core: Core, gate: Callable[[], Gate], on_done: Callable[[Gate], None]
    ) -> None:
        self._core = core
        self._database = core.archive.database
        self._gate = gate
        self._on_done = on_done
        self._database.define(_SCHEMA)

    def pending(self) -> int:
        return self._core.archive.tasks.count(self.name)

    def step(self, worker: Worker) -> bool:
        archive = self._core.archive
        if not (ids := archive.tasks.next(self.name, _BATCH)):
            return False
        versions = {key: archive.versions.version_of(key) for key in ids}
        pages = [
            visit
            for visit in archive.catalog.visits(ids)
            if visit.media_type in HTML_TYPES and visit.source is not Source.HISTORY
        ]
        gate = Gate(model=self._gate().model)
        findings = worker.insist(_inspect_all, self._core.home, pages, gate) if pages else {}
        with self._core.indexer.lock:
            # One that was forgotten, or whose text changed meanwhile, is not settled by this.
            ids = [key for key in ids if archive.versions.version_of(key) == versions[key]]
            ids = [visit.id for visit in archive.catalog.visits(ids)]
            self._store({key: findings.get(key, Finding()) for key in ids})
            archive.tasks.finish(self.name, ids)
        self._on_done(gate)
        return True

    def clear(self) -> None:
        self._database.execute("DELETE FROM spam_findings")

    def reweigh(self, before: Gate, after: Gate) -> None:
        """Rank anew the pages of every host about which the two disagree."""
        hosts = self._database.column("SELECT DISTINCT host FROM visits JOIN captures USING (id)")
        changed = [host for host in hosts if before.label(host) != after.label(host)]
        with self._core.indexer.lock:
            if weights := self._weights("host", changed):
                self._core.engine.weigh("spam", weights)

    def suspects(self) -> tuple[list[Suspect], list[Suspect]]:
        """The latest page of each unmarked host: those flagged, and those with evidence."""
        flagged: dict[str, Suspect] = {}
        proposed: dict[str, Suspect] = {}
        gate = self._gate()
        for host, key, url, micros, evidence in self._database.rows(
            """SELECT host, id, url, time, evidence FROM spam_findings CROSS JOIN captures
               ON id = visit ORDER BY time DESC"""
        ):
            if not gate.label(host):
                suspect = Suspect(host, key, url, from_micros(micros), evidence or SUSPECTED)
                (proposed if evidence else flagged).setdefault(host, suspect)
        return [*flagged.values()], [*proposed.values()]

    def _store(self, findings: dict[str, Finding]) -> None:
        with self._database.transaction():
            earlier = self._database.column(
                f"DELETE FROM spam_findings WHERE visit {IN_LIST} RETURNING visit",
                [listed(findings)],
            )
            self._database.execute_many(
                "INSERT INTO spam_findings SELECT id, ?, ? FROM visits WHERE id = ?",
                [(*finding, key) for key, finding in findings.items() if any(finding)],
            )
        weights = self._weights("id", findings).items()
        if news := {key: weight for key, weight in weights if weight != 1 or key in earlier}:
            self._core.engine.weigh("spam", news)

    def _weights(self, column: str, values: Collection[str]) -> dict[str, float]:
        """A flag alone ranks nothing down: the model that raised it may be unproven."""
        gate, weights = self._gate(), {}
        sql = f"SELECT id, host, evidence FROM {_VISITS} WHERE {column} {IN_LIST}"
        for key, host, evidence in self._database.rows(sql, [listed(values)]):
            if label := gate.label(host):
                weights[key] = _KNOWN_WEIGHT if label.is_spam else 1.0
            else:
                weights[key] = _SUSPECT_WEIGHT if evidence else 1.0
        return weights


def _inspect_all(home: Home, visits: list[Visit], gate: Gate) -> dict[str, Finding]:
    with closing(Archive(home.path, home.key)) as archive:
        results = {visit.id: outcome(_inspect, archive, visit, gate) for visit in visits}
    return {key: found for key, found in results.items() if not isinstance(found, BacktrailError)}


def _inspect(archive: Archive, visit: Visit, gate: Gate) -> Finding:
    rendition = archive.versions.rendition_of(visit.id)
    evidence = evidence_against(visit.url, rendition) if rendition else ""
    if gate.model is None or visit.source is Source.IMPORTED:
        return Finding(evidence)
    head = archive.read(visit.id)
    return Finding(evidence, gate.suspects(head.ip, head.response_headers))
