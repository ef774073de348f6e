"""HAR files, which browsers' developer tools save."""

import base64
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from backtrail.capture.importers.messages import parse_date, protocol_name
from backtrail.page.urls import resolve
from backtrail.store.digests import digest_of_request
from backtrail.store.exchange import Exchange, Headers, Source
from backtrail.store.problem import Problem

_ENTRIES = re.compile(r'"entries"\s*:\s*\[\s*')
_SEPARATOR = re.compile(r"\s*,?\s*")

Json = dict[str, Any]


def read_har(data: bytes, name: str, key: bytes) -> Iterator[Exchange | Problem]:
    """Entry by entry, so that a file that is cut off still gives its whole ones."""
    text = data.decode(json.detect_encoding(data), errors="replace")
    if not (entries := _ENTRIES.search(text)):
        yield Problem(name, "It is JSON, but has no HAR entries.")
        return
    decoder, at, number = json.JSONDecoder(strict=False), entries.end(), 0
    while not text.startswith("]", at):
        number += 1
        try:
            entry, end = decoder.raw_decode(text, at)
        except (ValueError, RecursionError):
            message = f"Entry {number} is cut off or damaged; those before it were kept."
            yield Problem(name, message, len(text[:at].encode()))
            return
        try:
            if exchange := _exchange(entry, key):
                yield exchange
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
            yield Problem(name, f"Entry {number} is not as HAR defines it and was left out.")
        at = separator.end() if (separator := _SEPARATOR.match(text, end)) else end


def _exchange(entry: Json, key: bytes) -> Exchange | None:
    request, response = entry["request"], entry.get("response") or {}
    url, status = resolve(_encode(request["url"]).decode()), int(response.get("status") or 0)
    if url is None or not 100 <= status < 1000:  # a data: address, or a request that failed
        return None
    content = response.get("content") or {}
    headers, body = _content(_headers(response), content)
    is_missing = not body and int(content.get("size") or 0) > 0 and not 300 <= status < 400
    return Exchange(
        url=url,
        time=parse_date(entry["startedDateTime"]),
        status=200 if status == 304 and body else status,  # the browser filled it from its cache
        response_headers=headers,
        body=body,
        method=re.sub(r"[^A-Z]", "", request.get("method", "").upper()) or "GET",
        request_headers=_headers(request),
        request_digest=digest_of_request(key, _posted(request.get("postData") or {})),
        source=Source.IMPORTED,
        ip=(entry.get("serverIPAddress") or "").strip("[]"),
        protocol=protocol_name(response.get("httpVersion") or ""),
        truncated="unspecified" if is_missing else "",
    )


def _content(headers: Headers, content: Json) -> tuple[Headers, bytes]:
    """HAR holds a body decompressed and, unless in base 64, already decoded to Unicode."""
    text = content.get("text") or ""
    content_type = headers.get("content-type") or _field(content.get("mimeType") or "")
    if content.get("encoding") == "base64":
        body = base64.b64decode(text + "==")
    else:
        body = _encode(text)
        if content_type and not text.isascii():
            content_type = f"{content_type.partition(';')[0]}; charset=utf-8"
    headers = headers.without("content-encoding", "transfer-encoding", "content-length")
    return headers.replacing("Content-Type", content_type) if content_type else headers, body


def _headers(message: Json) -> Headers:
    return Headers(
        (_field(header["name"]), _field(value))
        for header in message.get("headers") or ()
        if not header["name"].startswith(":")
        for value in str(header.get("value", "")).split("\n")  # how repeated fields are joined
    )


def _posted(post: Json) -> bytes:
    fields = [(field["name"], field.get("value", "")) for field in post.get("params") or ()]
    return _encode(post.get("text") or urlencode(fields))


def _field(text: str) -> str:
    return _encode(text).decode("latin-1").strip()


def _encode(text: str) -> bytes:
    return text.encode(errors="replace")  # JSON can hold half a surrogate pair
