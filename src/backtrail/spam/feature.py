"""The spam gate, as a feature."""

from backtrail.spam.schema import SCHEMA
from backtrail.spam.service import Spam
from backtrail.spam.syncing import MarkReplica
from backtrail.ui.feature import Feature, Link

FEATURE = Feature(
    services=[Spam, MarkReplica],
    routes=["routes"],
    schemas=[SCHEMA],
    settings=[Link(40, "Spam", "/spam")],
)
