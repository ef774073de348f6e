"""Takes the secrets out of an exchange before it reaches the disk."""

import gzip
import re
from collections.abc import Iterable
from dataclasses import replace

from ahocorasick_rs import BytesAhoCorasick

from backtrail.ingest.secrets.bodies import UTF16, may_hold_secrets, redact_body
from backtrail.ingest.secrets.known import Confidence, KnownSecrets, Secret, spellings
from backtrail.ingest.secrets.script_flags import FLAGS_HEADER, script_flags
from backtrail.ingest.secrets.signing_in import is_signed_in
from backtrail.ingest.secrets.token_responses import without_tokens
from backtrail.ingest.url_secrets import JWT, REDACTED, placeholder, redact_url, redact_url_for_id
from backtrail.store.archive import identified
from backtrail.store.bodies import MAX_DECODED_BYTES, decoded_start
from backtrail.store.exchange import MAX_BODY_BYTES, Exchange, Headers, Source
from backtrail.store.pages import is_navigation

_SECRET_HEADER = re.compile(
    r"cookie|authoriz|authentication|[cx]srf|secret|passw|jwt|api-?key|token|assertion|dpop"
    r"|(^|-)(auth|key|otp|sid|session|sessionid|signature|credential|nonce)(-|$)"
    r"|sec-websocket-protocol"
)
_OF_THE_BYTES = (
    *("content-encoding", "content-length", "etag"),
    *("content-md5", "digest", "content-digest", "repr-digest"),
)
_PAGING_HEADER = re.compile(r"(page|next|continuation)-?token")
_SECRET_VALUE = re.compile(rf"^(?i:bearer) \S+$|^{JWT}$")
_ADDRESS_HEADERS = frozenset({"referer", "location", "content-location", "ping-from", "ping-to"})
_ADDRESS_IN_TEXT = re.compile(r"""(?<=<)[^<>]+|(?:https?://|[/?])[^\s"'<>]*[^\s"'<>;,]""")
_REFRESH = re.compile(r"""^([\d.\s]*[;,]\s*(?:url\s*=\s*)?["']?)([^"']*)""", re.IGNORECASE)
# A snapshot escapes the brackets in its text, and quotes every attribute alike.
_MARKUP = re.compile(r"""<style\b[^<>]*+>.*?</style>|<\w(?:[^<>"]++|"[^"]*+")*+>""", re.DOTALL)
# An attribute's whole value, or a style's url().
_ADDRESS_IN_SNAPSHOT = re.compile(
    r"""(=")(?!data:)(?<! style=")([^\s"]++)(?=")|(url\(["']?)(?!data:)([^\s"'()]++)"""
)


def redact(exchange: Exchange, known: KnownSecrets | None = None) -> Exchange:
    """`exchange` without its secrets. Redacting twice changes nothing more.

    `known` has learnt from this exchange and earlier ones, and learns what the body shows.
    """
    if known is None:
        known = KnownSecrets()
        known.learn(exchange)
    cleaned, found = redact_with(exchange, known.around(exchange))
    known.add(exchange, found)
    return cleaned


def redact_with(exchange: Exchange, secrets: list[Secret]) -> tuple[Exchange, list[Secret]]:
    """`exchange` without its own secrets and these, and the secrets that its body showed."""
    cleaned = _without_issued_tokens(exchange)
    if exchange.source in (Source.IMPORTED, Source.HISTORY) and not exchange.id:
        # So that no later rule, and nothing in `known`, makes a second import a new record.
        url = redact_url_for_id(exchange.url)
        cleaned = identified(cleaned if url == exchange.url else replace(cleaned, url=url))
    body = decoded_start(cleaned, MAX_DECODED_BYTES) if may_hold_secrets(cleaned) else b""
    cleaned, found = _without_body_secrets(cleaned, body, secrets) if body else (cleaned, [])
    certain = [secret for secret in secrets if secret.confidence is Confidence.CERTAIN]
    # A page's address must lead back to it. A part's must match what the redacted page asks for.
    is_page = exchange.event or is_navigation(exchange)
    named = [] if is_page else [each for each in secrets if each.confidence is Confidence.NAMED]
    original, request = cleaned.revisit_of, _redact_headers(cleaned.request_headers, certain)
    flags = script_flags(exchange, cleaned)
    cleaned = cleaned.with_head(
        url=_without(redact_url(cleaned.url), certain + named),
        request_headers=request.replacing(FLAGS_HEADER, flags) if flags else request,
        response_headers=_redact_headers(cleaned.response_headers, certain + named),
        revisit_of=original and replace(original, url=_without(redact_url(original.url), certain)),
        request_start=b"",
        is_signed_in=is_signed_in(exchange, body),
    )
    return cleaned, found


