"""Where a home's words are indexed: in its own folder, or on a cluster."""

from pathlib import Path

from backtrail.search.backend import Backend
from backtrail.search.opensearch.backend import OpenSearchBackend
from backtrail.search.opensearch.record import PREFIX, IndexRecord
from backtrail.search.tantivy_backend import TantivyBackend
from backtrail.store.config import Cluster


class IndexLocation:
    """An index stays where it was begun. Its folder holds tantivy's files, or a record's name."""

    def __init__(self, deeds: Path, wanted: Cluster | None) -> None:
        self.wanted = wanted
        self._folder = deeds
        found = (IndexRecord.read(path) for path in deeds.glob(f"{PREFIX}*.json"))
        self._deeds = {index_record.alias: index_record for index_record in found if index_record}
        self._current: IndexRecord | None = None
        self._former: list[IndexRecord] = []

    @property
    def is_remote(self) -> bool:
        return self._current is not None

    @property
    def is_as_wanted(self) -> bool:
        return self.is_remote == (self.wanted is not None)

    def has_index(self, folder: Path) -> bool:
        return folder.exists() and all(alias in self._deeds for alias in _aliases(folder))

    def open(self, folder: Path) -> Backend:
        if self.wanted and not folder.exists():
            index_record = IndexRecord.new(self._folder, self.wanted)
            self._deeds[index_record.alias] = index_record
            folder.mkdir(mode=0o700, parents=True)
            (folder / index_record.alias).touch()
        self._current = next((self._deeds[alias] for alias in _aliases(folder)), None)
        self._former = [
            index_record
            for index_record in [*self._deeds.values()]
            if index_record is not self._current
        ]
        if self._current:
            return OpenSearchBackend(self._current, self.wanted)
        return TantivyBackend(folder)

    def note(self) -> str:
        """What only a rebuild puts right, though searching works."""
        rebuild = "Run `backtrail index --rebuild`"
        if self._current is None and self.wanted:
            return f"The index is still on this machine. {rebuild} to move it to {self.wanted}."
        if self._current and self._current.refused:
            return f"{self._current.cluster} refused some text, which is not found. {rebuild}."
        return ""

    def count_former(self) -> int:
        """The indexes that a rebuild left on a cluster."""
        return len(self._former)

    def delete_former(self) -> bool:
        """Delete one of those, the latest first. False if there is none."""
        if index_record := next(reversed(self._former), None):
            index_record.give_up(self.wanted)
            self._deeds.pop(index_record.alias, None)
            self._former = [other for other in self._former if other is not index_record]
        return index_record is not None


def _aliases(folder: Path) -> list[str]:
    return [path.name for path in folder.glob(f"{PREFIX}*")]
