"""Where the service can be reached, while it runs."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from backtrail.page.hosts import bracketed, is_backtrails, is_loopback
from backtrail.page.urls import host_of


@dataclass(slots=True)
class ServerAddress:
    """The service's address. Until it starts, links name where it would be by default."""

    port: int
    scheme: str = "http"
    host: str = "127.0.0.1"  # as this machine's own browser should name it
    network_hosts: tuple[str, ...] = ()  # as other devices can, if it listens beyond loopback
    proxy_port: int | None = None
    is_running: bool = False

    @classmethod
    def of(cls, host: str, port: int) -> "ServerAddress":
        """The address of a service that listens on this host and port."""
        scheme = "http" if is_loopback(host) else "https"
        return cls(port, scheme, "127.0.0.1" if host in ("0.0.0.0", "::") else host)

    @property
    def url(self) -> str:
        return self.url_at(self.host)

    @property
    def local_host(self) -> str:
        """The loopback name under which this machine's browsers sign in."""
        return self.host.lower() if is_loopback(self.host) else "127.0.0.1"

    @property
    def proxy_url(self) -> str | None:
        return f"http://{bracketed(self.host)}:{self.proxy_port}" if self.proxy_port else None

    def url_at(self, host: str) -> str:
        return f"{self.scheme}://{bracketed(host)}:{self.port}"

    def is_own_page(self, url: str) -> bool:
        """Whether `url` is a page of the app, which quotes searches and even forgotten pages."""
        host = host_of(url)
        is_here = is_loopback(host) or host in self.network_hosts
        ports = (self.port, self.proxy_port or self.port)
        return is_backtrails(host) or (is_here and urlsplit(url).port in ports)
