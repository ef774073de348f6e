"""A line of history: an address, a time and a title, with no copy of the page."""

import json
import re
from datetime import datetime

from backtrail.ingest.url_secrets import redact_url
from backtrail.page.urls import resolve
from backtrail.store.exchange import Event, Exchange, Headers, Source

HISTORY = Event("history")

_MAX_TITLE_LENGTH = 1000
_MAX_URL_LENGTH = 2**15
_JSON = Headers([("Content-Type", "application/json")])
# Browsers use its address as the title of a page that has none.
_ADDRESS_IN_TITLE = re.compile(r"(?<!\S)[^\s/?]*+[/?]\S+")


def history_visit(
    url: str,
    time: datetime,
    title: str,
    referrer: str = "",
    *,
    transition: str = "",
    is_dated: bool = True,
) -> Exchange | None:
    """A line of history, or None if it is no page on the web. `transition` is a `Transition`."""
    address = resolve(url) if len(url) <= _MAX_URL_LENGTH else None
    if address is None:
        return None
    title = " ".join(title[:_MAX_TITLE_LENGTH].split())
    about: dict[str, object] = {"title": _ADDRESS_IN_TITLE.sub(lambda m: redact_url(m[0]), title)}
    if transition:
        about["transition"] = transition
    if not is_dated:
        about["undated"] = True
    came_from = resolve(referrer) if len(referrer) <= _MAX_URL_LENGTH else None
    return Exchange(
        url=address,
        time=time,
        response_headers=_JSON,
        body=json.dumps(about, ensure_ascii=False).encode(errors="replace"),
        request_headers=Headers([("Referer", came_from)] if came_from else []),
        source=Source.HISTORY,
        event=HISTORY,
    )


def is_undated(visit: Exchange) -> bool:
    """Whether a line of history has no time of its own, only that of its file."""
    return visit.body.endswith(b'"undated": true}')
