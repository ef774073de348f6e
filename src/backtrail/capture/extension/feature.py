"""The extension, as a feature."""

from backtrail.capture.extension.embargo import Embargo
from backtrail.capture.extension.service import Extension
from backtrail.core import Core
from backtrail.ui.feature import Feature


def _open(core: Core) -> None:
    core.add(Extension(core, core.add(Embargo(core.exclusions))))


FEATURE = Feature("backtrail.capture.extension", open=_open, routes=["routes"])
