"""The options that several commands take, and opening a command's home."""

from contextlib import AbstractContextManager
from contextvars import ContextVar
from datetime import datetime
from typing import Annotated, Protocol

import typer

from backtrail.store.home import Home
from backtrail.ui.feature import Session
from backtrail.ui.times import parse_time

_TIME = "A date, an ISO 8601 time, or words such as 'last week'."

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
PageUrl = Annotated[str, typer.Argument(metavar="URL", help="The page's address.")]
At = Annotated[
    str | None, typer.Option("--at", metavar="TIME", help="The visit nearest this, not the latest.")
]
Since = Annotated[str | None, typer.Option("--from", metavar="TIME", help=f"From then. {_TIME}")]
Until = Annotated[
    str | None, typer.Option("--to", metavar="TIME", help="Up to and including then.")
]
Url = Annotated[str | None, typer.Option("--url", help="One page, in all its versions.")]
Site = Annotated[str | None, typer.Option("--site", help="A host with its subdomains.")]
Query = Annotated[str | None, typer.Option("--query", help="Pages with every one of these words.")]


class Opener(Protocol):
    def __call__(self, home: Home, *, afresh: bool = False) -> AbstractContextManager[Session]: ...


# Set by the entry point, before a command runs: its home, and the function that opens that.
invocation: ContextVar[tuple[Home, Opener]] = ContextVar("invocation")


def current_home() -> Home:
    return invocation.get()[0]


def opened(*, afresh: bool = False) -> AbstractContextManager[Session]:
    """Open the command's home. `afresh` discards its derived data first, unless it is in use."""
    home, open_session = invocation.get()
    return open_session(home, afresh=afresh)


def moment(text: str | None, *, end: bool = False) -> datetime | None:
    return None if text is None else parse_time(text, end=end)
