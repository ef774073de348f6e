"""An open home: the archive, settings and pipeline, and the services that features add."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from typing import TypeVar, cast

from backtrail.ingest.address import ServerAddress
from backtrail.ingest.intake import Intake
from backtrail.ingest.pipeline import Pipeline, Stage
from backtrail.ingest.privacy import schema as rules_schema
from backtrail.ingest.privacy.policy import Policy
from backtrail.ingest.snapshots import Snapshots
from backtrail.store.archive import Archive
from backtrail.store.database import Database
from backtrail.store.derived import DerivedSchema, DerivedStore
from backtrail.store.disk import Disk
from backtrail.store.eraser import Eraser, Forgetter
from backtrail.store.exclusions import Exclusions
from backtrail.store.home import Home
from backtrail.store.inference.left_out import LeftOut
from backtrail.store.key import checked_key
from backtrail.store.migrations import Schema
from backtrail.store.peer_keys import read_peer_keys
from backtrail.store.settings import open_settings

T = TypeVar("T")


class Activity:
    """A service that has something to do for as long as `serve` runs."""

    def running(self) -> AbstractContextManager[object]:
        raise NotImplementedError


class Core:
    """An open home, with the registry of its services. The caller holds the home's lock."""

    is_remote = False

    def __init__(
        self, home: Home, schemas: Sequence[Schema] = (), *, is_service: bool = False
    ) -> None:
        self._services: list[object] = []
        self.derived_stores: list[DerivedStore] = []  # those of the features
        with ExitStack() as stack:
            self.home = home
            self.config = home.config()
            settings = open_settings(home.settings, [rules_schema.SCHEMA, *schemas])
            self.settings = stack.enter_context(closing(settings))
            self.token = home.token
            key = checked_key(home, settings)
            self.server = ServerAddress(self.config.port)
            may_lag = is_service and not home.journal.exists()  # a forget is finished first
            archive = Archive(home.path, key, writable=True, may_lag=may_lag)
            self.archive = stack.enter_context(closing(archive))
            self.exclusions = Exclusions(settings, archive.key, read_peer_keys(home.path))
            self.policy = Policy(settings, LeftOut(self.exclusions))
            self.disk = Disk(archive)
            self.snapshots = Snapshots(archive)
            self.eraser = Eraser(archive, settings, lambda: self.all(Forgetter))
            self.pipeline = Pipeline()
            self.intake = Intake(
                archive, self.policy, self.exclusions, self.disk, self.pipeline, self.eraser
            )
            self.resources = stack.pop_all()

    def add(self, service: T) -> T:
        """Register a service, for later features, pages and commands to `get`."""
        self._services.append(service)
        if isinstance(service, Stage):
            self.pipeline.add(service)
        return service

    def get(self, kind: type[T]) -> T:
        """The one service of a class or interface."""
        (service,) = self.all(kind)
        return service

    def all(self, kind: type[T]) -> list[T]:
        """Every service of a class or interface, in the order of their features."""
        return [cast(T, each) for each in self._services if kind in type(each).__mro__]

    def open_derived(
        self, name: str, schema: DerivedSchema, on_reset: Callable[[], None] = lambda: None
    ) -> Database:
        """Open a feature's own derived store, which closes with the home."""
        database = DerivedStore(self.home.derived / f"{name}.sqlite", schema, on_reset)
        self.derived_stores.append(database)
        return self.resources.enter_context(closing(database))

    def close(self) -> None:
        with self.resources:
            self.pipeline.stop()
