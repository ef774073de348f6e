import gzip
import sqlite3
import stat
import tarfile
from contextlib import closing

import pytest

from backtrail.app.session import session
from backtrail.store import recovery
from backtrail.store.warc_reader import read_spans
from backtrail.ui.options import invocation
from backtrail.upkeep.commands import index
from tests.support.exchanges import exchange, page
from tests.support.service import Service, make_home, run, run_json, traces, write_warc

ARTICLE = "https://news.test/heat-pumps"
DAY = 86_400


@pytest.fixture
def warc(tmp_path):
    return write_warc(
        tmp_path / "pages.warc.gz",
        page(ARTICLE, "Heat pumps work in the cold.", title="Heat pumps"),
        page(ARTICLE, "Heat pumps work in the deep cold.", title="Heat pumps", time=10 * DAY),
        page("https://other.test/", "Tea \x1b[2J and [bold]biscuits", title="\x1b]0;x\x07Tea"),
        exchange(
            "https://news.test/a.css",
            gzip.compress(b"p{}"),
            type="text/css",
            headers={"Content-Encoding": "gzip"},
        ),
    )


@pytest.fixture(params=["alone", "beside the service"])
def either_way(request, home):
    if request.param == "alone":
        yield home
    else:
        with Service(home):
            yield home


def test_import_search_read_and_forget(either_way, warc):
    home = either_way
    assert run(home, "import", warc).out == "Imported 3 visits in 4 records.\n"
    assert run_json(home, "import", warc)["known"] == 4

    (result,) = run_json(home, "search", "pumps", "-biscuits", "--to", "2026-03-05")["results"]
    assert result["replay_url"].startswith("http://")
    assert {key: result[key] for key in ("url", "title", "visited", "snippet", "versions")} == {
        "url": ARTICLE,
        "title": "Heat pumps",
        "visited": "2026-03-01T12:00:00Z",
        "snippet": "Heat pumps work in the cold.",
        "versions": 2,
    }
    assert run(home, "cat", "news.test/a.css").stdout == b"p{}"
    assert b"deep" not in run(home, "cat", ARTICLE, "--at", "2026-03-02").stdout
    (block,) = run_json(home, "blocks", ARTICLE)["blocks"]
    assert (block["text"], block["role"]) == ("Heat pumps work in the deep cold.", "content")
    assert run(home, "diff", ARTICLE).out.splitlines()[1:] == [
        "- Heat pumps work in the cold.",
        "+ Heat pumps work in the deep cold.",
    ]

    assert ARTICLE in run(home, "forget", "--site", "news.test", "--dry-run").out
    assert "--yes" in run(home, "forget", "--site", "news.test", status=2).err
    assert "browser's own history" in run(home, "forget", "--site", "news.test", "--yes").err
    assert traces(home.path, "heat pumps", "news.test") == []
    assert run_json(home, "index", "--rebuild")["pages"] == 1
    assert run_json(home, "check")["faults"] == []


def test_a_page_cannot_write_to_the_terminal(home, warc):
    run(home, "import", warc)
    shown = run(home, "search", "tea").out
    assert "[bold]biscuits" in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["forget", "--yes"], 2, "Say what to forget"),
        (["search", "x", "--from", "whenever"], 2, "whenever"),
        (["search", "x", "--frm"], 2, "no option --frm"),
        (["cat", "nowhere.test"], 1, "https://nowhere.test/ is not in the archive."),
        (["import", "missing.warc"], 1, "missing.warc"),
        (["restore", __file__], 1, "not a whole Backtrail backup"),
        (["serve", "--host", "", "--port", "0"], 2, "host to listen on is empty"),
        (["expiry", "--quota", "lots"], 2, "not a size"),
    ],
)
def test_a_mistake_gets_one_line(home, arguments, status, message):
    done = run(home, *arguments, status=status)
    (line,) = done.err.splitlines()
    assert message in line


def test_a_cut_off_file_keeps_its_good_records_and_fails(home, warc):
    warc.write_bytes(warc.read_bytes()[:-400])
    assert "offset" in run(home, "import", warc, status=1).err
    assert run_json(home, "status")["pages"] == 2


