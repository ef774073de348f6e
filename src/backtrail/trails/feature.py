"""Trails and interests, as a feature."""

from functools import partial

from backtrail.core import Core
from backtrail.trails.interests import Interests
from backtrail.trails.schema import SCHEMA, STEPS
from backtrail.trails.service import Trails
from backtrail.trails.stage import TrailStage
from backtrail.trails.steps import Steps
from backtrail.ui.feature import Feature, Link


def _steps(core: Core) -> Steps:
    trace_all = partial(core.archive.tasks.add_every_visit, TrailStage.name)
    return Steps(core.open_derived("trails", STEPS, trace_all))


FEATURE = Feature(
    services=[_steps, TrailStage, Trails, Interests],
    routes=["routes"],
    schemas=[SCHEMA],
    navigation=[Link(30, "Trails", "/trails")],
    settings=[Link(70, "Interests", "/interests")],
)
