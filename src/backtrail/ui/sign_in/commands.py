"""The command that signs every browser out."""

import typer

from backtrail.ui.amounts import counted
from backtrail.ui.options import opened
from backtrail.ui.sign_in.interface import SessionsInterface
from backtrail.ui.terminal import say

commands = typer.Typer()


@commands.command()
def sign_out() -> None:
    """Sign every browser out of the app and of replay."""
    with opened() as backtrail:
        say(f"Signed out {counted(backtrail.get(SessionsInterface).end_all(), 'browser')}.")
