"""Checks archived pages for spam. Known spam is hidden, and suspected spam ranks lower."""

from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

from backtrail.core import Core
from backtrail.errors import BacktrailError
from backtrail.ingest.events import read_head
from backtrail.ingest.pipeline import Stage
from backtrail.ingest.worker import Worker, result_or_error
from backtrail.page.urls import host_of
from backtrail.search.enrichments import Enricher, Enrichment
from backtrail.search.indexing.indexer import Indexer
from backtrail.spam.evidence import evidence_against
from backtrail.spam.gate import SUSPECTED, SpamGate
from backtrail.spam.interface import Suspect
from backtrail.spam.schema import FINDINGS
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source
from backtrail.store.home import Home
from backtrail.store.pages import HTML_TYPES
from backtrail.store.sql import IN_LIST, listed
from backtrail.ui.hiding import SiteHider

SPAM_LABEL = "is:spam"

_BATCH = 200
_SUSPECT_WEIGHT = 0.3


class Finding(NamedTuple):
    evidence: str = ""  # in the page's text
    is_flagged: bool = False  # by the model


class InspectionStage(Stage, Enricher, SiteHider):
    """The stage that checks each page for spam, and tells search what to hide or rank down."""

    name = "spam"
    activity = "Looking for spam"
    purpose = "Checking pages for spam"
    follows = frozenset(Source) - {Source.HISTORY}
    niceness = 10
    hidden_labels = (SPAM_LABEL,)

    def __init__(
        self, core: Core, gate: Callable[[], SpamGate], on_done: Callable[[SpamGate], None]
    ) -> None:
        self._core = core
        inspect_all = partial(core.archive.tasks.add_every_visit, self.name)
        self.database = core.open_derived("spam", FINDINGS, inspect_all)
        self._gate = gate
        self._on_done = on_done

    def pending(self) -> int:
        return self._core.archive.tasks.count(self.name)

    def step(self, worker: Worker) -> bool:
        archive = self._core.archive
        if not (ids := archive.tasks.next(self.name, _BATCH)):
            return False
        versions = archive.versions.versions_of(ids)
        pages = [
            visit
            for visit in archive.catalog.visits(ids)
            if visit.media_type in HTML_TYPES and visit.source is not Source.HISTORY
        ]
        gate = SpamGate(model=self._gate().model)
        findings = (
            worker.call_with_retry(_inspect_all, self._core.home, pages, gate) if pages else {}
        )
        with self._core.get(Indexer).lock:
            # Skip the visits that were forgotten meanwhile, or whose text has changed.
            now = archive.versions.versions_of(ids)
            ids = [v.id for v in archive.catalog.visits(ids) if now.get(v.id) == versions.get(v.id)]
            self._store({key: findings.get(key, Finding()) for key in ids})
            archive.tasks.finish(self.name, ids)
        self._on_done(gate)
        return True

    def clear(self) -> None:
        self.database.execute("DELETE FROM findings")

    def drop(self, visit_ids: Collection[str]) -> None:
        self.database.execute(f"DELETE FROM findings WHERE visit {IN_LIST}", [listed(visit_ids)])

    def with_evidence(self, visit_ids: Collection[str]) -> set[str]:
        sql = f"SELECT visit FROM findings WHERE visit {IN_LIST} AND evidence != ''"
        return set(self.database.column(sql, [listed(visit_ids)]))

    def enrichments(self, visits: Sequence[Visit]) -> dict[str, Enrichment]:
        """Label known spam, and rank down pages with evidence. A model's flag does neither."""
        gate, enrichments = self._gate(), {}
        with_evidence = self.with_evidence([visit.id for visit in visits])
        for visit in visits:
            label = gate.label(host_of(visit.url))
            if label and label.is_spam:
                enrichments[visit.id] = Enrichment(labels=[SPAM_LABEL])
            elif not label and visit.id in with_evidence:
                enrichments[visit.id] = Enrichment(weight=_SUSPECT_WEIGHT)
        return enrichments

    def hides(self, host: str) -> bool:
        return (label := self._gate().label(host)) is not None and label.is_spam

    def relabel(self, before: SpamGate, after: SpamGate) -> None:
        """Update the index for the pages of every host whose label has changed."""
        lists = self._core.archive.visit_lists
        changed = [host for host in lists.hosts() if before.label(host) != after.label(host)]
        if visit_ids := lists.on_hosts(changed):
            self._core.get(Indexer).enrich(visit_ids)

    def suspects(self) -> tuple[list[Suspect], list[Suspect]]:
        """The latest suspect page of each unlabelled host, in two lists.

        The first has those that only the model flagged, the second those with evidence.
        """
        flagged: dict[str, Suspect] = {}
        proposed: dict[str, Suspect] = {}
        gate, findings = self._gate(), self.database.pairs("SELECT visit, evidence FROM findings")
        for visit in reversed(self._core.archive.catalog.visits(findings)):
            if not gate.label(host := host_of(visit.url)):
                evidence = findings[visit.id]
                suspect = Suspect(host, visit.id, visit.url, visit.time, evidence or SUSPECTED)
                (proposed if evidence else flagged).setdefault(host, suspect)
        return [*flagged.values()], [*proposed.values()]

    def _store(self, findings: dict[str, Finding]) -> None:
        before = self.with_evidence(findings)
        with self.database.transaction():
            self.drop(findings)
            rows = [(key, *finding) for key, finding in findings.items() if any(finding)]
            self.database.execute_many("INSERT INTO findings VALUES (?, ?, ?)", rows)
        if changed := before ^ {key for key, finding in findings.items() if finding.evidence}:
            self._core.get(Indexer).enrich(changed)


def _inspect_all(home: Home, visits: list[Visit], gate: SpamGate) -> dict[str, Finding]:
    with closing(Archive(home.path, home.key)) as archive:
        results = {visit.id: result_or_error(_inspect, archive, visit, gate) for visit in visits}
    return {key: found for key, found in results.items() if not isinstance(found, BacktrailError)}


def _inspect(archive: Archive, visit: Visit, gate: SpamGate) -> Finding:
    rendition = archive.versions.rendition_of(visit.id)
    evidence = evidence_against(visit.url, rendition) if rendition else ""
    if gate.model is None or visit.source is Source.IMPORTED:
        return Finding(evidence)
    head = read_head(archive, visit.id)
    return Finding(evidence, head is not None and gate.suspects(head.ip, head.response_headers))
