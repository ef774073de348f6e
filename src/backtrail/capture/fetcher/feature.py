"""The fetcher, as a feature."""

from backtrail.capture.fetcher.backlog import Backlog
from backtrail.capture.fetcher.queue import FetchQueue
from backtrail.capture.fetcher.service import Fetching
from backtrail.core import Core
from backtrail.ui.feature import Feature


def _open(core: Core) -> None:
    core.add(Fetching(core, core.add(Backlog(core)), core.add(FetchQueue(core))))


FEATURE = Feature("backtrail.capture.fetcher", open=_open)
