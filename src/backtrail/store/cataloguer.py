"""Makes a new catalog, as after an upgrade, a few records at a time so that recording goes on."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from backtrail.progress import OnProgress, Progress, unwatched
from backtrail.store.recovery import close_newest_file, scan

if TYPE_CHECKING:
    from backtrail.store.archive import Archive


class Cataloguer:
    def __init__(self, archive: "Archive") -> None:
        self.waiting: list[str] = []  # the files that the catalog lacks, oldest first
        self.total = 0
        self.lock = threading.RLock()  # taken before the archive's `write_lock`
        self._archive = archive

    def put_off(self) -> None:
        """Leave the files that a new catalog lacks for `finish`, unless that is done in no time."""
        files, known = self._archive.files, self._archive.records.file_sizes()
        names = files.names()
        unknown = [name for name in names if known.get(name) != files.size(name)]
        if names and names[-1] in known:  # recording goes on in it, so it cannot wait
            unknown = [name for name in unknown if name != names[-1]]
        if unknown and len(names) > 1:
            if unknown[-1] == names[-1]:
                close_newest_file(self._archive)
            self.waiting, self.total = unknown, len(names)

    def is_recent(self, name: str) -> bool:
        """Whether a file is newer than all that the catalog lacks."""
        return all(name > last for last in self.waiting[-1:])

    def finish(self, on_progress: OnProgress = unwatched) -> None:
        """Any number of threads may. `on_progress` may wait, or raise to stop."""

        def report() -> None:
            on_progress(Progress("Cataloguing", self.total - len(self.waiting), self.total))

        while self.waiting:
            report()
            with self.lock:
                if self.waiting:
                    self._scan_next(report)

    def _scan_next(self, pause: Callable[[], None]) -> None:
        archive, name = self._archive, self.waiting[0]
        if (archive.files.folder / name).exists():
            scan(archive, name, pause=pause)
        if len(self.waiting) == 1:
            archive.resolve_revisits()
        self.waiting = self.waiting[1:]