def may_repeat(exchange: Exchange, redacted: Exchange, secrets: Iterable[Secret]) -> bool:
    """Whether knowing these secrets, or not knowing them, could change how it is redacted."""
    body = decoded_start(exchange, MAX_DECODED_BYTES) if may_hold_secrets(exchange) else b""
    if body[:2] in UTF16:
        return True
    # Redacting an address can change how the rest of it is escaped.
    heads = "\n".join([*_head_of(exchange), *_head_of(redacted)]).encode(errors="replace")
    finder = BytesAhoCorasick([each for secret in secrets for each in spellings(secret.value)])
    return any(map(finder.find_matches_as_indexes, (heads, body)))


def redact_snapshot(html: str) -> str:
    """Redact a snapshot's addresses.

    The browser has resolved them, so they can repeat the page's own.
    """

    def redacted(match: re.Match[str]) -> str:
        start, address = filter(None, match.groups())
        return start + (redact_url(address) if "/" in address or "=" in address else address)

    return _MARKUP.sub(lambda markup: _ADDRESS_IN_SNAPSHOT.sub(redacted, markup[0]), html)


def _head_of(exchange: Exchange) -> list[str]:
    headers = (*exchange.request_headers, *exchange.response_headers)
    original = exchange.revisit_of.url if exchange.revisit_of else ""
    return [exchange.url, original, *(value for _, value in headers)]


def _without_issued_tokens(exchange: Exchange) -> Exchange:
    """Take out the tokens that a response issues. Ids depend on the result."""
    location = exchange.response_headers.get("location")
    if 300 <= exchange.status < 400 and location != redact_url_for_id(location):
        return _with_body(exchange, b"")  # a redirect's body repeats its target
    body = without_tokens(exchange)
    return exchange if body is None else _with_body(exchange, body)


def _without_body_secrets(
    exchange: Exchange, body: bytes, known: list[Secret]
) -> tuple[Exchange, list[Secret]]:
    cleaned, found = redact_body(body, exchange, known)
    if exchange.event and exchange.event.kind == "snapshot":
        text = cleaned.decode(errors="surrogateescape")
        cleaned = redact_snapshot(text).encode(errors="surrogateescape")
    if cleaned == body:
        return exchange, found
    if len(body) == MAX_DECODED_BYTES:
        exchange = replace(exchange, truncated="length")
    return _with_body(exchange, cleaned), found


def _without(text: str, secrets: list[Secret]) -> str:
    """An address or header without these secrets, which it may repeat under any name."""
    start = text.find("/", text.find("//") + 2) if text.startswith("http") else 0
    rest = text[start:]  # never the host
    for secret in secrets if len(rest) > 6 else ():
        for spelling in spellings(secret.value):
            if (written := spelling.decode()) in rest:
                rest = rest.replace(
                    written, REDACTED if secret.is_guessable else placeholder(secret.value)
                )
    return text[:start] + rest


def _redact_headers(headers: Headers, secrets: list[Secret]) -> Headers:
    kept = [
        (name, _redact_addresses(name.lower(), value))
        for name, value in headers
        if not _is_secret(name.lower().replace("_", "-"), value)
    ]
    values = "\n" + "\n".join(value for _, value in kept)
    if secrets and _without(values, secrets) != values:
        kept = [(name, _without(value, secrets)) for name, value in kept]
    return Headers(kept)


def _is_secret(name: str, value: str) -> bool:
    if _SECRET_HEADER.search(name) and not _PAGING_HEADER.search(name):
        return True
    return bool(_SECRET_VALUE.match(value))


def _redact_addresses(name: str, value: str) -> str:
    if name in _ADDRESS_HEADERS:
        return redact_url(value)
    if name == "refresh":
        return _REFRESH.sub(lambda match: match[1] + redact_url(match[2]), value)
    if "?" in value or "@" in value or name == "link":
        return _ADDRESS_IN_TEXT.sub(lambda match: redact_url(match[0]), value)
    return value


def _with_body(exchange: Exchange, body: bytes) -> Exchange:
    """The exchange with another body, and without the headers that described the old bytes."""
    if exchange.status == 206 and len(body) == len(exchange.body):  # parts are joined by these
        return replace(exchange, body=body)
    headers = exchange.response_headers.without(*_OF_THE_BYTES)
    if len(body) > MAX_BODY_BYTES:
        body, headers = (
            gzip.compress(body, 1, mtime=0),
            headers.replacing("Content-Encoding", "gzip"),
        )
    if not (exchange.truncated or exchange.event):
        headers = headers.replacing("Content-Length", str(len(body)))
    return replace(exchange, body=body, response_headers=headers)
