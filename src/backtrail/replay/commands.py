"""The command that prints an archived body."""

import sys

import typer

from backtrail.page.urls import typed_url
from backtrail.replay.interface import LibraryInterface
from backtrail.ui.options import At, PageUrl, moment, opened
from backtrail.ui.terminal import say, warn

commands = typer.Typer()


@commands.command()
def cat(url: PageUrl, at: At = None) -> None:
    """Print an archived body. Its transfer and content encodings are undone."""
    address, time = typed_url(url), moment(at)
    with opened() as backtrail:
        body, is_whole = backtrail.get(LibraryInterface).body(address, time)
    if sys.stdout.isatty():
        say(body.decode(errors="replace").replace("\r\n", "\n"))
    else:
        typer.echo(body, nl=False)
    if not is_whole:
        warn("This body is truncated: only its start was recorded.")
