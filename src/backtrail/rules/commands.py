"""Commands that decide what is recorded."""

import sys
from datetime import UTC, datetime
from typing import Annotated

import typer

from backtrail.forget.commands import erase, say_preview
from backtrail.ingest.privacy.rules import Action, Rule
from backtrail.page.urls import typed_url
from backtrail.rules.interface import RulesInterface, still_skipped
from backtrail.ui.amounts import counted, parse_duration
from backtrail.ui.options import AsJson, PageUrl, opened
from backtrail.ui.terminal import say, say_json, warn
from backtrail.ui.times import iso

commands = typer.Typer()
rules = typer.Typer()
commands.add_typer(rules, name="rules")

Pattern = Annotated[
    str, typer.Argument(help="example.com, *.example.com, example.com/private/* or video/*.")
]


@rules.callback(invoke_without_command=True)
def list_by_default(context: typer.Context, as_json: AsJson = False) -> None:
    """List or change the rules on what is recorded."""
    if context.invoked_subcommand is None:
        list_rules(as_json)


@rules.command("list")
def list_rules(as_json: AsJson = False) -> None:
    """List the rules, yours first."""
    with opened() as backtrail:
        listed = backtrail.get(RulesInterface).all()
        marks = backtrail.get(RulesInterface).marks()
    if as_json:
        marked = [{"host": mark.host, "reason": mark.reason} for mark in marks]
        say_json({"rules": [_plain(rule) for rule in listed], "marked": marked})
        return
    width = max((len(str(rule.pattern)) for rule in listed), default=0)
    for rule in listed:
        origin = f"default: {rule.reason}" if rule.is_default else rule.reason
        say(f"{rule.action:<6}  {rule.pattern!s:<{width}}  {origin}")
    for mark in marks:
        say(f"{Action.SKIP:<6}  {mark.host:<{width}}  recognised: {mark.reason}")


@rules.command()
def add(
    pattern: Pattern,
    action: Annotated[Action, typer.Option(help="`keep` stores without indexing.")] = Action.SKIP,
    erase_matches: Annotated[
        bool, typer.Option("--erase", help="Also erase what the archive holds of it.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Add a rule. One that skips offers to erase what it matches."""
    if erase_matches and action is not Action.SKIP:
        raise typer.BadParameter("--erase goes with --action skip.")
    with opened() as backtrail:
        rule = backtrail.get(RulesInterface).add(pattern, action)
        if as_json:
            say_json(_plain(rule))
        else:
            say(f"Added: {rule.action} {rule.pattern}")
        if (
            action is not Action.SKIP
            or (preview := backtrail.get(RulesInterface).preview_erasing(rule)).is_empty
        ):
            return
        if erase_matches or sys.stdin.isatty():
            say_preview(preview, to_stderr=as_json)
            erase(backtrail, preview, yes=erase_matches)
        elif preview.records:
            held = f"{counted(len(preview.pages), 'page')} ({counted(preview.records, 'record')})"
            warn(f"The archive holds {held} that it matches. Add --erase to erase them.")
        else:
            warn(" ".join(["Add --erase to erase what it matches:", *preview.notes]))


@rules.command()
def remove(pattern: Pattern, as_json: AsJson = False) -> None:
    """Remove a rule, or a site from the list of skipped ones. Defaults can be removed too."""
    with opened() as backtrail:
        rule = backtrail.get(RulesInterface).remove(pattern)
        if still := still_skipped(backtrail.get(RulesInterface), rule):
            warn(still)
    if as_json:
        say_json(_plain(rule))
    else:
        say(f"Removed: {rule.action} {rule.pattern}")


@rules.command()
def defaults() -> None:
    """Bring back the default rules that were removed."""
    with opened() as backtrail:
        backtrail.get(RulesInterface).restore_defaults()
    say("All default rules apply again.")


@rules.command()
def why(url: PageUrl, as_json: AsJson = False) -> None:
    """Say what would become of an address, and why."""
    address = typed_url(url)
    with opened() as backtrail:
        action, reason = backtrail.get(RulesInterface).why(address)
    if as_json:
        say_json({"action": action, "reason": reason})
    else:
        say(f"{action}: {reason or 'no rule applies to this address'}")


@commands.command()
def pause(
    duration: Annotated[
        str | None, typer.Option("--for", metavar="TIME", help="Such as 30m or 2h.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Stop recording, until `resume` or for a set time. Browsing goes on."""
    until = None if duration is None else datetime.now(UTC) + parse_duration(duration)
    with opened() as backtrail:
        backtrail.get(RulesInterface).pause(until)
    if as_json:
        say_json({"paused": True, "until": until})
    else:
        say(f"Paused until {iso(until) if until else 'you run `backtrail resume`'}.")


@commands.command()
def resume(as_json: AsJson = False) -> None:
    """Record again."""
    with opened() as backtrail:
        backtrail.get(RulesInterface).resume()
    if as_json:
        say_json({"paused": False})
    else:
        say("No longer paused.")


def _plain(rule: Rule) -> dict[str, object]:
    return {
        "pattern": str(rule.pattern),
        "action": rule.action,
        "reason": rule.reason,
        "default": rule.is_default,
    }
