"""An open home with all its features."""

import logging

from backtrail.errors import BacktrailError
from backtrail.service.bookmarks.feature import Bookmarks
from backtrail.service.companion.feature import Companion
from backtrail.service.core import Core
from backtrail.service.fetching.feature import Fetching
from backtrail.service.game.feature import Game
from backtrail.service.opening.home import Home
from backtrail.service.spam.feature import Spam
from backtrail.service.timeline import Timeline
from backtrail.service.trails.feature import Trails

log = logging.getLogger(__name__)


class Backtrail(Core):
    def __init__(self, home: Home) -> None:
        super().__init__(home)
        try:
            self.companion = Companion(self)
            self.timeline = Timeline(self)
            self.spam = Spam(self)
            self.fetching = Fetching(self, self.spam)
            self.bookmarks = Bookmarks(self, self.fetching)
            self.trails = Trails(self)
            self.game = Game(self)
        except BaseException:
            self.close()
            raise
        # Last, when every feature has said what it erases.
        try:
            self.eraser.resume()
        except (BacktrailError, OSError) as error:
            log.warning("An interrupted forget could not be finished yet. %s", error)
