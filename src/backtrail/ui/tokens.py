"""Secrets that are derived from the app's token, and open less than it does."""

import time

from backtrail.store.digests import keyed_digest

EXTENSION_API = "/api/extension/"

_INVITATION_SECONDS = 300


def extension_token(token: str) -> str:
    """Opens the addresses under `EXTENSION_API` and nothing else."""
    return keyed_digest(token.encode(), "extension", "")


def invitation(token: str, host: str, age: int = 0) -> str:
    """Stands in for the token in a link to `host`, for five to ten minutes."""
    period = int(time.time() // _INVITATION_SECONDS) - age
    return keyed_digest(token.encode(), "invitation", f"{host.lower()} {period}")
