"""CDXJ, the sorted index of captures that other web archives use."""

import base64
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import quote_from_bytes, unquote_plus, unquote_to_bytes, urlencode, urlsplit

from backtrail.store.entries import Capture

_LEFT_UNESCAPED = "".join(chr(code) for code in range(0x21, 0x7F) if chr(code) not in "#%")
_MAX_BODY_QUERY = 4096


@dataclass(frozen=True, slots=True)
class CdxEntry:
    """One line of a CDXJ index."""

    url: str
    time: datetime
    fields: dict[str, str]

    @classmethod
    def of(cls, capture: Capture) -> "CdxEntry":
        fields = {"mime": capture.media_type, "status": str(capture.status)}
        fields["digest"] = capture.digest
        if capture.method != "GET":
            fields["method"] = capture.method
        url = f"urn:{capture.kind}:{capture.url}" if capture.kind else capture.url
        return cls(url, capture.time, fields)

    @property
    def key(self) -> str:
        """The entry's sort key.

        Replay tools look a POST up as a GET whose query has the method and the body.
        """
        if self.url.startswith("urn:"):
            return self.url.lower()
        if "method" not in self.fields:
            return sort_key(self.url)
        extra = filter(
            None, [f"__wb_method={self.fields['method']}", self.fields.get("requestBody")]
        )
        return sort_key(self.url + ("&" if "?" in self.url else "?") + "&".join(extra))

    @property
    def line(self) -> str:
        return f"{self.key} {self.time:%Y%m%d%H%M%S} {json.dumps({'url': self.url, **self.fields})}"


def sort_key(url: str) -> str:
    """The address as a SURT: the host's labels are reversed, so that a site sorts together."""
    parts = urlsplit(url)
    host = re.sub(r"^www\d*\.", "", parts.hostname or "").rstrip(".")
    port = f":{parts.port}" if parts.port else ""
    path = re.sub("/+", "/", _canonical_escapes(parts.path)).rstrip("/") or "/"
    pairs = sorted(pair.split("=", 1) for pair in _canonical_escapes(parts.query).split("&"))
    query = "&".join(map("=".join, pairs))
    return f"{','.join(reversed(host.split('.')))}{port}){path}{'?' if query else ''}{query}"


def body_as_query(content_type: str, body: bytes) -> str:
    """A request's body in the form that pywb and ReplayWeb.page both index and look up."""
    with suppress(ValueError, RecursionError):
        if content_type.startswith("application/x-www-form-urlencoded"):
            return unquote_plus(body.decode())[:_MAX_BODY_QUERY]
        if content_type.startswith(("application/json", "text/plain")):
            seen: Counter[str] = Counter()
            pairs = []
            for name, value in _leaves(json.loads(body), ""):
                seen[name] += 1
                pairs.append((name if seen[name] == 1 else f"{name}.{seen[name]}_", value))
            return urlencode(pairs)[:_MAX_BODY_QUERY]
    return f"__wb_post_data={base64.b64encode(body).decode()}"[:_MAX_BODY_QUERY]


def _leaves(value: object, name: str) -> Iterator[tuple[str, str]]:
    """The scalar values in parsed JSON, each with the name of its nearest key."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _leaves(member, key)
    elif isinstance(value, list):
        for member in value:
            yield from _leaves(member, name)
    elif name:
        yield name, value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def _canonical_escapes(text: str) -> str:
    raw = text.encode()
    while (decoded := unquote_to_bytes(raw)) != raw:
        raw = decoded
    return quote_from_bytes(raw, _LEFT_UNESCAPED).lower()
