"""Imports, as a feature."""

from backtrail.capture.importers.jobs import Jobs
from backtrail.capture.importers.service import Importer
from backtrail.core import Core
from backtrail.ui.feature import Feature, Link


def _open(core: Core) -> None:
    core.add(Importer(core))
    core.add(Jobs())


FEATURE = Feature(
    "backtrail.capture.importers",
    open=_open,
    routes=["routes"],
    settings=[Link(20, "Bring in the past", "/past")],
)
