"""What commands can ask of the fetcher, and what became of the addresses."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from backtrail.progress import OnProgress, unwatched
from backtrail.ui.feature import Interface


@dataclass(frozen=True, slots=True)
class Fetched:
    url: str  # where any redirects led
    visit: str | None  # None for a file that is not a page


@dataclass(frozen=True, slots=True)
class NotFetched:
    url: str
    reason: str


@dataclass(slots=True)
class FetchReport:
    fetched: list[Fetched] = field(default_factory=list)
    failed: list[NotFetched] = field(default_factory=list)
    skipped: list[NotFetched] = field(default_factory=list)  # on purpose
    failed_earlier: int = 0  # and not tried again

    @property
    def done(self) -> int:
        return len(self.fetched) + len(self.failed) + len(self.skipped)

    def without_addresses(self) -> "FetchReport":
        return FetchReport(
            [Fetched("", None) for _ in self.fetched],
            [NotFetched("", each.reason) for each in self.failed],
            [NotFetched("", each.reason) for each in self.skipped],
            self.failed_earlier,
        )


def by_reason(missed: list[NotFetched]) -> list[tuple[str, list[str]]]:
    """Each reason with its addresses, commonest first."""
    groups = defaultdict(list)
    for each in missed:
        groups[each.reason].append(each.url)
    return sorted(groups.items(), key=lambda group: -len(group[1]))


class FetchInterface(Interface, Protocol):
    def add(
        self,
        urls: Sequence[str],
        on_progress: OnProgress = unwatched,
        *,
        browser: bool = False,
        is_list: bool = True,
        mistyped: Sequence[str] = (),
    ) -> FetchReport:
        """Archive pages, and wait until they are searchable.

        With `is_list`, links that may have a side effect are skipped.
        """
