"""Makes requests under the rules, and returns them as exchanges. It stores nothing."""

import asyncio
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from http.client import responses
from typing import TYPE_CHECKING

from backtrail.capture.fetcher.errors import (
    FetchError,
    SkippedError,
    TooLargeError,
    TransientError,
    UnreachableError,
)
from backtrail.capture.fetcher.side_effects import has_side_effect, holds_token
from backtrail.capture.fetcher.throttle import ASKED_TO_WAIT, Throttle, retry_time, server_of
from backtrail.ingest.privacy.policy import Policy
from backtrail.ingest.privacy.rules import Action
from backtrail.page.urls import page_key, resolve, root_of
from backtrail.store.exchange import MAX_BODY_BYTES, REDIRECT_STATUSES, Exchange, Headers, Source
from backtrail.store.pages import HTML_TYPES, PDF_TYPE

if TYPE_CHECKING:
    from backtrail.capture.fetcher.network import Network

USER_AGENT = "Mozilla/5.0 (compatible; Backtrail)"
TIME_LIMIT = 60.0
MAX_REDIRECTS = 10
HAS_SIDE_EFFECT = "The link would act: sign out, unsubscribe, delete or use a token."
NOT_A_PAGE = "It is a file, not a page."

_ATTEMPTS = 3
_FIRST_BACK_OFF = timedelta(seconds=2)
_PAGE_TYPES = (*HTML_TYPES, PDF_TYPE, "text/plain", "text/markdown", "")

# Given a page's address, its server's and its response headers: a reason to refuse it, or "".
Gate = Callable[[str, str, Headers], str]


@dataclass(frozen=True, slots=True)
class Request:
    url: str
    destination: str = "document"  # as in Sec-Fetch-Dest
    referrer: str = ""
    from_public: bool = False  # something public led here, so nothing private may be reached
    avoids_side_effects: bool = True  # skip links that sign out, delete or use up a token
    pages_only: bool = False
    method: str = "GET"
    headers: Headers = field(default_factory=Headers)
    body: bytes = b""
    visit: str = ""  # the id of the visit whose missing file this is


@dataclass(frozen=True, slots=True)
class Response:
    exchange: Exchange
    is_public: bool  # whether it, or anything that led to it, came from a public address

    @property
    def redirect(self) -> str:
        location = self.exchange.response_headers.get("location")
        if self.exchange.status not in REDIRECT_STATUSES or not location:
            return ""
        target = resolve(location.encode("latin-1").decode(errors="replace"), self.exchange.url)
        if target is None:
            raise FetchError("It redirects to something that is not a web address.")
        return target


