"""Commands that read the archive."""

import re
import sys
from typing import Annotated, Any

import typer

from backtrail.cli.options import AsJson, At, PageUrl, Since, Until, moment, opened
from backtrail.cli.terminal import plain, progress_bars, say, say_json, styled, warn
from backtrail.errors import UsageError
from backtrail.page.urls import typed_url
from backtrail.service.amounts import counted
from backtrail.service.reports import iso

commands = typer.Typer()

_SOURCES = {"history": " (history, no copy)", "fetched": " (fetched)"}
_OPTION = re.compile(r"--[a-z]\S*")


# A query may start with an excluded word, which looks like an option.
@commands.command(context_settings={"ignore_unknown_options": True})
def search(
    context: typer.Context,
    query: Annotated[
        list[str] | None,
        typer.Argument(help='Words, "phrases", -unwanted, site:, title:, after: and before:.'),
    ] = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="How many pages to list.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Find pages by what you remember of them. With no query, list recent ones."""
    if mistyped := next((word for word in query or () if _OPTION.fullmatch(word)), None):
        raise UsageError(f"There is no option {mistyped}.")
    period = moment(since), moment(until, end=True)
    with opened(context) as backtrail:
        with progress_bars() as progress:
            backtrail.library.catch_up(progress)
        answer = backtrail.library.search(" ".join(query or ()), *period, limit)
    for note in answer["notes"]:
        warn(note)
    if as_json:
        say_json(answer)
        return
    for typed, found in answer["corrections"].items():
        warn(f"No page has “{typed}”; searched for “{found}”.")
    for result in answer["results"]:
        _say_result(result)
    shown = len(answer["results"])
    say(f"{shown} of {counted(answer['total'], 'page')}." if shown else "Nothing found.")


@commands.command()
def cat(context: typer.Context, url: PageUrl, at: At = None) -> None:
    """Print an archived body, without its transfer and content encodings."""
    address, time = typed_url(url), moment(at)
    with opened(context) as backtrail:
        body, is_whole = backtrail.library.body(address, time)
    if sys.stdout.isatty():
        say(body.decode(errors="replace").replace("\r\n", "\n"))
    else:
        typer.echo(body, nl=False)
    if not is_whole:
        warn("This body is truncated: only its start was recorded.")


@commands.command()
def blocks(
    context: typer.Context,
    url: PageUrl,
    at: At = None,
    layout: Annotated[bool, typer.Option("--layout", help="Render the page first.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the blocks of a page."""
    address, time = typed_url(url), moment(at)
    with opened(context) as backtrail:
        visit = backtrail.library.visit(address, time)
        rendition = (backtrail.layout.rendered if layout else backtrail.library.rendition)(visit)
    if as_json:
        say_json({"blocks": rendition.blocks, "next": rendition.next_url, "kind": rendition.kind})
        return
    for block in rendition.blocks:
        typer.echo(f"{styled(f'[{block.role}]', fg='cyan')}\n{plain(block.text)}\n")
    if rendition.next_url:
        say(f"Next page: {rendition.next_url}")


@commands.command()
def diff(
    context: typer.Context,
    url: PageUrl,
    since: Annotated[
        str | None,
        typer.Option("--from", metavar="TIME", help="The older visit; else the version before."),
    ] = None,
    until: Annotated[
        str | None, typer.Option("--to", metavar="TIME", help="The newer visit; else the latest.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show what changed on a page between two visits."""
    address, old_time, new_time = typed_url(url), moment(since), moment(until)
    with opened(context) as backtrail:
        library = backtrail.library
        with progress_bars() as progress:
            library.catch_up(progress)
        new = library.visit(address, new_time)
        old = library.visit(address, old_time) if old_time else library.earlier_version(new)
        found = library.changes(old, new) if old else None
    changes = [change for change in (found.title, *found.lines) if change] if found else []
    if as_json:
        listed = [{"kind": c.kind, "before": c.before, "after": c.after} for c in changes]
        say_json({"from": old and old.time, "to": new.time, "changes": listed})
        return
    if old is None:
        say("The archive has no earlier version of this page.")
        return
    say(f"From {iso(old.time)} to {iso(new.time)}" + (":" if changes else ", no text changed."))
    for change in changes:
        if change.before:
            typer.echo(styled(f"- {change.before}", fg="red"))
        if change.after:
            typer.echo(styled(f"+ {change.after}", fg="green"))


def _say_result(result: dict[str, Any]) -> None:
    snippet, position, pieces = result["snippet"].replace("\n", " "), 0, []
    for start, end in result["highlights"]:
        pieces += [plain(snippet[position:start]), styled(snippet[start:end], bold=True)]
        position = end
    versions = f", {result['versions']} versions" if result["versions"] > 1 else ""
    source = _SOURCES.get(result["source"], "")
    typer.echo(styled(result["title"] or result["url"], fg="blue", bold=True))
    typer.echo(styled(f"{result['url']}  {result['visited']}{versions}{source}", fg="green"))
    if snippet:
        typer.echo("".join(pieces) + plain(snippet[position:]))
    typer.echo(styled(result["replay_url"], dim=True) + "\n")
