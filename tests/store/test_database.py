import random
import re
from contextlib import closing

import pytest

from backtrail.errors import BacktrailError
from backtrail.store.database import Database
from tests.support.service import on_disk


def marker(number):
    return f"marker{number:06}x"


def markers_on_disk(folder):
    data = b"".join(map(on_disk, folder.iterdir()))
    return {found.decode() for found in re.findall(rb"marker\d{6}x", data)}


@pytest.fixture
def churned(tmp_path):
    """Rows that were moved between pages, some of them since deleted."""
    chance = random.Random(2)
    with closing(Database(tmp_path / "rows.sqlite")) as database:
        database.execute("CREATE TABLE rows (name TEXT UNIQUE, filler BLOB)")
        names = list(map(marker, chance.sample(range(10**6), 8000)))
        database.execute_many(
            "INSERT INTO rows VALUES (?, ?)",
            [(name, b"." * chance.choice([0, 25, 150, 450, 3000])) for name in names],
        )
        gone = chance.sample(names, 400)
        database.execute_many("DELETE FROM rows WHERE name = ?", [[name] for name in gone])
        yield database, set(gone)


def test_a_scrub_leaves_no_copy_of_a_deleted_row(churned, tmp_path):
    database, gone = churned
    database.value("PRAGMA wal_checkpoint(TRUNCATE)")
    assert markers_on_disk(tmp_path) & gone, "secure_delete alone was enough"
    rows = database.rows("SELECT * FROM rows")

    database.scrub()

    assert not markers_on_disk(tmp_path) & gone
    assert database.rows("SELECT * FROM rows") == rows
    assert database.value("PRAGMA integrity_check") == "ok"


def test_pages_held_in_memory_do_not_bring_scrubbed_rows_back(churned, tmp_path):
    database, gone = churned
    database.execute("PRAGMA cache_size = 100000")
    database.value("PRAGMA integrity_check")
    database.scrub()
    database.execute("UPDATE rows SET name = upper(name)")
    assert not markers_on_disk(tmp_path) & gone


def test_a_script_is_all_or_nothing(tmp_path):
    with closing(Database(tmp_path / "rows.sqlite")) as database:
        with pytest.raises(BacktrailError):
            database.execute_script("CREATE TABLE rows (name); INSERT INTO missing VALUES (';')")
        assert database.rows("SELECT * FROM sqlite_master") == []
