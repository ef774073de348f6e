"""What commands can ask about the state of the archive, and what it answers."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, Protocol

from backtrail.progress import OnProgress, unwatched
from backtrail.store.disk import Space
from backtrail.ui.amounts import counted
from backtrail.ui.feature import Interface

CLEANING_QUESTION = (
    "Rewrite the stored pages without their tokens, passwords and card numbers, and erase pages "
    "of recovery codes or new keys? This cannot be undone, and the index is made again."
)


@dataclass(frozen=True, slots=True)
class Status:
    running: bool
    url: str | None  # of the web app, while it is served
    proxy: str | None
    proxy_password: str | None  # while it listens beyond loopback
    token: str
    ca: str
    pages: int
    visits: int
    pending: int  # visits not yet searchable by words
    background: dict[str, int]  # outstanding work by stage
    purposes: dict[str, str]  # what each stage does
    troubles: dict[str, str]  # why a stage is not working
    paused: bool
    paused_until: datetime | None  # None also for a pause without an end
    stopped: str  # why nothing can be recorded
    space: Space
    set_aside: list[tuple[str, str]]  # address and problem


@dataclass(frozen=True, slots=True)
class CheckReport:
    records: int
    faults: list[str]
    notes: list[str]


@dataclass(frozen=True, slots=True)
class Finding:
    """The result of one of `doctor`'s checks."""

    subject: str
    level: Literal["ok", "warning", "fault"]
    text: str
    cure: str = ""


class UpkeepInterface(Interface, Protocol):
    def status(self) -> Status: ...

    def check(self, on_progress: OnProgress = unwatched) -> CheckReport: ...

    def repair(self) -> None:
        """Rebuild the derived data that was found damaged."""

    def start_over(
        self, on_progress: OnProgress = unwatched, *, is_catalogued: bool = False
    ) -> None:
        """Rebuild the catalog and the index from the WARC files, while recording goes on.

        With `is_catalogued`, the catalog is left as it is.
        """

    def index(self, only: str | None = None, on_progress: OnProgress = unwatched) -> list[str]:
        """Do the outstanding work. Returns a line for each optional stage that cannot run."""

    def back_up(
        self, target: Path, on_progress: OnProgress = unwatched, passphrase: str | None = None
    ) -> None: ...


@dataclass(frozen=True, slots=True)
class CleaningReport:
    rewritten: int  # records
    erased: int  # pages of recovery codes or new keys

    def __str__(self) -> str:
        erased = f", and erased {counted(self.erased, 'page')} of keys" if self.erased else ""
        return (
            f"Took secrets out of {counted(self.rewritten, 'record')}{erased}. "
            "Backups and exports made before still have them."
        )


class CleaningInterface(Interface, Protocol):
    def clean(self, on_progress: OnProgress = unwatched) -> CleaningReport: ...
