"""The command that searches."""

import re
from typing import Annotated

import typer

from backtrail.errors import UsageError
from backtrail.search.interface import AnswerResult, SearchInterface, Sort
from backtrail.ui.amounts import counted
from backtrail.ui.options import AsJson, Since, Until, opened
from backtrail.ui.terminal import plain, progress_bars, say, say_json, styled, warn
from backtrail.ui.times import parse_period

commands = typer.Typer()

_SOURCES = {"history": " (history, no copy)", "fetched": " (fetched)"}
_OPTION = re.compile(r"--[a-z]\S*")


# A query may start with an excluded word, which looks like an option.
@commands.command(context_settings={"ignore_unknown_options": True})
def search(
    query: Annotated[
        list[str] | None,
        typer.Argument(help='Words, "phrases", -unwanted, and filters such as site: and after:.'),
    ] = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="How many pages to list.")] = 10,
    sort: Annotated[Sort, typer.Option(help="By relevance, or by when you read it.")] = "best",
    as_json: AsJson = False,
) -> None:
    """Find pages by what you remember of them. With no query, list recent ones."""
    if mistyped := next((word for word in query or () if _OPTION.fullmatch(word)), None):
        raise UsageError(f"There is no option {mistyped}.")
    period = parse_period(since, until)
    with opened() as backtrail:
        with progress_bars() as progress:
            unindexed = backtrail.get(SearchInterface).catch_up(progress)
        answer = backtrail.get(SearchInterface).search(
            " ".join(query or ()), *period, limit, 0, sort
        )
    if unindexed:
        warn(f"Not everything can be found yet: {counted(unindexed, 'visit')} still to index.")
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
    for label, count in answer["hidden"].items():
        say(f"{counted(count, 'page')} hidden. Add {label} to see what was left out.")


def _say_result(result: AnswerResult) -> None:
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
