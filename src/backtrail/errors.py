"""Errors whose message is written for the user."""

from collections.abc import Iterator
from contextlib import contextmanager


class BacktrailError(Exception):
    """Something failed. The message is one line naming the cause and, if there is one, the cure."""

    field = ""  # the name of the form field that it is about, if `about_field` has said


class UsageError(BacktrailError):
    """The request itself makes no sense, such as a time that cannot be read."""


class NotArchivedError(BacktrailError):
    """The archive does not hold what was asked for."""


class LimitError(BacktrailError):
    """The input is past one of the stated limits."""


class UnavailableError(BacktrailError):
    """A back end on other machines cannot be used just now. The work for it can wait."""


class DamageError(BacktrailError):
    """A data file does not hold what was written to it."""


class DerivedDamageError(DamageError):
    """Derived data is damaged, and has been marked to be rebuilt."""


class NewerFormatError(BacktrailError):
    """Data was written by a later release. It is refused before anything is changed."""

    @classmethod
    def of(cls, what: object, version: int) -> "NewerFormatError":
        return cls(f"{what} has format {version}, from a newer Backtrail. Upgrade to open it.")


@contextmanager
def about_field(name: str) -> Iterator[None]:
    """Tag errors raised in the block with a form field, so that they are shown beside it."""
    try:
        yield
    except BacktrailError as error:
        error.field = error.field or name
        raise
