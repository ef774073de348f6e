"""HAR files, which browsers' developer tools save."""

import base64
import re
from typing import Any
from urllib.parse import urlencode

from backtrail.capture.importers.items import NOT_ON_THE_WEB, Item, Items, Skipped
from backtrail.capture.importers.json_stream import elements
from backtrail.capture.importers.messages import parse_date, protocol_name
from backtrail.page.urls import resolve
from backtrail.store.digests import digest_of_request
from backtrail.store.exchange import MAX_REQUEST_START, Exchange, Headers, Source
from backtrail.store.problem import Problem
from backtrail.store.streams import Stream

_FIREFOX_LIMIT = 2**20

Json = dict[str, Any]


def read_har(stream: Stream, name: str, key: bytes) -> Items:
    for number, entry in enumerate(elements(stream, "entries"), 1):
        try:
            item: Item = _exchange(entry, key)
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
            item = Problem(name, f"Entry {number} is not as HAR defines it and was left out.")
        yield item


def _exchange(entry: Json, key: bytes) -> Exchange | Skipped:
    request, response = entry["request"], entry.get("response") or {}
    url, status = resolve(_encode(request["url"]).decode()), int(response.get("status") or 0)
    if url is None or not 100 <= status < 1000:
        return Skipped("a request without an answer" if url else NOT_ON_THE_WEB)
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
        request_digest=digest_of_request(key, posted := _posted(request.get("postData") or {})),
        request_start=posted[:MAX_REQUEST_START],
        source=Source.IMPORTED,
        ip=(entry.get("serverIPAddress") or "").strip("[]"),
        protocol=protocol_name(response.get("httpVersion") or ""),
        truncated="unspecified" if is_missing else "length" if _is_cut(response, body) else "",
    )


def _is_cut(response: Json, body: bytes) -> bool:
    """Whether Firefox cut a body off.

    It keeps 1 MiB and does not say so, and only some versions give the true size.
    """
    if len(body) < _FIREFOX_LIMIT - 3:  # it may have cut through a character
        return False
    text, size = response["content"]["text"], int(response["content"].get("size") or 0)
    if _FIREFOX_LIMIT in (len(body), len(text)) or size == _FIREFOX_LIMIT:
        return _headers(response).get("content-length") != str(len(body))
    return size > len(body) + 3 and size != len(text)  # a byte order mark makes the three


def _content(headers: Headers, content: Json) -> tuple[Headers, bytes]:
    """A HAR response's body as bytes, with headers that match it.

    HAR holds a body decompressed and, unless in base 64, already decoded to Unicode.
    """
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
