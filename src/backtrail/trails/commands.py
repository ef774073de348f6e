"""Commands for trails and the interest profile."""

from typing import Annotated

import typer

from backtrail.search.interface import SearchInterface
from backtrail.trails.interface import Interest, InterestsInterface, Profile, Trail, TrailsInterface
from backtrail.ui.options import AsJson, opened
from backtrail.ui.terminal import plain, progress_bars, say, say_json, say_rows, styled
from backtrail.ui.times import iso

commands = typer.Typer()

_LISTED = 20


@commands.command()
def trails(
    query: Annotated[
        list[str] | None, typer.Argument(help="Only trails with all these words.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(min=1, max=10**9, help=f"How many to list; else {_LISTED}, or all in JSON."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the links that you followed, and what you looked for. The newest trail is first."""
    with opened() as backtrail:
        with progress_bars() as progress:
            backtrail.get(SearchInterface).settle(progress)
        limit = limit or (None if as_json else _LISTED)
        found = backtrail.get(TrailsInterface).find(" ".join(query or ()), limit, with_text=as_json)
    if as_json:
        say_json({"trails": [_described(trail) for trail in found]})
        return
    if not found:
        say("No trails found.")
    for trail in found:
        typer.echo(styled(trail.need.name or trail.entries[0].visit.url, fg="blue", bold=True))
        typer.echo(styled(f"{iso(trail.start)}  {', '.join(trail.need.terms)}", fg="green"))
        for entry in trail.entries:
            typer.echo(f"  {plain(entry.title)}  {styled(entry.visit.url, dim=True)}")
        say()


@commands.command()
def interests(
    prune: Annotated[
        list[str] | None, typer.Option(metavar="WORD", help="Keep a word out of the profile.")
    ] = None,
    restore: Annotated[
        list[str] | None, typer.Option(metavar="WORD", help="Let a pruned word back in.")
    ] = None,
    on: Annotated[
        bool | None, typer.Option("--on/--off", help="Whether to keep and use a profile.")
    ] = None,
    months: Annotated[int, typer.Option(min=0, max=1200, help="How many months to list.")] = 12,
    as_json: AsJson = False,
) -> None:
    """Show, prune or turn off the interest profile. It breaks near-ties in search."""
    with opened() as backtrail:
        for words in prune or ():
            backtrail.get(InterestsInterface).prune(words)
        for words in restore or ():
            backtrail.get(InterestsInterface).restore(words)
        if on is not None:
            backtrail.get(InterestsInterface).turn(on)
        with progress_bars() as progress:
            backtrail.get(SearchInterface).settle(progress)
        profile = backtrail.get(InterestsInterface).profile(months)
    if as_json:
        listed = {"current": profile.current, "months": dict(profile.months)}
        say_json({"on": profile.is_on, **listed, "pruned": profile.pruned})
    elif not profile.is_on:
        say("The interest profile is off. `backtrail interests --on` turns it on.")
    elif rows := _rows(profile):
        say_rows(rows)
    else:
        say("No interests yet. They come from links that you follow.")


def _described(trail: Trail) -> dict[str, object]:
    return {
        "start": trail.start,
        "end": trail.end,
        "name": trail.need.name,
        "pages": [entry.visit.url for entry in trail.entries],
        "terms": trail.need.terms,
        "text": trail.need.text,
    }


def _rows(profile: Profile) -> dict[str, str]:
    rows = {"Now": _words(profile.current)}
    rows |= {month: _words(found) for month, found in profile.months}
    rows |= {"Pruned": ", ".join(profile.pruned)}
    return {label: words for label, words in rows.items() if words}


def _words(found: tuple[Interest, ...]) -> str:
    return ", ".join(interest.word for interest in found)
