"""Patches to mitmproxy 11 and 12: all that relies on its or its libraries' private names."""

import ipaddress
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import h2.config
import h2.connection
import h2.errors
import h2.events
import h11
from mitmproxy.connection import ConnectionState
from mitmproxy.net import check
from mitmproxy.net.http import url
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers import http
from mitmproxy.proxy.layers.http import _events, _http1, _http2, _http_h2
from mitmproxy.utils import typecheck
from OpenSSL import SSL

from backtrail.capture.proxy.relay.error_page import error_page

# How far an HTTP/2 sender may run ahead of whoever finally reads what it sends.
_STREAM_WINDOW = 4 * 2**20
_CONNECTION_WINDOW = 24 * 2**20

_REFUSED = h2.errors.ErrorCodes.REFUSED_STREAM
_CANCELLED: Any = http.ErrorCode.CANCEL if hasattr(http, "ErrorCode") else 499  # in 12, and in 11
_HOST = re.compile(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9a-f:.]+", re.ASCII | re.IGNORECASE)
_INTERIM_HEAD = re.compile(rb"HTTP/1\.\d 1(?!01)\d\d.*?\r?\n\r?\n", re.DOTALL)


def apply() -> None:
    _replace(url, parse_authority=_keeping_ascii(url.parse_authority), is_valid_host=_is_host)
    _replace(check, is_valid_host=_is_host)
    _replace(_http1, format_error=error_page, ChunkedReader=_TrailerlessReader)
    _replace(_http2, format_error=error_page, BufferedH2Connection=_FlowControlledConnection)
    _replace(http, Http1Client=_Http1Client, Http2Client=_Http2Client, Http2Server=_Http2Server)
    _replace(http, HttpStream=_Stream)
    # A debugging aid, which checks every field of every message and takes a twentieth of our time.
    _replace(typecheck, check_option_type=lambda *_: None)


def expect_host(tls: SSL.Connection, host: str) -> None:
    """Name `host` to the server, and have OpenSSL refuse a certificate that is for another."""
    openssl: Any = SSL._lib  # type: ignore[attr-defined]
    parameters = openssl.SSL_get0_param(tls._ssl)
    try:
        address = ipaddress.ip_address(host).packed
    except ValueError:
        tls.set_tlsext_host_name(host.encode())
        openssl.X509_VERIFY_PARAM_set_hostflags(
            parameters,
            openssl.X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS
            | openssl.X509_CHECK_FLAG_NEVER_CHECK_SUBJECT,
        )
        is_set = openssl.X509_VERIFY_PARAM_set1_host(parameters, host.encode(), len(host))
    else:
        is_set = openssl.X509_VERIFY_PARAM_set1_ip(parameters, address, len(address))
    if is_set != 1:
        raise ValueError("OpenSSL cannot check this host name.")


def _replace(module: object, **replacements: object) -> None:
    for name, replacement in replacements.items():
        getattr(module, name)  # fail at once if a new version has moved it
        setattr(module, name, replacement)


# Hosts stay ASCII. mitmproxy decodes punycode by the rules of 2003, which refuse `xn--strae-oqa`.


def _keeping_ascii(parse: Callable[[str, bool], object]) -> Callable[[str | bytes, bool], object]:
    return lambda authority, check: parse(_as_text(authority), check)


def _is_host(host: str | bytes) -> bool:
    return len(host) <= 255 and bool(_HOST.fullmatch(_as_text(host)))


def _as_text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode("latin-1")


# HTTP/1: mitmproxy takes `103 Early Hints` for the response, and hangs on a trailer.


class _Http1Client(_http1.Http1Client):
    def read_headers(self, event: events.ConnectionEvent) -> CommandGenerator[None]:
        while interim := _INTERIM_HEAD.match(self.buf._data):
            self.buf.maybe_extract_at_most(interim.end())
        yield from super().read_headers(event)


class _TrailerlessReader(h11._readers.ChunkedReader):
    def __call__(self, buf: Any) -> h11.Data | h11.EndOfMessage | None:
        event = super().__call__(buf)
        return h11.EndOfMessage() if isinstance(event, h11.EndOfMessage) else event


# When a hook replaces a response at its head, mitmproxy still downloads the original's body.


class _Stream(http.HttpStream):
    def state_wait_for_response_headers(
        self, event: _events.ResponseHeaders
    ) -> CommandGenerator[None]:
        yield from super().state_wait_for_response_headers(event)
        if self.flow.response is event.response or self.server_state == self.state_errored:
            return
        server = self.context.server
        streams = _http_layer(self.context).streams.values()
        if any(other is not self and other.context.server is server for other in streams):
            cancellation = _events.RequestProtocolError(self.stream_id, "replaced", _CANCELLED)
            yield http.SendHttp(cancellation, server)
        else:
            yield commands.CloseConnection(server)
        self.client_state = self.state_done
        yield from self.send_response()
        self.client_state = self.server_state = self.state_errored  # ignores what was in flight


def _http_layer(context: Context) -> "HttpLayer":
    return next(one for one in reversed(context.layers) if isinstance(one, HttpLayer))


