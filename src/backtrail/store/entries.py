"""The catalog's rows as values: captures and visits."""

from dataclasses import dataclass
from datetime import datetime

from backtrail.store.exchange import Source


@dataclass(frozen=True, slots=True)
class Capture:
    """A stored exchange. A 304 or a revisit shows the status and type of what it stands for."""

    id: str
    url: str
    time: datetime
    method: str
    request_digest: str
    status: int
    media_type: str
    destination: str  # as in Sec-Fetch-Dest; empty if the request did not tell
    referrer: str
    digest: str  # of the payload
    truncated: bool
    is_visit: bool
    kind: str = ""  # of an event; empty for traffic


@dataclass(frozen=True, slots=True)
class Visit:
    """A page at a time. It shares its id, 32 hex digits, with the capture of its document."""

    id: str
    url: str
    page: str  # `urls.page_key` of the address
    time: datetime
    source: Source
    media_type: str = "text/html"

    def __reduce__(self) -> tuple[type["Visit"], tuple[object, ...]]:
        """Several times as quick to pickle as a dataclass's own way."""
        return Visit, (self.id, self.url, self.page, self.time, self.source, self.media_type)
