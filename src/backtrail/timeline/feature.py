"""The timeline, as a feature."""

from backtrail.timeline.service import Timeline
from backtrail.ui.feature import Feature, Link

FEATURE = Feature(
    services=[Timeline], routes=["routes"], navigation=[Link(20, "Timeline", "/timeline")]
)
