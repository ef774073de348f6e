from backtrail.service.core import Core
from backtrail.service.fetching import Fetching


class Bookmarks:
    def __init__(self, core: Core, fetching: Fetching) -> None:
        self._core = core
