"""CDXJ, the sorted index of captures that other web archives speak."""

import json
from collections.abc import Mapping
from urllib.parse import urlsplit

from backtrail.store.entries import Capture


def sort_key(url: str) -> str:
    """The host's labels are reversed, so that a site's lines sort together."""
    parts = urlsplit(url.lower())
    host = ",".join(reversed((parts.hostname or "").removeprefix("www.").split(".")))
    port = f":{parts.port}" if parts.port else ""
    query = "?" + "&".join(sorted(parts.query.split("&"))) if parts.query else ""
    return f"{host}{port}){parts.path.rstrip('/') or '/'}{query}"


def cdxj_line(capture: Capture, extra: Mapping[str, str] = {}) -> str:
    address = f"urn:{capture.kind}:{capture.url}" if capture.kind else capture.url
    fields = {
        "url": address,
        "mime": capture.media_type,
        "status": str(capture.status),
        "digest": capture.digest,
        **({} if capture.method == "GET" else {"method": capture.method}),
        **extra,
    }
    key = address.lower() if capture.kind else sort_key(address)
    return f"{key} {capture.time:%Y%m%d%H%M%S} {json.dumps(fields)}"
