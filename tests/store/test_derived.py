from contextlib import closing

import pytest

from backtrail.errors import NewerFormatError
from backtrail.store.derived import DerivedSchema, DerivedStore

TABLES = "CREATE TABLE things (name TEXT)"


def things(path, version):
    """What the store holds when opened at this version, and whether it was begun anew."""
    resets = []
    schema = DerivedSchema(version, TABLES)
    with closing(DerivedStore(path, schema, lambda: resets.append(1))) as database:
        held = database.column("SELECT name FROM things")
        database.execute("INSERT INTO things VALUES ('kept')")
    return held, bool(resets)


def test_a_store_is_kept_until_its_version_rises(tmp_path):
    path = tmp_path / "things.sqlite"
    assert things(path, 1) == ([], True)
    assert things(path, 1) == (["kept"], False)
    assert things(path, 2) == ([], True)
    with pytest.raises(NewerFormatError):
        things(path, 1)
    assert things(path, 2) == (["kept"], False)


def test_a_file_that_is_no_database_is_made_again(tmp_path):
    path = tmp_path / "things.sqlite"
    path.write_bytes(b"noise" * 1000)
    assert things(path, 1) == ([], True)


def test_a_store_whose_tables_are_garbled_is_made_again(tmp_path):
    path = tmp_path / "things.sqlite"
    things(path, 1)
    path.write_bytes(path.read_bytes().replace(b"(name TEXT)", b"(nbme TEXT)"))
    assert things(path, 1) == ([], True)


def test_with_no_room_to_scrub_a_store_it_is_deleted(tmp_path):
    path = tmp_path / "things.sqlite"
    with closing(DerivedStore(path, DerivedSchema(1, TABLES))) as database:
        database.execute("INSERT INTO things VALUES ('kept')")
        execute = database.execute

        def execute_on_a_full_disk(sql, *rest):
            if sql == "VACUUM":
                execute("PRAGMA max_page_count = 2")
                sql = "INSERT INTO things VALUES (zeroblob(9000))"
            return execute(sql, *rest)

        database.execute = execute_on_a_full_disk
        database.scrub()
    assert not path.exists()
    assert things(path, 1) == ([], True)
