"""The cleaning, as a feature."""

from backtrail.core import Core
from backtrail.ui.feature import Feature
from backtrail.upkeep.cleaning.schema import SCHEMA
from backtrail.upkeep.cleaning.service import Cleaning


def _open(core: Core) -> None:
    core.add(Cleaning(core))


FEATURE = Feature("backtrail.upkeep.cleaning", open=_open, routes=["routes"], schemas=[SCHEMA])
