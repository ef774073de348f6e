"""A page's visits, changes and blocks, as a feature."""

from backtrail.ui.feature import Feature

FEATURE = Feature(routes=["routes"])
