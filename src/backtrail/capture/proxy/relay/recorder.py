"""Turns the flows that pass through the proxy into exchanges, unless recording is paused."""

import hmac
import string
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from urllib.parse import quote_from_bytes
from weakref import WeakSet

from mitmproxy import http

from backtrail.capture.proxy.relay.caching import UnrecordedResources, refuse_dictionaries
from backtrail.capture.proxy.relay.outbox import BufferedExchange, Outbox
from backtrail.capture.proxy.relay.revalidation import VALIDATORS, ArchivedVersions
from backtrail.capture.proxy.settings import (
    Contact,
    PausedRequest,
    ProxySettings,
    ProxyState,
    Tunnelled,
)
from backtrail.ingest.privacy.pause import UNTIL_RESUMED
from backtrail.ingest.privacy.rules import Action, RuleSet
from backtrail.page.hosts import bracketed
from backtrail.store.digests import request_digester
from backtrail.store.exchange import MAX_REQUEST_START, Exchange, Headers
from backtrail.store.pages import is_navigation

_DEFAULT_PORTS = {"http": 80, "https": 443}
_CONTACT_SECONDS = 1


@dataclass(slots=True)
class _Recording:
    digester: hmac.HMAC | None = None
    request_start: bytes = b""
    buffered: BufferedExchange | None = None

    def with_request(self, head: Exchange) -> Exchange:
        """`head` with what has passed of the request's body."""
        if self.digester is None:
            return head
        digest = self.digester.hexdigest()
        return replace(head, request_digest=digest, request_start=self.request_start)


class Recorder:
    def __init__(self, settings: ProxySettings, outbox: Outbox) -> None:
        self.rules = RuleSet()
        self._key = settings.key
        self._outbox = outbox
        self._archived = ArchivedVersions(settings)
        self._unrecorded = UnrecordedResources()
        self._paused_until: datetime | None = UNTIL_RESUMED
        self._recordings: dict[http.HTTPFlow, _Recording] = {}
        self._paused: WeakSet[http.HTTPFlow] = WeakSet()
        self._contacts: dict[Contact, float] = {}

    @property
    def is_paused(self) -> bool:
        return self._paused_until is not None and datetime.now(UTC) < self._paused_until

    def set_state(self, state: ProxyState) -> None:
        self.rules, self._paused_until = state.rules, state.paused_until
        self._archived.clear()
        if self.is_paused:
            for flow in list(self._recordings):
                self.abandon(flow)
                self._report_paused(flow)

    def begin(self, flow: http.HTTPFlow) -> None:
        if self.is_paused:
            self._report_paused(flow)
            return
        refuse_dictionaries(flow.request)
        recording = self._recordings[flow] = _Recording()

        def digest(data: bytes) -> bytes:
            if data:
                recording.digester = recording.digester or request_digester(self._key)
                recording.digester.update(data)
                recording.request_start += data[: MAX_REQUEST_START - len(recording.request_start)]
            return data

        flow.request.stream = digest

    def is_revalidation(self, flow: http.HTTPFlow) -> bool:
        request = flow.request
        is_conditional = any(name in request.headers for name in VALIDATORS)
        return is_conditional and request.method == "GET" and flow in self._recordings

    async def ensure_copy(self, flow: http.HTTPFlow) -> None:
        """Ask for the whole response, unless the archive has what a 304 would stand for."""
        if not await self._archived.has(url_of(flow.request), headers_of(flow.request)):
            for name in VALIDATORS:
                flow.request.headers.pop(name, None)

    def tee(self, flow: http.HTTPFlow, response: http.Response) -> None:
        """Keep a copy of the response as it passes."""
        recording = self._recordings.get(flow)
        if response.status_code == 101:
            return
        if recording is None:
            if flow in self._paused:
                self._unrecorded.note(head_of(flow), response, is_recorded=False)
            return
        head = recording.with_request(head_of(flow))
        buffered = recording.buffered = self._outbox.open(head)
        rule = self.rules.deciding(head.url, head.media_type)
        is_skipped = rule is not None and rule.action is Action.SKIP
        if is_navigation(head) or not is_skipped:  # no page would have a skipped part recorded
            self._unrecorded.note(head, response, is_recorded=not is_skipped)
        if is_skipped:
            # The head alone lets the parent say why, and skip what this page loads.
            self._outbox.finish(buffered, "unspecified")
            return

        def copy(data: bytes) -> bytes:
            self._outbox.append(buffered, data)
            return data

        response.stream = copy

    def end(self, flow: http.HTTPFlow, truncated: str = "") -> None:
        recording = self._recordings.pop(flow, None)
        if not (recording and (buffered := recording.buffered) and buffered.is_open):
            return
        # Again, since a server may answer before the request is all there.
        buffered.head = recording.with_request(buffered.head)
        if buffered.head.response_headers.get("content-length") == str(buffered.size):
            truncated = ""  # a browser that has every byte need not wait for the stream's end
        if not truncated:
            self._archived.note(buffered.head)
            self._unrecorded.note_body(buffered.head, buffered.pieces[0])
        self._outbox.finish(buffered, truncated)

    def abandon(self, flow: http.HTTPFlow) -> None:
        recording = self._recordings.pop(flow, None)
        if recording and recording.buffered:
            self._outbox.discard(recording.buffered)

    def interrupt_all(self) -> None:
        for flow in list(self._recordings):
            self.end(flow, "disconnect")

    def report_tunnel(self, host: str, reason: str) -> None:
        if not self.is_paused:
            self._outbox.notify(Tunnelled(host, reason))

    def report_contact(self, contact: Contact) -> None:
        if (now := time.monotonic()) >= self._contacts.get(contact, now):
            self._contacts[contact] = now + _CONTACT_SECONDS
            self._outbox.notify(contact)

    def _report_paused(self, flow: http.HTTPFlow) -> None:
        """Report a request made in a pause, so that its page stays out afterwards."""
        self._paused.add(flow)
        url, headers = url_of(flow.request), headers_of(flow.request)
        request = Exchange(url, datetime.now(UTC), request_headers=headers)
        self._outbox.notify(PausedRequest(request))


def head_of(flow: http.HTTPFlow) -> Exchange:
    assert flow.response
    return Exchange(
        url_of(flow.request),
        datetime.fromtimestamp(flow.request.timestamp_start, UTC),
        flow.response.status_code,
        headers_of(flow.response),
        method=flow.request.method,
        request_headers=headers_of(flow.request),
        ip=flow.server_conn.peername[0] if flow.server_conn.peername else "",
        protocol="h2" if flow.response.is_http2 else flow.response.http_version.lower(),
    )


def url_of(request: http.Request) -> str:
    """Where the request really goes, whatever its Host header says."""
    host = bracketed(request.host.lower())
    port = "" if request.port == _DEFAULT_PORTS.get(request.scheme) else f":{request.port}"
    path = quote_from_bytes(request.data.path, safe=string.punctuation)
    return f"{request.scheme}://{host}{port}{'/' if path == '*' else path}"


def headers_of(message: http.Message) -> Headers:
    fields = message.headers.fields
    return Headers([(name.decode("latin-1"), value.decode("latin-1")) for name, value in fields])
