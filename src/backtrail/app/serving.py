"""The running service: the web app's socket, the features' activities and the background work."""

import ipaddress
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import ifaddr
import uvicorn
from starlette.types import ASGIApp

from backtrail.app.web import create_app
from backtrail.capture.listening import listen
from backtrail.capture.proxy.authority import Authority
from backtrail.core import Activity, Core
from backtrail.page.hosts import is_loopback
from backtrail.store.config import Config

_LOCALHOST = ("127.0.0.1", "::1")  # where browsers look for replay's hosts


@contextmanager
def serving(core: Core, config: Config) -> Iterator[None]:
    """Run the web app and every activity. All of them answer once this is entered."""
    with ExitStack() as stack:
        core.config = config
        cure = "Choose another with --port."
        listeners = [stack.enter_context(listen(config.host, config.port, cure))]
        server = core.server
        address, server.port = listeners[0].getsockname()[:2]
        if address not in _LOCALHOST and not _is_wildcard(address):
            listeners.append(stack.enter_context(listen(_LOCALHOST[0], server.port, cure)))
        server.host = "127.0.0.1" if _is_wildcard(config.host) else config.host
        tls = None
        if not is_loopback(config.host):
            server.scheme = "https"
            server.network_hosts = _network_hosts(config.host)
            tls = Authority(core.home.path).server_context(server.network_hosts)

        stack.enter_context(_web_server(create_app(core), listeners, tls))
        for activity in core.all(Activity):
            stack.enter_context(activity.running())
        core.pipeline.start()
        server.is_running = True
        stack.callback(setattr, server, "is_running", False)
        yield


@contextmanager
def _web_server(
    app: ASGIApp, listeners: list[socket.socket], tls: ssl.SSLContext | None
) -> Iterator[None]:
    options = uvicorn.Config(
        app,
        ssl_context_factory=(lambda *_: tls) if tls else None,
        access_log=False,
        log_config=None,
        lifespan="off",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    options.load()
    server = uvicorn.Server(options)
    thread = threading.Thread(target=server.run, args=(listeners,), name="web", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()


def _is_wildcard(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_unspecified
    return False


def _network_hosts(host: str) -> tuple[str, ...]:
    """The addresses and names by which other devices may reach this machine, likeliest first."""
    if not _is_wildcard(host):
        return (host,)
    addresses = [
        address.ip
        for adapter in ifaddr.get_adapters()
        for address in adapter.ips
        if isinstance(address.ip, str) and not is_loopback(address.ip)
    ]
    name = socket.gethostname().lower()
    names = [name, f"{name.partition('.')[0]}.local"] if name.isascii() else []
    return tuple(dict.fromkeys([*addresses, *names]))
