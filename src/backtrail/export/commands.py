"""The command that writes pages for other tools and people."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from backtrail.errors import DamageError, UsageError
from backtrail.export.interface import PAGE_SUFFIXES, ArchiveReport, ExportInterface, FolderReport
from backtrail.replay.interface import LibraryInterface
from backtrail.store.selection import Selection
from backtrail.ui.amounts import counted
from backtrail.ui.options import (
    AsJson,
    At,
    Query,
    Since,
    Site,
    Until,
    Url,
    current_home,
    moment,
    opened,
)
from backtrail.ui.selections import typed_selection
from backtrail.ui.terminal import say, say_json, warn

commands = typer.Typer()


@commands.command()
def export(
    file: Annotated[
        Path, typer.Argument(help="Ends in .wacz, .warc.gz or .warc; for one page, .html or .md.")
    ],
    url: Url = None,
    at: At = None,
    site: Site = None,
    query: Query = None,
    since: Since = None,
    until: Until = None,
    stars: Annotated[
        bool, typer.Option("--stars", help="Keep a folder of Markdown, with a file for each star.")
    ] = False,
    personal: Annotated[
        bool,
        typer.Option("--personal", help="Add your notes, clicks, reading times and referrers."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write pages, stars or the whole archive to a file."""
    selection = typed_selection(url, site, query, since, until)
    time, path = moment(at), file.absolute()
    is_one_page = file.suffix.lower() in PAGE_SUFFIXES
    if stars and (time or is_one_page or not selection.is_everything):
        raise UsageError("--stars writes every star into a folder, and takes no other choice.")
    if (is_one_page or time) and (not selection.url or selection != Selection(url=selection.url)):
        raise UsageError("Choose the one page with --url, and its visit with --at.")
    with ExitStack() as stack:
        try:
            backtrail = stack.enter_context(opened())
        except DamageError as error:
            if stars or is_one_page or not selection.is_everything:
                raise
            from backtrail.export.archive_files import export_records_alone  # seldom needed

            warn(f"{error}\nThe records are exported without your stars.")
            _report_archive(export_records_alone(current_home(), path), file, as_json)
            return
        exporter = backtrail.get(ExportInterface)
        if stars:
            _report_folder(exporter.export_stars(path), file, as_json)
        elif is_one_page and selection.url:
            exporter.export_page(selection.url, time, path, personal)
            if as_json:
                say_json({"file": str(file)})
            else:
                say(f"Wrote the page to {file}.")
        else:
            if time and selection.url:
                visit = backtrail.get(LibraryInterface).visit(selection.url, time)
                selection = Selection(visits=(visit.id,))
            _report_archive(exporter.export(selection, path, personal), file, as_json)


def _report_archive(report: ArchiveReport, file: Path, as_json: bool) -> None:
    for line in report.damaged:
        warn(line)
    if as_json:
        say_json({"file": str(file), "records": report.records, "damaged": report.damaged})
    else:
        say(f"Wrote {counted(report.records, 'record')} to {file}.")
    if report.damaged:
        raise typer.Exit(1)


def _report_folder(report: FolderReport, folder: Path, as_json: bool) -> None:
    if as_json:
        say_json(report)
        return
    for name in report.edited:
        warn(f"Left as it is, since you have edited it: {name}")
    written = counted(report.written, "file")
    say(f"Wrote {written} to {folder}; {report.unchanged} unchanged, {report.removed} removed.")
