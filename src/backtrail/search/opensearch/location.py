"""Where a home's words are indexed: in its own folder, or on a cluster."""

from pathlib import Path

from backtrail.search.backend import Backend
from backtrail.search.opensearch.backend import OpenSearchBackend
from backtrail.search.opensearch.record import PREFIX, IndexRecord
from backtrail.search.tantivy_backend import TantivyBackend
from backtrail.store.config import Cluster


class IndexLocation:
    """Where the index is, which is where it was begun.

    Its folder holds tantivy's files, or a record's name.
    """

    def __init__(self, folder: Path, wanted: Cluster | None) -> None:
        self.wanted = wanted
        self._folder = folder
        found = (IndexRecord.read(path) for path in folder.glob(f"{PREFIX}*.json"))
        self._records = {record.alias: record for record in found if record}
        self._current: IndexRecord | None = None
        self._former: list[IndexRecord] = []

    @property
    def is_remote(self) -> bool:
        return self._current is not None

    @property
    def is_as_wanted(self) -> bool:
        return self.is_remote == (self.wanted is not None)

    def has_index(self, folder: Path) -> bool:
        return folder.exists() and all(alias in self._records for alias in _aliases(folder))

    def open(self, folder: Path) -> Backend:
        if self.wanted and not folder.exists():
            record = IndexRecord.new(self._folder, self.wanted)
            self._records[record.alias] = record
            folder.mkdir(mode=0o700, parents=True)
            (folder / record.alias).touch()
        self._current = next((self._records[alias] for alias in _aliases(folder)), None)
        self._former = [
            record for record in [*self._records.values()] if record is not self._current
        ]
        if self._current:
            return OpenSearchBackend(self._current, self.wanted)
        return TantivyBackend(folder)

    def note(self) -> str:
        """A warning about what only a rebuild puts right; empty if there is none."""
        rebuild = "Run `backtrail index --rebuild`"
        if self._current is None and self.wanted:
            return f"The index is still on this machine. {rebuild} to move it to {self.wanted}."
        if self._current and self._current.refused:
            return f"{self._current.cluster} refused some text, which is not found. {rebuild}."
        return ""

    def count_former(self) -> int:
        """The number of indexes that a rebuild left on a cluster."""
        return len(self._former)

    def delete_former(self) -> bool:
        """Delete the latest index that a rebuild left. False if there is none."""
        if record := next(reversed(self._former), None):
            record.give_up(self.wanted)
            self._records.pop(record.alias, None)
            self._former = [other for other in self._former if other is not record]
        return record is not None


def _aliases(folder: Path) -> list[str]:
    return [path.name for path in folder.glob(f"{PREFIX}*")]
