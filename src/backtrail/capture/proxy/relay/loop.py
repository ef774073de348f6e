"""The proxy's event loop: how it takes clients, and how it reaches servers."""

import asyncio
import base64
import socket
import sys
import threading
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import SplitResult, unquote

from backtrail.capture.system_network import SystemProxies
from backtrail.page.hosts import bracketed, is_loopback

if sys.platform == "win32":
    from asyncio import ProactorEventLoop as _SystemLoop  # select() stops at 512 sockets there
else:
    from asyncio import SelectorEventLoop as _SystemLoop

_HAPPY_EYEBALLS_SECONDS = 0.25
_ACCEPT_AGAIN_SECONDS = 0.1
_MAX_HEAD_BYTES = 2**16


class Loop(_SystemLoop):
    def __init__(self, proxies: SystemProxies) -> None:
        super().__init__()
        self._proxies = proxies

    def accept_from(self, listener: socket.socket, protocol: Callable[[], Any]) -> None:
        """Accept clients on a thread.

        Windows ties a socket to one event loop, and the listener outlives this loop.
        """

        def accept() -> None:
            while True:
                try:
                    client, _ = listener.accept()
                    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                except OSError:  # no file is free, or the client has left already
                    time.sleep(_ACCEPT_AGAIN_SECONDS)
                    continue
                client.setblocking(False)
                asyncio.run_coroutine_threadsafe(
                    self.connect_accepted_socket(protocol, client), self
                )

        listener.setblocking(True)
        threading.Thread(target=accept, daemon=True).start()

    def proxy_for(self, host: str) -> SplitResult | None:
        return None if is_loopback(host) else self._proxies.route("https", host)

    async def create_connection(  # type: ignore[override]
        self, protocol_factory: Any, host: str, port: int, **options: Any
    ) -> Any:
        """Connect through the system's proxy if there is one, else by IPv6 and IPv4 at once."""
        if proxy := self.proxy_for(host):
            tunnel = await self._tunnel(proxy, f"{bracketed(host.encode('idna').decode())}:{port}")
            return await super().create_connection(protocol_factory, sock=tunnel)
        # Not every system resolves the names under localhost, and none should ask DNS for them.
        if is_loopback(host) and "localhost" in host.lower():
            host = "localhost"
        return await super().create_connection(
            protocol_factory, host, port, happy_eyeballs_delay=_HAPPY_EYEBALLS_SECONDS, **options
        )

    async def _tunnel(self, proxy: SplitResult, target: str) -> socket.socket:
        if proxy.scheme != "http":
            raise ConnectionError("HTTPS_PROXY must name a proxy that begins with http://")
        address = (proxy.hostname, proxy.port or 80)
        tunnel = await self.run_in_executor(None, socket.create_connection, address)
        try:
            tunnel.setblocking(False)
            await self.sock_sendall(tunnel, _connect_request(proxy, target))
            head = b""
            # A byte at a time: what follows the head is the server's.
            while not head.endswith(b"\r\n\r\n") and len(head) < _MAX_HEAD_BYTES:
                if not (byte := await self.sock_recv(tunnel, 1)):
                    break
                head += byte
            if (status := head[9:12].decode("latin-1")) != "200":
                raise ConnectionError(f"the proxy in HTTPS_PROXY answered {status or 'nothing'}")
        except BaseException:
            tunnel.close()
            raise
        return tunnel


def _connect_request(proxy: SplitResult, target: str) -> bytes:
    lines = [f"CONNECT {target} HTTP/1.1", f"Host: {target}"]
    if proxy.username:
        credentials = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}".encode()
        lines.append(f"Proxy-Authorization: Basic {base64.b64encode(credentials).decode()}")
    return "\r\n".join([*lines, "", ""]).encode()
