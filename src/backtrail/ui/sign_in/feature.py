"""Signing in and out, as a feature."""

from backtrail.ui.feature import Feature, Link
from backtrail.ui.sign_in.schema import SCHEMA
from backtrail.ui.sign_in.sessions import Sessions

FEATURE = Feature(
    services=[lambda core: Sessions(core.settings, core.token)],
    routes=["routes"],
    schemas=[SCHEMA],
    settings=[Link(99, "Sign out", "/sign-out")],
)
