"""The command that brings files in."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated

import typer

from backtrail.capture.fetcher.commands import summarise, with_log
from backtrail.capture.importers.interface import ImportInterface, ImportReport
from backtrail.errors import UsageError
from backtrail.forget.interface import ForgetInterface
from backtrail.ui.amounts import counted
from backtrail.ui.options import AsJson, opened
from backtrail.ui.terminal import progress_bars, say, say_json, warn

_EXAMPLES = 3

commands = typer.Typer()


@commands.command("import")
def import_(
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
    """Bring in histories, bookmarks, saved pages and web archives."""
    if not (paths or fetch):
        raise UsageError("Name the files or folders to import.")
    if retry and not fetch:
        raise UsageError("--retry goes with --fetch.")
    files, fetched = [path.absolute() for path in paths or ()], None
    with opened() as backtrail, progress_bars() as progress:
        if files and (caution := backtrail.get(ForgetInterface).expiry().caution):
            warn(caution)
        if fetch:
            report, fetched = backtrail.get(ImportInterface).import_and_fetch(
                files, with_log(progress), retry=retry
            )
        else:
            report = backtrail.get(ImportInterface).import_files(files, progress)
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
        known = f" The archive had {report.known:,} already." if report.known else ""
        visits, records = counted(report.visits, "visit"), counted(report.records, "record")
        stars = f", with {counted(report.stars, 'star')}" if report.stars else ""
        say(f"Imported {visits} in {records}{stars}.{known}")
        for reason, number in report.dropped.most_common():
            say(f"Dropped {counted(number, 'record')}: {reason}.")
    for skips in report.skipped:
        say(f"Passed over {counted(skips.count, skips.unit)}: {skips.reason}.")
        for name in skips.files[:_EXAMPLES]:
            say(f"  {name}")
        if skips.files and skips.count > _EXAMPLES:
            say(f"  and {skips.count - _EXAMPLES:,} more")
