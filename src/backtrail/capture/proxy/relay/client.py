"""One client's connection. Methods are named after the mitmproxy hooks that they answer."""

import asyncio
import re
from collections.abc import Awaitable
from dataclasses import dataclass

from mitmproxy import http, tcp
from mitmproxy.net.tls import starts_like_tls_record
from mitmproxy.proxy import layer, layers
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layers.http import HTTPMode
from mitmproxy.proxy.server_hooks import ServerConnectionHookData
from mitmproxy.tls import ClientHelloData, TlsData

from backtrail.capture.proxy.relay import access
from backtrail.capture.proxy.relay.guard import Guard, is_for_guard, own_address
from backtrail.capture.proxy.relay.handler import Handler
from backtrail.capture.proxy.relay.loop import Loop
from backtrail.capture.proxy.relay.patches import HttpLayer
from backtrail.capture.proxy.relay.recorder import Recorder
from backtrail.capture.proxy.relay.tls import Handshakes
from backtrail.capture.proxy.settings import Contact, ProxySettings
from backtrail.page.hosts import bracketed, is_loopback
from backtrail.page.urls import host_of

_REQUEST_LINE = re.compile(rb"\s*[A-Z-]+ (\S)")
_IDLE_CHECK_SECONDS = 0.2
_NOT_A_SITE = "This is Backtrail's proxy. The app is at the link that `backtrail serve` printed.\n"


@dataclass(frozen=True, slots=True)
class Shared:
    settings: ProxySettings
    recorder: Recorder
    handshakes: Handshakes
    guard: Guard
    loop: Loop


