"""The running service: the proxy, the web app's socket, and the background work."""

import ipaddress
import logging
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import ifaddr
import uvicorn
from starlette.types import ASGIApp

from backtrail.archive.exchange import Exchange
from backtrail.archive.pages import destination
from backtrail.capture.hosts import is_loopback
from backtrail.capture.listening import listen
from backtrail.capture.privacy.policy import PART_OF_SKIPPED_PAGE
from backtrail.capture.proxy import Proxy
from backtrail.capture.proxy_settings import ProxySettings
from backtrail.service.backtrail import Backtrail
from backtrail.service.opening.config import Config

_EXPIRY_SECONDS = 3600
_LOCALHOST = ("127.0.0.1", "::1")  # where browsers look for replay's hosts
_SHARED_BETWEEN_PAGES = ("font", "image", "script", "style")

log = logging.getLogger(__name__)


@contextmanager
def serving(
    backtrail: Backtrail, config: Config, create_app: Callable[[Backtrail], ASGIApp]
) -> Iterator[None]:
    """Everything answers once this is entered."""
    with ExitStack() as stack:
        backtrail.config = config
        cure = "Choose another with --port."
        listeners = [stack.enter_context(listen(config.host, config.port, cure))]
        presence = backtrail.presence
        address, presence.port = listeners[0].getsockname()[:2]
        if address not in _LOCALHOST and not _is_wildcard(address):
            listeners.append(stack.enter_context(listen(_LOCALHOST[0], presence.port, cure)))
        presence.host = "127.0.0.1" if _is_wildcard(config.host) else config.host
        tls = None
        if not is_loopback(config.host):
            presence.scheme = "https"
            presence.network_hosts = _network_hosts(config.host)
            tls = backtrail.authority.server_context(presence.network_hosts)

        proxy = _proxy(backtrail, _proxy_settings(backtrail, config))
        proxy.start()
        stack.callback(proxy.stop)
        stack.enter_context(_web_server(create_app(backtrail), listeners, tls))
        presence.proxy = proxy
        stack.callback(setattr, presence, "proxy", None)

        backtrail.pipeline.start()
        for activity in presence.activities:
            stack.enter_context(activity())
        stopping = threading.Event()
        stack.callback(stopping.set)
        threading.Thread(target=_expire, args=(backtrail, stopping), daemon=True).start()
        yield


def _proxy_settings(backtrail: Backtrail, config: Config) -> ProxySettings:
    return ProxySettings(
        home=backtrail.home.path,
        key=backtrail.archive.key,
        host=config.host,
        port=config.proxy_port,
        app_port=backtrail.presence.port,
        token=backtrail.token,
        upstream_ca=Path(config.upstream_ca) if config.upstream_ca else None,
        loopback_only=config.loopback_only,
    )


def _proxy(backtrail: Backtrail, settings: ProxySettings) -> Proxy:
    policy = backtrail.policy

    def record(exchange: Exchange) -> None:
        # A later page of the site may be recorded, and would take this from the cache unseen.
        is_dropped = backtrail.intake.record(exchange).dropped == PART_OF_SKIPPED_PAGE
        if is_dropped and destination(exchange.request_headers) in _SHARED_BETWEEN_PAGES:
            proxy.expire_cache()

    proxy = Proxy(settings, record, policy.skips.note, backtrail.spam.heed, policy.note_request)
    backtrail.spam.follow(proxy.guard)

    def update(*_: object) -> None:
        proxy.update(policy.rules, policy.paused_until)

    update()
    policy.on_change(update)
    backtrail.eraser.on_erase(update)
    # Otherwise the browser would go on using copies that the archive no longer has.
    backtrail.eraser.on_erase(lambda _: proxy.expire_cache())
    return proxy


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
    """What other devices may call this machine, likeliest first."""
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


def _expire(backtrail: Backtrail, stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            backtrail.forgetting.expire()
        except Exception as error:  # the thread must live to try again
            if not stopping.is_set():
                log.warning("Old visits could not be expired. %s", error)
        stopping.wait(_EXPIRY_SECONDS)
