"""What commands can ask of the spam gate, and what it reports."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Protocol

from backtrail.progress import OnProgress, unwatched
from backtrail.spam.models import ModelStats
from backtrail.ui.feature import Interface

# Three in four of them are held out, and 748 are the fewest that can show 0.4%.
_SITES_TO_BLOCK = 1000


@dataclass(frozen=True, slots=True)
class BlockedSite:
    host: str
    url: str  # the latest, like the time
    time: datetime
    reason: str
    count: int
    size: int  # as the server declared it
    is_open: bool  # whether nothing blocks it any longer


@dataclass(frozen=True, slots=True)
class Suspect:
    """An archived page that looks like spam, on a host that has no mark and is on no blocklist."""

    host: str
    visit_id: str
    url: str
    time: datetime
    reason: str


@dataclass(frozen=True, slots=True)
class Overview:
    """What the Spam page and `spam status` show."""

    standing: ModelStats | None
    is_learning: bool
    pages_blocked: int
    bytes_saved: int
    blocked: list[BlockedSite]
    flagged: list[Suspect]  # by the model
    proposals: list[Suspect]  # by their blocks
    marks: dict[str, bool]
    blocklists: dict[str, int]  # hosts by name
    files: dict[str, int]  # samples by name


def describe(standing: ModelStats | None) -> str:
    if standing is None:
        return "There is no model yet. It needs three spam sites and three others to learn from."
    learnt = (
        f"The model ({standing.classifier}) learnt from {standing.spam_hosts:,} spam and "
        f"{standing.legitimate_hosts:,} legitimate hosts, and catches {standing.caught:.0%} "
        "of that spam in cross-validation."
    )
    if standing.blocks:
        return (
            f"{learnt} It blocks: it was wrong about {standing.mistaken:,} of {standing.tested:,} "
            f"of your sites that it never saw, so its false positives are at most "
            f"{standing.bound:.2%}, with 95% confidence."
        )
    return (
        f"{learnt} It only flags. To show at most 0.4% false positives it needs about "
        f"{_SITES_TO_BLOCK:,} sites that you have browsed, and it knows {standing.own_sites:,}."
    )


class SpamInterface(Interface, Protocol):
    def mark(self, url: str, is_spam: bool) -> str:
        """Mark a page's host, with its subdomains. Returns the name that the mark goes by."""

    def unmark(self, url: str) -> str: ...

    def add_blocklist(self, path: Path) -> tuple[int, int]:
        """Add a blocklist, or replace that of the same name.

        Returns its number of hosts, and of lines passed over.
        """

    def add_samples(self, path: Path, is_spam: bool | None = None) -> int: ...

    def remove(self, name: str) -> None:
        """Unlearn a blocklist or a labelled file."""

    def learn(self, on_progress: OnProgress = unwatched) -> ModelStats | None:
        """Bring the model up to date, and return its statistics; None if there is no model."""

    def overview(self) -> Overview: ...
