"""Errors of fetching. No message names the address, so like ones can be counted together."""

from datetime import datetime

from backtrail.errors import BacktrailError


class FetchError(BacktrailError):
    """A failure that a retry would most likely repeat."""


class TransientError(FetchError):
    """A failure that may be gone on a later try."""

    def __init__(self, message: str, not_before: datetime | None = None) -> None:
        super().__init__(message)
        self.not_before = not_before


class UnreachableError(TransientError):
    """The host gave no answer at all, and this machine may simply be offline."""


class SkippedError(FetchError):
    """A rule, the spam gate or a likely side effect ruled the request out."""


class TooLargeError(FetchError):
    """The body would not fit one record."""
