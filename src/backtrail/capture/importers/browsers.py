"""The history databases of Chromium and its relatives, Firefox and Safari."""

import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from backtrail.capture.importers.dates import unix_time
from backtrail.capture.importers.files import File
from backtrail.capture.importers.history import history_visit
from backtrail.capture.importers.items import NOT_ON_THE_WEB, Items, Skipped
from backtrail.errors import BacktrailError
from backtrail.store.exchange import Exchange
from backtrail.store.problem import Problem
from backtrail.store.streams import Stream

_SUFFIXES = ("", "-wal", "-journal")
_USUAL_NAMES = ("History", "History.db", "places.sqlite")
_COPY_ATTEMPTS = 8
_MAX_HOPS = 32

# By the two tables that mark a browser. Each gives the columns of `_Row`, with times in
# microseconds since 1970. A name in braces is a column that some versions lack.
_QUERIES = {
    ("visits", "urls"): """
        SELECT v.id, u.url, v.visit_time - 11644473600000000, u.title,
               coalesce(nullif({from_visit}, 0), {opener_visit}),
               {transition} & 0xFF NOT IN (3, 4, 10)  -- frames, and a search engine's stand-in
               AND ({transition} & 0x20000000         -- the end of a chain of redirects,
                    OR NOT {transition} & 0xD0000000), -- or no part of one
               CASE WHEN {transition} & 0x01000000 THEN 'back_forward'
                    WHEN {transition} & 0xFF IN (1, 2, 5, 9) THEN 'typed'
                    WHEN {transition} & 0xFF = 7 THEN 'form'
                    WHEN {transition} & 0xFF = 8 THEN 'reload'
                    WHEN {transition} & 0xFF = 0 THEN 'link' END
        FROM visits AS v JOIN urls AS u ON u.id = v.url""",
    ("moz_historyvisits", "moz_places"): """
        SELECT v.id, p.url, v.visit_date, p.title, {from_visit},
               {visit_type} NOT IN (4, 7, 8)          -- embedded, downloaded, framed
               AND NOT ({visit_type} IN (5, 6) AND {hidden})
               AND v.id NOT IN (SELECT coalesce({from_visit}, 0) FROM moz_historyvisits
                                WHERE {visit_type} IN (5, 6)),  -- what a redirect came from
               CASE {visit_type} WHEN 1 THEN 'link' WHEN 2 THEN 'typed' WHEN 3 THEN 'typed'
                    WHEN 9 THEN 'reload' END
        FROM moz_historyvisits AS v JOIN moz_places AS p ON p.id = v.place_id""",
    ("history_visits", "history_items"): """
        SELECT v.id, i.url, round((v.visit_time + 978307200) * 1000000), v.title, NULL,
               NOT coalesce({redirect_destination}, 0) AND {load_successful}, NULL
        FROM history_visits AS v JOIN history_items AS i ON i.id = v.history_item""",
}


class _Row(NamedTuple):
    id: int
    url: object  # SQLite lets any column hold anything
    micros: object
    title: object
    came_from: int | None
    was_seen: bool
    transition: str | None


class _Columns(dict[str, str]):
    """Maps a column's name to itself, or to a constant if this version lacks the column."""

    def __missing__(self, name: str) -> str:
        return "1" if name == "load_successful" else "0"


def may_be_history(file: File, start: bytes) -> bool:
    """Whether a database in a folder is a history. A damaged one counts, to be reported."""
    if file.name in _USUAL_NAMES:
        return True
    if file.path is None:  # its first page usually names its tables
        return any(all(table.encode() in start for table in pair) for pair in _QUERIES)
    with suppress(sqlite3.Error):
        # Immutable, so that it takes no lock and makes no file beside the browser's.
        address = f"{file.path.absolute().as_uri()}?immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as database:
            return _query_for(database) is not None
    return False


def read_history(file: File, stream: Stream) -> Items:
    """The visits, oldest first. The browser locks its file, so this reads a temporary copy."""
    # SQLite keeps a database without a name in a file that not even a crash leaves behind.
    with closing(sqlite3.connect("")) as rows:
        rows.execute(f"CREATE TABLE rows (id PRIMARY KEY, {', '.join(_Row._fields[1:])})")
        with tempfile.TemporaryDirectory(prefix="backtrail-") as folder:
            copy = Path(folder, "history")
            if file.path and not stream.is_compressed:
                _copy_database(file.path.resolve(), copy)
            else:
                with copy.open("wb") as opened:
                    opened.writelines(iter(lambda: stream.read(2**20), b""))
            is_whole = _copy_rows(copy, rows)
        (total,) = rows.execute("SELECT count(*) FROM rows").fetchone()
        if not (is_whole or total):
            raise BacktrailError("The database is cut off or damaged.")
        for done, columns in enumerate(rows.execute("SELECT * FROM rows ORDER BY micros, id")):
            file.share = done / total
            yield _visit(_Row(*columns), rows)
    if not is_whole:
        yield Problem(file.label, "The database is damaged; the visits before that were kept.")


def _visit(row: _Row, rows: sqlite3.Connection) -> Exchange | Skipped:
    if not row.was_seen:
        return Skipped("a redirect, frame, download or failed load")
    if not (isinstance(row.micros, int | float) and (time := unix_time(row.micros))):
        return Skipped("without a possible date")
    title = row.title if isinstance(row.title, str) else ""
    referrer, transition = _referrer(row, rows), row.transition or ""
    visit = history_visit(str(row.url), time, title, referrer, transition=transition)
    return visit or Skipped(NOT_ON_THE_WEB)


def _referrer(row: _Row, rows: sqlite3.Connection) -> str:
    """The page on which the link was, before any redirects."""
    for _ in range(_MAX_HOPS):
        sql = "SELECT * FROM rows WHERE id = ?"
        if not (earlier := row.came_from and rows.execute(sql, [row.came_from]).fetchone()):
            break
        if (row := _Row(*earlier)).was_seen:
            return str(row.url)
    return ""


def _copy_database(original: Path, copy: Path) -> None:
    """Copy a database with its log, and copy it again if the browser wrote meanwhile."""
    pairs = [(Path(f"{original}{suffix}"), Path(f"{copy}{suffix}")) for suffix in _SUFFIXES]
    for _ in range(_COPY_ATTEMPTS):
        before = [_state(source) for source, _ in pairs]
        for source, target in pairs:
            target.unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                shutil.copyfile(source, target)
        # A log that only grew is fine: SQLite ignores a last transaction that is not whole.
        after = [_state(source) for source, _ in pairs]
        if (before[0], before[2]) == (after[0], after[2]):
            return
    raise BacktrailError("The browser keeps writing to it. Try again, or close the browser.")


def _state(path: Path) -> tuple[int, int] | None:
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None


def _copy_rows(path: Path, rows: sqlite3.Connection) -> bool:
    """Copy a history's visits into `rows`. False if damage ended that early."""
    try:
        with closing(sqlite3.connect(path)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            database.execute("PRAGMA trusted_schema = OFF")
            if (query := _query_for(database)) is None:
                raise BacktrailError("It is a database, but no browser's history.")
            insert = "INSERT OR IGNORE INTO rows VALUES (?, ?, ?, ?, ?, ?, ?)"
            rows.executemany(insert, database.execute(query))
    except sqlite3.Error:
        return False
    return True


def _query_for(database: sqlite3.Connection) -> str | None:
    listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage"
    present = {name for (name,) in database.execute(listing)}
    for tables, query in _QUERIES.items():
        if present.issuperset(tables):
            names = (
                name
                for table in tables
                for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])
            )
            return query.format_map(_Columns((name, name) for name in names))
    return None
