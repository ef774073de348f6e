"""Imports, as a feature."""

from backtrail.capture.importers.jobs import Jobs
from backtrail.capture.importers.service import Importer
from backtrail.ui.feature import Feature, Link

FEATURE = Feature(
    services=[Importer, lambda _: Jobs()],
    routes=["routes"],
    settings=[Link(20, "Bring in the past", "/past")],
)
