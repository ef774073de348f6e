"""The spam gate, as a feature."""

from backtrail.core import Core
from backtrail.spam.schema import SCHEMA
from backtrail.spam.service import Spam
from backtrail.spam.syncing import MarkReplica
from backtrail.ui.feature import Feature, Link


def _open(core: Core) -> None:
    core.add(Spam(core))
    core.add(MarkReplica(core.get(Spam)))


FEATURE = Feature(
    "backtrail.spam",
    open=_open,
    routes=["routes"],
    schemas=[SCHEMA],
    settings=[Link(40, "Spam", "/spam")],
)
