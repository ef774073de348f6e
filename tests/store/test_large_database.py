import random
import re
import sqlite3
import statistics
from collections import Counter
from contextlib import closing

import pytest

from backtrail.store import large_database, residue
from backtrail.store.derived import DerivedSchema, DerivedStore
from backtrail.store.digests import short_hash
from backtrail.store.large_database import LargeDatabase
from backtrail.store.sql import IN_LIST, listed
from tests.store.test_database import marker, markers_on_disk
from tests.support.service import on_disk

INDEXED = "CREATE TABLE rows (name TEXT, filler BLOB); CREATE INDEX names ON rows (name, filler)"
TABLE = "CREATE TABLE rows (name TEXT PRIMARY KEY, filler BLOB) WITHOUT ROWID"
ROWID_TABLE = """CREATE TABLE rows (name TEXT, filler BLOB);
CREATE TRIGGER shuffle AFTER INSERT ON rows BEGIN
    UPDATE rows SET rowid = -2 * substr(name, 7, 6) WHERE rowid = new.rowid;
END"""


class Churn:
    """Rows come in a random order and in many commits, so that they move between pages."""

    def __init__(self, folder, tables, seed=1):
        self.folder, self.chance = folder, random.Random(seed)
        self.names = list(map(marker, self.chance.sample(range(10**6), 20_000)))
        self.kept, self.statements = [], []
        self.open()
        self.database.execute_script(tables)

    def open(self):
        self.database = LargeDatabase(self.folder / "rows.sqlite")
        self.database._connection.set_trace_callback(self.statements.append)

    def add(self, count):
        for _ in range(count // 50):
            self.kept += (new := [self.names.pop() for _ in range(50)])
            rows = [(name, b"." * self.chance.choice([0, 25, 150])) for name in new]
            self.database.execute_many("INSERT INTO rows VALUES (?, ?)", rows)

    def erase(self, count):
        """Returns how the file was rewritten."""
        self.chance.shuffle(self.kept)
        gone, self.kept = self.kept[:count], self.kept[count:]
        self.database.execute(f"DELETE FROM rows WHERE name IN {(*gone, '')}")
        self.statements.clear()
        self.database.scrub(gone)
        assert markers_on_disk(self.folder) == set(self.kept)
        return {each.split()[0] for each in self.statements} & {"REINDEX", "VACUUM"}


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(large_database, "_SMALL_PAGES", 10)
    monkeypatch.setattr(large_database, "_SURVEYED_PAGES", 100)
    monkeypatch.setattr(large_database, "_LOG_BYTES", 50_000)


@pytest.mark.parametrize(
    ("tables", "rewrite"), [(INDEXED, "REINDEX"), (TABLE, "REINDEX"), (ROWID_TABLE, "VACUUM")]
)
def test_only_what_holds_a_copy_of_an_erased_row_is_rewritten(tmp_path, tables, rewrite):
    churn, rewrites = Churn(tmp_path, tables), []
    churn.add(3000)
    for count in (1, 400, 1, 400, 1, 400):
        churn.add(500)
        rewrites.append(churn.erase(count))
    churn.database.close()
    assert {rewrite} in rewrites
    assert set() in rewrites


@pytest.mark.parametrize("between", ["nothing", "restart", "crash", "another program"])
def test_no_page_passes_for_known_once_it_has_been_written(tmp_path, between):
    churn = Churn(tmp_path, INDEXED)
    churn.add(3000)
    while churn.database.survey():
        pass
    churn.add(500)
    if between == "crash":
        churn.database._connection.close()
    elif between != "nothing":
        churn.database.close()
    if between == "another program":
        with closing(sqlite3.connect(churn.database.path)) as other, other:
            other.execute("UPDATE rows SET filler = zeroblob(90)")
    if between != "nothing":
        churn.open()
    pages = churn.database._pages
    assert (residue.BLANK in pages.states) == (between in ("nothing", "restart"))
    churn.add(1500)

    churn.database.scrub([])
    remembered = bytes(pages.states)
    pages.states.clear()
    churn.database.scrub([])
    churn.database.close()

    churn.open()
    assert churn.database._pages.states == remembered
    assert residue.HAS_TEXT in remembered
    churn.database.close()


@pytest.mark.parametrize("ending", ["scrub", "close", "crash"])
def test_a_store_that_watches_its_deletions_needs_no_list_of_them(tmp_path, ending):
    path, schema = tmp_path / "rows.sqlite", DerivedSchema(1, TABLE, {"rows": ["name"]})
    store, chance = DerivedStore(path, schema), random.Random(1)
    names = list(map(marker, chance.sample(range(10**6), 8000)))
    rows = [(name, b"." * chance.choice([0, 25, 150])) for name in names]
    store.execute_many("INSERT INTO rows VALUES (?, ?)", rows)
    store._connection.set_trace_callback((statements := []).append)
    store.scrub()
    assert "VACUUM" not in statements
    copies = Counter(re.findall(r"marker\d{6}x", on_disk(path).decode("latin-1")))
    kept = {name for name in names if copies[name] == 1}
    store.execute(f"DELETE FROM rows WHERE name NOT {IN_LIST}", [listed(kept)])
    store._empty_log()
    assert markers_on_disk(tmp_path) > kept, "secure_delete alone was enough"

    if ending == "crash":
        store._connection.close()
        store = DerivedStore(path, schema)
    if ending != "close":
        store.scrub()
        assert markers_on_disk(tmp_path) == kept
    store.close()
    assert markers_on_disk(tmp_path) == kept


@pytest.mark.parametrize(
    "tables",
    [
        "CREATE TABLE rows (hash INTEGER, filler BLOB); CREATE INDEX hashes ON rows (hash, filler)",
        "CREATE TABLE rows (hash INTEGER, filler BLOB, PRIMARY KEY (hash, filler)) WITHOUT ROWID",
    ],
)
def test_no_copy_of_a_deleted_hash_stays(tmp_path, tables):
    """Each has a byte that no text has."""
    path, chance = tmp_path / "rows.sqlite", random.Random(1)
    store = DerivedStore(path, DerivedSchema(1, tables, {"rows": ["hash"]}, ["rows", "hashes"]))
    hashes = [short_hash(str(number)) & ~(0xFFFF << 24) for number in range(8000)]
    rows = [(each, bytes(chance.choice([0, 25, 150]))) for each in hashes]
    store.execute_many("INSERT INTO rows VALUES (?, ?)", rows)

    def copies():
        store._empty_log()
        data = on_disk(path)
        found = Counter(re.findall(rb"(?s)(?<=(...\0\0))(?=([^\0]..))", data))
        runs = {int.from_bytes(b"".join(run), signed=True): n for run, n in found.items()}
        return {each: runs.get(each, 0) for each in hashes}

    before = copies()
    usual = statistics.mode(before.values())
    gone = [each for each in hashes if before[each] > usual][:20]
    store.execute(f"DELETE FROM rows WHERE hash {IN_LIST}", [listed(gone)])
    assert any(map(copies().get, gone)), "secure_delete alone was enough"
    store.scrub()
    assert not any(map(copies().get, gone))
    assert store.value("SELECT count(*) FROM rows") == len(hashes) - len(gone)
    store.verify()
    store.close()
