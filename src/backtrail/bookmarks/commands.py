"""Commands for semantic bookmarks."""

from pathlib import Path
from typing import Annotated

import typer

from backtrail.bookmarks.interface import (
    MAX_EXPORT_BYTES,
    Bookmark,
    BookmarksInterface,
    Part,
    format_period,
)
from backtrail.errors import LimitError, UsageError
from backtrail.page.urls import typed_url
from backtrail.store.atomic import write_atomically
from backtrail.ui.amounts import counted, format_size, parse_duration
from backtrail.ui.options import AsJson, At, PageUrl, current_home, moment, opened
from backtrail.ui.terminal import say, say_json, warn
from backtrail.ui.times import iso

commands = typer.Typer()
bookmark = typer.Typer(
    no_args_is_help=True, help="Follow one part of a page across days and sites."
)
commands.add_typer(bookmark, name="bookmark")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The bookmark's name.")]
AnyName = Annotated[str | None, typer.Argument(metavar="[NAME]", help="One bookmark, not all.")]
Fetch = Annotated[bool, typer.Option("--fetch", help="Fetch the page if it is not archived.")]
_SELECT = typer.Option("--select", metavar="CSS", help="The part, as a CSS selector.")


@bookmark.command()
def add(
    name: Name,
    url: PageUrl,
    selector: Annotated[str, _SELECT],
    at: At = None,
    fetch: Fetch = False,
    as_json: AsJson = False,
) -> None:
    """Give a bookmark an example, and follow that page. Repeat for more."""
    url, when = typed_url(url), moment(at)
    with opened() as backtrail:
        bookmarks = backtrail.get(BookmarksInterface)
        part = bookmarks.add(name, bookmarks.visit(url, when, fetch=fetch), selector)
    _report(part, f"Added an example with {_format_counts(part)}.", as_json)


@bookmark.command()
def get(
    name: Name,
    url: PageUrl,
    at: At = None,
    fetch: Fetch = False,
    as_json: AsJson = False,
) -> None:
    """Find the bookmark's part in any archived page."""
    url, when = typed_url(url), moment(at)
    with opened() as backtrail:
        bookmarks = backtrail.get(BookmarksInterface)
        part = bookmarks.get(bookmarks.named(name).name, bookmarks.visit(url, when, fetch=fetch))
    _report(part, _as_text(part), as_json)


@bookmark.command()
def correct(
    name: Name,
    url: PageUrl,
    selector: Annotated[str | None, _SELECT] = None,
    absent: Annotated[bool, typer.Option("--absent", help="The part is not on the page.")] = False,
    at: At = None,
    as_json: AsJson = False,
) -> None:
    """Say that the match on a page is wrong, and what is right."""
    if absent == (selector is not None):
        raise UsageError("Give either --select or --absent.")
    url, when = typed_url(url), moment(at)
    with opened() as backtrail:
        bookmarks = backtrail.get(BookmarksInterface)
        part = bookmarks.correct(name, bookmarks.visit(url, when), selector)
    _report(part, f"Corrected to {_format_counts(part) if part.found else 'not found'}.", as_json)


@bookmark.command("list")
def list_(as_json: AsJson = False) -> None:
    """Show the bookmarks, with their pages, examples and feeds."""
    with opened() as backtrail:
        bookmarks = backtrail.get(BookmarksInterface)
        listed = [(each, bookmarks.feed_url(each.name)) for each in bookmarks.all()]
        texts = {} if as_json else {b.name: bookmarks.example_texts(b.name) for b, _ in listed}
    if as_json:
        say_json({"bookmarks": [_listed(*each) for each in listed]})
        return
    if not listed:
        say("There are no bookmarks yet.")
    for each, feed in listed:
        say(each.name + (f" (every {format_period(each.every)})" if each.every else ""))
        for site in each.sites:
            say(f"  follows  {site.url}  {site.problem}".rstrip())
        for example, text in zip(each.examples, texts[each.name], strict=False):
            kind = "mistake" if example.is_mistake else "example"
            say(f"  {kind}  {example.id}  {iso(example.time)}  {example.url}")
            say(f"           {text}")
        say(f"  feed     {feed}")


@bookmark.command()
def digest(name: AnyName = None, as_json: AsJson = False) -> None:
    """Show the latest of each page that is followed."""
    with opened() as backtrail:
        bookmarks = backtrail.get(BookmarksInterface)
        chosen = bookmarks.all() if name is None else [bookmarks.named(name)]
        entries = [(each.name, entry) for each in chosen for entry in bookmarks.digest(each.name)]
    if as_json:
        answers = [
            {"bookmark": name, "url": entry.url, "problem": entry.problem}
            | {"stale": bool(entry.part and entry.problem), "new": sorted(entry.new_links)}
            | (_as_json(entry.part) if entry.part else {"found": False})
            for name, entry in entries
        ]
        say_json({"entries": answers})
        return
    for name, entry in entries:
        say(f"{name}: {entry.url}  {iso(entry.part.visit.time) if entry.part else 'not archived'}")
        if entry.problem:
            say(f"Stale. {entry.problem}" if entry.part else entry.problem)
        say(f"{_as_text(entry.part)}\n" if entry.part else "")


