"""The one way into the archive: rules, redaction, then the WARC file."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from backtrail.archive.archive import Archive, identified
from backtrail.archive.entries import Capture
from backtrail.archive.exchange import Exchange, Source
from backtrail.archive.pages import HTML_TYPES
from backtrail.archive.redaction import redact_url
from backtrail.archive.tombstones import Tombstones
from backtrail.capture.privacy.policy import Policy
from backtrail.capture.privacy.rules import Action
from backtrail.errors import BacktrailError
from backtrail.service.background.pipeline import Pipeline
from backtrail.service.upkeep.disk import Disk

FORGOTTEN = "forgotten earlier"
_DISK_FULL = "The disk is full."
# How long a tab is taken to have been open if its opening was not seen, as after a restart.
_TAB_LIFE = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class Admission:
    capture: Capture | None = None
    dropped: str = ""  # the reason
    was_known: bool = False


class Intake:
    def __init__(
        self,
        archive: Archive,
        policy: Policy,
        tombstones: Tombstones,
        disk: Disk,
        pipeline: Pipeline,
    ) -> None:
        self._archive = archive
        self._policy = policy
        self._tombstones = tombstones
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
        if self._archive.ledger.has(exchange.id):
            return Admission(was_known=True)
        if self._disk.space().level == "full":
            raise BacktrailError(_DISK_FULL)
        try:
            # Under the lock, so that a forget cannot pass between the look and the write.
            with self._archive.write_lock:
                if self._is_forgotten(exchange):
                    return Admission(dropped=FORGOTTEN)
                capture = self._archive.add(exchange)
        except OSError as error:
            raise BacktrailError(f"The archive cannot be written: {error.strerror}.") from error
        if capture and (capture.is_visit or capture.kind or capture.status == 206):
            self._pipeline.wake()
        return Admission(capture)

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
        erased = self._tombstones.latest(url, opened or now - _TAB_LIFE)
        if erased is None:
            return False
        # Any copy of a stylesheet or script may be the one that a kept page uses.
        copies = catalog.captures_of(url, now, limit=1)
        if any(copy.time > erased or copy.media_type not in HTML_TYPES for copy in copies):
            return False
        return not any(visit.time > erased for visit in catalog.visits_of(url, latest=1))

    def _is_forgotten(self, exchange: Exchange) -> bool:
        note = exchange.note
        subjects = filter(None, (note.about, note.also_about)) if note else ()
        return self._tombstones.cover(exchange.url, exchange.time) or not all(
            map(self._archive.ledger.has, subjects)
        )
