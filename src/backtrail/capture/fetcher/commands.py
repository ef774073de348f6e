"""The command that fetches pages, and the summary that `import --fetch` shares."""

import sys
import time
from typing import Annotated

import typer

from backtrail.capture.fetcher.interface import FetchInterface, FetchReport, NotFetched, by_reason
from backtrail.errors import UsageError
from backtrail.progress import OnProgress, Progress
from backtrail.ui.amounts import counted
from backtrail.ui.options import AsJson, opened
from backtrail.ui.terminal import progress_bars, say, say_json, warn

_EXAMPLES = 5
_LOG_SECONDS = 15

commands = typer.Typer()


@commands.command()
def add(
    urls: Annotated[
        list[str] | None,
        typer.Argument(metavar="URL…", help="With none, or -, a list is read from standard input."),
    ] = None,
    browser: Annotated[
        bool, typer.Option("--browser", help="Render and scroll each page in Chromium.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Fetch pages as they are now, and archive them."""
    # Imported late: they are too heavy for every other command.
    from backtrail.capture.fetcher.addresses import MAX_LIST_BYTES, AddressList, read_addresses
    from backtrail.page.text import decode_text
    from backtrail.page.urls import typed_url

    typed = [typed_url(url) for url in urls or () if url != "-"]
    listed = AddressList()
    if "-" in (urls or ()) or not (urls or sys.stdin.isatty()):
        text = decode_text(sys.stdin.buffer.read(MAX_LIST_BYTES + 1), "text/plain")
        listed = read_addresses(text)
    if not (typed or listed.urls):
        raise UsageError("No address was given. Name some, or send a list to standard input.")
    if listed.other_lines:
        warn(f"Passed over {counted(listed.other_lines, 'line')} without an address.")
    if listed.doubtful:
        warn(listed.doubt)
    with opened() as backtrail, progress_bars() as progress:
        report = backtrail.get(FetchInterface).add(
            [*typed, *listed.urls],
            with_log(progress),
            browser=browser,
            is_list=len(typed) != 1 or bool(listed.urls),
            mistyped=listed.mistyped,
        )
    if as_json:
        say_json(report)
    summarise(report, is_quiet=as_json)
    raise typer.Exit(1 if report.failed or report.skipped else 0)


def summarise(report: FetchReport, *, is_quiet: bool) -> None:
    """Print what was fetched. Failures go to standard error, even if `is_quiet`."""
    if not is_quiet:
        files = sum(each.visit is None for each in report.fetched)
        others = f", and {counted(files, 'file')} that cannot be searched" if files else ""
        say(f"Fetched {counted(len(report.fetched) - files, 'page')}{others}.")
        if report.failed_earlier:
            earlier = counted(report.failed_earlier, "page")
            say(f"Left out {earlier} that failed or were skipped before; --retry tries again.")
    _list("skipped", report.skipped)
    _list("failed", report.failed)


def with_log(progress: OnProgress) -> OnProgress:
    """Report progress in occasional lines where there is no terminal for a bar."""
    written = time.monotonic()

    def log(step: Progress) -> None:
        nonlocal written
        if step.activity == "Fetching" and time.monotonic() - written > _LOG_SECONDS:
            written = time.monotonic()
            warn(f"Fetching: {step.done:,} of {step.total:,}")

    return progress if sys.stderr.isatty() else log


def _list(outcome: str, missed: list[NotFetched]) -> None:
    for reason, urls in by_reason(missed):
        warn(f"{len(urls):,} {outcome}: {reason}")
        for url in urls[:_EXAMPLES]:
            warn(f"  {url}")
        if urls[_EXAMPLES:]:
            warn(f"  and {len(urls) - _EXAMPLES:,} more, which --json lists")
