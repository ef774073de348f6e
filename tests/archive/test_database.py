import random
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from backtrail.archive import database as module
from backtrail.archive import sweeping
from backtrail.archive.database import Database
from backtrail.errors import BacktrailError
from tests.support.service import on_disk


def marker(number):
    return f"marker{number:06}x"


def markers_on_disk(folder):
    data = b"".join(map(on_disk, folder.iterdir()))
    return {found.decode() for found in re.findall(rb"marker\d{6}x", data)}


@pytest.fixture
def churned(tmp_path, monkeypatch):
    """Rows that were moved between pages, some of them since deleted. It counts as large."""
    monkeypatch.setattr(module, "_SMALL_PAGES", 0)
    chance = random.Random(2)
    with closing(Database(tmp_path / "rows.sqlite", 1)) as database:
        database.define("CREATE TABLE rows (name TEXT UNIQUE, filler BLOB)")
        names = list(map(marker, chance.sample(range(10**6), 8000)))
        database.execute_many(
            "INSERT INTO rows VALUES (?, ?)",
            [(name, b"." * chance.choice([0, 25, 150, 450, 3000])) for name in names],
        )
        gone = chance.sample(names, 400)
        database.execute_many("DELETE FROM rows WHERE name = ?", [[name] for name in gone])
        yield database, set(gone)


def test_a_large_file_is_scrubbed_without_being_rewritten(churned, tmp_path):
    database, gone = churned
    database.value("PRAGMA wal_checkpoint(TRUNCATE)")
    assert markers_on_disk(tmp_path) & gone, "secure_delete alone was enough"
    rows, free = database.rows("SELECT * FROM rows"), database.value("PRAGMA freelist_count")

    database.scrub()

    assert not markers_on_disk(tmp_path) & gone
    assert database.value("PRAGMA freelist_count") == free > 0
    assert database.rows("SELECT * FROM rows") == rows
    assert database.value("PRAGMA integrity_check") == "ok"


def test_pages_held_in_memory_do_not_bring_scrubbed_rows_back(churned, tmp_path):
    database, gone = churned
    database.execute("PRAGMA cache_size = 100000")
    database.value("PRAGMA integrity_check")
    database.scrub()
    database.execute("UPDATE rows SET name = upper(name)")
    assert not markers_on_disk(tmp_path) & gone


def test_a_large_file_shrinks_when_much_of_it_is_gone(churned):
    database, _ = churned
    before = database.value("PRAGMA page_count")
    database.execute("DELETE FROM rows WHERE rowid > 2000")
    database.scrub()
    assert database.value("PRAGMA page_count") < before / 2


@pytest.mark.parametrize("free_bytes", [10**5, 10**12], ids=["the home's", "the temporary files'"])
def test_a_file_is_scrubbed_on_a_full_disk(churned, tmp_path, monkeypatch, free_bytes):
    database, gone = churned
    execute, attempts = database.execute, []

    def without_room(sql):
        if sql == "VACUUM":
            attempts.append(sql)
            raise BacktrailError("database or disk is full")
        return execute(sql)

    usage = shutil.disk_usage(tmp_path)._replace(free=free_bytes)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    monkeypatch.setattr(module, "_SMALL_PAGES", 10**9)
    monkeypatch.setattr(database, "execute", without_room)
    database.scrub()
    assert not markers_on_disk(tmp_path) & gone
    assert bool(attempts) == (free_bytes > database.path.stat().st_size)


def test_a_sweep_leaves_the_log_to_an_owner_that_has_lost_its_locks(churned):
    database, _ = churned
    database.path.read_bytes()
    database.scrub()
    database.execute("INSERT INTO rows VALUES ('later', '')")
    ask = "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute(sys.argv[2]))"
    reader = [sys.executable, "-c", ask, database.path, "SELECT 1 FROM rows WHERE name = 'later'"]
    assert subprocess.check_output(reader, text=True) == "(1,)\n"


def is_refused_untouched(path):
    before = on_disk(path)
    done = subprocess.run([sys.executable, "-I", sweeping.__file__, path], check=False)
    return done.returncode == 1 and on_disk(path) == before


def test_a_file_is_not_swept_while_its_log_has_pages(churned):
    database, _ = churned
    assert is_refused_untouched(database.path)


def test_a_file_with_pointer_maps_is_not_swept(churned):
    database, _ = churned
    database.define("PRAGMA auto_vacuum = FULL; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    assert is_refused_untouched(database.path)


def test_a_page_whose_header_calls_its_rows_unused_is_not_swept(tmp_path):
    path = tmp_path / "rows.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            """PRAGMA page_size = 4096; PRAGMA journal_mode = WAL;
               CREATE TABLE rows AS SELECT 'the only copy'"""
        )
    with path.open("r+b") as file:
        file.seek(4096 + 5)  # where the second page says that its cells start
        file.write(bytes(2))
    assert is_refused_untouched(path)
