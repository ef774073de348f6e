"""Commands that report on the archive and keep it in order."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from backtrail.errors import DamageError, DerivedDamageError
from backtrail.search.interface import SearchInterface
from backtrail.store.home import Home
from backtrail.ui.amounts import counted, format_size
from backtrail.ui.options import AsJson, Yes, current_home, opened
from backtrail.ui.terminal import (
    ask_passphrase,
    confirm,
    progress_bars,
    say,
    say_json,
    say_rows,
    warn,
)
from backtrail.ui.times import iso
from backtrail.upkeep import machine_commands, repair_commands
from backtrail.upkeep.interface import (
    CLEANING_QUESTION,
    CheckReport,
    CleaningInterface,
    Status,
    UpkeepInterface,
)

commands = typer.Typer()
commands.add_typer(repair_commands.commands)
commands.add_typer(machine_commands.commands)


class Work(StrEnum):
    WORDS = "words"
    MEANING = "meaning"
    LAYOUT = "layout"


@commands.command()
def status(as_json: AsJson = False) -> None:
    """Say whether Backtrail is recording, where, and what it holds."""
    with opened() as backtrail:
        found = backtrail.get(UpkeepInterface).status()
    if as_json:
        say_json(found)
        return
    rows = {"State": _state(found), "Folder": str(current_home().path)}
    if found.url and found.proxy:
        rows |= {"App": f"{found.url}/?token={found.token}", "Proxy": found.proxy}
    if found.proxy_password:
        rows["Proxy password"] = found.proxy_password
    rows["Certificate"] = found.ca
    rows["Archive"] = f"{counted(found.pages, 'page')}, {counted(found.visits, 'visit')}"
    warning = "" if found.space.level == "ample" else ". Free some, or forget old pages."
    rows["Disk"] = f"{format_size(found.space.free)} free{warning}"
    if work := [
        f"{found.purposes[name]}: {left:,} left. {found.troubles.get(name, '')}".strip()
        for name, left in found.background.items()
        if left
    ]:
        rows["Background"] = "\n".join(work)
    if note := found.troubles.get("index"):
        rows["Index"] = note
    if found.set_aside:
        rows["Not indexed"] = (
            f"{counted(len(found.set_aside), 'visit')}; `backtrail check` says why"
        )
    say_rows(rows)


@commands.command()
def index(
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="First discard all that is derived from the records.")
    ] = False,
    only: Annotated[Work | None, typer.Option(help="Leave the other work for later.")] = None,
    as_json: AsJson = False,
) -> None:
    """Do the outstanding background work now."""
    with opened(afresh=rebuild) as backtrail, progress_bars() as progress:
        if rebuild:
            # With no service running, opening the home afresh has just made a new catalog.
            backtrail.get(UpkeepInterface).start_over(
                progress, is_catalogued=not backtrail.is_remote
            )
        notes = backtrail.get(UpkeepInterface).index(only and only.value, progress)
        found = backtrail.get(UpkeepInterface).status()
    for url, problem in found.set_aside:
        warn(f"{url} is kept but not indexed. {problem}")
    for note in notes:
        warn(note)
    if as_json:
        say_json({"pages": found.pages, "background": found.background})
    else:
        say(f"Indexed {counted(found.pages, 'page')}.")


@commands.command()
def check(as_json: AsJson = False) -> None:
    """Verify the records, the settings and the key. Damaged derived data is made again."""
    try:
        with opened() as backtrail, progress_bars() as progress:
            report = backtrail.get(UpkeepInterface).check(progress)
    except DerivedDamageError:
        raise
    except DamageError as error:
        report = _check_without_settings(current_home(), error)
    if as_json:
        say_json(report)
    else:
        for line in (*report.notes, *report.faults):
            say(line)
        say(f"Checked {counted(report.records, 'record')}: {counted(len(report.faults), 'fault')}.")
    if report.faults:
        if any(".warc.gz" in fault for fault in report.faults):
            warn("To get damaged records back, `index --rebuild` and `import` them from a backup.")
        raise typer.Exit(1)


def _check_without_settings(home: Home, error: DamageError) -> CheckReport:
    from backtrail.store.check import check_records
    from backtrail.store.salvage import open_without_settings

    with open_without_settings(home) as archive, progress_bars() as progress:
        faults, notes = check_records(archive, progress)
        return CheckReport(archive.catalog.count_captures(), [str(error), *faults], notes)


def _state(found: Status) -> str:
    if found.paused:
        state = f"paused until {iso(found.paused_until)}" if found.paused_until else "paused"
    else:
        state = f"recording has stopped. {found.stopped}" if found.stopped else "recording"
    if found.running:
        return state
    return "not running" if state == "recording" else f"not running; {state}"


@commands.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The tar file to write.")],
    encrypt: Annotated[
        bool, typer.Option("--encrypt", help="Under a passphrase, in the age format.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Copy the records, settings and keys into one file. Recording may go on."""
    passphrase = ask_passphrase(is_new=True) if encrypt else None
    with opened() as backtrail, progress_bars() as progress:
        backtrail.get(UpkeepInterface).back_up(file.absolute(), progress, passphrase)
    size = file.stat().st_size
    if as_json:
        say_json({"file": str(file), "size": size})
    else:
        care = (
            "Nothing can recover its passphrase."
            if encrypt
            else "It is not encrypted: keep it somewhere safe."
        )
        say(f"Wrote {file} ({format_size(size)}). {care}")


@commands.command()
def restore(
    file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")],
    as_json: AsJson = False,
) -> None:
    """Unpack a backup into an empty home, and index it."""
    from backtrail.store.backup import restore as unpack  # heavy, for every other command
    from backtrail.store.encrypted_backup import is_encrypted

    unpack(file, current_home(), ask_passphrase(is_new=False) if is_encrypted(file) else None)
    with opened() as backtrail, progress_bars() as progress:
        backtrail.get(SearchInterface).settle(progress)
        pages = backtrail.get(UpkeepInterface).status().pages
    if as_json:
        say_json({"pages": pages})
    else:
        say(f"Restored {counted(pages, 'page')} into {current_home().path}.")


@commands.command()
def clean(yes: Yes = False, as_json: AsJson = False) -> None:
    """Take the secrets out of pages that an earlier release stored."""
    if not (yes or confirm(CLEANING_QUESTION, "Nothing was changed. Add --yes to clean.")):
        warn("Nothing was changed.")
        return
    with opened() as backtrail, progress_bars() as progress:
        report = backtrail.get(CleaningInterface).clean(progress)
    if as_json:
        say_json(report)
    else:
        say(str(report))
