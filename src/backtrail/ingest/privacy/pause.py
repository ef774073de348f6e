"""Whether recording is paused, kept across restarts."""

from datetime import UTC, datetime

from backtrail.store.database import Database

UNTIL_RESUMED = datetime.max.replace(tzinfo=UTC)


class Pause:
    def __init__(self, settings: Database) -> None:
        self._settings = settings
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
