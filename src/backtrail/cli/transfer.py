"""Commands that move records in and out."""

from pathlib import Path
from typing import Annotated

import typer

from backtrail.cli.options import AsJson, Query, Since, Site, Until, Url, opened
from backtrail.cli.terminal import progress_bars, say, say_json, warn
from backtrail.service.amounts import counted, format_size
from backtrail.service.choosing import typed_selection

commands = typer.Typer()


@commands.command("import")
def import_(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH…", help="Files or folders.")],
    as_json: AsJson = False,
) -> None:
    """Bring in WARC, ARC, WACZ, HAR, saved pages, PDFs and text files."""
    with opened(context) as backtrail, progress_bars() as progress:
        report = backtrail.importer.run([path.absolute() for path in paths], progress)
    for line in (*report.notes, *report.problems):
        warn(line)
    if as_json:
        say_json(report)
    elif report.records or report.known or report.dropped or not report.problems:
        known = f" {report.known:,} were in the archive already." if report.known else ""
        visits, records = counted(report.visits, "visit"), counted(report.records, "record")
        say(f"Imported {visits} in {records}.{known}")
        for reason, number in report.dropped.most_common():
            say(f"Dropped {counted(number, 'record')}: {reason}.")
    raise typer.Exit(1 if report.problems else 0)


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
        records = backtrail.library.export(selection, file.absolute())
    if as_json:
        say_json({"file": str(file), "records": records})
    else:
        say(f"Wrote {counted(records, 'record')} to {file}.")


@commands.command()
def backup(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="The tar file to write.")],
    as_json: AsJson = False,
) -> None:
    """Copy the whole home, keys included, into one file. Recording may go on."""
    with opened(context) as backtrail, progress_bars() as progress:
        backtrail.backups.write(file.absolute(), progress)
    size = file.stat().st_size
    if as_json:
        say_json({"file": str(file), "size": size})
    else:
        say(f"Wrote {file} ({format_size(size)}). It is not encrypted: keep it somewhere safe.")


@commands.command()
def restore(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")],
    as_json: AsJson = False,
) -> None:
    """Unpack a backup into an empty home, and index it."""
    from backtrail.service.backup import restore as unpack  # heavy, for every other command

    unpack(file, context.obj)
    with opened(context) as backtrail, progress_bars() as progress:
        backtrail.library.settle(progress)
        pages = backtrail.status().pages
    if as_json:
        say_json({"pages": pages})
    else:
        say(f"Restored {counted(pages, 'page')} into {context.obj.path}.")
