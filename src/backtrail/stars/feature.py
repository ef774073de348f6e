"""Stars, as a feature."""

from backtrail.stars.completion import Completer
from backtrail.stars.forgetting import StarForgetting
from backtrail.stars.indexing import StarIndexing
from backtrail.stars.schema import SCHEMA
from backtrail.stars.service import Stars
from backtrail.stars.syncing import StarReplica
from backtrail.ui.feature import Feature, Link

FEATURE = Feature(
    services=[Stars, StarForgetting, StarIndexing, Completer, StarReplica],
    routes=["routes", "extension_routes"],
    navigation=[Link(25, "Stars", "/stars")],
    schemas=[SCHEMA],
)
