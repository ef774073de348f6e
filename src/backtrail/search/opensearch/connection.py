"""Requests to whichever node answers. Each failure becomes one line that is safe to show."""

import logging
import re
import ssl
from typing import Any

import wassima

from backtrail.errors import UnavailableError
from backtrail.store.config import Cluster

_CONNECT_SECONDS = 3
_BUSY = (429, 502, 503, 504)


class BusyError(UnavailableError):
    """The cluster is busy, and may answer in a moment."""


class MissingIndexError(UnavailableError):
    pass


class Connection:
    """A connection to a cluster's nodes. Threads may share it."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        try:
            from opensearchpy import Transport  # an extra, and slow to import
        except ImportError:
            raise UnavailableError(
                f"Using {cluster} needs Backtrail's `opensearch` extra. Install it."
            ) from None
        for name in ("opensearch", "opensearchpy.trace"):
            logging.getLogger(name).disabled = True  # they quote requests and replies
        self._transport = Transport(
            [_host(url) for url in cluster.urls],
            max_retries=len(cluster.urls),
            retry_on_timeout=len(cluster.urls) > 1,
            pool_maxsize=cluster.writers + 1,
            ssl_context=_trusting(cluster.ca),
            http_auth=_credentials(cluster),
        )

    def request(self, method: str, path: str, body: Any = None, *, seconds: float = 30) -> Any:
        """Send a request and return the reply. A `body` of bytes is lines of JSON."""
        from opensearchpy import OpenSearchException
        from urllib3 import Timeout

        timeout: Any = Timeout(connect=_CONNECT_SECONDS, read=seconds)
        try:
            reply = self._transport.perform_request(method, path, body=body, timeout=timeout)
        except OpenSearchException as error:
            raise self._explained(error) from None
        if not isinstance(reply, dict):
            raise self._stranger()
        return reply

    def refusal(self, status: int, error: Any) -> UnavailableError:
        """The error to show for a refusal.

        It omits the cluster's reason, which may quote a page or name the user.
        """
        kind = kind_of(error)
        if status == 401:
            cure = "Check opensearch_user and opensearch_password in config.toml."
            return UnavailableError(f"{self.cluster} did not accept the credentials. {cure}")
        if kind == "index_not_found_exception":
            return MissingIndexError(
                f"{self.cluster} does not have this archive's index. "
                "Check the address in config.toml, or run `backtrail index --rebuild`."
            )
        if kind == "cluster_block_exception":
            return UnavailableError(f"{self.cluster} has blocked the index. Is its disk full?")
        if status == 403:
            cure = "Give the user the permissions that docs/opensearch.md lists."
            return UnavailableError(f"{self.cluster} does not allow this. {cure}")
        if status in _BUSY or (status >= 500 and kind):
            return BusyError(f"{self.cluster} cannot answer just now ({kind or status}).")
        return UnavailableError(f"{self.cluster} refused a request ({kind or status}).")

    def close(self) -> None:
        self._transport.close()

    def _explained(self, error: Exception) -> UnavailableError:
        from opensearchpy import ConnectionError, ConnectionTimeout, SSLError, TransportError

        if isinstance(error, SSLError):
            if "CERTIFICATE_VERIFY_FAILED" not in str(error):
                return UnavailableError(f"Cannot agree on TLS with {self.cluster}. Is it http://?")
            return UnavailableError(
                f"The certificate of {self.cluster} is not trusted, or not for that name. "
                "Name its authority's PEM file as opensearch_ca in config.toml."
            )
        if isinstance(error, ConnectionTimeout):
            return UnavailableError(f"{self.cluster} did not answer in time.")
        if isinstance(error, ConnectionError):
            return UnavailableError(f"Cannot reach {self.cluster}.")
        if isinstance(error, TransportError) and isinstance(error.status_code, int):
            details = error.info.get("error") if isinstance(error.info, dict) else None
            return self.refusal(error.status_code, details)
        return self._stranger()

    def _stranger(self) -> UnavailableError:
        return UnavailableError(f"What answered is not {self.cluster}. Check config.toml.")


def kind_of(error: Any) -> str:
    kind = error.get("type") if isinstance(error, dict) else None
    return kind if isinstance(kind, str) and re.fullmatch(r"\w{1,80}", kind) else ""


def _host(url: str) -> dict[str, Any]:
    from urllib3.util import parse_url

    parts = parse_url(url)
    is_tls = parts.scheme == "https"
    return {
        "host": (parts.host or "").strip("[]"),
        "port": parts.port or (443 if is_tls else 80),
        "url_prefix": parts.path or "",
        "use_ssl": is_tls,
    }


def _credentials(cluster: Cluster) -> str | None:
    """The user and password, in UTF-8 for OpenSearch though urllib3 sends Latin-1."""
    return f"{cluster.user}:{cluster.password}".encode().decode("latin-1") if cluster.user else None


def _trusting(ca: str) -> ssl.SSLContext:
    try:
        return (
            ssl.create_default_context(cafile=ca)
            if ca
            else wassima.create_default_ssl_context(hybrid_store=True)
        )
    except OSError:
        raise UnavailableError(f"opensearch_ca: {ca} is not a PEM file of certificates.") from None
