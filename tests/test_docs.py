"""The manual's commands are run, and nothing that a user can type is missing from it."""

import re
import shlex
import tomllib
from dataclasses import asdict
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from backtrail.app.main import app
from backtrail.errors import BacktrailError, UsageError
from backtrail.store.config import Config
from tests.support.exchanges import page
from tests.support.service import make_home, write_warc

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
REFERENCE = (ROOT / "docs" / "commands.md").read_text()
# These would never end, or would change the machine. Only their spelling is checked.
NOT_RUN = {"autostart", "browse", "mcp", "serve"}


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def commands_of(path):
    lines = (line for block in blocks(path.read_text(), "sh") for line in block.splitlines())
    typed = (re.split(r" [|<>]", line)[0] for line in lines if line.startswith("backtrail "))
    return [shlex.split(line, comments=True)[1:] for line in typed]


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """A folder with the archive that examples import, and a home that reaches no other machine."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BACKTRAIL_HOME", str(make_home(tmp_path / "home").path))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("BACKTRAIL_PASSPHRASE", "an example needs one")
    write_warc(tmp_path / "crawl.warc.gz", page("https://example.com/", "A quiet heat pump."))


@pytest.mark.parametrize(
    "path", [each for each in PAGES if commands_of(each)], ids=lambda p: p.name
)
def test_every_example_is_accepted(path, workplace):
    """One may fail for want of its page or file, but never as wrong usage, or with a crash."""
    for arguments in commands_of(path):
        if arguments == ["--install-completion"]:
            assert arguments[0] in CliRunner().invoke(app, ["--help"]).output
            continue
        spelling_only = ["--help"] if arguments[0] in NOT_RUN else []
        result = CliRunner().invoke(app, [*arguments, *spelling_only], input="example.com\n")
        error = result.exception
        assert result.exit_code != 2, (arguments, result.output)
        assert not isinstance(error, UsageError) or "--yes" in str(error), (arguments, error)
        assert error is None or isinstance(error, BacktrailError | OSError | SystemExit), arguments
        if path.name == "commands.md":
            assert result.exit_code == 0, (arguments, error)


def test_the_python_example_runs(workplace, capsys):
    (example,) = blocks((ROOT / "docs" / "integrations.md").read_text(), "python")
    exec(example, {})
    assert "https://example.com/ A quiet heat pump." in capsys.readouterr().out


def test_every_command_and_setting_is_documented():
    names = typer.main.get_command(app).list_commands(None)
    assert "sync" in names
    assert [name for name in names if f"`{name}`" not in REFERENCE] == []
    (defaults,) = blocks(REFERENCE, "toml")
    assert tomllib.loads(defaults) == asdict(Config())


@pytest.mark.parametrize("group", ["", "bookmark", "rules", "spam", "sync"])
def test_no_summary_of_a_command_is_cut_short(group):
    listing = CliRunner().invoke(app, [*group.split(), "--help"], terminal_width=78).output
    assert "..." not in listing.split("Commands:")[1]


def sections_of(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("path", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda path: path.name)
def test_links_between_pages_lead_somewhere(path):
    def exists(name, section):
        target = path.parent / name if name else path
        return target.exists() and (not section or section in sections_of(target))

    links = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", path.read_text())
    assert [link for link in links if not exists(*link)] == []
