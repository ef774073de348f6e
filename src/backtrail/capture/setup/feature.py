"""The set-up page, as a feature."""

from backtrail.ui.feature import Feature, Link

FEATURE = Feature(routes=["routes"], settings=[Link(10, "Set-up", "/setup")])
