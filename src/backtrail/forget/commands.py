"""Commands that erase."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from backtrail.errors import UsageError
from backtrail.forget.interface import MAX_DAYS, Expiry, ForgetInterface, Preview, ThinningInterface
from backtrail.ui.amounts import counted, format_size, parse_size
from backtrail.ui.feature import Session
from backtrail.ui.options import AsJson, Query, Since, Site, Until, Url, Yes, opened
from backtrail.ui.selections import typed_selection
from backtrail.ui.terminal import confirm, progress_bars, say, say_json, warn
from backtrail.ui.times import iso

DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")]

commands = typer.Typer()


@commands.command()
def forget(
    url: Url = None,
    site: Site = None,
    query: Query = None,
    since: Since = None,
    until: Until = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Erase pages from the disk. Each option given narrows the choice."""
    selection = typed_selection(url, site, query, since, until)
    with opened() as backtrail:
        preview = backtrail.get(ForgetInterface).preview(selection)
        say_preview(preview, to_stderr=as_json)
        is_erased = not (preview.is_empty or dry_run) and erase(backtrail, preview, yes=yes)
        if preview.is_empty and not dry_run:
            _withhold(backtrail, preview, yes=yes)
    if as_json:
        fields = ("pages", "records", "size", "spared", "notes")
        say_json({name: getattr(preview, name) for name in fields} | {"erased": is_erased})


@commands.command()
def expiry(
    days: Annotated[
        int | None, typer.Option(min=1, max=MAX_DAYS, help="Erase visits older than this.")
    ] = None,
    quota: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Erase the oldest beyond this, as in 50GB.")
    ] = None,
    thin_days: Annotated[
        int | None,
        typer.Option(
            min=0, max=MAX_DAYS, help="Keep only the readable copy after this; 0 for never."
        ),
    ] = None,
    dry_run: DryRun = False,
    off: Annotated[bool, typer.Option("--off", help="Keep everything, as by default.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Show or set when old visits are erased or thinned. Stars are spared."""
    if off and (days or quota or thin_days):
        raise UsageError("Give --off or a limit, not both.")
    size = None if quota is None else parse_size(quota)
    with opened() as backtrail:
        limits = Expiry() if off else backtrail.get(ForgetInterface).expiry()
        if days or size:
            limits = Expiry(days or limits.days, size or limits.quota)
            preview = backtrail.get(ForgetInterface).preview_expiry(limits)
            if preview.records:
                say_preview(preview, to_stderr=as_json)
                if not (dry_run or erase(backtrail, preview, yes=yes)):
                    return
        if (off or days or size) and not dry_run:
            backtrail.get(ForgetInterface).set_expiry(limits)
        thinning = backtrail.get(ThinningInterface)
        if thin_days and (saving := thinning.preview(thin_days)).visits:
            (warn if as_json else say)(saving.forecast)
            if not (dry_run or _thin(thinning, thin_days, yes=yes)):
                return
        if (off or thin_days is not None) and not dry_run:
            thinning.set_days(thin_days or None)
        limits, thin_days = backtrail.get(ForgetInterface).expiry(), thinning.days()
    if as_json:
        say_json(asdict(limits) | {"thin_days": thin_days})
    else:
        _say_expiry(limits)
        if thin_days:
            say(f"Visits are thinned after {counted(thin_days, 'day')}.")


def _thin(thinning: ThinningInterface, days: int, *, yes: bool) -> bool:
    if not (yes or confirm("Thin them?", "Nothing was thinned. Add --yes to thin.")):
        warn("Nothing was thinned.")
        return False
    with progress_bars() as progress:
        saving = thinning.thin(days, progress)
    warn(saving.outcome)
    return True


def _say_expiry(limits: Expiry) -> None:
    if limits.days:
        say(f"Visits are forgotten after {counted(limits.days, 'day')}.")
    if limits.quota:
        say(f"The oldest visits are forgotten beyond {format_size(limits.quota)}.")
    if not (limits.days or limits.quota):
        say("Nothing expires.")


def say_preview(preview: Preview, *, to_stderr: bool = False) -> None:
    show = warn if to_stderr else say
    if preview.is_empty:
        show(preview.remainder or "Nothing in the archive matches.")
        return
    for page in preview.pages:
        show(f"{iso(page.visits[0])}  {page.url}  {page.title}".rstrip())
    if preview.records:
        show(
            f"{counted(len(preview.pages), 'page')}, {counted(preview.visits, 'visit')}, "
            f"{counted(preview.records, 'record')} in all, {format_size(preview.size)}."
        )
    for note in filter(None, [*preview.notes, preview.remainder]):
        show(note)


def erase(backtrail: Session, preview: Preview, *, yes: bool) -> bool:
    if not (yes or confirm("Erase all this for good?", "Nothing was erased. Add --yes to erase.")):
        warn("Nothing was erased.")
        return False
    backtrail.get(ForgetInterface).forget(preview.token)
    warn("Erased. Your browser's own history and cache, and any backups, still have these pages.")
    return True


def _withhold(backtrail: Session, preview: Preview, *, yes: bool) -> None:
    question = "Drop any matching pages that the browser extension has yet to deliver?"
    if yes or (sys.stdin.isatty() and typer.confirm(question, err=True)):
        backtrail.get(ForgetInterface).forget(preview.token)
        warn("Any matching pages that the browser extension has yet to deliver will be dropped.")
