"""Signing in and out, as a feature."""

from backtrail.core import Core
from backtrail.ui.feature import Feature, Link
from backtrail.ui.sign_in.schema import SCHEMA
from backtrail.ui.sign_in.sessions import Sessions


def _open(core: Core) -> None:
    core.add(Sessions(core.settings, core.token))


FEATURE = Feature(
    "backtrail.ui.sign_in",
    open=_open,
    routes=["routes"],
    schemas=[SCHEMA],
    settings=[Link(99, "Sign out", "/sign-out")],
)
