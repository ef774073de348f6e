"""What commands can ask of the cleaning, and what it answers."""

from dataclasses import dataclass
from typing import Protocol

from backtrail.progress import OnProgress, unwatched
from backtrail.ui.amounts import counted
from backtrail.ui.feature import Interface

QUESTION = (
    "Rewrite the stored pages without their tokens, passwords and card numbers, and erase pages "
    "of recovery codes or new keys? This cannot be undone, and the index is made again."
)


@dataclass(frozen=True, slots=True)
class CleaningReport:
    rewritten: int  # records
    erased: int  # pages of recovery codes or new keys

    def __str__(self) -> str:
        erased = f", and erased {counted(self.erased, 'page')} of keys" if self.erased else ""
        return f"Took secrets out of {counted(self.rewritten, 'record')}{erased}."


class CleaningInterface(Interface, Protocol):
    def clean(self, on_progress: OnProgress = unwatched) -> CleaningReport: ...
