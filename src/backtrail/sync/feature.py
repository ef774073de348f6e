"""Sync, as a feature."""

from backtrail.sync.forgetting import SyncForgetting
from backtrail.sync.schema import SCHEMA
from backtrail.sync.service import Sync
from backtrail.ui.feature import Feature, Link

FEATURE = Feature(
    services=[Sync, SyncForgetting],
    routes=["routes"],
    schemas=[SCHEMA],
    settings=[Link(55, "Sync", "/sync")],
)
