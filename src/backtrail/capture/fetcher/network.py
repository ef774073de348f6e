"""Sends HTTP requests, and keeps public pages from reaching private addresses."""

import asyncio
import ipaddress
import socket
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import httpcore

from backtrail.capture.fetcher.errors import FetchError, TransientError, UnreachableError
from backtrail.capture.system_network import SystemProxies, trusted_authorities
from backtrail.errors import BacktrailError
from backtrail.page.hosts import is_loopback
from backtrail.store.exchange import Headers

_CONNECT_SECONDS = 8
_MAX_ADDRESSES = 4
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else None
        if inner := ip.ipv4_mapped or ip.sixtofour or translated:
            return is_public(str(inner))
        if ip.is_site_local or ip.is_reserved:
            return False
    return ip.is_global and not ip.is_multicast


async def look_up(host: str) -> list[str]:
    """A host's addresses; none if it is unknown."""
    if f".{host}".endswith(".localhost"):
        return ["127.0.0.1", "::1"]
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


@dataclass(frozen=True, slots=True)
class NetworkConfig:
    """Where the fetcher may connect, and which authority it trusts besides the system's."""

    upstream_ca: str = ""
    loopback_only: bool = False
    own_proxy_port: int = 0
    is_public: Callable[[str], bool] = is_public
    look_up: Callable[[str], Any] = look_up


class Reply(NamedTuple):
    status: int
    headers: Headers
    ip: str  # the server's; empty behind a proxy
    body: AsyncIterator[bytes]


class Network:
    """Sends single requests over HTTP/1.1. It knows nothing of cookies or redirects."""

    def __init__(self, config: NetworkConfig) -> None:
        self.config = config
        self._proxies = SystemProxies(config.own_proxy_port, config.loopback_only)
        self._pools: dict[tuple[str, bool], httpcore.AsyncConnectionPool] = {}

    @asynccontextmanager
    async def send(
        self, method: str, url: str, headers: Headers, body: bytes, *, public_only: bool
    ) -> AsyncIterator[Reply]:
        """Stream a response. Leaving the context before its end closes the connection."""
        fields = [(name.encode(), value.encode("latin-1", "replace")) for name, value in headers]
        try:
            proxy = await self._proxy_for(url)
            pool = self._pool(proxy, public_only and not proxy)
            sending = pool.stream(method, _target(url), headers=fields, content=body or None)
            async with sending as response:
                peer = response.extensions["network_stream"].get_extra_info("server_addr")
                head = ((k.decode("latin-1"), v.decode("latin-1")) for k, v in response.headers)
                ip = peer[0] if peer and not proxy else ""
                yield Reply(response.status, Headers(head), ip, response.aiter_stream())
        except httpcore.ProxyError:
            raise UnreachableError("The environment's proxy refused the connection.") from None
        except httpcore.ConnectError as error:
            if isinstance(error.args[0], ssl.SSLCertVerificationError):
                raise UnreachableError("The server's certificate is not trusted.") from None
            raise UnreachableError("No secure connection could be made.") from None
        except (httpcore.NetworkError, httpcore.ProtocolError, OSError, ValueError):
            raise TransientError("The server broke off, or did not speak HTTP.") from None

    async def _proxy_for(self, url: str) -> str:
        """The environment's proxy, unless that is Backtrail or the host is a private one."""
        parts, config = urlsplit(url), self.config
        host = parts.hostname or ""
        if config.loopback_only and not is_loopback(host):
            raise FetchError("Only this machine may be reached, as loopback_only is set.")
        proxy = self._proxies.route(parts.scheme, host)
        if not proxy or not all(map(config.is_public, await config.look_up(host))):
            return ""
        if proxy.scheme not in ("http", "https"):
            raise BacktrailError("The environment names a proxy that is not an HTTP proxy.")
        return proxy.geturl()

    async def close(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()

    def _pool(self, proxy: str, public_only: bool) -> httpcore.AsyncConnectionPool:
        # Separate pools, so that a guarded request never reuses a connection to a private address.
        if (proxy, public_only) not in self._pools:
            self._pools[proxy, public_only] = httpcore.AsyncConnectionPool(
                ssl_context=self._trust,
                proxy=self._proxy(proxy) if proxy else None,
                max_connections=None,
                keepalive_expiry=4,
                network_backend=_CheckedBackend(self.config, public_only),
            )
        return self._pools[proxy, public_only]

    def _proxy(self, url: str) -> httpcore.Proxy:
        parts = urlsplit(url)
        auth = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
        trust = self._trust if parts.scheme == "https" else None
        return httpcore.Proxy(url, auth, ssl_context=trust)

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        context.load_verify_locations(cadata=b"".join(trusted_authorities()))
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # which browsers are not
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if path := self.config.upstream_ca:
            try:
                context.load_verify_locations(path)
            except OSError:
                raise BacktrailError(f"{path} is not a readable PEM certificate.") from None
        return context


def _target(url: str) -> httpcore.URL:
    parts, path = urlsplit(url), "/" + url.partition("#")[0].split("/", 3)[3]
    return httpcore.URL(
        scheme=parts.scheme, host=parts.hostname or "", port=parts.port, target=path
    )


class _CheckedBackend(httpcore.AsyncNetworkBackend):
    """Looks a name up once and dials the very address it approved, so DNS cannot swap it."""

    def __init__(self, config: NetworkConfig, public_only: bool) -> None:
        self._config = config
        self._public_only = public_only

    async def connect_tcp(
        self, host: str, port: int, *_: Any, **__: Any
    ) -> httpcore.AsyncNetworkStream:
        found = await self._config.look_up(host)
        if not found:
            raise UnreachableError("The host's name was not found.")
        allowed = [each for each in found if not self._public_only or self._config.is_public(each)]
        if not allowed:
            raise FetchError("It leads from a public address to a private one.")
        # The first and the last are of different families if the host has both.
        for address in list(dict.fromkeys([allowed[0], *reversed(allowed)]))[:_MAX_ADDRESSES]:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                return await httpcore.AnyIOBackend().connect_tcp(address, port, _CONNECT_SECONDS)
        raise UnreachableError("The server cannot be reached.")
