"""Whether recording is paused, kept across restarts."""

import re
from datetime import UTC, datetime, timedelta

from backtrail.archive.database import Database
from backtrail.errors import UsageError

UNTIL_RESUMED = datetime.max.replace(tzinfo=UTC)

_SCHEMA = "CREATE TABLE IF NOT EXISTS pause (id INTEGER PRIMARY KEY CHECK (id = 1), until TEXT)"
_AMOUNT = r"(\d{1,6}(?:[.,]\d{1,2})?) *([a-z]+)[ ,]*(?:and )?"
_SECONDS = {
    name: seconds
    for names, seconds in (
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86400),
        ("w week weeks", 604800),
    )
    for name in names.split()
}
_LONGEST = timedelta(days=3650)


class Pause:
    def __init__(self, settings: Database) -> None:
        self._settings = settings
        settings.define(_SCHEMA)
        stored = settings.value("SELECT until FROM pause")
        self._until = datetime.fromisoformat(stored) if stored else None

    @property
    def until(self) -> datetime | None:
        """When the pause ends, or None while recording."""
        until = self._until
        return until if until and until > datetime.now(UTC) else None

    def set(self, until: datetime | None) -> None:
        self._until = until  # first, so that a full disk cannot keep recording on
        self._settings.execute(
            "INSERT OR REPLACE INTO pause VALUES (1, ?)", [until and until.isoformat()]
        )


def parse_duration(text: str) -> timedelta:
    """Read `90m`, `1h30m`, `1.5 hours` and the like."""
    typed = text.strip().lower()
    amounts = re.findall(_AMOUNT, typed) if re.fullmatch(f"(?:{_AMOUNT})+", typed) else []
    if amounts and all(unit in _SECONDS for _, unit in amounts):
        seconds = sum(float(number.replace(",", ".")) * _SECONDS[unit] for number, unit in amounts)
        if 0 < seconds <= _LONGEST.total_seconds():
            return timedelta(seconds=seconds)
    raise UsageError(f"{text!r} is not a length of time to pause for. Try 30m, 2h or 1d.")
