"""The tokens in a small answer to a sign-in, as OAuth gives them.

An imported record's id is taken from what this leaves, so it must never change.
"""

import re

from backtrail.ingest.url_secrets import JWT, REDACTED
from backtrail.store.bodies import decoded_start
from backtrail.store.exchange import Exchange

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


def without_tokens(exchange: Exchange) -> bytes | None:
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
    placeholder = REDACTED.encode()
    if _JSON_START.match(body):
        cleaned = _JSON_TOKEN.sub(lambda match: (match[1] or match[2]) + placeholder, body)
        if exchange.method == "POST" and _SIGN_IN_PATH.search(exchange.url.partition("?")[0]):
            cleaned = _JSON_SIGN_IN_TOKEN.sub(rb"\1" + placeholder, cleaned)
    elif _FORM.fullmatch(body):
        cleaned = _FORM_TOKEN.sub(rb"\1" + placeholder, body)
    else:
        return None
    return None if cleaned == body else cleaned
