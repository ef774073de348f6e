"""The cleaning, as a feature."""

from backtrail.ui.feature import Feature
from backtrail.upkeep.cleaning.schema import SCHEMA
from backtrail.upkeep.cleaning.service import Cleaning

FEATURE = Feature(services=[Cleaning], routes=["routes"], schemas=[SCHEMA])
