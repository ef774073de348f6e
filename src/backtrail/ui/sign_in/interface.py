"""What commands can ask about signed-in browsers."""

from typing import Protocol

from backtrail.ui.feature import Interface


class SessionsInterface(Interface, Protocol):
    def end_all(self) -> int:
        """Sign every browser out, and return how many there were."""
