"""Status, checks, backups and the like, as a feature."""

from backtrail.ui.feature import Feature, Link
from backtrail.upkeep.cataloguing import Cataloguing
from backtrail.upkeep.cleaning import Cleaning
from backtrail.upkeep.repair import Repairs
from backtrail.upkeep.schema import SCHEMA
from backtrail.upkeep.service import Upkeep

FEATURE = Feature(
    services=[Cataloguing, Repairs, Upkeep, Cleaning],
    routes=["routes", "api"],
    schemas=[SCHEMA],
    settings=[Link(50, "Storage", "/storage")],
)