class Fetcher:
    """An HTTP client that applies the rules, the spam gate and the throttle to every request."""

    def __init__(self, policy: Policy, gate: Gate, network: "Network") -> None:
        self.policy = policy
        self._throttle = Throttle()
        self._gate = gate
        self.network = network

    async def follow(self, request: Request) -> list[Response]:
        """Send a request and follow its redirects. Returns every response, in order."""
        responses: list[Response] = []
        for _ in range(MAX_REDIRECTS + 1):
            try:
                responses.append(response := await self.send(request))
            except UnreachableError as error:
                # After a redirect, it is not the host we were asked for that is down.
                raise (TransientError(str(error)) if responses else error) from None
            if not (target := response.redirect):
                return responses
            request = replace(request, url=target, from_public=response.is_public)
        raise FetchError(f"It redirects more than {MAX_REDIRECTS} times.")

    async def send(self, request: Request) -> Response:
        """Send one request, and retry it after a 429, or a 503 with `Retry-After`."""
        self.check(request)
        for attempt in range(_ATTEMPTS):
            async with self._throttle.slot(request.url):
                response = await self._send_once(request)
                status, now = response.exchange.status, datetime.now(UTC)
                until = retry_time(response.exchange.response_headers, now)
                if status != 429 and not (status == 503 and until):
                    return response
                until = until or now + _FIRST_BACK_OFF * 2**attempt
                self._throttle.back_off(request.url, until)
        raise TransientError(ASKED_TO_WAIT, until)

    def check(self, request: Request) -> None:
        """Raise SkippedError if the request must not be sent at all."""
        is_media = request.destination in ("audio", "video") and not request.visit
        verdict = self.policy.why(request.url, f"{request.destination}/unknown" if is_media else "")
        if verdict.action is Action.SKIP:
            raise skipped_by_rule(verdict.reason)
        # A token in a resource's address was given to us, by its page.
        spends_token = request.destination == "document" and holds_token(request.url)
        is_asset = request.destination in ("style", "script", "font", "image")
        if (
            request.avoids_side_effects
            and not is_asset
            and (spends_token or has_side_effect(request.url))
        ):
            raise SkippedError(HAS_SIDE_EFFECT)

    async def _send_once(self, request: Request) -> Response:
        try:
            async with asyncio.timeout(TIME_LIMIT):
                return await self._exchange(request)
        except TimeoutError:
            raise UnreachableError(f"The server took over {TIME_LIMIT:g} s.") from None

    async def _exchange(self, request: Request) -> Response:
        url, method, headers = request.url, request.method, _headers(request)
        time, is_public = datetime.now(UTC), request.from_public
        sending = self.network.send(method, url, headers, request.body, public_only=is_public)
        async with sending as reply:
            head = Exchange(
                _as_recorded(url),
                time,
                reply.status,
                reply.headers,
                method=method,
                request_headers=headers,
                source=Source.FETCHED,
                ip=reply.ip,
                protocol="http/1.1",
                visit=request.visit,
            )
            is_public = is_public or not reply.ip or self.network.config.is_public(reply.ip)
            if head.status >= 300:  # nobody reads the body of a redirect or an error
                empty = head.response_headers.without("content-encoding")
                head = replace(head, response_headers=empty.replacing("Content-Length", "0"))
                return Response(head, is_public)
            self._check_head(request, head)
            return Response(replace(head, body=await _read(reply.body)), is_public)

    def _check_head(self, request: Request, head: Exchange) -> None:
        rule = self.policy.rules.deciding_on(head)
        if rule and rule.action is Action.SKIP:
            raise skipped_by_rule(rule.reason)
        if request.pages_only and head.media_type not in _PAGE_TYPES:
            raise FetchError(NOT_A_PAGE)
        is_page = request.destination == "document"
        if is_page and (reason := self._gate(head.url, head.ip, head.response_headers)):
            raise SkippedError(f"It was refused as spam: {reason.rstrip('.')}.")
        length = head.response_headers.get("content-length")
        if length.isdecimal() and int(length) > MAX_BODY_BYTES:
            raise _too_large()


def skipped_by_rule(reason: str) -> SkippedError:
    return SkippedError(f"A privacy rule skips it ({reason}).")


def status_error(status: int) -> FetchError:
    message = f"The server answered {status} {responses.get(status, '')}".strip() + "."
    return TransientError(message) if status >= 500 or status == 408 else FetchError(message)


def _as_recorded(url: str) -> str:
    """The address without its password, and without a fragment that is not a route."""
    url = root_of(url) + url.split("/", 3)[3]
    return url if "#" in page_key(url) else url.partition("#")[0]


def _too_large() -> FetchError:
    return TooLargeError(f"It is larger than {MAX_BODY_BYTES // 2**20} MiB.")


async def _read(pieces: AsyncIterator[bytes]) -> bytes:
    body = bytearray()
    async for piece in pieces:
        body += piece
        if len(body) > MAX_BODY_BYTES:
            raise _too_large()
    return bytes(body)


def _headers(request: Request) -> Headers:
    is_document = request.destination in ("document", "iframe")
    defaults = {
        "User-Agent": USER_AGENT,
        "Accept": "text/html,application/xhtml+xml,*/*;q=0.8" if is_document else "*/*",
    }
    own = {
        "Host": server_of(request.url),
        "Accept-Encoding": "gzip, br, zstd",
        "Sec-Fetch-Dest": request.destination,
    }
    if request.referrer:  # as browsers do, other sites learn only the origin
        root = root_of(request.referrer)
        is_own = root == root_of(request.url)
        own["Referer"] = request.referrer.partition("#")[0] if is_own else root
    given = request.headers.without("cookie", *own)
    return Headers((*own.items(), *Headers(defaults.items()).without(*dict(given)), *given))