# HTTP/2: mitmproxy grants a sender 2 GB and buffers whatever the reader has no room for. Here the
# sender gets its credit back only when the other side has passed the data on.


class _ReturnCredit(events.Event):
    pass


@dataclass
class _Draining:
    """An event: the server takes no new streams, but finishes those up to `last_stream_id`."""

    last_stream_id: int


class _FlowControlledConnection(_http_h2.BufferedH2Connection):
    def __init__(self, config: h2.config.H2Configuration) -> None:
        super().__init__(config)
        self.local_settings.initial_window_size = _STREAM_WINDOW
        self.local_settings.acknowledge()
        self.owed: Counter[int] = Counter()

    def initiate_connection(self) -> None:
        h2.connection.H2Connection.initiate_connection(self)
        self.increment_flow_control_window(_CONNECTION_WINDOW - self.inbound_flow_control_window)

    def acknowledge_received_data(self, acknowledged_size: int, stream_id: int) -> None:
        self.owed[stream_id] += acknowledged_size

    def return_credit(self, stream_id: int) -> None:
        super().acknowledge_received_data(self.owed.pop(stream_id), stream_id)

    def _receive_goaway_frame(self, frame: Any) -> Any:
        # h2 gives up every open stream, though servers say this routinely and then finish them.
        if self.config.client_side and frame.error_code == h2.errors.ErrorCodes.NO_ERROR:
            return [], [_Draining(frame.last_stream_id)]
        return super()._receive_goaway_frame(frame)


class _Http2End(_http2.Http2Connection):
    h2_conn: _FlowControlledConnection

    def __init__(self, context: Context) -> None:
        super().__init__(context)  # type: ignore[call-arg]
        self.parent = _http_layer(context)
        self.parent.ends.append(self)

    def is_passed_on(self, stream_id: int) -> bool:
        raise NotImplementedError

    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        if not isinstance(event, _ReturnCredit):
            yield from super()._handle_event(event)
            return
        for stream_id in list(filter(self.is_passed_on, self.h2_conn.owed)):
            self.h2_conn.return_credit(stream_id)
        if data := self.h2_conn.data_to_send():
            yield commands.SendData(self.conn, data)

    def close_connection(self, msg: str) -> CommandGenerator[None]:
        self.parent.ends.remove(self)
        yield from super().close_connection(msg)


class _Http2Server(_Http2End, _http2.Http2Server):
    """The end of an HTTP/2 connection that faces the browser."""

    def is_passed_on(self, stream_id: int) -> bool:
        stream = self.parent.streams.get(stream_id)
        if stream and stream._paused:  # it has no server yet
            return False
        return not any(
            stream_id in end.stream_queue
            or end.h2_conn.stream_buffers.get(end.our_stream_id.get(stream_id, 0))
            for end in self.parent.ends
            if isinstance(end, _Http2Client)
        )


class _Http2Client(_Http2End, _http2.Http2Client):
    """The end of an HTTP/2 connection that faces the server."""

    def is_passed_on(self, stream_id: int) -> bool:
        browser = self.parent.browser
        return not (browser and browser.h2_conn.stream_buffers.get(self.their_stream_id[stream_id]))

    def handle_h2_event(self, event: h2.events.Event) -> CommandGenerator[bool]:
        if isinstance(event, _Draining):
            self.conn.state &= ~ConnectionState.CAN_WRITE  # new requests get a new connection
            unseen = [self.their_stream_id[id] for id in self.streams if id > event.last_stream_id]
            self._refuse([*unseen, *self.stream_queue])
            self.stream_queue.clear()
            return False
        if isinstance(event, h2.events.StreamReset) and event.error_code == _REFUSED:
            self._refuse([self.their_stream_id[event.stream_id]])
        return (yield from super().handle_h2_event(event))

    def _refuse(self, stream_ids: list[int]) -> None:
        """Tell the browser that these requests were not seen, so that it sends them again."""
        if browser := self.parent.browser:
            for stream_id in stream_ids:
                if not browser.is_closed(stream_id):
                    browser.h2_conn.reset_stream(stream_id, _REFUSED)
                    browser.h2_conn.owed[stream_id] += 0  # has the reset sent with the next credit


class HttpLayer(http.HttpLayer):
    def __init__(self, context: Context, mode: http.HTTPMode) -> None:
        super().__init__(context, mode)
        self.ends: list[_Http2End] = []

    @property
    def browser(self) -> _Http2Server | None:
        end = self.connections[self.context.client]
        return end if isinstance(end, _Http2Server) else None

    @property
    def has_unsent_data(self) -> bool:
        return any(end.h2_conn.stream_buffers for end in self.ends)

    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        yield from super()._handle_event(event)
        for end in self.ends:
            if end.h2_conn.owed:
                yield from self.event_to_child(self.connections[end.conn], _ReturnCredit())

    def register_connection(self, command: http.RegisterHttpConnection) -> CommandGenerator[None]:
        yield from super().register_connection(command)
        # mitmproxy would repeat a failure to connect for as long as the browser stays connected.
        command.connection.error = None