def test_the_home_is_private(home, warc):
    run(home, "import", warc)
    assert run_json(home, "status")["running"] is False
    ours = [path for path in (home.path, *home.path.rglob("*")) if path.name != "config.toml"]
    assert [path.name for path in ours if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


@pytest.mark.parametrize("name", ["key", "token"])
def test_a_blank_secret_is_refused(home, name):
    (home.path / "keys").mkdir()
    (home.path / "keys" / name).touch()
    assert f"{name} is damaged" in run(home, "status", status=1).err


def test_rules_and_pause_last_from_one_command_to_the_next(home, warc):
    run(home, "rules", "add", "other.test")
    assert "Dropped 1 record: your rule." in run(home, "import", warc).out
    assert "Add --erase" in run(home, "rules", "add", "news.test").err
    run(home, "rules", "add", "news.test", "--erase")
    run(home, "pause", "--for", "2h")
    status = run_json(home, "status")
    assert (status["pages"], status["paused"]) == (0, True)
    run(home, "resume")
    assert run_json(home, "status")["paused"] is False


@pytest.mark.parametrize("name", ["out.warc.gz", "out.wacz"])
def test_an_export_imports_to_the_same_results(home, warc, tmp_path, name):
    run(home, "import", warc)
    run(home, "export", tmp_path / name, "--site", "news.test")
    other = make_home(tmp_path / "other")
    run(other, "import", tmp_path / name)

    def results(where, query):
        found = run_json(where, "search", query)["results"]
        return [
            {key: value for key, value in each.items() if key != "replay_url"} for each in found
        ]

    assert results(other, "") == results(home, "site:news.test") != []


def test_a_backup_of_a_running_service_restores_whole(home, warc, tmp_path):
    run(home, "rules", "add", "private.test")
    with Service(home) as service:
        run(home, "import", warc)
        run(home, "backup", tmp_path / "backup.tar")
        assert "Stop it first" in run(home, "restore", tmp_path / "backup.tar", status=1).err
    assert "already holds" in run(home, "restore", tmp_path / "backup.tar", status=1).err

    other = make_home(tmp_path / "other")
    run(other, "restore", tmp_path / "backup.tar")
    assert run_json(other, "search", "cold") == run_json(home, "search", "cold")
    assert run_json(other, "rules") == run_json(home, "rules")
    assert run_json(other, "status")["token"] == service.token


def test_a_linked_config_and_a_stray_key_file_do_not_spoil_a_backup(home, warc, tmp_path):
    config = home.path / "config.toml"
    config.symlink_to(config.rename(tmp_path / "dotfile.toml"))
    run(home, "import", warc)
    (home.path / "keys" / "ca (copy).pem").touch()
    run(home, "backup", tmp_path / "backup.tar")
    other = make_home(tmp_path / "other", port=1)
    assert run_json(other, "restore", tmp_path / "backup.tar") == {"pages": 2}
    assert other.config() == home.config()


def test_a_backup_cannot_write_outside_the_home(home, tmp_path):
    with tarfile.open(tmp_path / "odd.tar", "w") as tar:
        tar.add(__file__, "keys/../../escaped")
    run(home, "restore", tmp_path / "odd.tar", status=1)
    assert list(tmp_path.rglob("escaped")) == []


def test_check_finds_damage(home, warc):
    run(home, "import", warc)
    (file,) = home.path.glob("warc/*")
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 0xFF
    file.write_bytes(data)
    assert "damaged" in run(home, "check", status=1).out


def test_a_ruined_catalog_is_made_again(home, warc):
    run(home, "import", warc)
    (home.derived / "catalog.sqlite").write_bytes(b"ruined" * 1000)
    assert run_json(home, "search")["total"] == 2
    assert run_json(home, "index", "--rebuild")["pages"] == 2


def test_rebuild_scans_each_file_once(home, warc, monkeypatch):
    run(home, "import", warc)
    scans = []
    monkeypatch.setattr(
        recovery, "read_spans", lambda *args: scans.append(args) or read_spans(*args)
    )
    invocation.set((home, session))
    index(rebuild=True)
    assert len(scans) == 1


def test_derived_data_of_an_earlier_format_is_made_again(home, warc):
    run(home, "import", warc)
    before = run_json(home, "search", "heat pumps")
    with closing(sqlite3.connect(home.derived / "catalog.sqlite")) as catalog:
        catalog.executescript("DELETE FROM shown; PRAGMA user_version = 1")
    assert run_json(home, "search", "heat pumps") == before


def test_a_newer_format_is_refused_untouched(home, warc):
    run(home, "import", warc)
    with closing(sqlite3.connect(home.settings)) as settings:
        settings.execute("PRAGMA user_version = 99")

    def contents():
        return {path: path.read_bytes() for path in home.path.rglob("*") if path.is_file()}

    before = contents()
    assert "newer Backtrail" in run(home, "index", "--rebuild", status=1).err
    assert contents() == before


@pytest.mark.parametrize("verb", [("bookmark", "export"), ("game", "--export")])
def test_an_export_never_replaces_a_database(home, verb):
    assert "own databases" in " ".join(run(home, *verb, home.settings, status=2).err.split())


def test_forget_previews_a_mark_and_status_names_the_work(home):
    run(home, "spam", "mark", "zebrafinch.example")
    assert "Training the spam model: 1 left." in run(home, "status").out
    preview = run(home, "forget", "--site", "zebrafinch.example", "--dry-run")
    assert preview.out == "Your spam mark on zebrafinch.example goes too.\n"
    assert run_json(home, "forget", "--site", "zebrafinch.example", "--yes")["erased"]
    assert traces(home.path, "zebrafinch") == []
