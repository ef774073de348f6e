"""The background work of an index on a cluster: catching up, and finishing a forget."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from backtrail.errors import BacktrailError, UnavailableError
from backtrail.ingest.pipeline import Pipeline, Stage
from backtrail.ingest.worker import Worker
from backtrail.progress import OnProgress, unwatched
from backtrail.search.engine import SearchEngine
from backtrail.search.opensearch.location import IndexLocation
from backtrail.store.home import Home

_RETRY_SECONDS = 10.0


class CatchUpStage(Stage):
    name = "cluster"
    activity = "Updating the cluster"
    purpose = "Updating the cluster"
    adds_words = True
    is_remote = True
    longest_retry = _RETRY_SECONDS

    def __init__(self, engine: SearchEngine) -> None:
        self._engine = engine

    def pending(self) -> int:
        return self._engine.count_backlog()

    def step(self, worker: Worker) -> bool:
        try:
            return self._engine.catch_up()
        except UnavailableError as error:
            raise BacktrailError(f"{error} New pages are kept, and wait to be indexed.") from None


class ErasureStage(Stage):
    name = "erasing"
    activity = "Erasing from the cluster"
    purpose = "Erasing from the cluster"
    is_remote = True
    longest_retry = _RETRY_SECONDS

    def __init__(self, engine: SearchEngine, location: IndexLocation) -> None:
        self._engine, self._location = engine, location

    def pending(self) -> int:
        return self._engine.count_erasing() + self._location.count_former()

    def step(self, worker: Worker) -> bool:
        if not self._engine.count_erasing():
            return self._location.delete_former()
        if not self._engine.finish_erasing():
            time.sleep(1)
        return True


class ClusterWork:
    """Runs the stages that an index on a cluster needs. Other homes get none."""

    def __init__(
        self, home: Home, location: IndexLocation, engine: SearchEngine, pipeline: Pipeline
    ) -> None:
        self._home, self._location, self._pipeline = home, location, pipeline
        self._stages = (CatchUpStage(engine), ErasureStage(engine, location))
        self._add_stages()

    @contextmanager
    def moving(self) -> Iterator[None]:
        """Within this block, a new index goes where config.toml now says."""
        self._location.wanted = self._home.config().cluster
        yield
        for name in self._add_stages():
            self._pipeline.start(name)

    def finish_erasing(self, on_progress: OnProgress = unwatched) -> None:
        if ErasureStage.name in self._pipeline.stages:
            self._pipeline.drain(ErasureStage.name, on_progress)

    def finish_forgetting(self) -> None:
        try:
            self.finish_erasing()
        except BacktrailError as error:
            raise BacktrailError(
                f"Erased here, but not yet on the cluster. {error} "
                "The running service, or `backtrail index`, finishes that when it can."
            ) from None

    def _add_stages(self) -> list[str]:
        if not (self._location.is_remote or self._location.count_former()):
            return []
        for stage in self._stages:
            self._pipeline.add(stage)
        return [stage.name for stage in self._stages]
