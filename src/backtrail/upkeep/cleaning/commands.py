"""The command that cleans what an earlier release stored."""

import typer

from backtrail.ui.options import AsJson, Yes, opened
from backtrail.ui.terminal import confirm, progress_bars, say, say_json, warn
from backtrail.upkeep.cleaning.interface import QUESTION, CleaningInterface

commands = typer.Typer()


@commands.command()
def clean(yes: Yes = False, as_json: AsJson = False) -> None:
    """Take the secrets out of pages that an earlier release stored."""
    if not (yes or confirm(QUESTION, "Nothing was changed. Add --yes to clean.")):
        warn("Nothing was changed.")
        return
    with opened() as backtrail, progress_bars() as progress:
        report = backtrail.get(CleaningInterface).clean(progress)
    if as_json:
        say_json(report)
    else:
        say(f"{report} Backups and exports made before still have them.")
