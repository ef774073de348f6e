"""Arguments that several commands take."""

from contextlib import AbstractContextManager
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from backtrail.search.times import parse_time
from backtrail.service.opening.session import session

if TYPE_CHECKING:
    from backtrail.service.backtrail import Backtrail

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


def opened(context: typer.Context) -> AbstractContextManager["Backtrail"]:
    return session(context.obj)


def moment(text: str | None, *, end: bool = False) -> datetime | None:
    return None if text is None else parse_time(text, end=end)
