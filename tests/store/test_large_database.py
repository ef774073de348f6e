import random
import re
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from backtrail.store import large_database, residue
from backtrail.store.derived import DerivedSchema, open_derived
from backtrail.store.large_database import LargeDatabase
from backtrail.store.sql import IN_LIST, listed
from tests.store.test_database import marker, markers_on_disk
from tests.support.service import on_disk

INDEXED = "CREATE TABLE rows (name TEXT, filler BLOB); CREATE INDEX names ON rows (name, filler)"
TABLE = "CREATE TABLE rows (name TEXT PRIMARY KEY, filler BLOB) WITHOUT ROWID"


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


@pytest.mark.parametrize(("tables", "rewrite"), [(INDEXED, "REINDEX"), (TABLE, "VACUUM")])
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
    store, chance = open_derived(path, schema), random.Random(1)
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
        store = open_derived(path, schema)
    if ending != "close":
        store.scrub()
        assert markers_on_disk(tmp_path) == kept
    store.close()
    assert markers_on_disk(tmp_path) == kept
