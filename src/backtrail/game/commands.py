"""The command that shows and exports the log of the re-finding game."""

from pathlib import Path
from typing import Annotated

import typer

from backtrail.game.interface import SearchLogInterface
from backtrail.store.atomic import write_atomically
from backtrail.ui.amounts import counted
from backtrail.ui.options import AsJson, current_home, opened
from backtrail.ui.terminal import say, say_json

commands = typer.Typer()


@commands.command()
def game(
    export: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Write its queries as JSON lines."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show how the re-finding game went. It is played in the app."""
    with opened() as backtrail:
        tallies = backtrail.get(SearchLogInterface).tallies()
        queries = backtrail.get(SearchLogInterface).query_set() if export else ""
    if export:  # with the home closed, since a pipe waits for its reader
        current_home().refuse_database(export)
        write_atomically(export, queries.encode())
    if as_json:
        say_json({"levels": tallies})
        return
    for each in tallies:
        tries = f"{each.queries / each.rounds:.1f} queries a round"
        say(f"{each.kind}: found {each.found} in {counted(each.rounds, 'round')}, {tries}")
    if not tallies:
        say("No rounds yet.")
