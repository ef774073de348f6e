"""The rules and the pause, as a feature."""

from backtrail.core import Core
from backtrail.rules.service import Rules
from backtrail.rules.signed_in import SignedInVisits
from backtrail.rules.syncing import RuleReplica
from backtrail.ui.feature import Feature, Link


def _open(core: Core) -> None:
    core.add(Rules(core))
    core.add(SignedInVisits(core.archive))
    core.add(RuleReplica(core, core.get(Rules)))


FEATURE = Feature(
    "backtrail.rules",
    open=_open,
    routes=["routes", "pause_routes"],
    settings=[Link(30, "Rules", "/rules")],
)
