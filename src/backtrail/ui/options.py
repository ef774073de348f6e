"""The options that several commands take, and opening a command's home."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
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


@dataclass(frozen=True, slots=True)
class Invocation:
    """What the entry point hands to every command."""

    home: Home
    open: Opener


def home_of(context: typer.Context) -> Home:
    invocation: Invocation = context.obj
    return invocation.home


def opened(context: typer.Context, *, afresh: bool = False) -> AbstractContextManager[Session]:
    """The command's home. `afresh` discards its derived data first, unless that is in use."""
    invocation: Invocation = context.obj
    return invocation.open(invocation.home, afresh=afresh)


def moment(text: str | None, *, end: bool = False) -> datetime | None:
    return None if text is None else parse_time(text, end=end)
