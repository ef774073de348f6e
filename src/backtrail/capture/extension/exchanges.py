"""Turns what the browser reported into exchanges of one visit."""

from dataclasses import dataclass, replace
from datetime import datetime
from urllib.parse import urlencode

from backtrail.capture.extension.messages import FrameSnapshot, HttpExchange, Secrets
from backtrail.ingest.events import SNAPSHOT_TYPE
from backtrail.ingest.redaction import redact_snapshot
from backtrail.store.digests import digest_of_request
from backtrail.store.exchange import MAX_REQUEST_START, Event, Exchange, Headers


@dataclass(frozen=True, slots=True)
class VisitExchanges:
    """Builds the exchanges of one visit, each marked with its id, page and frames."""

    visit_id: str
    url: str
    secrets: Secrets
    key: bytes
    frames: tuple[str, ...] = ()

    def loaded(self, reported: HttpExchange) -> Exchange:
        digest = digest_of_request(self.key, reported.request_body)
        return self._own(replace(as_exchange(reported), request_digest=digest))

    def frame(self, frame: FrameSnapshot, time: datetime) -> Exchange:
        exchange = Exchange(
            frame.url,
            time,
            request_headers=Headers([("Sec-Fetch-Dest", "iframe")]),
            response_headers=Headers([("Content-Type", SNAPSHOT_TYPE)]),
            body=redact_snapshot(frame.html).encode(),
        )
        return self._own(exchange)

    def event(self, event: Event, time: datetime, content_type: str, body: bytes) -> Exchange:
        headers = Headers([("Content-Type", content_type)])
        return self._own(Exchange(self.url, time, response_headers=headers, body=body, event=event))

    def credentials(self, time: datetime) -> Exchange:
        """A request that shows all the secrets that the page was seen to use."""
        form = urlencode([("password", each) for each in self.secrets.typed], errors="replace")
        headers = _headers(self.secrets.headers)
        return Exchange(self.url, time, request_headers=headers, request_start=form.encode())

    def _own(self, exchange: Exchange) -> Exchange:
        return replace(exchange, visit=self.visit_id, frames=self.frames, page_url=self.url)


def as_exchange(reported: HttpExchange) -> Exchange:
    request = _headers([*reported.request_headers, *reported.credentials])
    response = _headers(reported.response_headers).without("content-encoding", "content-length")
    if reported.body:
        response = response.replacing("Content-Length", str(len(reported.body)))
    return Exchange(
        reported.url,
        reported.time,
        reported.status,
        response,
        reported.body,
        method=reported.method,
        request_headers=request.replacing("Sec-Fetch-Dest", reported.destination),
        request_start=reported.request_body[:MAX_REQUEST_START],
        ip=reported.ip,
        protocol=reported.protocol,
        truncated=reported.truncated,
    )


def _headers(pairs: list[tuple[str, str]]) -> Headers:
    """Convert reported headers back to their bytes, which browsers read as UTF-8."""
    return Headers((_bytewise(name), _bytewise(value)) for name, value in pairs)


def _bytewise(text: str) -> str:
    return text.encode(errors="replace").decode("latin-1")
