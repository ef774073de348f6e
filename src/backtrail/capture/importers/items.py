"""The items that a reader yields. Every part of a file becomes one, even if it is skipped."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from backtrail.capture.fetcher.addresses import AddressList
from backtrail.ingest.annotations import Annotation
from backtrail.store.exchange import Exchange
from backtrail.store.problem import Problem

NOT_ON_THE_WEB = "not a page on the web"


@dataclass(frozen=True, slots=True)
class Skipped:
    """Something that is not damaged, but is of no use to the archive."""

    reason: str  # never with an address, so that they can be counted
    file: str = ""  # given if it is a whole file, and not a record in one

    @property
    def unit(self) -> Literal["file", "record"]:
        return "file" if self.file else "record"


@dataclass(frozen=True, slots=True)
class Starred:
    """What the user added to a page in another tool. It follows the visit that it is about."""

    url: str
    time: datetime | None  # None for any visit to the page
    annotation: Annotation


@dataclass(frozen=True, slots=True)
class Listed:
    """A file that holds addresses to fetch, and nothing to import."""

    file: str
    addresses: AddressList


Item = Exchange | Starred | Listed | Skipped | Problem
Items = Iterator[Item]
