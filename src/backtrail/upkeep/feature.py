"""Status, checks, backups and the like, as a feature."""

from backtrail.core import Core
from backtrail.store.backup import remove_leftovers
from backtrail.ui.feature import Feature, Link
from backtrail.upkeep.cataloguing import Cataloguing
from backtrail.upkeep.repair import Repairs
from backtrail.upkeep.service import Upkeep


def _open(core: Core) -> None:
    remove_leftovers(core.home)
    core.add(Cataloguing(core))
    core.add(Repairs(core))
    core.add(Upkeep(core))


FEATURE = Feature(
    "backtrail.upkeep",
    open=_open,
    routes=["routes", "api"],
    settings=[Link(50, "Storage", "/storage")],
)
