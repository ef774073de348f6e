"""The proxy's settings, and the messages between its process and the parent."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum, auto
from pathlib import Path

from backtrail.ingest.gate import Gate
from backtrail.ingest.privacy.rules import RuleSet
from backtrail.page.hosts import is_loopback
from backtrail.store.exchange import Exchange


@dataclass(frozen=True, slots=True)
class ProxySettings:
    home: Path
    key: bytes = field(repr=False)  # the home's secret
    host: str = "127.0.0.1"  # of both the proxy and the app
    port: int = 8471  # 0 for any free one
    app_port: int = 8470
    token: str = field(default="", repr=False)  # the app's, from which the password is derived
    upstream_ca: Path | None = None  # trusted as well as the system's authorities
    loopback_only: bool = False  # refuse to reach any other machine

    @property
    def needs_credentials(self) -> bool:
        return not is_loopback(self.host)


@dataclass(frozen=True, slots=True)
class ProxyState:
    """The current rules and pause. The proxy acknowledges each once it is in force."""

    rules: RuleSet
    paused_until: datetime | None


class Stop:
    """Tells the proxy to deliver what it has, and exit."""


@dataclass(frozen=True, slots=True)
class LongExchange:
    """An exchange with a long body, the rest of which follows in `pieces` further messages."""

    start: Exchange
    pieces: int


@dataclass(frozen=True, slots=True)
class PausedRequest:
    """A request made in a pause, so that its page can stay out afterwards."""

    request: Exchange


@dataclass(frozen=True, slots=True)
class Arriving:
    """The start of a page or frame that is still loading, sent before its finished resources."""

    start: Exchange


@dataclass(frozen=True, slots=True)
class Tunnelled:
    """A connection that a rule let pass without decrypting it."""

    host: str
    reason: str


@dataclass(frozen=True, slots=True)
class Dropped:
    """How many exchanges were lost because the buffer was full."""

    count: int


@dataclass(frozen=True, slots=True)
class Blocked:
    """The spam gate refused a page. It is not sent while recording is paused."""

    head: Exchange
    reason: str


@dataclass(frozen=True, slots=True)
class Allowed:
    """The user chose to open a page that the gate had refused."""

    url: str


class Contact(StrEnum):
    SEEN = auto()  # a client sent a request
    TRUSTED = auto()  # and did so over TLS, so it trusts the authority
    REFUSED = auto()  # a client refused the authority's certificate


Command = ProxyState | Gate | Stop
Report = Arriving | PausedRequest | Tunnelled | Blocked | Allowed  # for the rules and the spam gate
Notice = Report | Dropped | Contact
