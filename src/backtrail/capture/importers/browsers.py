"""The history databases of Chromium and its relatives, Firefox and Safari."""

import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from backtrail.capture.importers.history import history_visit, unix_time
from backtrail.errors import BacktrailError
from backtrail.store.exchange import Exchange
from backtrail.store.problem import Problem
from backtrail.store.streams import Stream

_SUFFIXES = ("", "-wal", "-journal")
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
                    OR NOT {transition} & 0xD0000000) -- or no part of one
        FROM visits AS v JOIN urls AS u ON u.id = v.url""",
    ("moz_historyvisits", "moz_places"): """
        SELECT v.id, p.url, v.visit_date, p.title, {from_visit},
               {visit_type} NOT IN (4, 7, 8)          -- embedded, downloaded, framed
               AND NOT ({visit_type} IN (5, 6) AND {hidden})
               AND v.id NOT IN (SELECT coalesce({from_visit}, 0) FROM moz_historyvisits
                                WHERE {visit_type} IN (5, 6))  -- what a redirect came from
        FROM moz_historyvisits AS v JOIN moz_places AS p ON p.id = v.place_id""",
    ("history_visits", "history_items"): """
        SELECT v.id, i.url, round((v.visit_time + 978307200) * 1000000), v.title, NULL,
               NOT coalesce({redirect_destination}, 0) AND {load_successful}
        FROM history_visits AS v JOIN history_items AS i ON i.id = v.history_item""",
}


class _Row(NamedTuple):
    id: int
    url: object  # SQLite lets any column hold anything
    micros: object
    title: object
    came_from: int | None
    was_seen: bool


class _Columns(dict[str, str]):
    def __missing__(self, name: str) -> str:
        return "1" if name == "load_successful" else "0"


def is_history(path: Path) -> bool:
    with suppress(sqlite3.Error):
        # Immutable, so that it takes no lock and makes no file beside the browser's.
        address = f"{path.absolute().as_uri()}?immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as database:
            return _query_for(database) is not None
    return False


def read_history(
    source: Path | Stream, name: str, on_share: Callable[[float], None] = lambda _: None
) -> Iterator[Exchange | Problem]:
    """Oldest first. It reads a copy, gone by the first visit, as the browser locks the original."""
    with tempfile.TemporaryDirectory(prefix="backtrail-") as folder:
        copy = Path(folder, "history")
        if isinstance(source, Path):
            _copy_at_rest(source.resolve(), copy)
        else:
            with copy.open("wb") as file:
                while piece := source.read(2**20):
                    file.write(piece)
        rows, is_whole = _rows(copy)
    dated = [(t, row) for row in rows.values() if row.was_seen and (t := _time_of(row))]
    dated.sort(key=lambda pair: pair[0])
    for done, (time, row) in enumerate(dated):
        on_share(done / len(dated))
        title = row.title if isinstance(row.title, str) else ""
        if visit := history_visit(str(row.url), time, title, _referrer(row, rows)):
            yield visit
    if not is_whole:
        yield Problem(name, "The database is damaged; the visits before the damage were kept.")


def _time_of(row: _Row) -> datetime | None:
    return unix_time(row.micros) if isinstance(row.micros, int | float) else None


def _referrer(row: _Row, rows: dict[int, _Row]) -> str:
    """The page on which the link was, before any redirects."""
    for _ in range(_MAX_HOPS):
        if (earlier := rows.get(row.came_from or 0)) is None:
            break
        if earlier.was_seen:
            return str(earlier.url)
        row = earlier
    return ""


def _copy_at_rest(original: Path, copy: Path) -> None:
    """With its log, which holds the latest visits, and again if the browser wrote meanwhile."""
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


def _rows(path: Path) -> tuple[dict[int, _Row], bool]:
    rows: dict[int, _Row] = {}
    try:
        with closing(sqlite3.connect(path)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            database.execute("PRAGMA trusted_schema = OFF")
            if (query := _query_for(database)) is None:
                raise BacktrailError("It is a database, but no browser's history.")
            for columns in database.execute(query):
                rows[columns[0]] = _Row(*columns)
    except sqlite3.Error:
        if not rows:
            raise BacktrailError("The database is cut off or damaged.") from None
        return rows, False
    return rows, True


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
