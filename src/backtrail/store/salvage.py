"""Opens the records alone, for when the settings or the key are damaged."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from backtrail.errors import BacktrailError
from backtrail.store.archive import Archive
from backtrail.store.database import Database
from backtrail.store.erased import Erased
from backtrail.store.home import Home
from backtrail.store.settings import last_good_of


@contextmanager
def open_without_settings(home: Home) -> Iterator[Archive]:
    """Lock the home and open its archive, without the settings or the key."""
    with home.held(), closing(Archive(home.path, b"", writable=True)) as archive:
        yield archive


def without_forgotten(home: Home, ids: set[str]) -> set[str]:
    """`ids` without those that an unfinished forget, the settings or their copy call erased."""
    with suppress(FileNotFoundError):
        journal = json.loads(home.journal.read_bytes())
        ids = ids.difference(journal.get("erasure", journal)["captures"])
    for path in (home.settings, last_good_of(home.settings)):
        if path.exists():
            with suppress(BacktrailError), closing(Database(path)) as settings:
                erased = Erased(settings)
                return ids.difference(erased.among(ids), *erased.due().values())
    return ids
