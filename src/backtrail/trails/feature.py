"""Trails and interests, as a feature."""

from functools import partial
from typing import TYPE_CHECKING

from backtrail.trails import commands
from backtrail.trails.schema import SCHEMA, STEPS
from backtrail.ui.feature import Feature, Link

if TYPE_CHECKING:
    from fastapi import APIRouter

    from backtrail.core import Core


def _open(core: "Core") -> None:
    from backtrail.trails.interests import Interests
    from backtrail.trails.service import Trails
    from backtrail.trails.stage import TrailStage
    from backtrail.trails.steps import Steps

    trace_all = partial(core.archive.tasks.add_every_visit, TrailStage.name)
    steps = Steps(core.open_derived("trails", STEPS, trace_all))
    core.add(TrailStage(core, steps))
    core.add(Trails(core, steps))
    core.add(Interests(core, steps))


def _routers() -> list["APIRouter"]:
    from backtrail.trails import interest_routes, routes

    return [routes.router, interest_routes.router]


FEATURE = Feature(
    "backtrail.trails",
    open=_open,
    routers=_routers,
    commands=[commands.commands],
    schemas=[SCHEMA],
    navigation=[Link(30, "Trails", "/trails")],
    settings=[Link(70, "Interests", "/interests")],
)
