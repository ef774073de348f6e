"""Waiting for a lull in something that comes in bursts."""

import time


class Bursts:
    def __init__(self, lull: float, patience: float) -> None:
        """A burst ends after `lull` seconds of quiet. Nobody waits past its first `patience`."""
        self._lull, self._patience = lull, patience
        self._start = self._end = 0.0

    def note(self, *, is_long: bool = False) -> None:
        """Note activity. With `is_long`, no more of it will be noted, so wait the longest."""
        now = time.monotonic()
        if now > self._end:
            self._start = now
        self._end = max(self._end, now + (self._patience if is_long else self._lull))

    @property
    def is_under_way(self) -> bool:
        return time.monotonic() < self._end

    @property
    def left(self) -> float:
        """The seconds to wait, if nothing more comes."""
        return max(min(self._end, self._start + self._patience) - time.monotonic(), 0)

    def wait(self) -> None:
        limit = self._start + self._patience
        while (left := min(self._end, limit) - time.monotonic()) > 0:
            time.sleep(left)
