"""Forgetting and expiry, as a feature."""

from backtrail.forget.linking import Linking
from backtrail.forget.schema import SCHEMA, THINNING
from backtrail.forget.service import Forgetting
from backtrail.forget.thinning import Thinning
from backtrail.ui.feature import Feature, Link

FEATURE = Feature(
    services=[Forgetting, Thinning, Linking],
    routes=["routes"],
    schemas=[SCHEMA, THINNING],
    settings=[Link(55, "Thinning", "/thinning"), Link(60, "Forget", "/forget")],
)
