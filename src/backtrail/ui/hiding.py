"""Sites whose visits stay in the archive but out of its lists, as spam does.

Search hides visits by their labels. The timeline, trails and the game ask here.
"""

from collections.abc import Callable
from functools import cache

from backtrail.core import Core

IsHidden = Callable[[str], bool]  # of a host


class SiteHider:
    """A service that hides sites."""

    def hides(self, host: str) -> bool:
        raise NotImplementedError


def hidden_hosts(core: Core) -> IsHidden:
    """A test for hidden hosts. It caches its answers, so keep it for one request only."""
    hiders = core.all(SiteHider)
    return cache(lambda host: any(hider.hides(host) for hider in hiders))
