"""Semantic bookmarks, as a feature."""

from backtrail.bookmarks.schema import SCHEMA
from backtrail.bookmarks.service import Bookmarks
from backtrail.bookmarks.syncing import BookmarkReplica
from backtrail.ui.feature import Feature, Link

FEATURE = Feature(
    services=[Bookmarks, BookmarkReplica],
    routes=["routes.digest", "routes.editing", "routes.feed", "routes.picker"],
    schemas=[SCHEMA],
    navigation=[Link(40, "Bookmarks", "/bookmarks")],
)