class Client(Handler):
    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, shared: Shared
    ) -> None:
        super().__init__(reader, writer)
        self._settings = shared.settings
        self._recorder = shared.recorder
        self._handshakes = shared.handshakes
        self._guard = shared.guard
        self._loop = shared.loop
        self._is_direct = False  # it sends requests as to a web server, not a proxy
        self._destination: tuple[str, int] | None = None  # of its CONNECT
        self._inner_http: HttpLayer | None = None
        self._is_tunnelled = False
        self._is_outdated = False
        self._flows: set[http.HTTPFlow] = set()
        self._has_been_answered = False

    def follow_rules(self) -> None:
        """End a connection that was set up under other rules. The browser opens another."""
        if self._destination and not access.names_own_page(self._settings, *self._destination):
            is_skipped = bool(self._recorder.rules.tunnels(*self._destination))
            self._is_outdated = is_skipped != self._is_tunnelled
            self._close_if_outdated()

    def next_layer(self, pending: layer.NextLayer) -> None:
        context, data = pending.context, pending.data_client()  # type: ignore[no-untyped-call]
        if context.layers:
            pending.layer = self._inner_layer(context, data)
        elif (start := _REQUEST_LINE.match(data)) or len(data) > 20:
            self._is_direct = bool(start and start[1] in b"/*")
            pending.layer = HttpLayer(context, HTTPMode.regular)

    def http_connect(self, flow: http.HTTPFlow) -> None:
        if not self._admit(flow):
            return
        host, port = self._destination = _plain_host(flow.request.host), flow.request.port
        if access.names_own_page(self._settings, host, port):
            self._is_tunnelled = True
        elif reason := self._recorder.rules.tunnels(host, port):
            self._is_tunnelled = True
            self._recorder.report_tunnel(host, reason)

    def tls_clienthello(self, hello: ClientHelloData) -> None:
        hello.establish_server_tls_first = True

    def tls_start_server(self, data: TlsData) -> None:
        data.ssl_conn = self._handshakes.with_server(self.client, data.context.server)

    def tls_established_server(self, data: TlsData) -> None:
        # A server that came back with another protocol: no flow control would span the two.
        if self.client.alpn == b"h2" and data.conn.alpn != b"h2":
            self.hang_up()

    def tls_start_client(self, data: TlsData) -> None:
        data.ssl_conn = self._handshakes.with_client(data.context.server)

    def tls_failed_client(self, data: TlsData) -> None:
        if "connection closed" not in (data.conn.error or ""):  # a browser changing its mind
            self._recorder.report_contact(Contact.REFUSED)

    def server_connect(self, data: ServerConnectionHookData) -> None:
        assert data.server.address
        if self._settings.loopback_only and not is_loopback(data.server.address[0]):
            data.server.error = "this proxy is confined to its own machine"

    def server_connected(self, data: ServerConnectionHookData) -> None:
        assert data.server.address and data.server.peername
        address, port = data.server.peername[:2]
        if not access.may_reach(self._settings, self.client.peername[0], address, port):
            self.hang_up(data.server)
        elif self._loop.proxy_for(data.server.address[0]):
            # It is the other proxy's address, and would make a public site pass for local.
            data.server.peername = None

    def requestheaders(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        request = flow.request
        if self._is_direct:
            self._answer_directly(flow)
            return None
        if flow.error or not (self._destination or self._admit(flow)):
            return None
        if (request.host, request.port) == own_address(self.client) and is_for_guard(request):
            flow.response = self._guard.answer(request)
            return None
        request.stream = True
        self._flows.add(flow)
        self._recorder.report_contact(Contact.SEEN)
        if self.client.tls_established:
            self._recorder.report_contact(Contact.TRUSTED)
        if access.names_own_page(self._settings, request.host, request.port):
            request.headers["Via"] = "1.1 backtrail"
            return None
        # A page fetched ahead either is never read, or is read without our hearing of it.
        if request.method == "GET" and "prefetch" in request.headers.get("sec-purpose", ""):
            request.stream = False
            flow.response = http.Response.make(503, headers={"Cache-Control": "no-store"})
            return None
        self._recorder.begin(flow)
        return self._recorder.ensure_copy(flow) if self._recorder.is_revalidation(flow) else None

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        assert flow.response
        flow.response.stream = True
        if access.is_own_server(self._settings, flow.server_conn):
            self._recorder.abandon(flow)
        elif flow in self._flows and (refusal := self._guard.refusal(flow)):
            self._recorder.abandon(flow)
            flow.response = refusal
        self._recorder.tee(flow, flow.response)

    def response(self, flow: http.HTTPFlow) -> None:
        self._has_been_answered = True
        self._end(flow)

    def error(self, flow: http.HTTPFlow) -> None:
        assert flow.error
        # A server may close an idle connection just as it is reused. Browsers know to try again
        # when that happens to them, which they would not on an error page.
        if self._has_been_answered and flow.error.msg == "server closed connection":
            self.hang_up()
        self._end(flow, "disconnect")

    def tcp_message(self, flow: tcp.TCPFlow) -> None:
        flow.messages.clear()  # of a WebSocket, which mitmproxy would keep for ever

    def client_disconnected(self, _: object) -> None:
        for flow in self._flows:
            self._recorder.end(flow, "disconnect")

    def _inner_layer(self, context: Context, data: bytes) -> layer.Layer | None:
        """Choose the protocol layer for the bytes inside a CONNECT, or inside its TLS."""
        if self._is_tunnelled:
            return layers.TCPLayer(context, ignore=True)
        if not self.client.tls and starts_like_tls_record(data):
            tls = layers.ServerTLSLayer(context)
            tls.child_layer = layers.ClientTLSLayer(context)
            return tls
        if self.client.alpn in (b"h2", b"http/1.1") or _REQUEST_LINE.match(data):
            self._inner_http = HttpLayer(context, HTTPMode.transparent)
            return self._inner_http
        return layers.TCPLayer(context, ignore=True)

    def _admit(self, flow: http.HTTPFlow) -> bool:
        headers = flow.request.headers
        headers.pop("proxy-connection", None)
        if access.is_admitted(self._settings, headers.pop("proxy-authorization", "")):
            self.lift_size_limit()
            self._recorder.report_contact(Contact.SEEN)
            return True
        self.hang_up(response=access.CHALLENGE)  # and so never take in a stranger's upload
        flow.kill()  # type: ignore[no-untyped-call]
        return False

    def _answer_directly(self, flow: http.HTTPFlow) -> None:
        """Answer a request for the proxy's own address. Forwarding it would loop for ever."""
        headers = {"Content-Type": "text/plain", "Connection": "close"}
        if is_for_guard(flow.request):
            flow.response = self._guard.answer(flow.request)
        else:
            flow.response = http.Response.make(404, _NOT_A_SITE, {**headers})

    def _end(self, flow: http.HTTPFlow, truncated: str = "") -> None:
        self._flows.discard(flow)
        self._recorder.end(flow, truncated)

    def _close_if_outdated(self) -> None:
        if not self._is_outdated or self.client not in self.transports:
            return
        if self._flows or (self._inner_http and self._inner_http.has_unsent_data):
            self._loop.call_later(_IDLE_CHECK_SECONDS, self._close_if_outdated)
        else:
            self.hang_up()


def _plain_host(host: str) -> str:
    """The host as the rules and the skip log spell it."""
    return host_of(f"http://{bracketed(host)}/")
