"""Semantic bookmarks, as a feature."""

from backtrail.bookmarks.schema import SCHEMA
from backtrail.bookmarks.service import Bookmarks
from backtrail.bookmarks.syncing import BookmarkReplica
from backtrail.core import Core
from backtrail.ui.feature import Feature, Link


def _open(core: Core) -> None:
    core.add(Bookmarks(core))
    core.add(BookmarkReplica(core))


FEATURE = Feature(
    "backtrail.bookmarks",
    open=_open,
    routes=["routes.digest", "routes.editing", "routes.feed", "routes.picker"],
    schemas=[SCHEMA],
    navigation=[Link(40, "Bookmarks", "/bookmarks")],
)
