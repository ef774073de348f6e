"""Takes the secrets out of an exchange before it reaches the disk."""

import re
from dataclasses import replace

from backtrail.ingest.url_secrets import JWT, REDACTED, redact_url
from backtrail.store.bodies import decoded_start
from backtrail.store.exchange import Exchange, Headers

__all__ = ["redact", "redact_snapshot", "redact_url"]

_SECRET_HEADER = re.compile(
    r"cookie|authoriz|authentication|[cx]srf|secret|passw|jwt|api-?key|token|assertion|dpop"
    r"|(^|-)(auth|key|otp|sid|session|sessionid|signature|credential|nonce)(-|$)"
    r"|sec-websocket-protocol"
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

# Token responses are small, so larger bodies are not even decompressed.
_MAX_JSON_BYTES = 128 * 1024
_MAX_MISLABELLED_BYTES = 16 * 1024
_MISLABELLED_TYPES = re.compile(r"$|text/(plain|html)|.*(javascript|urlencoded|octet-stream)")
_TOKEN_NAME = (
    r"(?:access|refresh|id|auth|oauth|session|bearer|security)[_-]?token(?:_secret)?"
    r"|client[_-]?secret|secret[_-]?access[_-]?key|device_code"
)
_SIGN_IN_PATH = re.compile(r"token|auth|log[_-]?in|sign[_-]?in|session", re.IGNORECASE)
# Not "string" or a capitalised word, which is what schemas and translations have there.
_JSON_STRING = r'(?!string"|(?-i:[A-Z][a-z]+)")(?:[^"\\\s]|\\.)++(?=")'
_JSON_TOKEN = re.compile(
    rf'("(?:{_TOKEN_NAME})"\s*:\s*"){_JSON_STRING}|("(?:token|jwt)"\s*:\s*"){JWT}(?=")'.encode(),
    re.IGNORECASE,
)
_JSON_SIGN_IN_TOKEN = re.compile(
    rf'("(?:\w*token|jwt|access|refresh|secret|password|api_?key|session_?id)"\s*:\s*")'
    rf"{_JSON_STRING}".encode(),
    re.IGNORECASE,
)
_FORM_TOKEN = re.compile(rf"((?:^|&)(?:{_TOKEN_NAME})=)[^&\s]+".encode(), re.IGNORECASE)
_JSON_START = re.compile(rb"(\xef\xbb\xbf)?(\)]}',?|[\w.$]+\()?\s*[{\[]")
_FORM = re.compile(rb"\w+=\S*\s*")


def redact(exchange: Exchange) -> Exchange:
    """`exchange` without its secrets. Redacting twice changes nothing more."""
    original = exchange.revisit_of
    cleaned = replace(
        exchange,
        url=redact_url(exchange.url),
        request_headers=_redact_headers(exchange.request_headers),
        response_headers=_redact_headers(exchange.response_headers),
        revisit_of=original and replace(original, url=redact_url(original.url)),
    )
    location = exchange.response_headers.get("location")
    if 300 <= exchange.status < 400 and location != cleaned.response_headers.get("location"):
        return _with_body(cleaned, b"")  # a redirect's body repeats its target
    body = _body_without_tokens(exchange)
    return cleaned if body is None else _with_body(cleaned, body)


def redact_snapshot(html: str) -> str:
    """The browser has resolved a snapshot's addresses, so they can repeat the page's own."""

    def redacted(match: re.Match[str]) -> str:
        start, address = filter(None, match.groups())
        return start + (redact_url(address) if "/" in address or "=" in address else address)

    return _MARKUP.sub(lambda markup: _ADDRESS_IN_SNAPSHOT.sub(redacted, markup[0]), html)


def _redact_headers(headers: Headers) -> Headers:
    return Headers(
        (name, _redact_addresses(name.lower(), value))
        for name, value in headers
        if not _is_secret(name.lower().replace("_", "-"), value)
    )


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


def _body_without_tokens(exchange: Exchange) -> bytes | None:
    """The decoded body with its tokens replaced, or None if it holds none."""
    media_type, size = exchange.media_type, len(exchange.body)
    if "json" in media_type:
        limit = _MAX_JSON_BYTES
    else:
        limit = _MAX_MISLABELLED_BYTES if _MISLABELLED_TYPES.match(media_type) else 0
    if not 0 < size <= limit:
        return None
    body = decoded_start(exchange, _MAX_JSON_BYTES + 1)
    if len(body) > _MAX_JSON_BYTES:
        return None
    stand_in = REDACTED.encode()
    if _JSON_START.match(body):
        cleaned = _JSON_TOKEN.sub(lambda match: (match[1] or match[2]) + stand_in, body)
        if exchange.method == "POST" and _SIGN_IN_PATH.search(exchange.url.partition("?")[0]):
            cleaned = _JSON_SIGN_IN_TOKEN.sub(rb"\1" + stand_in, cleaned)
    elif _FORM.fullmatch(body):
        cleaned = _FORM_TOKEN.sub(rb"\1" + stand_in, body)
    else:
        return None
    return None if cleaned == body else cleaned


def _with_body(exchange: Exchange, body: bytes) -> Exchange:
    headers = exchange.response_headers.without("content-encoding", "content-md5", "etag")
    return replace(
        exchange, body=body, response_headers=headers.replacing("Content-Length", str(len(body)))
    )
