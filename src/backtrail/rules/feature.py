"""The rules and the pause, as a feature."""

from backtrail.rules.service import Rules
from backtrail.rules.signed_in import SignedInVisits
from backtrail.rules.syncing import RuleReplica
from backtrail.ui.feature import Feature, Link

FEATURE = Feature(
    services=[Rules, SignedInVisits, RuleReplica],
    routes=["routes"],
    settings=[Link(30, "Rules", "/rules")],
)
