"""How the ways in ask whether a page may be loaded at all. The spam feature answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from backtrail.store.exchange import Exchange, Headers


class Gate:
    """Judges a response's head; this base refuses nothing.

    It is immutable, and is sent to the proxy's process.
    """

    __slots__ = ()

    @property
    def is_open(self) -> bool:
        """Whether it would refuse nothing, so that it need not be asked."""
        return True

    def refusal(self, url: str, ip: str, headers: Headers) -> str:
        """Why the page must not be loaded; empty if it may."""
        return ""

    def allowing(self, url: str) -> "Gate":
        """A gate like this one that lets this page's site through."""
        return self


class Gatekeeper(ABC):
    """The service that keeps a gate, and hears what happens at it."""

    @abstractmethod
    def follow(self, follower: Callable[[Gate], None]) -> None:
        """Give `follower` the gate, now and whenever it changes."""

    @abstractmethod
    def check(self, url: str, ip: str, headers: Headers) -> str:
        """Ask the gate on the fetcher's behalf, and log a refusal."""

    @abstractmethod
    def log_refusal(self, head: Exchange, reason: str) -> None: ...

    @abstractmethod
    def allow(self, url: str) -> None:
        """Note that the user chose to open a page that the gate had refused."""
