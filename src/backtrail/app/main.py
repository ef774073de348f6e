"""The `backtrail` command."""

import gc
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_group

from backtrail.app import commands
from backtrail.app.features import feature_commands
from backtrail.app.session import session
from backtrail.errors import BacktrailError, DerivedDamageError, UsageError
from backtrail.store.home import Home
from backtrail.streams import use_utf8_output
from backtrail.ui.options import invocation
from backtrail.ui.terminal import say, warn


class _Commands(TyperGroup):
    """A command group that imports features only until one has the wanted command.

    Importing them all would take a third of a search's time.
    """

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        self._load(until=cmd_name)
        return super().get_command(ctx, cmd_name)

    def list_commands(self, ctx: Any) -> list[str]:
        self._load(until=None)
        return super().list_commands(ctx)

    def _load(self, until: str | None) -> None:
        remaining = feature_commands()
        while until not in self.commands and (group := next(remaining, None)):
            own = typer.Typer(rich_markup_mode=None)
            own.add_typer(group)
            self.commands.update(get_group(own).commands)


app = typer.Typer(
    cls=_Commands, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
app.add_typer(commands.commands)


def _say_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        say(f"backtrail {version('backtrail')}")
        raise typer.Exit


@app.callback()
def choose_home(
    home: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The data folder; else $BACKTRAIL_HOME or the system's."),
    ] = None,
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_say_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    """Record what you read, find it again, and see it as it was."""
    invocation.set((Home.at(home), session))


def main() -> None:
    os.umask(0o077)
    use_utf8_output()
    gc.set_threshold(20_000)  # a search makes thousands of objects, and none of them in cycles
    try:
        try:
            app(prog_name="backtrail")
        except DerivedDamageError as error:  # which has been made again by now
            warn(str(error))
            app(prog_name="backtrail")
    except BacktrailError as error:
        warn(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        warn(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        sys.exit(1)
