"""Forgetting and expiry, as a feature."""

from backtrail.core import Core
from backtrail.forget.linking import Linking
from backtrail.forget.schema import SCHEMA, THINNING
from backtrail.forget.service import Forgetting
from backtrail.forget.thinning import Thinning
from backtrail.ui.feature import Feature, Link


def _open(core: Core) -> None:
    core.add(Forgetting(core))
    core.add(Thinning(core))
    core.add(Linking(core))


FEATURE = Feature(
    "backtrail.forget",
    open=_open,
    routes=["routes", "thinning_routes"],
    schemas=[SCHEMA, THINNING],
    settings=[Link(55, "Thinning", "/thinning"), Link(60, "Forget", "/forget")],
)
