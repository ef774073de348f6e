"""Opens the search index, and adds the stages that fill it."""

from contextlib import closing
from functools import partial

from backtrail.core import Core
from backtrail.search import models
from backtrail.search.engine import SearchEngine
from backtrail.search.indexing.cluster import ClusterWork
from backtrail.search.indexing.indexer import Indexer
from backtrail.search.indexing.rendering import Rendering
from backtrail.search.indexing.stages import LayoutStage, MeaningStage, WordsStage
from backtrail.search.opensearch.location import IndexLocation
from backtrail.search.trimming import MemoryTrimmer


def open_index(core: Core) -> SearchEngine:
    home, archive, config = core.home, core.archive, core.config
    location = core.add(IndexLocation(home.path / "opensearch", config.cluster))
    queue_all = partial(archive.tasks.add_every_visit, "words")
    folder, renditions = home.derived / "search", archive.versions.renditions
    engine = SearchEngine(folder, renditions, location, queue_all, with_meaning=config.meaning)
    core.resources.enter_context(closing(engine))
    core.add(MemoryTrimmer(core, engine))
    indexer = core.add(Indexer(core, engine))
    core.add(WordsStage(home, archive, indexer))
    rendering = core.add(Rendering(core, indexer))
    # Layout comes before meaning, since it changes the blocks that are embedded.
    if config.layout:
        core.add(LayoutStage(core, rendering))
    if config.meaning and models.is_installed():
        core.add(MeaningStage(engine))
    core.add(ClusterWork(home, location, engine, core.pipeline))
    return engine
