"""Errors whose message is written for the user."""


class BacktrailError(Exception):
    """Something failed. The message is one line naming the cause and, if there is one, the cure."""


class UsageError(BacktrailError):
    """The request itself makes no sense, such as a time that cannot be read."""


class NotArchivedError(BacktrailError):
    """The archive does not hold what was asked for."""


class LimitError(BacktrailError):
    """The input is past one of the stated limits."""
