"""What commands can ask of the library."""

from datetime import datetime
from typing import Protocol

from backtrail.page.changes import Changes
from backtrail.page.model import Rendition
from backtrail.store.entries import Visit
from backtrail.ui.feature import Interface


class LibraryInterface(Interface, Protocol):
    def visit(self, url: str, at: datetime | None = None) -> Visit: ...

    def body(self, url: str, at: datetime | None = None) -> tuple[bytes, bool]:
        """Any archived response's body, and whether that is all of it."""

    def rendition(self, visit: Visit) -> Rendition:
        """A visit's best rendition so far: the stored one, or else one parsed now."""

    def markdown(self, visit: Visit) -> str: ...

    def permalink(self, url: str, time: datetime, passage: str = "") -> str:
        """A link that opens the visit at the passage, while the service runs."""

    def earlier_version(self, visit: Visit) -> Visit | None:
        """The latest earlier visit that saw another version of the page."""

    def changes(self, old: Visit, new: Visit) -> Changes: ...
