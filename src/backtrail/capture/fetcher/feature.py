"""The fetcher, as a feature."""

from typing import TYPE_CHECKING

from backtrail.capture.fetcher import commands
from backtrail.ui.feature import Feature

if TYPE_CHECKING:
    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.capture.fetcher.backlog import Backlog
    from backtrail.capture.fetcher.queue import FetchQueue
    from backtrail.capture.fetcher.service import Fetching

    core.add(Fetching(core, core.add(Backlog(core)), core.add(FetchQueue(core))))


FEATURE = Feature(
    "backtrail.capture.fetcher",
    open=_open,
    commands=[commands.commands],
)
