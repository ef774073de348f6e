"""The one way into the archive: rules, redaction, then the WARC file."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from backtrail.errors import BacktrailError
from backtrail.ingest.pipeline import Pipeline
from backtrail.ingest.privacy.policy import Policy
from backtrail.ingest.privacy.rules import Action
from backtrail.ingest.url_secrets import redact_url
from backtrail.store.archive import Archive, identified
from backtrail.store.disk import Disk
from backtrail.store.entries import Capture
from backtrail.store.exchange import Exchange, Source
from backtrail.store.exclusions import LIFE, Exclusions
from backtrail.store.pages import HTML_TYPES

FORGOTTEN = "forgotten earlier"
_DISK_FULL = "The disk is full."


@dataclass(frozen=True, slots=True)
class Admission:
    capture: Capture | None = None
    dropped: str = ""  # the reason
    was_known: bool = False
    added: Sequence[str] = ()  # the ids of the records written, with any made whole from ranges


class Intake:
    def __init__(
        self,
        archive: Archive,
        policy: Policy,
        exclusions: Exclusions,
        disk: Disk,
        pipeline: Pipeline,
    ) -> None:
        self._archive = archive
        self._policy = policy
        self._exclusions = exclusions
        self._disk = disk
        self._pipeline = pipeline
        self._failure = ""

    @property
    def stopped(self) -> str:
        """Why nothing can be recorded just now; empty if all is well."""
        return _DISK_FULL if self._disk.space().level == "full" else self._failure

    def admit(self, exchange: Exchange) -> Admission:
        if exchange.source in (Source.IMPORTED, Source.HISTORY):
            self._pipeline.browsing.wait()
        verdict = self._policy.judge(exchange, self._is_forgotten_tab)
        if verdict.action is Action.SKIP:
            return Admission(dropped=verdict.reason)
        exchange = identified(verdict.cleaned(exchange))
        if self._archive.records.has(exchange.id):
            return Admission(was_known=True)
        if self._disk.space().level == "full":
            raise BacktrailError(_DISK_FULL)
        try:
            # Under the lock, so that a forget cannot pass between the look and the write.
            with self._archive.write_lock:
                if self._is_forgotten(exchange):
                    return Admission(dropped=FORGOTTEN)
                newest = self._archive.records.newest()
                capture = self._archive.add(exchange)
                added = self._archive.records.entered_after(newest)
        except OSError as error:
            raise BacktrailError(f"The archive cannot be written: {error.strerror}.") from error
        if capture and (capture.is_visit or capture.kind or capture.status == 206):
            self._pipeline.wake()
        return Admission(capture, was_known=not added, added=added)

    def record(self, exchange: Exchange) -> Admission:
        """Admit live traffic. Browsing goes on whatever fails here."""
        self._pipeline.browsing.note()
        try:
            admission = self.admit(exchange)
        except BacktrailError as error:
            self._failure = "" if str(error) == _DISK_FULL else str(error)
            return Admission(dropped=str(error))
        if admission.capture:
            self._failure = ""
        return admission

    def _is_forgotten_tab(self, url: str, opened: datetime | None) -> bool:
        """Whether a page that is still open was forgotten, and not recorded again since."""
        url, now, catalog = redact_url(url), datetime.now(UTC), self._archive.catalog
        # A tab whose opening was not seen, as after a restart, may have been open for long.
        erased = self._exclusions.last_forgotten(url, opened or now - LIFE)
        if erased is None:
            return False
        # Any copy of a stylesheet or script may be the one that a kept page uses.
        copies = catalog.captures_of(url, now, limit=1)
        if any(copy.time > erased or copy.media_type not in HTML_TYPES for copy in copies):
            return False
        return not any(visit.time > erased for visit in catalog.visits_of(url, latest=1))

    def _is_forgotten(self, exchange: Exchange) -> bool:
        event = exchange.event
        subjects = filter(None, (event.about, event.also_about)) if event else ()
        return self._exclusions.is_forgotten(exchange.url, exchange.time) or not all(
            map(self._archive.records.has, subjects)
        )
