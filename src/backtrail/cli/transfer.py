"""Commands that move records in and out."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated

import typer

from backtrail.cli.fetching import summarise, with_log
from backtrail.cli.options import AsJson, Query, Since, Site, Until, Url, opened
from backtrail.cli.terminal import progress_bars, say, say_json, warn
from backtrail.errors import UsageError
from backtrail.service.amounts import counted, format_size
from backtrail.service.choosing import typed_selection
from backtrail.service.reports import ImportReport

commands = typer.Typer()


@commands.command("import")
def import_(
    context: typer.Context,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH…", help="Files or folders.")
    ] = None,
    fetch: Annotated[
        bool,
        typer.Option(
            "--fetch", help="Then archive the pages that they name; with no PATH, all in history."
        ),
    ] = False,
    retry: Annotated[
        bool, typer.Option("--retry", help="With --fetch, also the pages that failed for good.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Bring in browser history, bookmarks, WARC, ARC, WACZ, HAR, saved pages and PDFs."""
    if not (paths or fetch):
        raise UsageError("Name the files or folders to import.")
    if retry and not fetch:
        raise UsageError("--retry goes with --fetch.")
    files, fetched = [path.absolute() for path in paths or ()], None
    with opened(context) as backtrail, progress_bars() as progress:
        if fetch:
            report, fetched = backtrail.fetching.import_and_fetch(
                files, with_log(progress), retry=retry
            )
        else:
            report = backtrail.importer.run(files, progress)
    for line in (*report.notes, *report.problems):
        warn(line)
    if as_json:
        answer = {field.name: getattr(report, field.name) for field in fields(report)}
        say_json(answer | {"fetch": fetched} if fetched else answer)
    elif files:
        _summarise_import(report)
    if fetched:
        summarise(fetched, is_quiet=as_json)
    raise typer.Exit(1 if report.problems or (fetched and fetched.failed) else 0)


def _summarise_import(report: ImportReport) -> None:
    if report.records or report.known or report.dropped or not report.problems:
        known = f" {report.known:,} were in the archive already." if report.known else ""
        visits, records = counted(report.visits, "visit"), counted(report.records, "record")
        say(f"Imported {visits} in {records}.{known}")
        for reason, number in report.dropped.most_common():
            say(f"Dropped {counted(number, 'record')}: {reason}.")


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
    from backtrail.service.upkeep.backup import restore as unpack  # heavy, for every other command

    unpack(file, context.obj)
    with opened(context) as backtrail, progress_bars() as progress:
        backtrail.library.settle(progress)
        pages = backtrail.status().pages
    if as_json:
        say_json({"pages": pages})
    else:
        say(f"Restored {counted(pages, 'page')} into {context.obj.path}.")
