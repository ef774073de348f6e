"""Status, check, backup and index rebuilds."""

from functools import cached_property
from pathlib import Path

from backtrail.capture.proxy.authority import Authority
from backtrail.core import Core
from backtrail.errors import BacktrailError, DerivedDamageError
from backtrail.ingest.privacy.pause import UNTIL_RESUMED
from backtrail.progress import OnProgress, Progress, unwatched
from backtrail.search.indexing.cluster import ClusterWork, ErasureStage
from backtrail.search.indexing.indexer import Indexer
from backtrail.search.opensearch.location import IndexLocation
from backtrail.search.tantivy_damage import verify_indexes
from backtrail.store.backup import back_up, remove_leftovers
from backtrail.store.check import check_records, derived_faults
from backtrail.store.key import checked_key
from backtrail.store.recovery import scan
from backtrail.ui.tokens import proxy_password
from backtrail.upkeep.cataloguing import Cataloguing
from backtrail.upkeep.interface import CheckReport, Status, UpkeepInterface
from backtrail.upkeep.repair import Repairs


class Upkeep(UpkeepInterface):
    def __init__(self, core: Core) -> None:
        remove_leftovers(core.home)
        self._core = core
        self._archive = core.archive
        self._eraser = core.eraser
        self._indexer = core.get(Indexer)
        self._pipeline = core.pipeline
        self._cluster = core.get(ClusterWork)

    @cached_property
    def _authority(self) -> Authority:
        """Made on first use, so a certificate that `status` names exists."""
        return Authority(self._core.home.path)

    def status(self) -> Status:
        core, stages = self._core, dict(self._pipeline.stages)
        background = {name: stage.pending() for name, stage in stages.items()}
        troubles = {n: why for n, why in dict(self._pipeline.troubles).items() if background.get(n)}
        purposes = {name: stage.purpose for name, stage in stages.items()}
        if (percent := (cataloguing := core.get(Cataloguing)).percent) is not None:
            background = {"catalog": len(self._archive.cataloguer.waiting)} | background
            purposes["catalog"] = f"Cataloguing WARC files ({percent}% done)"
            troubles |= {"catalog": cataloguing.trouble} if cataloguing.trouble else {}
        if note := core.get(IndexLocation).note():
            troubles["index"] = note
        server, until = core.server, core.policy.paused_until
        return Status(
            running=server.is_running,
            url=server.url if server.is_running else None,
            proxy=server.proxy_url,
            proxy_password=proxy_password(core.token) if server.network_hosts else None,
            token=core.token,
            ca=str(self._authority.certificate_path),
            pages=self._archive.catalog.count_pages(),
            visits=self._archive.catalog.count_visits(),
            pending=background["words"],
            background=background,
            purposes=purposes,
            troubles=troubles,
            paused=until is not None,
            paused_until=None if until == UNTIL_RESUMED else until,
            stopped=core.intake.stopped,
            space=core.disk.space(),
            set_aside=[(page.url, page.problem) for page in self._archive.tasks.failed("words")],
        )

    def back_up(
        self, target: Path, on_progress: OnProgress = unwatched, passphrase: str | None = None
    ) -> None:
        core = self._core
        core.eraser.await_catalog(on_progress)
        back_up(core.archive, core.settings, core.eraser, target, on_progress, passphrase)

    def check(self, on_progress: OnProgress = unwatched) -> CheckReport:
        self._eraser.await_catalog(on_progress)
        faults = []
        with self._eraser.lock:
            try:
                self._core.settings.keep_copy()
                checked_key(self._core.home, self._core.settings)
                self._eraser.resume()
            except DerivedDamageError:
                raise
            except (BacktrailError, OSError) as error:
                faults.append(str(error))
            faults += derived_faults(self._archive)
            try:
                verify_indexes(self._core.home.derived / "search" / "words")
            except DerivedDamageError as error:
                faults.append(str(error))
            self.repair()
            record_faults, notes = check_records(self._archive, on_progress)
        self.repair()
        return CheckReport(self._archive.catalog.count_captures(), faults + record_faults, notes)

    def repair(self) -> None:
        self._core.get(Repairs).repair()

    def start_over(
        self, on_progress: OnProgress = unwatched, *, is_catalogued: bool = False
    ) -> None:
        archive = self._archive
        if not is_catalogued:
            self.check(on_progress)  # which replaces a store that is too damaged to be mended
        with self._eraser.lock, self._cluster.moving():
            names = [] if is_catalogued else archive.files.names()
            for done, name in enumerate(names, 1):
                with archive.write_lock:
                    scan(archive, name, afresh=True)
                on_progress(Progress("Cataloguing", done, len(names)))
            archive.resolve_revisits()
            self._indexer.start_over()
        self._eraser.resume()
        self._pipeline.wake()

    def index(self, only: str | None = None, on_progress: OnProgress = unwatched) -> list[str]:
        if only and only not in self._pipeline.stages:
            extra = ", or the `meaning` extra is not installed" if only == "meaning" else ""
            raise BacktrailError(f"The {only} stage is turned off in config.toml{extra}.")
        self._indexer.settle(on_progress)
        self._indexer.compact()
        notes = []
        for name in (
            [only] if only else [n for n in self._pipeline.stages if n != ErasureStage.name]
        ):
            try:
                self._pipeline.drain(name, on_progress)
            except BacktrailError as error:
                if only:
                    raise
                notes.append(f"Left out {name}. {error}")
        self._cluster.finish_erasing(on_progress)  # never left out
        return notes
