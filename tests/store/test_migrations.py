import signal
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from backtrail.errors import BacktrailError, NewerFormatError
from backtrail.store.database import Database
from backtrail.store.migrations import FORMAT, Schema
from backtrail.store.settings import open_settings

RELEASED = Path(__file__).parent.parent / "fixtures" / "release-1"
FIRST = "CREATE TABLE pets (name TEXT); INSERT INTO pets VALUES ('a;b');"
SECOND = "ALTER TABLE pets ADD COLUMN legs INTEGER; UPDATE pets SET legs = 4;"
# Opens the settings, and dies just before SQLite runs the statement with the given number.
KILLED = """
import itertools, os, signal, sqlite3, sys
from pathlib import Path
from backtrail.app.features import features
from backtrail.ingest.privacy.schema import SCHEMA
from backtrail.store.settings import open_settings

schemas = [SCHEMA, *(schema for feature in features() for schema in feature.schemas)]
connect = sqlite3.connect
for path in sys.argv[1:]:
    if not (child := os.fork()):
        numbers, fatal = itertools.count(), Path(path).stem
        def traced(*args, **kwargs):
            connection = connect(*args, **kwargs)
            kill = lambda: os.kill(os.getpid(), signal.SIGKILL)
            connection.set_trace_callback(lambda _: str(next(numbers)) == fatal and kill())
            return connection
        sqlite3.connect = traced
        open_settings(Path(path), schemas).close()
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return sorted(connection.iterdump())


def test_each_migration_runs_once_and_in_order(tmp_path):
    path = tmp_path / "settings.sqlite"
    for migrations in ([FIRST], [FIRST, SECOND], [FIRST, SECOND]):
        open_settings(path, [Schema("pets", migrations)]).close()
    with closing(Database(path)) as settings:
        assert [tuple(row) for row in settings.rows("SELECT * FROM pets")] == [("a;b", 4)]


def test_a_migration_that_fails_changes_nothing(tmp_path):
    path = tmp_path / "settings.sqlite"
    open_settings(path, [Schema("pets", [FIRST])]).close()
    before = dump(path)
    broken = f"{SECOND} SELECT * FROM owners;"
    with pytest.raises(BacktrailError, match="no such table"):
        open_settings(path, [Schema("pets", [FIRST, broken])])
    assert dump(path) == before


def test_a_newer_schema_or_file_is_refused_before_anything_changes(tmp_path):
    path = tmp_path / "settings.sqlite"
    with closing(open_settings(path, [Schema("pets", [FIRST, SECOND])])) as settings:
        before = dump(path)
        with pytest.raises(NewerFormatError, match="format 2, from a newer Backtrail"):
            open_settings(path, [Schema("new", ["CREATE TABLE new (a)"]), Schema("pets", [FIRST])])
        settings.set_version(FORMAT + 1)
    with pytest.raises(NewerFormatError):
        open_settings(path, [Schema("new", ["CREATE TABLE new (a)"])])
    assert dump(path) == before


def test_a_kill_at_any_statement_of_the_upgrade_from_format_1_loses_nothing(tmp_path):
    with tarfile.open(RELEASED / "backup.tar.xz") as backup:
        released = backup.extractfile("settings.sqlite").read()
    paths = [tmp_path / f"{number}.sqlite" for number in range(200)]
    for path in paths:
        path.write_bytes(released)

    def upgrade(paths):
        output = subprocess.check_output([sys.executable, "-c", KILLED, *paths], text=True)
        return list(map(int, output.split()))

    exits = upgrade(paths)
    assert exits[0] == -signal.SIGKILL and exits[-1] == 0
    resumed = []
    for path in paths:
        for part in tmp_path.glob(f"{path.name}*"):
            part.rename(part.with_name(f"again-{part.name}"))
        resumed.append(path.with_name(f"again-{path.name}"))
    assert set(upgrade(resumed)) == {0}
    whole = dump(resumed[-1])
    assert any("'tombstone'" in line for line in whole)
    assert [path.name for path in resumed if dump(path) != whole] == []
