"""Turns the extension's messages into events about visits, and hands those to the intake."""

import threading
import time
from collections import deque
from datetime import UTC, datetime

from backtrail.capture.extension.embargo import Embargo
from backtrail.capture.extension.messages import (
    Click,
    Link,
    Message,
    Reading,
    Screenshot,
    Snapshot,
    View,
)
from backtrail.capture.extension.retractions import Retractions
from backtrail.core import Core
from backtrail.errors import BacktrailError, LimitError
from backtrail.ingest.events import SNAPSHOT_TYPE
from backtrail.ingest.intake import FORGOTTEN
from backtrail.ingest.privacy.policy import PAUSED
from backtrail.ingest.privacy.rules import Action
from backtrail.ingest.redaction import redact_snapshot
from backtrail.ingest.url_secrets import redact_url
from backtrail.store.entries import Visit
from backtrail.store.exchange import Event, Exchange, Headers, Reference
from backtrail.store.exclusions import LIFE

MAX_MESSAGES_A_MINUTE = 1200
MAX_EVENTS_A_VISIT = 1000
MAX_BYTES_A_VISIT = 64 * 2**20

_REMEMBERED_REFUSALS = 1000
_JSON = "application/json"
# So that the policy takes a late snapshot for no navigation, to which other traffic would belong.
_NO_NAVIGATION = Headers([("Sec-Fetch-Dest", "empty")])


class TooOftenError(BacktrailError):
    pass


class Inbox:
    def __init__(self, core: Core, embargo: Embargo) -> None:
        self._core = core
        self._embargo = embargo
        self._snapshots = core.snapshots
        self._retractions = Retractions(core)
        self._lock = threading.Lock()
        self._arrivals: deque[float] = deque(maxlen=MAX_MESSAGES_A_MINUTE)
        self._refused: dict[int, str] = {}  # by the hash of a view, which gives no address away

    def receive(self, message: Message) -> str:
        """Why the page is not recorded; empty if it is. What has no visit to go with is dropped."""
        with self._lock:
            self._keep_pace()
            view = message.view
            if reason := self._refusal(view, message.time, message) or self._store(message):
                # Its screenshot and its reading time would show what its snapshot may not.
                self._refused[hash(view)] = reason
                if len(self._refused) > _REMEMBERED_REFUSALS:
                    del self._refused[next(iter(self._refused))]
            return reason

    def _keep_pace(self) -> None:
        now = time.monotonic()
        if len(self._arrivals) == self._arrivals.maxlen and now - self._arrivals[0] < 60:
            raise TooOftenError("Captures are coming too quickly. Send this one later.")
        self._arrivals.append(now)

    def _refusal(self, view: View, until: datetime, message: Message) -> str:
        url = redact_url(view.url)
        if reason := self._refused.get(hash(view)):
            return reason
        if self._core.server.is_own_page(url):
            return "part of Backtrail"
        if until < datetime.now(UTC) - LIFE:
            return "too late"
        if self._embargo.was_paused(view.load.time, until):
            return PAUSED
        if self._core.exclusions.is_forgotten(url, view.time):
            return FORGOTTEN
        if self._embargo.withholds(url, until, message):
            return FORGOTTEN
        return self._skip_reason(view.url)

    def _skip_reason(self, url: str) -> str:
        """Asked as for a revisit, which also gets what the proxy found in the page's response."""
        probe = Exchange(
            url, datetime.now(UTC), request_headers=_NO_NAVIGATION, revisit_of=Reference()
        )
        verdict = self._core.policy.judge(probe)
        return verdict.reason if verdict.action is Action.SKIP else ""

    def _store(self, message: Message) -> str:
        visit = self._visit_of(message.view)
        if visit:
            count, size = self._core.archive.events.totals(visit.id)
            if count >= MAX_EVENTS_A_VISIT or size >= MAX_BYTES_A_VISIT:
                raise LimitError("This visit holds as much as one can.")
        match message:
            case Snapshot() if visit or not message.is_remnant:
                return self._store_snapshot(message, visit)
            case Screenshot() if visit:
                event = Event("screenshot", visit.id)
                return self._admit(message, event, "image/webp", message.image)
            case Reading() if visit:
                body = message.spell.model_dump_json().encode()
                return self._admit(message, Event("reading", visit.id), _JSON, body)
            case Click() if visit:
                self._store_click(message, visit)
        return ""

    def _store_snapshot(self, snapshot: Snapshot, visit: Visit | None) -> str:
        """A layout goes with the snapshot that has its time."""
        html = redact_snapshot(snapshot.html).encode()
        if visit is None:
            snapshot = snapshot.model_copy(update={"time": snapshot.view.time})
        elif visit.time == snapshot.view.time and self._is_repeat(html, visit):
            return ""
        event = Event("snapshot", visit.id if visit else "")
        if reason := self._admit(snapshot, event, SNAPSHOT_TYPE, html):
            self._core.policy.note_page(snapshot.view.url, snapshot.time, reason)
            self._retractions.consider(snapshot.view, reason)
            return reason
        self._core.policy.note_page(snapshot.view.url, snapshot.view.time)
        if snapshot.layout and (visit := visit or self._visit_of(snapshot.view)):
            self._admit(snapshot, Event("layout", visit.id), _JSON, snapshot.layout.encode())
        return ""

    def _is_repeat(self, html: bytes, visit: Visit) -> bool:
        """The extension sends again whatever it has had no answer to."""
        return self._core.archive.read(visit.id).body == html

    def _store_click(self, click: Click, visit: Visit) -> None:
        refusal = self._refusal(click.left, click.left.time, click)
        left = None if refusal else self._visit_of(click.left)
        if left is None or left == visit:
            return
        link = click.link
        if link.href and self._skip_reason(link.href):  # it led here by way of a skipped page
            link = Link(new_tab=link.new_tab)
        # A link's text is often an address.
        texts = {name: _redacted(getattr(link, name)) for name in ("href", "text", "context")}
        body = link.model_copy(update=texts).model_dump_json().encode()
        self._admit(click, Event("click", visit.id, left.id), _JSON, body)
        self._core.archive.tasks.add("trails", [visit.id])
        self._core.pipeline.wake()

    def _visit_of(self, view: View) -> Visit | None:
        return self._snapshots.visit_at(redact_url(view.url), view.time)

    def _admit(self, message: Message, event: Event, content_type: str, body: bytes) -> str:
        exchange = Exchange(
            message.view.url,
            message.time,
            response_headers=Headers([("Content-Type", content_type)]),
            request_headers=_NO_NAVIGATION,
            body=body,
            event=event,
        )
        return self._core.intake.admit(exchange).dropped


def _redacted(text: str) -> str:
    return " ".join(redact_url(word) if "/" in word else word for word in text.split())
