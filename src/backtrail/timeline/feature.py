"""The timeline, as a feature."""

from backtrail.core import Core
from backtrail.timeline.service import Timeline
from backtrail.ui.feature import Feature, Link


def _open(core: Core) -> None:
    core.add(Timeline(core))


FEATURE = Feature(
    "backtrail.timeline",
    open=_open,
    routes=["routes"],
    navigation=[Link(20, "Timeline", "/timeline")],
)
