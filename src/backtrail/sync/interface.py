"""What commands can ask of sync, and what it answers."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Protocol

from backtrail.errors import UsageError
from backtrail.progress import OnProgress, unwatched
from backtrail.ui.amounts import counted
from backtrail.ui.feature import Interface


@dataclass(frozen=True, slots=True)
class BucketAccess:
    """The credentials, region and endpoint for an S3 bucket."""

    access_key_id: str = ""
    secret_access_key: str = field(default="", repr=False)
    session_token: str = field(default="", repr=False)
    region: str = ""
    endpoint: str = ""


@dataclass(frozen=True, slots=True)
class Device:
    id: str
    name: str
    heard: datetime  # by its own clock
    is_this: bool


@dataclass(frozen=True, slots=True)
class Round:
    """The outcome of one sync."""

    time: datetime
    sent: int = 0  # records
    received: int = 0
    problems: list[str] = field(default_factory=list)  # files that are missing or altered
    error: str = ""  # why it stopped short

    @property
    def summary(self) -> str:
        if not (self.sent or self.received):
            return self.error or "No new records either way."
        return f"Sent {counted(self.sent, 'record')} and received {self.received:,}."


@dataclass(frozen=True, slots=True)
class SyncStatus:
    target: str | None = None  # None while sync is off
    devices: list[Device] = field(default_factory=list)
    to_send: int = 0  # records and edits
    to_fetch: int = 0  # files
    is_running: bool = False
    last: Round | None = None
    forgotten_visits: int = 0  # while sync was off

    @property
    def waiting(self) -> str:
        parts = {f"{counted(self.to_send, 'change')} to send": self.to_send}
        parts |= {f"{counted(self.to_fetch, 'file')} to fetch": self.to_fetch}
        return ", ".join(text for text, number in parts.items() if number) or "Nothing"


class SyncInterface(Interface, Protocol):
    def is_new(self, target: str, access: BucketAccess) -> bool:
        """Whether joining would create an archive there."""

    def join(
        self,
        target: str,
        access: BucketAccess,
        passphrase: str,
        name: str = "",
        *,
        share_forgets: bool = True,
    ) -> None:
        """Tie this home to a folder's absolute path or an s3:// address. Nothing is synced yet.

        With `share_forgets`, the others erase their copies of what it forgot while sync was off.
        """

    def sync(self, on_progress: OnProgress = unwatched, *, reread: bool = False) -> Round:
        """Run one round. With `reread`, verify every file and offer it to the intake again."""

    def status(self) -> SyncStatus: ...

    def remove_device(self, name: str) -> Device:
        """Remove a device by name or id. It stops syncing when it hears, but keeps the key."""

    def change_key(self, passphrase: str, on_progress: OnProgress = unwatched) -> Round:
        """Encrypt everything under a new key. The other devices have to join again."""

    def leave(self) -> None:
        """Stop syncing. This home and the target both keep what they have."""


def parse_target(text: str) -> str:
    """Parse what the user typed into a bucket's address or a folder's absolute path."""
    text = text.strip()
    if re.fullmatch(r"s3://[\w.-]+(/.*)?", text):
        return text.rstrip("/")
    if not text or re.match(r"\w{2,}://", text):
        raise UsageError(
            "The target must be a folder, or an address such as s3://bucket/backtrail."
        )
    return str(Path(text).expanduser().absolute())
