"""A SQLite file whose scrub costs as much as has changed since the last, whatever its size."""

from collections.abc import Collection
from contextlib import suppress

from backtrail.errors import BacktrailError
from backtrail.store.database import Database, Value
from backtrail.store.page_map import PageMap

_SMALL_PAGES = 2000  # rewriting so few is quicker than looking for residue
_MOST_FREE = 0.1  # of its pages
_SURVEYED_PAGES = 40_000  # at a time, for which other threads wait
_LOG_BYTES = 2**22
# Each table and index: its root page, its name, and the name by which REINDEX rewrites it.
_TREES = """SELECT rootpage, name, iif(type = 'index', name, (
                SELECT own.name FROM pragma_index_list(tree.name) AS own
                WHERE own.name NOT IN (SELECT name FROM sqlite_master)
            )) FROM sqlite_master AS tree WHERE rootpage"""


class LargeDatabase(Database):
    hashed: Collection[str] = ()  # the tables and indexes in which a scrub looks for hashes

    def scrub(self, erased: Collection[Value] | None = None) -> None:
        """REINDEX each index that still holds some of `erased`; VACUUM if a table does.

        A table WITHOUT ROWID counts as an index.
        """
        with self.lock:
            if erased is None or self._is_worth_shrinking():
                indexes = None
            else:
                self._empty_log()
                indexes = self._indexes_holding(erased)
            if indexes is None:
                self._pages.states.clear()
                self._set_autocheckpoint()
                super().scrub()
            for name in indexes or ():
                self._rewrite(f'REINDEX "{name}"')

    def survey(self) -> bool:
        """Scan a batch of pages now, so the next scrub need not. False if no more is worth it."""
        with self.lock:
            unknown = self._pages.count_unknown(self.value("PRAGMA page_count"))
            if unknown < _SURVEYED_PAGES / 4 or not self._checkpoint():
                return False
            is_done = self._pages.search(limit=_SURVEYED_PAGES) is not None
            self._set_autocheckpoint()
            return is_done

    def close(self) -> None:
        with self.lock:
            is_mapped = False
            if self._pages.states:
                with suppress(BacktrailError, OSError):
                    is_mapped = self._checkpoint()
            super().close()
            if is_mapped:
                self._pages.save()
            self._pages.states.clear()

    def _connect(self) -> None:
        self._pages = PageMap(self.path)
        self._pages.load()
        super()._connect()
        if self._pages.states:
            self._set_autocheckpoint()

    def _is_worth_shrinking(self) -> bool:
        pages, free = self.value("PRAGMA page_count"), self.value("PRAGMA freelist_count")
        return bool(pages <= _SMALL_PAGES or free > pages * _MOST_FREE)

    def _indexes_holding(self, erased: Collection[Value]) -> list[str] | None:
        """The indexes whose unused space still holds erased values. None if a table may."""
        trees = self.rows(_TREES)
        names = {root: index for root, _, index in trees if index}
        hashed = [root for root, name, _ in trees if name in self.hashed]
        roots = self._pages.search(erased, names, hashed)
        self._set_autocheckpoint()
        return None if roots is None else [names[root] for root in roots]

    def _set_autocheckpoint(self) -> None:
        """Turn SQLite's automatic checkpoints off while the page map is in use, else on."""
        self.value(f"PRAGMA journal_size_limit = {_LOG_BYTES}")
        self.value(f"PRAGMA wal_autocheckpoint = {0 if self._pages.states else 1000}")

    def _after_commit(self) -> None:
        if self._pages.states:
            with suppress(BacktrailError, OSError):  # as SQLite's own does; the commit stands
                if self._pages.log.stat().st_size > _LOG_BYTES:
                    self._checkpoint()

    def _checkpoint(self) -> bool:
        """Copy the log into the file, and update the page map. Returns whether all was copied."""
        ((_, frames, copied),) = self.rows("PRAGMA wal_checkpoint(PASSIVE)")
        try:
            self._pages.read_log(frames)
        finally:
            if not self._pages.states:
                self._set_autocheckpoint()
        return bool(0 <= frames == copied)

    def _empty_log(self) -> None:
        if self._pages.states:
            self._checkpoint()
        super()._empty_log()
