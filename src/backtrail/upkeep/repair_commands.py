"""The command that gets past damaged settings or a lost key."""

from contextlib import closing
from typing import Annotated

import typer

from backtrail.errors import BacktrailError, DamageError, UsageError
from backtrail.store.home import Home
from backtrail.ui.options import Yes, current_home
from backtrail.ui.terminal import confirm, say, warn

commands = typer.Typer()


@commands.command()
def repair(
    settings: Annotated[
        bool, typer.Option("--settings", help="Replace damaged settings with their last good copy.")
    ] = False,
    new_settings: Annotated[
        bool, typer.Option("--new-settings", help="Replace damaged settings with the defaults.")
    ] = False,
    new_key: Annotated[
        bool, typer.Option("--new-key", help="Go on without a key that is lost for good.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Get past damaged settings or a lost key. Derived data mends itself."""
    if settings + new_settings + new_key != 1:
        raise UsageError("Give --settings, --new-settings or --new-key. `check` says which fits.")
    home = current_home()
    with home.held():
        if new_key:
            _replace_key(home, yes)
        else:
            _replace_settings(home, yes, from_copy=settings)


def _replace_settings(home: Home, yes: bool, *, from_copy: bool) -> None:
    from backtrail.store.settings import last_good_of, restore_last_good, set_aside

    copy = last_good_of(home.settings)
    if from_copy and not copy.exists():
        raise BacktrailError("There is no last good copy. Restore a backup, or use --new-settings.")
    if from_copy:
        _confirm_or_raise(
            yes, "What you changed since the copy was made is lost. Look over your rules after."
        )
        restore_last_good(home.settings)
    else:
        _confirm_or_raise(
            yes,
            "Your rules, stars, bookmarks and spam marks are lost. Sites that you skipped are "
            "recorded again, and an import can bring forgotten pages back.",
        )
        copy.unlink(missing_ok=True)
        set_aside(home.settings)
    say(f"The settings were replaced. The old file is in {home.path / 'damaged'}.")


def _replace_key(home: Home, yes: bool) -> None:
    from backtrail.store.key import WITHOUT_THE_KEY, accept_key, checked_key
    from backtrail.store.settings import open_settings

    with closing(open_settings(home.settings)) as settings:
        try:
            checked_key(home, settings)
        except DamageError:
            _confirm_or_raise(yes, f"First look for keys/key in a backup. {WITHOUT_THE_KEY}")
            accept_key(home, settings)
            say("Backtrail goes on with another key.")
        else:
            say("The key is sound, and was not changed.")


def _confirm_or_raise(yes: bool, consequence: str) -> None:
    warn(consequence)
    if not (yes or confirm("Go on?", "Nothing was changed. Add --yes to go on.")):
        raise BacktrailError("Nothing was changed.")
