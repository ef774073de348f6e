"""Where the service can be reached, while it runs."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from backtrail.capture.hosts import START_HOST, bracketed, is_loopback
from backtrail.page.urls import host_of
from backtrail.replay.hosts import viewer_url

if TYPE_CHECKING:
    from backtrail.capture.proxy import Proxy


@dataclass(slots=True)
class Presence:
    """Until the service starts, links name where it would be by default."""

    key: bytes
    port: int
    scheme: str = "http"
    host: str = "127.0.0.1"  # as this machine's own browser should name it
    network_hosts: tuple[str, ...] = ()  # as other devices can, if it listens beyond loopback
    proxy: "Proxy | None" = None
    # What features do only while the service runs. Each is entered once everything answers.
    activities: list[Callable[[], AbstractContextManager[object]]] = field(default_factory=list)

    @property
    def url(self) -> str:
        return self.url_at(self.host)

    @property
    def proxy_url(self) -> str | None:
        return f"http://{bracketed(self.host)}:{self.proxy.port}" if self.proxy else None

    def url_at(self, host: str) -> str:
        return f"{self.scheme}://{bracketed(host)}:{self.port}"

    def replay_url(self, visit_id: str, passage: str = "") -> str:
        return viewer_url(self.key, visit_id, self.port, passage=passage, scheme=self.scheme)

    def is_own_page(self, url: str) -> bool:
        """The app's addresses quote searches and archived pages, forgotten ones too."""
        host = host_of(url)
        is_here = is_loopback(host) or host in self.network_hosts
        ports = (self.port, self.proxy.port if self.proxy else self.port)
        return host == START_HOST or (is_here and urlsplit(url).port in ports)
