"""Commands that star pages and list them."""

from textwrap import indent
from typing import Annotated

import typer

from backtrail.ingest.annotations import Annotation, Highlight
from backtrail.page.quotes import TextQuote
from backtrail.page.urls import typed_url
from backtrail.stars.interface import CompletionInterface, StarredVisit, StarsInterface
from backtrail.ui.amounts import counted
from backtrail.ui.options import AsJson, At, PageUrl, moment, opened
from backtrail.ui.terminal import progress_bars, say, say_json, styled, warn
from backtrail.ui.times import iso

commands = typer.Typer()


@commands.command()
def star(
    url: PageUrl,
    at: At = None,
    tag: Annotated[list[str] | None, typer.Option(help="Add a tag. May be repeated.")] = None,
    note: Annotated[str, typer.Option(help="Add this to its note.", show_default=False)] = "",
    quote: Annotated[
        list[str] | None, typer.Option(help="Highlight this passage. May be repeated.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Star a visit, or add to its star."""
    address, time = typed_url(url), moment(at)
    highlights = tuple(Highlight(TextQuote(text)) for text in quote or ())
    added = Annotation(tuple(tag or ()), note, highlights)
    with opened() as backtrail:
        starred = backtrail.get(StarsInterface).star(address, time, added)
    _show([starred], as_json, "Starred:")


@commands.command()
def unstar(
    url: PageUrl,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only the star nearest this.")
    ] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Remove only this tag.")] = None,
    note: Annotated[bool, typer.Option("--note", help="Remove only the note.")] = False,
    quote: Annotated[list[str] | None, typer.Option(help="Remove only this highlight.")] = None,
    as_json: AsJson = False,
) -> None:
    """Remove a page's stars, with their tags, notes and highlights. The page stays."""
    address, time = typed_url(url), moment(at)
    with opened() as backtrail:
        service = backtrail.get(StarsInterface)
        if tag or note or quote:
            shown = service.remove_parts(address, time, tag or [], quote or [], note)
            heading = "Left:"
        else:
            shown = service.unstar(address, time)
            heading = f"Removed {counted(len(shown), 'star')}:"
    _show(shown, as_json, heading)


@commands.command()
def stars(
    tag: Annotated[str | None, typer.Option(help="Only those with this tag.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the starred visits, with their tags, notes and highlights."""
    with opened() as backtrail:
        found = backtrail.get(StarsInterface).listed(tag)
    nothing = "No star has that tag." if tag else "No stars yet. `backtrail star URL` adds one."
    _show(found, as_json, f"{counted(len(found), 'star')}:" if found else nothing)


@commands.command()
def complete(url: PageUrl, at: At = None, as_json: AsJson = False) -> None:
    """Fetch the pictures, parts and media that a visit did not load."""
    address, time = typed_url(url), moment(at)
    with opened() as backtrail, progress_bars() as progress:
        done = backtrail.get(CompletionInterface).complete(address, time, progress)
    for missed, reason in done.missed.items():
        warn(f"{missed}: {reason}")
    if as_json:
        say_json(done)
    else:
        say(done.summary)
    raise typer.Exit(1 if done.missed else 0)


def _show(stars: list[StarredVisit], as_json: bool, heading: str) -> None:
    if as_json:
        say_json({"stars": [each.as_json() for each in stars]})
        return
    say(heading)
    for each in stars:
        typer.echo("\n" + styled(each.title or each.url, bold=True))
        lines = [f"{each.url}  {iso(each.visited)}", ", ".join(each.tags), each.note]
        for highlight in each.highlights:
            lines += [f"> {highlight.selector.exact}", indent(highlight.comment, "  ")]
        say(indent("\n".join(filter(None, lines)), "  "))
