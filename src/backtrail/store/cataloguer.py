"""Makes a new catalog, as after an upgrade, a few records at a time so that recording goes on."""

import threading
from typing import TYPE_CHECKING

from backtrail.progress import OnProgress, Progress, unwatched
from backtrail.store.recovery import close_newest_file, resume_offset, scan

if TYPE_CHECKING:
    from backtrail.store.archive import Archive

_REPORT_SECONDS = 0.5  # while another thread does the work
_AT_ONCE = 2**20  # bytes, which are catalogued in about a second


class Cataloguer:
    """Scans the WARC files that a new catalog still lacks."""

    def __init__(self, archive: "Archive") -> None:
        self.waiting: list[str] = []  # the files that the catalog lacks, oldest first
        self.lock = threading.RLock()  # taken before the archive's `write_lock`
        self._archive = archive
        self._total = 0  # bytes
        self._left: dict[str, int] = {}  # of those, by file

    @property
    def progress(self) -> Progress:
        """How many bytes of the WARC files are catalogued."""
        left = sum(self._left[name] for name in self.waiting)
        return Progress("Cataloguing", self._total - left, self._total)

    def defer(self) -> None:
        """List the files that a new catalog lacks, for `finish` to scan later.

        The newest is not listed if little of it is left to scan.
        """
        archive, known = self._archive, self._archive.records.file_sizes()
        sizes = {name: archive.files.size(name) for name in archive.files.names()}
        left = {
            name: size - resume_offset(archive, name)
            for name, size in sizes.items()
            if size != known.get(name)
        }
        if (newest := next(reversed(sizes), "")) in left:
            # What a crash left out of the file that is being recorded to should not wait.
            if left[newest] < _AT_ONCE and (newest in known or len(sizes) == 1):
                del left[newest]
            else:
                close_newest_file(archive)
        self._left, self._total, self.waiting = left, sum(sizes.values()), list(left)

    def is_recent(self, name: str) -> bool:
        """Whether a file is newer than every file that is waiting to be scanned."""
        return all(name > last for last in self.waiting[-1:])

    def finish(self, on_progress: OnProgress = unwatched) -> None:
        """Scan the waiting files, from any thread. `on_progress` may wait, or raise to stop."""
        while self.waiting:
            on_progress(self.progress)
            if self.lock.acquire(timeout=_REPORT_SECONDS):
                try:
                    if self.waiting:
                        self._scan_next(on_progress)
                finally:
                    self.lock.release()

    def _scan_next(self, on_progress: OnProgress) -> None:
        archive, name = self._archive, self.waiting[0]

        def report(done: int) -> None:
            self._left[name] = archive.files.size(name) - done
            on_progress(self.progress)

        if (archive.files.folder / name).exists():
            scan(archive, name, on_batch=report)
        if len(self.waiting) == 1:
            archive.resolve_revisits()
        self.waiting = self.waiting[1:]
