"""The command that writes the archive for other tools."""

from pathlib import Path
from typing import Annotated

import typer

from backtrail.export.interface import ExportInterface
from backtrail.ui.amounts import counted
from backtrail.ui.choosing import typed_selection
from backtrail.ui.options import AsJson, Query, Since, Site, Until, Url, opened
from backtrail.ui.terminal import say, say_json

commands = typer.Typer()


@commands.command()
def export(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="Ends in .warc.gz, .warc or .wacz.")],
    url: Url = None,
    site: Site = None,
    query: Query = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
) -> None:
    """Write the archive, or the pages chosen, for other tools."""
    selection = typed_selection(url, site, query, since, until)
    with opened(context) as backtrail:
        records = backtrail.get(ExportInterface).export(selection, file.absolute())
    if as_json:
        say_json({"file": str(file), "records": records})
    else:
        say(f"Wrote {counted(records, 'record')} to {file}.")
