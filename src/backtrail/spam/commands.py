"""Commands that teach, measure and inspect the spam gate."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from backtrail.errors import UsageError
from backtrail.spam.interface import SpamInterface, describe
from backtrail.ui.amounts import counted, format_size
from backtrail.ui.options import AsJson, opened
from backtrail.ui.terminal import progress_bars, say, say_json, say_rows, warn

if TYPE_CHECKING:
    from backtrail.spam.evaluation import Performance

commands = typer.Typer()
spam = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
commands.add_typer(spam, name="spam", help="Teach, measure and inspect the spam gate.")

_LISTED = 10
_SWEPT = (100, 300, 1000, 3000, 10_000)

Labelled = Annotated[
    Path, typer.Argument(metavar="FILE", help="Lines of JSON: {host, ip?, headers, spam}.")
]
Site = Annotated[str, typer.Argument(metavar="URL", help="A page or its host.")]


@spam.command()
def train(
    file: Labelled,
    is_spam: Annotated[
        bool | None,
        typer.Option("--spam/--legitimate", help="FILE is an archive of pages of this kind."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Learn from a labelled file or an archive. What is known already stays."""
    with opened() as backtrail, progress_bars() as progress:
        rows = backtrail.get(SpamInterface).add_samples(file.absolute(), is_spam)
        standing = backtrail.get(SpamInterface).learn(progress)
    if as_json:
        say_json({"rows": rows, "standing": standing})
    else:
        say(f"Read {counted(rows, 'row')}. {describe(standing)}")


@spam.command("eval")
def evaluate(
    file: Labelled,
    features: Annotated[int, typer.Option(min=1, max=10**6, help="How many to select.")] = 1000,
    sweep: Annotated[
        bool, typer.Option("--sweep", help="Also vary the number of features and of rows.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Cross-validate the classifiers on a labelled file. Folds go by host. It learns nothing."""
    from backtrail.spam.samples import read_samples

    samples = read_samples(file)
    from backtrail.spam import evaluation  # only now, for it takes a second
    from backtrail.spam.feature_table import Table

    table = Table.of(samples)
    classifiers, top = evaluation.evaluate(table, features), evaluation.top_features(table)
    trials = evaluation.sweep(table, _SWEPT) if sweep else []
    if as_json:
        ranked = [{"feature": feature, "gain": gain} for feature, gain in top.items()]
        say_json({"classifiers": classifiers, "features": ranked, "sweep": trials})
        return
    say("Table 1. The features with the highest information gain\n\nRank    Bits  Feature")
    for rank, (feature, gain) in enumerate(top.items(), 1):
        say(f"{rank:4}  {gain:.4f}  {feature}")
    say(f"\nTable 2. Classifiers, on {counted(len(samples), 'row')}\n")
    _say_performances(classifiers)
    if trials:
        say("\nTP at 0.4% FP, by rows and features\n")
        say("  Rows  Features  " + "  ".join(each.name for each in classifiers))
    for trial in trials:
        rates = (f"{each.tp_at_fp_0_4:{len(each.name)}.1%}" for each in trial.classifiers)
        say(f"{trial.rows:6}  {trial.features:8}  {'  '.join(rates)}")


@spam.command()
def blocklist(
    file: Annotated[Path, typer.Argument(help="A hosts file, a plain list or adblock rules.")],
) -> None:
    """Block the hosts that a file lists, and learn from them. Replaces a list of that name."""
    with opened() as backtrail:
        hosts, passed_over = backtrail.get(SpamInterface).add_blocklist(file.absolute())
    say(f"Blocking {counted(hosts, 'host')}.")
    if passed_over:
        warn(f"Passed over {counted(passed_over, 'line')} naming no whole host.")


@spam.command()
def remove(name: Annotated[Path, typer.Argument(help="As `spam status` lists it.")]) -> None:
    """Unlearn a blocklist or a labelled file."""
    with opened() as backtrail:
        backtrail.get(SpamInterface).remove(name.name)
    say(f"Removed {name.name}.")


@spam.command()
def mark(
    url: Site,
    legitimate: Annotated[bool, typer.Option("--legitimate", help="Never block it.")] = False,
    clear: Annotated[bool, typer.Option("--clear", help="Take its mark away.")] = False,
) -> None:
    """Mark a site as spam. It is then blocked, hidden and learnt from."""
    if legitimate and clear:
        raise UsageError("Give --legitimate or --clear, not both.")
    with opened() as backtrail:
        if clear:
            say(f"Removed the mark on {backtrail.get(SpamInterface).unmark(url)}.")
        else:
            name = backtrail.get(SpamInterface).mark(url, not legitimate)
            say(f"Marked {name} as {'not spam' if legitimate else 'spam'}.")


@spam.command()
def status(as_json: AsJson = False) -> None:
    """Show the model, and what was blocked, flagged and taught."""
    with opened() as backtrail, progress_bars() as progress:
        backtrail.get(SpamInterface).learn(progress)
        overview = backtrail.get(SpamInterface).overview()
    if as_json:
        say_json(overview)
        return
    say(describe(overview.standing))
    pages, saved = counted(overview.pages_blocked, "page"), format_size(overview.bytes_saved)
    say(f"Blocked {pages}, which saved {saved}.")
    lists = {
        "Blocked": [site.host for site in overview.blocked if not site.is_open],
        "Flagged": [page.host for page in overview.flagged],
        "Proposed": [page.host for page in overview.proposals],
        "Spam": [host for host, is_spam in overview.marks.items() if is_spam],
        "Not spam": [host for host, is_spam in overview.marks.items() if not is_spam],
        "Blocklists": list(overview.blocklists),
        "Files": list(overview.files),
    }
    say_rows({label: _abbreviated(names) for label, names in lists.items() if names})


def _abbreviated(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if names[_LISTED:] else ""
    return ", ".join(names[:_LISTED]) + more


def _say_performances(classifiers: list["Performance"]) -> None:
    say("Classifier               TP      FP  F-measure  Accuracy  TP at 0.4% FP")
    for each in classifiers:
        say(
            f"{each.name:19}  {each.tp:6.1%}  {each.fp:6.1%}  {each.f1:9.3f}  "
            f"{each.accuracy:8.1%}  {each.tp_at_fp_0_4:13.1%}"
        )
