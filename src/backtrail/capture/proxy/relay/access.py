"""Who may use the proxy, what they may reach, and which pages are Backtrail's own."""

import base64
import hmac

from mitmproxy import connection

from backtrail.capture.proxy.settings import ProxySettings
from backtrail.page.hosts import is_backtrails, is_loopback
from backtrail.ui.tokens import proxy_password

CHALLENGE = (
    b"HTTP/1.1 407 Proxy Authentication Required\r\n"
    b'Proxy-Authenticate: Basic realm="Backtrail: any name, and the proxy password"\r\n'
    b"Content-Length: 0\r\nConnection: close\r\n\r\n"
)


def is_admitted(settings: ProxySettings, authorization: str) -> bool:
    """Whether a client may use the proxy.

    Off loopback even local clients must sign in: they could be relaying for someone else.
    """
    if not settings.needs_credentials:
        return True
    scheme, _, encoded = authorization.partition(" ")
    try:
        password = base64.b64decode(encoded).partition(b":")[2]
    except ValueError:
        return False
    expected = proxy_password(settings.token).encode()
    return scheme.lower() == "basic" and hmac.compare_digest(password, expected)


def names_own_page(settings: ProxySettings, host: str, port: int) -> bool:
    if port == settings.app_port:
        return is_loopback(host) or host.lower() == settings.host.lower()
    return is_backtrails(host.lower())


def is_own_server(settings: ProxySettings, server: connection.Server) -> bool:
    """Whether a connection ended up at the app, by whatever name."""
    if not (server.peername and server.sockname):
        return False
    address, port = server.peername[:2]
    return port == settings.app_port and (is_loopback(address) or address == server.sockname[0])


def may_reach(settings: ProxySettings, client_address: str, address: str, port: int) -> bool:
    """Whether a client may connect to an address.

    A page in a browser elsewhere must not reach what listens only on this machine.
    """
    return is_loopback(client_address) or not is_loopback(address) or port == settings.app_port
