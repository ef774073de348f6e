"""Reads and writes the target's state files, each of which holds some or all of the entries."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import msgspec
import zstandard

from backtrail.errors import NewerFormatError
from backtrail.store.database import Database
from backtrail.store.sql import IN_LIST, listed
from backtrail.sync.entries import Entries, Entry, Kind
from backtrail.sync.targets import STATE
from backtrail.sync.vault import FORMAT, Vault, new_name

_MOST_FILES = 32  # then they are joined into one


@dataclass(frozen=True, slots=True)
class _StateFile:
    name: str
    entries: list[Entry]
    follows: list[str]  # the state files that its writer had read, by which a missing one is known
    replaces: list[str]  # those of which it holds everything
    format: int = FORMAT


@dataclass(frozen=True, slots=True)
class _Header:
    format: int


@dataclass(frozen=True, slots=True)
class _Seen:
    """What is remembered of a state file that was read or written here."""

    stamp: str
    items: list[str]  # its entries that hold the user's own words
    follows: list[str]
    replaces: list[str]


class StateFiles:
    """Exchanges entries with the target's state files, during one round."""

    def __init__(self, settings: Database, entries: Entries, vault: Vault) -> None:
        self._settings = settings
        self._entries = entries
        self._vault = vault
        rows = settings.rows("SELECT * FROM sync_state_files")
        self._seen = {name: msgspec.json.decode(text, type=_Seen) for name, text in rows}
        self._lost: set[str] = set()

    def read(self) -> None:
        """Merge the new files' entries, and note the missing files that no other replaces."""
        vault, intact = self._vault, set()
        for name in vault.names(STATE):
            stamp, is_known = vault.files[name].stamp, name in self._seen
            if is_known and self._seen[name].stamp == stamp:
                intact.add(name)
            # One with another name inside is a carrier's copy, unless it took a known one's place.
            elif (state := self._load(name)) and (state.name == name or not is_known):
                intact.add(name)
                with self._settings.transaction():
                    self._entries.merge(state.entries)
                    self._remember(name, stamp, state)
        gone = self._seen.keys() - intact
        # Other devices join files, perhaps more than once since this one last looked.
        if gone and gone.isdisjoint(vault.files) and self._is_all_in(intact):
            self._forget(gone)
            gone = set()
        replaced = {name for each in intact for name in self._seen[each].replaces}
        followed = {name for each in intact for name in self._seen[each].follows}
        self._lost = gone | (followed - intact - replaced)
        for name in self._lost - vault.problems.keys():
            vault.note_missing(name)

    def write(self) -> None:
        """Write the unsent entries; all of them if a file was lost, or quotes a removed item."""
        vault = self._vault
        present = sorted(self._seen.keys() & vault.files.keys())
        quoted = (item for name in present for item in self._seen[name].items)
        is_stale = bool(self._entries.removed(quoted))
        whole = is_stale or bool(self._lost) or not 0 < len(present) < _MOST_FILES
        entries = self._entries.all(only_unsent=not whole)
        if not entries:
            return
        replaced = sorted(self._seen.keys() | self._lost) if whole else []
        name = new_name(STATE)
        state = _StateFile(name, entries, [] if whole else present, replaced)
        stamp = vault.write(name, zstandard.compress(msgspec.json.encode(state))).stamp
        with self._settings.transaction():
            self._entries.note_sent(entries)
            self._remember(name, stamp, state)
        for old in self._seen.keys() & replaced:
            vault.delete(old)
            if old in self._lost:
                vault.note_resent(old)
        self._forget(replaced)
        self._lost.clear()

    def _load(self, name: str) -> _StateFile | None:
        data = self._vault.read(name)
        return _decode(data) if data else None

    def _is_all_in(self, names: Iterable[str]) -> bool:
        """Whether these files hold every entry that was ever sent or received here."""
        ranks: dict[str, int] = {}
        for state in filter(None, map(self._load, names)):
            for entry in state.entries:
                ranks[entry.id] = max(entry.rank, ranks.get(entry.id, 0))
        sent = set(self._entries.all()) - set(self._entries.all(only_unsent=True))
        return all(ranks.get(entry.id, -1) >= entry.rank for entry in sent)

    def _forget(self, names: Collection[str]) -> None:
        self._settings.execute(
            f"DELETE FROM sync_state_files WHERE name {IN_LIST}", [listed(names)]
        )
        for name in names:
            self._seen.pop(name, None)

    def _remember(self, name: str, stamp: str, state: _StateFile) -> None:
        items = [entry.id for entry in state.entries if entry.kind is Kind.ITEM and entry.value]
        seen = self._seen[name] = _Seen(stamp, items, state.follows, state.replaces)
        sql = "INSERT OR REPLACE INTO sync_state_files VALUES (?, ?)"
        self._settings.execute(sql, [name, msgspec.json.encode(seen).decode()])


def _decode(data: bytes) -> _StateFile | None:
    """Parse a state file. None if the data is something else, such as a misnamed segment."""
    if not data.startswith(zstandard.FRAME_HEADER):
        return None
    text = zstandard.decompress(data)
    if (found := msgspec.json.decode(text, type=_Header).format) > FORMAT:
        raise NewerFormatError.of("The target", found)
    return msgspec.json.decode(text, type=_StateFile)
