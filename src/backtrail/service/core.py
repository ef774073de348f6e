"""Opens a home, and joins the parts that every feature stands on."""

import shutil
from contextlib import ExitStack, closing
from functools import cached_property

from backtrail.archive import schema
from backtrail.archive.archive import CATALOG, Archive
from backtrail.archive.database import Database
from backtrail.archive.forget import Eraser
from backtrail.capture.authority import Authority
from backtrail.capture.privacy.left_out import LeftOut
from backtrail.capture.privacy.pause import UNTIL_RESUMED
from backtrail.capture.privacy.policy import Policy
from backtrail.search import model
from backtrail.search.engine import SearchEngine
from backtrail.search.opensearch.placement import Placement
from backtrail.service.background.cluster import ClusterWork
from backtrail.service.background.indexer import Indexer
from backtrail.service.background.pipeline import Pipeline
from backtrail.service.background.stages import Layout, Meaning, Words
from backtrail.service.forgetting import Forgetting
from backtrail.service.incoming.importing import Importer
from backtrail.service.incoming.intake import Intake
from backtrail.service.library import Library
from backtrail.service.opening.home import SETTINGS_VERSION, Home
from backtrail.service.presence import Presence
from backtrail.service.reports import Status
from backtrail.service.rules import Rules
from backtrail.service.upkeep.backup import Backups
from backtrail.service.upkeep.disk import Disk
from backtrail.service.upkeep.feature import Upkeep


def open_settings(home: Home) -> Database:
    return Database(home.settings, SETTINGS_VERSION, durable=True)


def _discard_outdated(home: Home) -> None:
    """Derived data of an earlier format is not converted, but made again from the WARC files."""
    with closing(Database(home.derived / CATALOG, schema.VERSION)) as catalog:
        is_outdated = catalog.value("PRAGMA user_version") < schema.VERSION
    if is_outdated:
        shutil.rmtree(home.derived / "search", ignore_errors=True)  # while the catalog still tells
        shutil.rmtree(home.derived)


class Core:
    """The caller holds the home's lock."""

    def __init__(self, home: Home) -> None:
        with ExitStack() as stack:
            self.home = home
            self.config = config = home.config()
            self.settings = settings = stack.enter_context(closing(open_settings(home)))
            self.token = home.token
            self.presence = Presence(home.key, config.port)
            _discard_outdated(home)
            self.archive = archive = Archive(home.path, home.key, writable=True)
            stack.callback(archive.close)
            self._placement = placement = Placement(home.path / "opensearch", config.cluster)
            self.engine = engine = SearchEngine(
                home.derived / "search", archive.versions.renditions, placement
            )
            stack.callback(engine.close)

            self.policy = policy = Policy(settings, LeftOut(settings, home.key))
            self.disk = Disk(archive)
            self.eraser = eraser = Eraser(archive, settings)
            self.indexer = indexer = Indexer(archive, engine, policy)
            self.layout = Layout(home, archive, indexer)
            self.pipeline = pipeline = Pipeline(Words(home, archive, indexer))
            # Layout comes before meaning, since it changes the blocks that are embedded.
            if config.layout:
                pipeline.add(self.layout)
            if config.meaning and model.is_installed():
                pipeline.add(Meaning(engine))
            cluster = ClusterWork(home, placement, engine, pipeline)
            stack.callback(pipeline.stop)

            self.intake = Intake(archive, policy, eraser.tombstones, self.disk, pipeline)
            self.library = Library(archive, engine, pipeline, self.presence)
            self.importer = Importer(home, archive, self.intake, indexer, pipeline, self.presence)
            self.forgetting = Forgetting(archive, settings, eraser, self.library, self.disk)
            self.rules = Rules(archive, policy, indexer, self.library, self.forgetting)
            self.upkeep = Upkeep(archive, eraser, indexer, pipeline, cluster)
            self.backups = Backups(home, archive, settings, eraser)

            self.forgetting.finish = cluster.finish_forgetting
            eraser.on_erase(indexer.erase)
            eraser.on_erase(lambda _: pipeline.wake())
            eraser.on_erase(lambda erasure: policy.skips.erase(erasure.hosts))
            self.resources = stack.pop_all()

    @cached_property
    def authority(self) -> Authority:
        """Made on first use, so a certificate that `status` names exists."""
        return Authority(self.home.path)

    def status(self) -> Status:
        background = {name: stage.pending() for name, stage in self.pipeline.stages.items()}
        troubles = {n: why for n, why in dict(self.pipeline.troubles).items() if background.get(n)}
        if note := self._placement.note():
            troubles["index"] = note
        until = self.policy.paused_until
        return Status(
            running=self.presence.proxy is not None,
            url=self.presence.url if self.presence.proxy else None,
            proxy=self.presence.proxy_url,
            token=self.token,
            ca=str(self.authority.certificate_path),
            pages=self.archive.catalog.count_pages(),
            visits=self.archive.catalog.count_visits(),
            pending=background["words"],
            background=background,
            troubles=troubles,
            paused=until is not None,
            paused_until=None if until == UNTIL_RESUMED else until,
            stopped=self.intake.stopped,
            space=self.disk.space(),
            set_aside=[(page.url, page.problem) for page in self.archive.tasks.set_aside("words")],
        )

    def close(self) -> None:
        self.resources.close()
