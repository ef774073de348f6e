"""The fetcher, as a feature."""

from backtrail.capture.fetcher.backlog import Backlog
from backtrail.capture.fetcher.queue import FetchQueue
from backtrail.capture.fetcher.service import Fetching
from backtrail.ui.feature import Feature

FEATURE = Feature(services=[Backlog, FetchQueue, Fetching])
