"""Choosing part of the archive, to forget or to export."""

from dataclasses import astuple, dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Selection:
    """The parts that are given must all hold."""

    url: str | None = None
    site: str | None = None  # a host, with its subdomains
    query: str | None = None  # every word, literally
    since: datetime | None = None
    until: datetime | None = None
    visits: tuple[str, ...] | None = None

    @property
    def is_everything(self) -> bool:
        return all(part is None for part in astuple(self))
