"""Decides which visit each of the extension's messages is about, and hands it to the intake."""

import re
import threading
import time
from collections import deque
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from backtrail.capture.extension.embargo import Embargo
from backtrail.capture.extension.exchanges import VisitExchanges, as_exchange
from backtrail.capture.extension.messages import (
    Click,
    Document,
    Files,
    FrameSnapshot,
    Link,
    Message,
    PageMessage,
    Reading,
    Screenshot,
    Snapshot,
    View,
)
from backtrail.capture.extension.retractions import Retractions
from backtrail.capture.extension.stylesheets import named_by_stylesheets
from backtrail.core import Core
from backtrail.errors import BacktrailError, LimitError
from backtrail.ingest.events import SNAPSHOT_TYPE, Head
from backtrail.ingest.intake import FORGOTTEN
from backtrail.ingest.privacy.policy import PART_OF_BACKTRAIL, PAUSED
from backtrail.ingest.privacy.rules import Action
from backtrail.ingest.redaction import redact, redact_snapshot
from backtrail.ingest.snapshots import view_id
from backtrail.ingest.url_secrets import redact_url
from backtrail.store.entries import Visit
from backtrail.store.exchange import Event, Headers
from backtrail.store.exclusions import LIFE
from backtrail.store.pages import FRAME_DESTINATIONS

MAX_MESSAGES_A_MINUTE = 2400
MAX_EVENTS_A_VISIT = 1000
MAX_BYTES_A_VISIT = 64 * 2**20

_REMEMBERED_REFUSALS = 1000
_JSON = "application/json"
_ANCHOR = re.compile(r"#(?![/!].).*")


class TooOftenError(BacktrailError):
    pass


@dataclass(frozen=True, slots=True)
class Receipt:
    skipped: str = ""  # why the page is not recorded
    lacking: tuple[str, ...] = ()  # the cached files of which the archive has no copy
    refused_frames: tuple[str, ...] = ()  # what these loaded is not wanted either


