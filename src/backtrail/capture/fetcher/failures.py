"""Why an address was not fetched. No message repeats the address, so they can be counted."""

from datetime import datetime

from backtrail.errors import BacktrailError


class FetchError(BacktrailError):
    """Trying again would most likely end the same way."""


class TransientError(FetchError):
    """It may work another time."""

    def __init__(self, message: str, not_before: datetime | None = None) -> None:
        super().__init__(message)
        self.not_before = not_before


class UnreachableError(TransientError):
    """The host gave no answer at all, and this machine may simply be offline."""


class SkippedError(FetchError):
    """We chose not to."""


class TooLargeError(FetchError):
    """The body would not fit one record."""
