"""Stars, as a feature."""

from typing import TYPE_CHECKING

from backtrail.stars import commands
from backtrail.stars.schema import SCHEMA
from backtrail.ui.feature import Feature

if TYPE_CHECKING:
    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.stars.forgetting import StarForgetting
    from backtrail.stars.service import Stars

    stars = core.add(Stars(core))
    core.add(StarForgetting(stars))


FEATURE = Feature("backtrail.stars", open=_open, commands=[commands.commands], schemas=[SCHEMA])
