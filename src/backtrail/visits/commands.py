"""Commands that look into one page: its blocks, and what changed."""

from typing import Annotated

import typer

from backtrail.page.urls import typed_url
from backtrail.replay.interface import LibraryInterface
from backtrail.search.interface import RenderingInterface, SearchInterface
from backtrail.ui.options import AsJson, At, PageUrl, moment, opened
from backtrail.ui.terminal import plain, progress_bars, say, say_json, styled
from backtrail.ui.times import iso

commands = typer.Typer()


@commands.command()
def blocks(
    url: PageUrl,
    at: At = None,
    layout: Annotated[bool, typer.Option("--layout", help="Render the page first.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the blocks of a page."""
    address, time = typed_url(url), moment(at)
    with opened() as backtrail:
        visit = backtrail.get(LibraryInterface).visit(address, time)
        if layout:
            rendition = backtrail.get(RenderingInterface).rendered(visit)
        else:
            rendition = backtrail.get(LibraryInterface).rendition(visit)
    if as_json:
        say_json({"blocks": rendition.blocks, "next": rendition.next_url, "kind": rendition.kind})
        return
    for block in rendition.blocks:
        typer.echo(f"{styled(f'[{block.role}]', fg='cyan')}\n{plain(block.text)}\n")
    if rendition.next_url:
        say(f"Next page: {rendition.next_url}")


@commands.command()
def diff(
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
    with opened() as backtrail:
        library = backtrail.get(LibraryInterface)
        with progress_bars() as progress:
            backtrail.get(SearchInterface).catch_up(progress)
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
