"""Search, as a feature."""

from backtrail.core import Core
from backtrail.search.indexing.opening import open_index
from backtrail.search.service import Searcher
from backtrail.ui.feature import Feature, Link


def _open(core: Core) -> None:
    open_index(core)
    core.add(Searcher(core))


FEATURE = Feature(
    "backtrail.search", open=_open, routes=["routes", "api"], navigation=[Link(10, "Search", "/")]
)
