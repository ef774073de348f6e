"""Remembers which pages of a large SQLite file hold no old values, so that a scrub skips them.

A page that is written is no longer known. Every write passes through the log, which is read at
each checkpoint, so the file's owner must take them all itself for as long as any page is known.
"""

import marshal
import struct
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from zlib_ng import zlib_ng

from backtrail.store import residue
from backtrail.store.database import Value

_FORMAT = 2
_LOG_HEADER, _FRAME_HEADER = struct.Struct(">8xI4x8s8x"), 24


class PageMap:
    def __init__(self, database: Path) -> None:
        self.states = bytearray()  # as `residue` names them, by page number
        self.log = Path(f"{database}-wal")
        self._database = database
        self._saved = Path(f"{database}-pages")
        self._salt, self._frames_read = b"", 0

    def load(self) -> None:
        """Read and delete the saved map. It is ignored if the database has changed since."""
        with suppress(OSError, zlib_ng.error):  # type: ignore[arg-type]
            saved = self._saved.read_bytes()
            self._saved.unlink()
            stamp, _, states = zlib_ng.decompress(saved).partition(b"\n")
            if stamp == self._stamp():
                self.states = bytearray(states)

    def save(self) -> None:
        """Write the map beside the database. Call it once the database is closed."""
        if self.states:
            with suppress(OSError):
                self._saved.write_bytes(zlib_ng.compress(self._stamp() + b"\n" + self.states, 1))

    def count_unknown(self, pages: int) -> int:
        return self.states.count(residue.UNKNOWN) + max(pages + 1 - len(self.states), 0)

    def read_log(self, frames: int) -> None:
        """Mark as unknown the pages that the first `frames` of the log have written.

        Call it with the length of the log, after a checkpoint and before the next write.
        """
        states, self.states = self.states, bytearray()  # which is right if this fails
        if frames > 0 and states:
            with self.log.open("rb", buffering=0) as log:
                page_size, salt = _LOG_HEADER.unpack(log.read(_LOG_HEADER.size))
                for frame in range(self._frames_read if salt == self._salt else 0, frames):
                    log.seek(_LOG_HEADER.size + frame * (_FRAME_HEADER + page_size))
                    if (page := int.from_bytes(log.read(4))) < len(states):
                        states[page] = residue.UNKNOWN
            self._salt, self._frames_read = salt, frames
        if frames >= 0:
            self.states = states

    def search(
        self,
        values: Collection[Value] = (),
        indexes: Collection[int] = (),
        hashed: Collection[int] = (),
        limit: int = sys.maxsize,
    ) -> list[int] | None:
        """Run `residue.search` in a subprocess, and keep the page states that it returns.

        The log must hold nothing that the file lacks.
        """
        program = [sys.executable, "-I", "-S", residue.__file__, str(self._database)]
        encoded = [v.encode(errors="replace") if isinstance(v, str) else v for v in values]
        question = marshal.dumps((bytes(self.states), encoded, list(indexes), list(hashed), limit))
        done = subprocess.run(program, input=question, capture_output=True, check=False)
        found: list[int] | None
        states, found = (b"", None) if done.returncode else marshal.loads(done.stdout)
        self.states = bytearray(states)
        return found

    def _stamp(self) -> bytes:
        found = self._database.stat()
        return b"%d %d %d" % (_FORMAT, found.st_size, found.st_mtime_ns)
