"""Sync, as a feature."""

from backtrail.core import Core
from backtrail.sync.forgetting import SyncForgetting
from backtrail.sync.schema import SCHEMA
from backtrail.sync.service import Sync
from backtrail.ui.feature import Feature, Link


def _open(core: Core) -> None:
    core.add(SyncForgetting(core, core.add(Sync(core))))


FEATURE = Feature(
    "backtrail.sync",
    open=_open,
    routes=["routes"],
    schemas=[SCHEMA],
    settings=[Link(55, "Sync", "/sync")],
)
