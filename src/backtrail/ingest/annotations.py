"""What a person adds to a visit, and the way in for it that other features use."""

from dataclasses import dataclass
from datetime import datetime

import msgspec

from backtrail.page.quotes import TextQuote
from backtrail.store.entries import Visit


@dataclass(frozen=True, slots=True)
class Highlight:
    """A marked passage. Its visit and its selector identify it, on every device."""

    selector: TextQuote
    comment: str = ""


@dataclass(frozen=True, slots=True)
class Annotation:
    """A star's tags, note and highlights. An empty one is a bare star."""

    tags: tuple[str, ...] = ()
    note: str = ""
    highlights: tuple[Highlight, ...] = ()


@dataclass(frozen=True, slots=True)
class Star:
    """A starred visit. The visit's id identifies it, on every device."""

    visit_id: str
    url: str
    visited: datetime
    starred: datetime
    edited: datetime
    annotation: Annotation


STAR_URN = "urn:star:"  # before the page's address, in an export
_STAR_FORMAT = 1


def encode_star(star: Star) -> bytes:
    return msgspec.json.encode({"format": _STAR_FORMAT, **msgspec.to_builtins(star)})


def decode_star(data: bytes) -> Star:
    """Read what `encode_star` wrote. Raises ValueError."""
    written = msgspec.json.decode(data, type=dict)
    if written.get("format") != _STAR_FORMAT:
        raise ValueError("This star is in another format.")
    return msgspec.convert(written, Star)


class StarKeeper:
    """The service that keeps stars. Features that may not import it find it by this class."""

    def annotate(self, visit: Visit, added: Annotation, time: datetime | None = None) -> bool:
        """Star a visit, with or without a copy, or add to its star. False if nothing was new.

        `time` is when the person did so, if not now. Raises LimitError for an overlong text.
        """
        raise NotImplementedError

    def stars(self, url: str | None = None) -> list[Star]:
        """The stars of one page, or all. The last starred come first."""
        raise NotImplementedError
