"""Waits for a pause in activity that comes in bursts."""

import time


class Debouncer:
    def __init__(self, quiet: float, max_wait: float) -> None:
        """A burst ends after `quiet` seconds. Nobody waits past its first `max_wait`."""
        self._quiet, self._max_wait = quiet, max_wait
        self._start = self._end = 0.0

    def note(self, *, is_long: bool = False) -> None:
        """Note activity. With `is_long`, no more of it will be noted, so wait the longest."""
        now = time.monotonic()
        if now > self._end:
            self._start = now
        self._end = max(self._end, now + (self._max_wait if is_long else self._quiet))

    @property
    def is_under_way(self) -> bool:
        return time.monotonic() < self._end

    @property
    def left(self) -> float:
        """The seconds to wait, if nothing more comes."""
        return max(min(self._end, self._start + self._max_wait) - time.monotonic(), 0)

    def wait(self) -> None:
        limit = self._start + self._max_wait
        while (left := min(self._end, limit) - time.monotonic()) > 0:
            time.sleep(left)
