"""A real proxy for tests, with a log of what it hands over, and bare clients to talk to it."""

import socket
import ssl
import threading
from urllib.parse import urlsplit

import h2.config
import h2.connection
import h2.events
import httpx
import psutil

from backtrail.capture.proxy.authority import Authority
from backtrail.capture.proxy.process import Proxy
from backtrail.capture.proxy.settings import Allowed, Blocked, ProxySettings, Tunnelled
from backtrail.ingest.privacy.patterns import Pattern
from backtrail.ingest.privacy.rules import Action, Rule, RuleSet
from backtrail.spam.gate import SpamGate
from backtrail.store.exchange import Exchange
from tests.support.origin import write_origin_ca
from tests.support.service import eventually

KEY = b"the home's secret"
PATIENCE = 60
MEMORY_LIMIT = 150 * 10**6
WEBSOCKET_REQUEST = (
    b"GET /ws HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
)


def skipping(*patterns):
    return RuleSet(Rule(Pattern.parse(pattern), Action.SKIP) for pattern in patterns)


class Rig:
    """A started proxy that reaches only loopback. Clear `taking` to play an owner that is stuck."""

    def __init__(self, home, **settings):
        self.home = home
        self.exchanges, self.tunnels, self.gated = [], [], []
        self.taking = threading.Event()
        self.taking.set()
        defaults = {"port": 0, "upstream_ca": write_origin_ca(home), "loopback_only": True}
        self.settings = ProxySettings(home, KEY, **defaults | settings)
        self.proxy = Proxy(self.settings, self._receive)
        self.proxy.update(RuleSet(), None)
        self.proxy.start()
        self.authority = Authority(home)
        self.dial().close()
        eventually(lambda: self.pid)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.taking.set()
        self.proxy.stop()

    def reset(self):
        """Notices come in order, so once this one is here no earlier test's is on its way."""
        self.taking.set()
        self.proxy.update(skipping("reset.localhost"), None)
        self.connect(f"http://reset.localhost:{self.proxy.port}/").close()
        eventually(lambda: ("reset.localhost", "your rule") in self.tunnels)
        self.proxy.update(RuleSet(), None)
        self.proxy.set_gate(SpamGate())
        self.gated.clear()
        self.exchanges.clear()
        self.tunnels.clear()

    @property
    def pid(self):
        """Of the proxy's process; None between two of them."""
        return (child := self.proxy._child) and child.process.pid

    def memory(self):
        return psutil.Process(self.pid).memory_info().rss

    def trust(self):
        return ssl.create_default_context(cafile=self.authority.certificate_path)

    def client(self, *, http2=False, verify=None, credentials=""):
        address = f"http://{credentials}127.0.0.1:{self.proxy.port}"
        verify = verify or self.trust()
        return httpx.Client(proxy=address, verify=verify, http2=http2, timeout=PATIENCE)

    def recorded(self, url):
        """The first exchange for `url`, once it is there."""
        return eventually(lambda: self.all_of(url))[0]

    def all_of(self, url):
        return [exchange for exchange in self.exchanges if exchange.url == url]

    def dial(self):
        return socket.create_connection(("127.0.0.1", self.proxy.port), PATIENCE)

    def connect(self, url, protocol="http/1.1"):
        """A socket inside a CONNECT to the server of `url`, and inside TLS if that is HTTPS."""
        parts = urlsplit(url)
        plain = self.dial()
        plain.sendall(f"CONNECT {parts.netloc} HTTP/1.1\r\n\r\n".encode())
        assert read_until(plain, b"\r\n\r\n").startswith(b"HTTP/1.1 200")
        if parts.scheme == "http":
            return plain
        context = self.trust()
        context.set_alpn_protocols([protocol])
        return context.wrap_socket(plain, server_hostname=parts.hostname)

    def get(self, url):
        """The raw response, for addresses that httpx mishandles."""
        parts = urlsplit(url)
        is_secure = parts.scheme == "https"
        connection, target = (self.connect(url), parts.path) if is_secure else (self.dial(), url)
        head = f"GET {target} HTTP/1.1\r\nHost: {parts.netloc}\r\nConnection: close\r\n\r\n"
        with connection:
            connection.sendall(head.encode())
            return connection.makefile("rb").read()

    def _receive(self, message):
        if isinstance(message, Exchange):
            self._record(message)
        elif isinstance(message, Tunnelled):
            self.tunnels.append((message.host, message.reason))
        elif isinstance(message, Blocked | Allowed):
            self.gated.append(message)

    def _record(self, exchange):
        self.taking.wait()
        self.exchanges.append(exchange)


def read_until(connection, ending):
    data = b""
    while not data.endswith(ending):
        byte = connection.recv(1)
        assert byte, f"closed after {data!r}"
        data += byte
    return data


class Http2Peer:
    """One end of an HTTP/2 connection that does only what it is told, and grants no credit."""

    def __init__(self, connection, *, client_side=True):
        self.socket = connection
        self.h2 = h2.connection.H2Connection(h2.config.H2Configuration(client_side))
        self.h2.initiate_connection()
        self._events = []
        self.flush()

    def flush(self):
        self.socket.sendall(self.h2.data_to_send())

    def request(self, url, method="GET"):
        parts, stream = urlsplit(url), self.h2.get_next_available_stream_id()
        head = {"method": method, "scheme": "https", "authority": parts.netloc, "path": parts.path}
        fields = [(f":{name}", value) for name, value in head.items()]
        self.h2.send_headers(stream, fields, end_stream=method == "GET")
        self.flush()
        return stream

    def wait_for(self, kind, stream=None):
        """The next event of a kind. Those before it are passed over."""
        while True:
            while self._events:
                event = self._events.pop(0)
                if isinstance(event, kind) and (stream is None or event.stream_id == stream):
                    return event
            data = self.socket.recv(2**16)
            assert data, "closed"
            self._events += self.h2.receive_data(data)
            self.flush()

    def status(self, stream):
        return int(dict(self.wait_for(h2.events.ResponseReceived, stream).headers)[b":status"])
