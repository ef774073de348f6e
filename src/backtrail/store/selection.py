"""Choosing part of the archive, to forget or to export."""

from dataclasses import astuple, dataclass
from datetime import datetime
from urllib.parse import urlsplit

from backtrail.page.urls import host_of, is_within, page_key, resolve


@dataclass(frozen=True, slots=True)
class Selection:
    """A filter on captures. All the parts that are given must hold."""

    url: str | None = None
    site: str | None = None  # a host, with its subdomains
    query: str | None = None  # every word, literally
    since: datetime | None = None
    until: datetime | None = None
    visits: tuple[str, ...] | None = None
    port: int | None = None  # of the site

    @property
    def is_everything(self) -> bool:
        return all(part is None for part in astuple(self))

    @property
    def whole_site(self) -> str | None:
        """The site, if nothing narrows it."""
        return self.site if self == Selection(site=self.site) else None

    def covers_address(self, url: str) -> bool:
        return (
            (self.url is None or page_key(url) == page_key(self.url))
            and (self.site is None or is_within(host_of(url), self.site))
            and (self.port is None or port_of(url) == self.port)
        )

    def covers_time(self, time: datetime) -> bool:
        return (self.since or time) <= time <= (self.until or time)


def port_of(url: str) -> int:
    parts = urlsplit(resolve(url) or "")
    return parts.port or (443 if parts.scheme == "https" else 80)
