"""Takes the secrets out of what an earlier release stored, by redacting each record again."""

from contextlib import suppress
from itertools import chain

from backtrail.core import Core
from backtrail.errors import BacktrailError
from backtrail.forget.service import Forgetting
from backtrail.ingest.privacy.content_signs import find_content_sign
from backtrail.ingest.redaction import redact
from backtrail.ingest.secrets.known import KnownSecrets
from backtrail.progress import OnProgress, Progress, unwatched
from backtrail.store.eraser import ForgetRequest
from backtrail.store.exchange import Exchange
from backtrail.upkeep.interface import (
    CLEANING_QUESTION,
    CleaningInterface,
    CleaningReport,
    UpkeepInterface,
)

_PROGRESS_STEP = 100


class Cleaning(CleaningInterface):
    """Redacts the stored records again, and remembers whether the app should offer that."""

    question = CLEANING_QUESTION

    def __init__(self, core: Core) -> None:
        self._core = core
        self._archive = core.archive
        stored = core.settings.value("SELECT is_offered FROM cleaning")
        self.is_offered = bool(stored)
        if stored is None:  # this release's first start, so any record is an earlier one's
            self._set_offered(
                bool(core.archive.records.newest() or core.archive.cataloguer.waiting)
            )

    def decline(self) -> None:
        self._set_offered(False)

    def clean(self, on_progress: OnProgress = unwatched) -> CleaningReport:
        """Redact every record again, erase pages of keys, and rebuild the index if need be.

        The offer stands until this has finished, so an interrupted cleaning is offered again.
        """
        core, archive, known = self._core, self._archive, KnownSecrets()
        core.eraser.await_catalog(on_progress)
        ids, rewritten, key_pages = archive.records.entered_after(0), 0, []
        for done, capture_id in enumerate(ids):
            if done % _PROGRESS_STEP == 0:
                on_progress(Progress("Cleaning", done, len(ids)))
            with suppress(BacktrailError), core.eraser.lock:  # `check` names a damaged record
                stored = archive.read_stored(capture_id)
                known.learn(stored)
                if self._shows_keys(stored):
                    key_pages += [capture_id, *archive.records.revisits_of([capture_id])]
                elif _differs(cleaned := redact(stored, known), stored):
                    if not self.is_offered:  # the index has these secrets until it is made again
                        self._set_offered(True)
                    self._replace(stored, cleaned, known)
                    rewritten += 1
        archive.files.sync()
        if key_pages:
            forgetting = core.get(Forgetting)
            forgetting.forget(forgetting.preview_request(ForgetRequest(key_pages)).token)
        if self.is_offered:
            core.get(UpkeepInterface).start_over(on_progress, is_catalogued=True)
            archive.versions.renditions.scrub()
            archive.database.scrub()
        self._set_offered(False)
        return CleaningReport(rewritten, len(key_pages))

    def _shows_keys(self, stored: Exchange) -> bool:
        rules = self._core.policy.rules
        rule = rules.deciding(stored.url, stored.media_type)
        found = None if rule and rule.is_final else find_content_sign(stored)
        return bool(found and found.sign == "keys" and rules.sign("keys"))

    def _replace(self, stored: Exchange, cleaned: Exchange, known: KnownSecrets) -> None:
        """Store a cleaned record in place of the old one, and rewrite its revisits.

        A revisit's headers describe the old body, so it is redacted whole and written anew.
        """
        archive, records = self._archive, self._archive.records
        with archive.write_lock:
            ids = records.revisits_of([stored.id]) if cleaned.body != stored.body else []
            pending = {stored.id, *ids}
            # The original comes last: until then, the revisits can still be read.
            for before in chain(map(archive.read, ids), [stored]):
                after = cleaned if before is stored else redact(before, known)
                if after.url != before.url:
                    records.demote([before.id])  # it becomes a visit again, to its new address
                archive.store(after, avoiding=pending)
                pending.discard(before.id)

    def _set_offered(self, is_offered: bool) -> None:
        self._core.settings.execute("INSERT OR REPLACE INTO cleaning VALUES (1, ?)", [is_offered])
        self.is_offered = is_offered


def _differs(cleaned: Exchange, stored: Exchange) -> bool:
    return cleaned.with_head(is_signed_in=stored.is_signed_in) != stored
