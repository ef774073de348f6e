"""The spam gate in the proxy: which responses it judges, and the way past a refusal.

A site's scripts and service worker can read whatever is served on its origin, and could then
press the button themselves. No script can read where a redirect leads. So a refusal redirects to
a signed address on the proxy's own origin, and the button is there.
"""

import hmac
import logging
from urllib.parse import urlencode

from mitmproxy import connection, http

from backtrail.capture.proxy.relay.error_page import blocked_page
from backtrail.capture.proxy.relay.outbox import Outbox
from backtrail.capture.proxy.relay.recorder import Recorder, head_of
from backtrail.capture.proxy.settings import Allowed, Blocked
from backtrail.ingest.gate import Gate
from backtrail.page.hosts import bracketed
from backtrail.page.urls import host_of
from backtrail.store.digests import keyed_digest
from backtrail.store.exchange import Exchange
from backtrail.store.pages import HTML_TYPES, destination

_PATH = "/blocked?"
_TEXT = {"Content-Type": "text/plain; charset=utf-8"}
_PROTECTIVE_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

log = logging.getLogger(__name__)


class Guard:
    """Applies the spam gate to responses, and serves the page that explains a refusal."""

    def __init__(self, key: bytes, recorder: Recorder, outbox: Outbox) -> None:
        self.gate = Gate()
        self._key = key
        self._recorder = recorder
        self._outbox = outbox

    def refusal(self, flow: http.HTTPFlow) -> http.Response | None:
        """What to answer in place of a response whose head has just come, if it is spam."""
        try:
            return self._refusal(flow) if self._may_be_page(flow) else None
        except Exception as error:
            log.error("The spam gate failed, and let a page through (%s).", type(error).__name__)
            return None

    def answer(self, request: http.Request) -> http.Response:
        """Show why a page was blocked or, for a POST of its button, allow it and redirect."""
        url, reason, signature = (
            request.query.get(name, "") for name in ("url", "reason", "signature")
        )
        if not self._is_signed(url, reason, signature):
            return _response(404, "Backtrail did not block this address.\n", _TEXT)
        if request.method != "POST":
            page = blocked_page(host_of(url), reason)
            return _response(403, page, {"Content-Type": "text/html; charset=utf-8"})
        # At once, for the browser will be back before the parent has sent a new gate.
        self.gate = self.gate.allowing(url)
        self._outbox.notify(Allowed(url))
        return _response(303, "", {"Location": url})

    def _may_be_page(self, flow: http.HTTPFlow) -> bool:
        """A cheap check of whether to judge a flow. Never a POST, which cannot be repeated."""
        assert flow.response
        request, status = flow.request, flow.response.status_code
        return (
            not self.gate.is_open
            and request.method == "GET"
            and status in (200, 203, 304)
            and request.headers.get("sec-fetch-mode", "navigate") == "navigate"
        )

    def _refusal(self, flow: http.HTTPFlow) -> http.Response | None:
        head = head_of(flow)
        if not _is_top_level(head):
            return None
        # A 304 has too little of the head for the model, which passes over what has no type.
        headers = head.response_headers
        headers = headers.without("content-type") if head.status == 304 else headers
        if not (reason := self.gate.refusal(head.url, head.ip, headers)):
            return None
        if not self._recorder.is_paused:
            self._outbox.notify(Blocked(head, reason))
        host, port = own_address(flow.client_conn)
        query = urlencode(
            {"url": head.url, "reason": reason, "signature": self._signature(head.url, reason)}
        )
        location = f"http://{bracketed(host)}:{port}{_PATH}{query}"
        text = "Backtrail blocked this page as spam.\n"
        return _response(303, text, _TEXT | {"Location": location})

    def _signature(self, url: str, reason: str) -> str:
        return keyed_digest(self._key, "blocked", ascii((url, reason)))

    def _is_signed(self, url: str, reason: str, signature: str) -> bool:
        return signature.isascii() and hmac.compare_digest(signature, self._signature(url, reason))


def own_address(client: connection.Client) -> tuple[str, int]:
    """Where this client reaches the proxy."""
    return client.sockname[0].removeprefix("::ffff:"), client.sockname[1]


def is_for_guard(request: http.Request) -> bool:
    return request.path.startswith(_PATH)


def _is_top_level(head: Exchange) -> bool:
    request = head.request_headers
    kind = destination(request)
    if kind == "empty" and request.get("sec-fetch-mode"):
        kind = ""  # a navigation that a service worker has passed on
    # Where the request does not tell, as over plain HTTP, a web page must be wanted or given.
    is_likely = not kind and (head.media_type in HTML_TYPES or "text/html" in request.get("accept"))
    return kind == "document" or is_likely


def _response(status: int, body: bytes | str, headers: dict[str, str]) -> http.Response:
    return http.Response.make(status, body, {**_PROTECTIVE_HEADERS, **headers})
