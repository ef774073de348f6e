"""Stars, as a feature."""

from backtrail.core import Core
from backtrail.stars.completion import Completer
from backtrail.stars.forgetting import StarForgetting
from backtrail.stars.indexing import StarIndexing
from backtrail.stars.schema import SCHEMA
from backtrail.stars.service import Stars
from backtrail.stars.syncing import StarReplica
from backtrail.ui.feature import Feature, Link


def _open(core: Core) -> None:
    stars = core.add(Stars(core))
    core.add(StarForgetting(core.archive, stars))
    core.add(StarIndexing(stars))
    core.add(Completer(core))
    core.add(StarReplica(core, stars))


FEATURE = Feature(
    "backtrail.stars",
    open=_open,
    routes=["routes", "extension_routes"],
    navigation=[Link(25, "Stars", "/stars")],
    schemas=[SCHEMA],
)