class Inbox:
    def __init__(self, core: Core, embargo: Embargo) -> None:
        self._core = core
        self._embargo = embargo
        self.retractions = Retractions(core)
        self._lock = threading.Lock()
        self._arrivals: deque[float] = deque(maxlen=MAX_MESSAGES_A_MINUTE)
        self._refused: dict[str, str] = {}  # by a view's id, which gives no address away

    def receive(self, message: Message) -> Receipt:
        """Store a message. One that has no visit to go with, and begins none, is dropped."""
        with self._lock:
            self._keep_pace()
            view, visit = message.view, self._visit_of(message.view)
            reason = self._refusal(view, visit, message.time, message)
            receipt = Receipt(reason) if reason else self._store(message, visit)
            if receipt.skipped:
                # Its screenshot and its reading time would show what its snapshot may not.
                self._refused[_id_of(view)] = receipt.skipped
                if len(self._refused) > _REMEMBERED_REFUSALS:
                    del self._refused[next(iter(self._refused))]
            return receipt

    def _keep_pace(self) -> None:
        now = time.monotonic()
        if len(self._arrivals) == self._arrivals.maxlen and now - self._arrivals[0] < 60:
            raise TooOftenError("Captures are coming too quickly. Send this one later.")
        self._arrivals.append(now)

    def _refusal(self, view: View, visit: Visit | None, until: datetime, message: Message) -> str:
        url = redact_url(view.url)
        if reason := self._refused.get(_id_of(view)):
            return reason
        if self._core.server.is_own_page(url):
            return PART_OF_BACKTRAIL
        if until < datetime.now(UTC) - LIFE:
            return "too late"
        if self._embargo.was_paused(view.load.time, until):
            return PAUSED
        if not visit and self._core.exclusions.is_forgotten(url, view.time):
            return FORGOTTEN
        if self._embargo.withholds(url, until, message):
            if visit and visit.id == _id_of(view):  # only this message showed that it matches
                self._core.intake.retract(visit.id, url)
            return FORGOTTEN
        return self._skip_reason(view.url)

    def _skip_reason(self, url: str) -> str:
        verdict = self._core.policy.why(url, "text/html")
        return verdict.reason if verdict.action is Action.SKIP else ""

    def _store(self, message: Message, visit: Visit | None) -> Receipt:
        visit_id = visit.id if visit else _id_of(message.view)
        own = VisitExchanges(visit_id, message.view.url, message.secrets, self._core.archive.key)
        self._core.intake.learn_secrets(own.credentials(message.time))
        if isinstance(message, Files):
            return self._store_files(message, own) if visit else Receipt()
        count, size = self._core.archive.events.totals(visit_id)
        if count >= MAX_EVENTS_A_VISIT or size >= MAX_BYTES_A_VISIT:
            raise LimitError("This visit holds as much as one can.")
        reason = ""
        match message:
            case Document() if message.exchange.body:
                reason = self._store_document(message, own, visit)
            case Snapshot() if visit or not message.is_remnant:
                return self._store_snapshot(message, own, visit)
            case Screenshot() if visit:
                reason = self._add_event(own, "screenshot", message, "image/webp", message.image)
            case Reading() if visit:
                body = message.spell.model_dump_json().encode()
                reason = self._add_event(own, "reading", message, _JSON, body)
            case Click() if visit:
                self._store_click(message, own)
        return Receipt(reason)

    def _store_document(self, document: Document, own: VisitExchanges, visit: Visit | None) -> str:
        """The proxy may have delivered it already."""
        if visit is None:
            url, opened = _ANCHOR.sub("", document.view.url), document.view.time
            credentials = (document.head or document.exchange).credentials
            reported = document.exchange.model_copy(update={"credentials": credentials})
            exchange = replace(own.loaded(reported), url=url, time=opened, is_visit=True)
            if reason := self._core.intake.admit(exchange).dropped:
                return reason
        self._store_arrival(document, own)
        return ""

    def _store_snapshot(
        self, snapshot: Snapshot, own: VisitExchanges, visit: Visit | None
    ) -> Receipt:
        """A layout goes with the snapshot that has its time."""
        view, html = snapshot.view, redact_snapshot(snapshot.html).encode()
        is_first = visit is None or self._is_own_record(html, visit)  # it may be sent twice
        if is_first:
            snapshot = snapshot.model_copy(update={"time": view.time})
        event = Event("snapshot", "" if is_first else own.visit_id)
        exchange = own.event(event, snapshot.time, SNAPSHOT_TYPE, html)
        if visit is None:
            sent = as_exchange(snapshot.head).request_headers if snapshot.head else Headers()
            exchange = replace(exchange, is_visit=True, request_headers=sent)
        if not (visit and is_first) and (reason := self._core.intake.admit(exchange).dropped):
            self._core.policy.note_page(view.url, snapshot.time, reason)
            self.retractions.consider(view, reason)
            return Receipt(reason)
        self._core.policy.note_page(view.url, view.time)
        if is_first and snapshot.head:
            head = redact(as_exchange(snapshot.head))
            body = Head(ip=head.ip, headers=list(head.response_headers)).model_dump_json()
            self._add_event(own, "head", snapshot, _JSON, body.encode())
        self._store_arrival(snapshot, own)
        refused = self._store_frames(snapshot, own)
        if snapshot.layout:
            self._add_event(own, "layout", snapshot, _JSON, snapshot.layout.encode())
        return Receipt(refused_frames=refused)

    def _store_frames(self, snapshot: Snapshot, own: VisitExchanges) -> tuple[str, ...]:
        """Returns the refused ones and all inside them. Inner frames come first in the list."""
        refused: list[FrameSnapshot] = []
        for frame in reversed(snapshot.frames):
            mark = frame.url.rpartition("backtrail-frame=")[2]
            is_inside = any(mark in outer.html for outer in refused)
            if is_inside or self._core.intake.admit(own.frame(frame, snapshot.time)).dropped:
                refused.append(frame)
        return tuple(frame.url for frame in refused)

    def _is_own_record(self, html: bytes, visit: Visit) -> bool:
        """Whether this very snapshot began the visit."""
        stored = self._core.archive.read(visit.id)
        return stored.event is not None and stored.body == html

    def _store_arrival(self, message: PageMessage, own: VisitExchanges) -> None:
        if message.navigation:
            body = message.navigation.model_dump_json().encode()
            event = Event("navigation", own.visit_id)
            self._core.intake.admit(own.event(event, message.view.time, _JSON, body))
        for redirect in message.redirects:
            self._core.intake.admit(own.loaded(redirect))

    def _store_files(self, files: Files, own: VisitExchanges) -> Receipt:
        intake, is_own_page = self._core.intake, self._core.server.is_own_page
        sheets, refused = list(files.cached), []
        for reported in files.exchanges:
            is_refused = is_own_page(reported.url) or intake.admit(own.loaded(reported)).dropped
            if is_refused and reported.destination in FRAME_DESTINATIONS:
                refused.append(reported.url)
            if reported.destination == "style":
                sheets.append(reported.url)
        # A browser does not tell what a style sheet took from its memory.
        named = named_by_stylesheets(self._core.archive, sheets, files.time)
        named -= {reported.url for reported in files.exchanges}
        urls = [url for url in {*files.cached, *named} if not self._skip_reason(url)]
        lacking = set(intake.admit_cached(own.visit_id, own.url, urls, files.time))
        return Receipt("", tuple(url for url in files.cached if url in lacking), tuple(refused))

    def _store_click(self, click: Click, own: VisitExchanges) -> None:
        left = self._visit_of(click.left)
        if not left or left.id == own.visit_id:
            return
        if self._refusal(click.left, left, click.left.time, click):
            return
        link = click.link
        if link.href and self._skip_reason(link.href):  # it led here by way of a skipped page
            link = Link(new_tab=link.new_tab)
        # A link's text is often an address.
        texts = {name: _redacted(getattr(link, name)) for name in ("href", "text", "context")}
        body = link.model_copy(update=texts).model_dump_json().encode()
        event = Event("click", own.visit_id, left.id)
        self._core.intake.admit(own.event(event, click.time, _JSON, body))
        self._core.archive.tasks.add("trails", [own.visit_id])
        self._core.pipeline.wake()

    def _visit_of(self, view: View) -> Visit | None:
        return self._core.snapshots.visit_at(redact_url(view.url), view.time)

    def _add_event(
        self, own: VisitExchanges, kind: str, message: Message, content_type: str, body: bytes
    ) -> str:
        exchange = own.event(Event(kind, own.visit_id), message.time, content_type, body)
        return self._core.intake.admit(exchange).dropped


def _id_of(view: View) -> str:
    return view_id(redact_url(view.url), view.time)


def _redacted(text: str) -> str:
    return " ".join(redact_url(word) if "/" in word else word for word in text.split())
