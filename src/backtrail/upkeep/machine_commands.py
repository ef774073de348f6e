"""The commands `doctor` and `autostart`."""

from typing import Annotated

import typer

from backtrail.ui.options import AsJson, current_home, opened
from backtrail.ui.terminal import plain, say, say_json, styled
from backtrail.upkeep.interface import Finding

commands = typer.Typer()

_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}


@commands.command()
def doctor(as_json: AsJson = False) -> None:
    """Check the set-up, and say how to mend what is wrong."""
    from backtrail.upkeep.doctor import examine

    findings = list(examine(current_home(), opened()))
    if as_json:
        say_json({"checks": findings})
    else:
        for finding in findings:
            _say_finding(finding)
    if any(finding.level == "fault" for finding in findings):
        raise typer.Exit(1)


def _say_finding(finding: Finding) -> None:
    level = styled(f"{finding.level:<7}", fg=_COLOURS[finding.level])
    typer.echo(f"{level}  {finding.subject:<11}  {plain(finding.text)}")
    if finding.cure:
        say(f"{'':22}{finding.cure}")


@commands.command()
def autostart(
    off: Annotated[bool, typer.Option("--off", help="Stop it, and no longer start it.")] = False,
    show: Annotated[bool, typer.Option("--print", help="Only print the unit or agent.")] = False,
) -> None:
    """Start the service now and at every login. It uses systemd or launchd."""
    from backtrail.upkeep.autostart import login_item

    item = login_item(current_home())
    if show:
        typer.echo(item.text, nl=False)
    elif off:
        item.disable()
        say("Backtrail no longer starts at login.")
    else:
        item.enable()
        say(f"Backtrail starts at login ({item.path}). `backtrail status` gives its link.")
