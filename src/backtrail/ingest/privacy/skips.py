"""Why each site was last skipped. It holds hosts and reasons, never a path."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from backtrail.errors import BacktrailError
from backtrail.store.database import Database

MAX_HOSTS = 500

_REFRESH = timedelta(minutes=10)


@dataclass(frozen=True, slots=True)
class Skip:
    host: str
    reason: str
    time: datetime
    sign: str = ""  # set once a page has shown the host to be a bank, a webmail or the like
    is_acknowledged: bool = False  # the user has seen that it is marked

    def may_be_from(self, since: datetime | None, until: datetime | None) -> bool:
        """Whether the host may have been visited then. `time` lags by up to ten minutes."""
        return (since or self.time) <= self.time + _REFRESH and self.time <= (until or self.time)


class SkipLog:
    def __init__(self, settings: Database) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._kept: set[str] = set()
        self._skips = {
            host: Skip(host, reason, datetime.fromisoformat(time), sign, bool(is_acknowledged))
            for host, reason, time, sign, is_acknowledged in settings.rows("SELECT * FROM skips")
        }

    def note(self, host: str, reason: str, sign: str = "") -> None:
        now = datetime.now(UTC)
        with self._lock:
            last = self._skips.get(host)
            sign = sign or self.sign_of(host)
            if last and (last.reason, last.sign) == (reason, sign) and now - last.time < _REFRESH:
                return
            is_acknowledged = bool(last and last.is_acknowledged)
            self._skips[host] = Skip(host, reason, now, sign, is_acknowledged)
            # A full disk must not stop the judging.
            with suppress(BacktrailError), self._settings.transaction():
                if len(self._skips) > MAX_HOSTS:
                    others = (skip for skip in self._skips.values() if skip.host != host)
                    self._delete([min(others, key=lambda s: (bool(s.sign), s.time)).host])
                self._settings.execute(
                    "INSERT OR REPLACE INTO skips VALUES (?, ?, ?, ?, ?)",
                    [host, reason, now.isoformat(), sign, is_acknowledged],
                )

    def acknowledge(self, hosts: Iterable[str]) -> None:
        with self._lock:
            for host in self._skips.keys() & hosts:
                self._settings.execute(
                    "UPDATE skips SET is_acknowledged = 1 WHERE host = ?", [host]
                )
                self._skips[host] = replace(self._skips[host], is_acknowledged=True)

    def sign_of(self, host: str) -> str:
        skip = self._skips.get(host)
        return skip.sign if skip else ""

    def recent(self) -> list[Skip]:
        """The logged skips, newest first."""
        with self._lock:
            return sorted(self._skips.values(), key=lambda skip: skip.time, reverse=True)

    def erase(self, hosts: Iterable[str]) -> None:
        """Drop these hosts. The caller scrubs the database."""
        with self._lock:
            self._delete([host for host in hosts if host not in self._kept])

    @contextmanager
    def keeping(self, host: str) -> Iterator[None]:
        """Within this block, a host keeps its mark even if its last page is erased."""
        self._kept.add(host)
        try:
            yield
        finally:
            self._kept.discard(host)

    def _delete(self, hosts: list[str]) -> None:
        for host in hosts:
            self._skips.pop(host, None)
        self._settings.execute_many("DELETE FROM skips WHERE host = ?", ([h] for h in hosts))
