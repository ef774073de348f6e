from backtrail.service.core import Core
from backtrail.service.spam import Spam


class Fetching:
    def __init__(self, core: Core, spam: Spam) -> None:
        self._core = core
