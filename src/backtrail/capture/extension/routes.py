"""The API of the browser extension.

The extension only posts, since a browser names an extension's origin only then. Its token opens
no archived page: the links that it is given work in a browser that is signed in.
"""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Body, HTTPException
from pydantic import AwareDatetime, BaseModel, Field

from backtrail.capture.extension.exchanges import as_exchange
from backtrail.capture.extension.inbox import RateLimitError, Receipt
from backtrail.capture.extension.messages import HttpExchange, Message, Page, StateRequest, View
from backtrail.capture.extension.service import Extension
from backtrail.forget.service import Forgetting
from backtrail.page.changes import Changes
from backtrail.search.results import Result
from backtrail.search.service import Searcher
from backtrail.store.exchange import Source
from backtrail.ui.frame import Frame

MAX_CAPTURE_BYTES = 48 * 2**20  # the largest body, in Base64

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LISTED = 4
_LINE_LENGTH = 160
_SUGGESTIONS = 5

router = APIRouter()


class Pause(BaseModel):
    until: AwareDatetime | None = Field(None, gt=_EPOCH, lt=_EPOCH.replace(year=9000))


@router.post("/api/extension/orders")
def recording_state(frame: Frame, request: StateRequest | None = None) -> dict[str, Any] | None:
    """The rules and the pause; null if the extension has this state already."""
    if request and request.is_browsing:
        frame.core.pipeline.note_page_opened()
    state = frame.get(Extension).recording_state()
    if request and request.known == state.tag:
        return None
    return asdict(state) | {"tag": state.tag, "now": datetime.now(UTC)}


@router.post("/api/extension/screen")
def check_spam(frame: Frame, head: HttpExchange) -> dict[str, str]:
    return {"reason": frame.get(Extension).spam_reason(as_exchange(head))}


@router.post("/api/extension/allow")
def allow(frame: Frame, page: Page) -> None:
    frame.get(Extension).allow(page.url)


@router.post("/api/extension/capture", max_body_size=MAX_CAPTURE_BYTES)
def capture(frame: Frame, message: Annotated[Message, Body()]) -> Receipt:
    try:
        return frame.get(Extension).inbox.receive(message)
    except RateLimitError as error:
        raise HTTPException(429, str(error)) from error


@router.post("/api/extension/pause")
def pause(frame: Frame, request: Pause) -> None:
    frame.core.policy.pause(request.until and request.until.astimezone(UTC))


@router.post("/api/extension/resume")
def resume(frame: Frame) -> None:
    frame.core.policy.resume()


@router.post("/api/extension/skip")
def skip(frame: Frame, page: Page) -> None:
    frame.get(Extension).skip_site(page.url)


@router.post("/api/extension/held")
def preview_skipped_site(frame: Frame, page: Page) -> dict[str, Any]:
    preview = frame.get(Extension).preview_skipped_site(page.url)
    if not preview or preview.is_empty:
        return {}
    return {"preview": preview.token, "pages": len(preview.pages), "notes": preview.notes}


@router.post("/api/extension/erase")
def erase(frame: Frame, preview: Annotated[str, Body(embed=True, max_length=100)]) -> None:
    frame.get(Forgetting).forget(preview)


@router.post("/api/extension/forget")
def forget(frame: Frame, page: Page) -> None:
    frame.get(Extension).forget_page(page.url)


@router.post("/api/extension/past")
def page_history(frame: Frame, view: View) -> dict[str, Any]:
    found = frame.get(Extension).page_history(view.url, view.time)
    listed = found.earlier[:_LISTED]
    answer: dict[str, Any] = {
        "count": len(found.earlier),
        "visits": [{"time": each.time, "path": _path(each.url, each.time)} for each in listed],
        "path": f"/page/{listed[0].id}" if listed else "",
    }
    if found.current and found.changes is not None:
        path = f"/page/{found.current.id}/changes?old={listed[0].id}"
        answer["changes"] = _summary(found.changes) | {"path": path}
    return answer


@router.post("/api/extension/suggest")
def suggest(
    frame: Frame, query: Annotated[str, Body(embed=True, max_length=1000)]
) -> list[dict[str, str]]:
    found = frame.get(Searcher).find(query, limit=_SUGGESTIONS, rerank=False)
    return [
        {"title": each.title, "url": each.url, "path": _result_path(each)} for each in found.results
    ]


def _summary(changes: Changes) -> dict[str, Any]:
    lines = [changes.title, *changes.lines] if changes.title else changes.lines
    first = [(line.kind, (line.after or line.before)[:_LINE_LENGTH]) for line in lines[:_LISTED]]
    return {"count": len(lines), "lines": first}


def _result_path(result: Result) -> str:
    if result.source is Source.HISTORY:
        return f"/page/{result.visit_id}"
    return _path(result.url, result.visited)


def _path(url: str, time: datetime) -> str:
    return f"/web/{time:%Y%m%d%H%M%S}/{quote(url, safe='')}"
