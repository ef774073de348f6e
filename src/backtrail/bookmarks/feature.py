"""Semantic bookmarks, as a feature."""

from typing import TYPE_CHECKING

from backtrail.bookmarks import commands
from backtrail.bookmarks.schema import SCHEMA
from backtrail.ui.feature import Feature, Link

if TYPE_CHECKING:
    from fastapi import APIRouter

    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.bookmarks.service import Bookmarks
    from backtrail.bookmarks.syncing import BookmarkReplica

    core.add(Bookmarks(core))
    core.add(BookmarkReplica(core))


def _routers() -> list["APIRouter"]:
    from backtrail.bookmarks.routes import digest, editing, feed, picker

    return [digest.router, editing.router, feed.router, picker.router]


FEATURE = Feature(
    "backtrail.bookmarks",
    open=_open,
    routers=_routers,
    commands=[commands.commands],
    schemas=[SCHEMA],
    navigation=[Link(40, "Bookmarks", "/bookmarks")],
)
