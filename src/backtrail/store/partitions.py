"""A derived store in many small files, so that a scrub rewrites only those that lost a row."""

import shutil
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from backtrail.store.database import Database
from backtrail.store.derived import DerivedReader, DerivedSchema, DerivedStore, marked_in

_MAX_OPEN = 20  # each takes three file descriptors


class Partitions:
    """Spreads numbered rows over SQLite files, `size` consecutive numbers to a file."""

    def __init__(
        self,
        folder: Path,
        schema: DerivedSchema,
        size: int,
        on_loss: Callable[[range], None] | None,
    ) -> None:
        """Files open on demand, read-only if there is no `on_loss`.

        `on_loss` queues the work that brings back the rows of a damaged file.
        """
        self.size = size
        self._folder, self._schema, self._on_loss = folder, schema, on_loss
        self._open: OrderedDict[int, Database] = OrderedDict()
        self._lock = threading.RLock()

    def has_file(self, number: int) -> bool:
        return number // self.size in self._open or self._path(number // self.size).exists()

    @contextmanager
    def file_for(self, number: int) -> Iterator[Database]:
        """Open the file for a row's number, and keep other threads out for the block."""
        index = number // self.size
        with self._lock:
            if index not in self._open:
                self._open[index] = self._connect(index)
            self._open.move_to_end(index)
            if len(self._open) > _MAX_OPEN:
                self._open.popitem(last=False)[1].close()
            yield self._open[index]

    def renew_marked(self) -> None:
        """Empty the files that are marked as damaged, and queue the work that refills them."""
        with self._lock:
            self.close()
            for path in marked_in(self._folder):
                self._connect(int(path.stem)).close()

    def clear(self) -> None:
        with self._lock:
            self.close()
            shutil.rmtree(self._folder, ignore_errors=True)

    def close(self) -> None:
        with self._lock:
            while self._open:
                self._open.popitem()[1].close()

    def _path(self, index: int) -> Path:
        return self._folder / f"{index}.sqlite"

    def _connect(self, index: int) -> Database:
        path, rows = self._path(index), range(index * self.size, (index + 1) * self.size)
        if self._on_loss is None:
            return DerivedReader(path)
        if not (path.exists() or path in marked_in(self._folder)):
            return DerivedStore(path, self._schema)
        return DerivedStore(path, self._schema, partial(self._on_loss, rows))
