"""Search, as a feature."""

from backtrail.search.indexing.opening import open_index
from backtrail.search.service import Searcher
from backtrail.ui.feature import Feature, Link

FEATURE = Feature(
    services=[open_index, Searcher], routes=["routes", "api"], navigation=[Link(10, "Search", "/")]
)
