"""Renders a visit in a worker: for the layout stage, or at once for someone who is waiting."""

from backtrail.core import Core
from backtrail.errors import BacktrailError
from backtrail.ingest.pipeline import Stage
from backtrail.ingest.worker import Worker
from backtrail.page.model import Rendition
from backtrail.replay.chromium import NoChromiumError, find_chromium
from backtrail.search.indexing import jobs
from backtrail.search.indexing.indexer import Indexer
from backtrail.search.interface import RenderingInterface
from backtrail.store.entries import Visit


class Rendering(RenderingInterface):
    def __init__(self, core: Core, indexer: Indexer) -> None:
        self._home = core.home
        self._archive = core.archive
        self._indexer = indexer

    def rendered(self, visit: Visit) -> Rendition:
        known = self._archive.versions.rendition_of(visit.id)
        if known and known.kind != "parsed":
            return known
        with Worker(0, Stage.time_limit) as worker:
            result = self.attempt(worker, visit)
        if isinstance(result, BacktrailError):
            raise result
        return result.rendition

    def as_pictured(self, visit: Visit) -> Rendition:
        """Blocks whose boxes fit `picture`. The reader's own window was of another width."""
        rendition = self.rendered(visit)
        if rendition.kind != "seen":
            return rendition
        with Worker(0, Stage.time_limit) as worker:
            return worker.call(jobs.blocks_of_picture, self._home, visit)

    def picture(self, visit: Visit) -> bytes:
        with Worker(0, Stage.time_limit) as worker:
            return worker.call(jobs.take_picture, self._home, visit)

    def attempt(self, worker: Worker, visit: Visit) -> jobs.ParseResult | BacktrailError:
        """Render and store a visit. A fault of the page is returned, one of the machine raised."""
        find_chromium()
        inputs = self._indexer.inputs(visit)
        self._archive.uses.catch_up_on(visit)  # a worker cannot
        try:
            result = worker.call_with_retry(jobs.render, self._home, visit, inputs.embedded)
        except NoChromiumError:
            raise
        except BacktrailError as error:
            return error
        self._indexer.store("layout", visit, result, inputs)
        self._indexer.commit()
        return result