@bookmark.command()
def follow(name: Name, url: PageUrl, as_json: AsJson = False) -> None:
    """Add a page to the digest, with no example from there. It is fetched if not archived."""
    url = typed_url(url)
    with opened() as backtrail:
        part = backtrail.get(BookmarksInterface).follow(name, url)
    outcome = f"Found {_format_counts(part)}." if part.found else "The part was not found there."
    _report(part, f"Following {url}. {outcome}", as_json)


@bookmark.command()
def unfollow(name: Name, url: PageUrl) -> None:
    """Take a page out of the digest. What was learned from it stays."""
    url = typed_url(url)
    with opened() as backtrail:
        backtrail.get(BookmarksInterface).unfollow(name, url)
    say(f"No longer following {url}.")


@bookmark.command()
def refresh(name: AnyName = None, as_json: AsJson = False) -> None:
    """Fetch the followed pages now."""
    with opened() as backtrail:
        problems = backtrail.get(BookmarksInterface).refresh(name)
    failed = {url: problem for url, problem in problems.items() if problem}
    for url, problem in failed.items():
        warn(f"{url}: {problem}")
    if as_json:
        say_json({"refreshed": [url for url in problems if url not in failed], "failed": failed})
    else:
        say(f"Refreshed {counted(len(problems) - len(failed), 'page')}.")
    raise typer.Exit(1 if failed else 0)


@bookmark.command()
def schedule(
    name: Name,
    every: Annotated[str, typer.Argument(metavar="EVERY", help="Such as 30m, 6h or 1d; or off.")],
) -> None:
    """Refresh a bookmark regularly while the service runs."""
    period = None if every.strip().lower() == "off" else parse_duration(every)
    with opened() as backtrail:
        backtrail.get(BookmarksInterface).schedule(name, period)
    say(f"It is refreshed every {format_period(period)}." if period else "Its schedule is off.")


@bookmark.command()
def feed(
    name: Name,
    renew: Annotated[bool, typer.Option("--renew", help="Replace the address first.")] = False,
) -> None:
    """Print the address of a bookmark's Atom feed."""
    with opened() as backtrail:
        if renew:
            backtrail.get(BookmarksInterface).renew_feed(name)
        say(backtrail.get(BookmarksInterface).feed_url(name))


@bookmark.command()
def rename(name: Name, new_name: Annotated[str, typer.Argument(metavar="NEW")]) -> None:
    """Give a bookmark another name."""
    with opened() as backtrail:
        backtrail.get(BookmarksInterface).rename(name, new_name)
    say("Renamed.")


@bookmark.command()
def delete(
    name: Name,
    example: Annotated[
        int | None, typer.Option(metavar="N", help="Only this example, as numbered by `list`.")
    ] = None,
) -> None:
    """Delete a bookmark. Its pages stay in the archive."""
    with opened() as backtrail:
        if example is None:
            backtrail.get(BookmarksInterface).delete(name)
        else:
            backtrail.get(BookmarksInterface).remove_example(name, example)
    say("Deleted.")


@bookmark.command()
def export(file: Annotated[Path | None, typer.Argument(dir_okay=False)] = None) -> None:
    """Write all bookmarks as JSON, to a file or to standard output."""
    with opened() as backtrail:
        text = backtrail.get(BookmarksInterface).export()
    if file is None:
        typer.echo(text, nl=False)
    else:
        current_home().refuse_database(file)
        write_atomically(file, text.encode())
        say(f"Wrote {file}.")


@bookmark.command("import")
def import_(file: Annotated[Path, typer.Argument(dir_okay=False)]) -> None:
    """Merge exported bookmarks into those here."""
    with file.open("rb") as stream:
        data = stream.read(MAX_EXPORT_BYTES + 1)
    if len(data) > MAX_EXPORT_BYTES:
        raise LimitError(f"{file} is larger than {format_size(MAX_EXPORT_BYTES)}.")
    with opened() as backtrail:
        names = backtrail.get(BookmarksInterface).import_(data)
    say(f"Imported {counted(len(names), 'bookmark')}.")


def _report(part: Part, message: str, as_json: bool) -> None:
    if as_json:
        say_json(_as_json(part))
    else:
        say(message)


def _as_json(part: Part) -> dict[str, object]:
    return {
        "found": part.found,
        "text": part.text,
        "html": part.html,
        "links": list(part.links),
        "confidence": round(part.confidence, 2),
        "visited": part.visit.time,
    }


def _as_text(part: Part) -> str:
    if not part.found:
        return "Not found."
    caution = "This is only a guess." if part.is_guess else ""
    return "\n\n".join(filter(None, [caution, part.text, "\n".join(part.links)]))


def _format_counts(part: Part) -> str:
    return f"{counted(len(part.links), 'link')} and {counted(len(part.text.split()), 'word')}"


def _listed(each: Bookmark, feed: str) -> dict[str, object]:
    return {
        "name": each.name,
        "sites": [site.url for site in each.sites],
        "examples": each.examples,
        "every": each.every.total_seconds() if each.every else None,
        "feed": feed,
    }
