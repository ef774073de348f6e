"""Status, checks, backups and the like, as a feature."""

from backtrail.ui.feature import Feature, Link
from backtrail.upkeep.cataloguing import Cataloguing
from backtrail.upkeep.repair import Repairs
from backtrail.upkeep.service import Upkeep

FEATURE = Feature(
    services=[Cataloguing, Repairs, Upkeep],
    routes=["routes", "api"],
    settings=[Link(50, "Storage", "/storage")],
)
