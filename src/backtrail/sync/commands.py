"""Commands that sync this home with others."""

import os
import sys
from typing import Annotated

import typer

from backtrail.search.interface import SearchInterface
from backtrail.sync.interface import BucketAccess, Round, SyncInterface, parse_target
from backtrail.ui.amounts import counted
from backtrail.ui.options import AsJson, opened
from backtrail.ui.terminal import ask_passphrase, progress_bars, say, say_json, say_rows, warn
from backtrail.ui.times import iso

commands = typer.Typer()
sync = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
commands.add_typer(
    sync, name="sync", help="Keep one archive on several computers, encrypted on the way."
)


@sync.command()
def join(
    target: Annotated[
        str, typer.Argument(metavar="TARGET", help="A folder, or s3://BUCKET/PREFIX.")
    ],
    name: Annotated[
        str, typer.Option(help="What the others call this device; else its host name.")
    ] = "",
    share_forgets: Annotated[
        bool | None,
        typer.Option(
            help="Have the others erase their copies of what you forgot here while sync was off. "
            "A terminal asks; otherwise they do.",
            show_default=False,
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Tie this home to storage that your devices share, and sync. The first to join creates it."""
    address, access = parse_target(target), _bucket_access(target)
    with opened() as backtrail:
        is_new = backtrail.get(SyncInterface).is_new(address, access)
        forgotten = backtrail.get(SyncInterface).status().forgotten_visits
    passphrase = ask_passphrase(is_new=is_new)
    if share_forgets is None and forgotten and sys.stdin.isatty():
        question = (
            f"You forgot {counted(forgotten, 'visit')} here. Erase other devices' copies too?"
        )
        share_forgets = typer.confirm(question, default=True, err=True)
    with opened() as backtrail:
        backtrail.get(SyncInterface).join(
            address, access, passphrase, name, share_forgets=share_forgets is not False
        )
    warn(
        f"Created {address}. Nothing can recover its passphrase."
        if is_new
        else f"Joined {address}."
    )
    now(as_json=as_json)


@sync.command()
def now(
    reread: Annotated[
        bool, typer.Option("--all", help="Verify every file, and take in what was left out before.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Send and receive what is new."""
    with opened() as backtrail, progress_bars() as progress:
        done = backtrail.get(SyncInterface).sync(progress, reread=reread)
        backtrail.get(SearchInterface).settle(progress)
    _report(done, as_json)


@sync.command()
def status(as_json: AsJson = False) -> None:
    """Show the devices, when each last synced, and what is waiting."""
    with opened() as backtrail:
        found = backtrail.get(SyncInterface).status()
    if as_json:
        say_json(found)
        return
    if found.target is None:
        say("Sync is off. `backtrail sync join TARGET` turns it on.")
        return
    devices = (
        f"{each.name}  "
        + ("this device" if each.is_this else f"heard from {iso(each.heard)}  {each.id}")
        for each in found.devices
    )
    rows = {"Target": found.target, "Devices": "\n".join(devices), "Waiting": found.waiting}
    if last := found.last:
        rows["Last sync"] = "\n".join([f"{iso(last.time)}  {last.summary}", *last.problems])
    say_rows(rows)


@sync.command()
def remove(
    device: Annotated[str, typer.Argument(metavar="DEVICE", help="Its name or id.")],
) -> None:
    """Remove another device."""
    with opened() as backtrail:
        service = backtrail.get(SyncInterface)
        removed = service.remove_device(device)
        service.sync()
    say(f"Removed {removed.name}. It still has the key: `backtrail sync rekey` locks it out.")


@sync.command()
def rekey(as_json: AsJson = False) -> None:
    """Encrypt the target under a new key and passphrase. The other devices must join again."""
    passphrase = ask_passphrase(is_new=True)
    with opened() as backtrail, progress_bars() as progress:
        done = backtrail.get(SyncInterface).change_key(passphrase, progress)
    warn("Changed the key. Run `backtrail sync join` on each of your other devices.")
    _report(done, as_json)


@sync.command()
def leave() -> None:
    """Stop syncing. This home and the target both keep what they have."""
    with opened() as backtrail:
        backtrail.get(SyncInterface).leave()
    say("This home no longer syncs. Until you join again, what you forget stays on the others.")


def _bucket_access(target: str) -> BucketAccess:
    """Read a bucket's credentials from this environment, which a running service lacks."""
    if not target.startswith("s3://"):
        return BucketAccess()
    return BucketAccess(
        _setting("AWS_ACCESS_KEY_ID"),
        _setting("AWS_SECRET_ACCESS_KEY"),
        _setting("AWS_SESSION_TOKEN"),
        _setting("AWS_REGION", "AWS_DEFAULT_REGION"),
        _setting("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"),
    )


def _setting(*names: str) -> str:
    return next(filter(None, map(os.environ.get, names)), "")


def _report(done: Round, as_json: bool) -> None:
    for problem in done.problems:
        warn(problem)
    if as_json:
        say_json(done)
    else:
        say(done.summary)
    raise typer.Exit(1 if done.problems else 0)
