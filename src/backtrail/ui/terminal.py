"""Output for people and for scripts. Text from pages is never markup or an escape sequence."""

import json
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

import typer

from backtrail.errors import UsageError
from backtrail.progress import OnProgress, Progress, unwatched
from backtrail.ui.times import iso

if TYPE_CHECKING:
    from rich.progress import TaskID

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def styled(text: str, **style: Any) -> str:
    return typer.style(plain(text), **style)


def plain(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text)


def say(text: str = "") -> None:
    typer.echo(plain(text))


def warn(text: str) -> None:
    typer.echo(plain(text), err=True)


def say_json(answer: object) -> None:
    typer.echo(json.dumps(answer, default=_jsonable, indent=2))


def say_rows(rows: Mapping[str, str]) -> None:
    width = max(map(len, rows), default=0)
    for label, value in rows.items():
        lines = plain(value).replace("\n", "\n" + " " * (width + 2))
        typer.echo(f"{styled(label.ljust(width), bold=True)}  {lines}")


def confirm(question: str, otherwise: str) -> bool:
    """Ask a yes-or-no question. Without a terminal, fail with the message `otherwise`."""
    if not sys.stdin.isatty():
        raise UsageError(otherwise)
    return typer.confirm(question, err=True)


def ask_passphrase(*, is_new: bool) -> str:
    """Read the passphrase from BACKTRAIL_PASSPHRASE, or ask for it, twice if it is new."""
    if passphrase := os.environ.get("BACKTRAIL_PASSPHRASE"):
        return passphrase
    if not sys.stdin.isatty():
        raise UsageError("Give the passphrase in BACKTRAIL_PASSPHRASE, or run this in a terminal.")
    question = "New passphrase" if is_new else "Passphrase"
    return str(typer.prompt(question, hide_input=True, confirmation_prompt=is_new, err=True))


@contextmanager
def progress_bars() -> Iterator[OnProgress]:
    """Yield a progress callback that draws a bar for each activity on standard error."""
    if not sys.stderr.isatty():
        yield unwatched
        return
    from rich.console import Console
    from rich.progress import Progress as Bars

    tasks: dict[str, TaskID] = {}
    with Bars(console=Console(stderr=True), transient=True) as bars:

        def show(progress: Progress) -> None:
            if progress.activity not in tasks:
                tasks[progress.activity] = bars.add_task(progress.activity)
            bars.update(tasks[progress.activity], completed=progress.done, total=progress.total)

        yield show


def _jsonable(value: object) -> object:
    if isinstance(value, datetime):
        return iso(value)
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    raise TypeError(type(value))
