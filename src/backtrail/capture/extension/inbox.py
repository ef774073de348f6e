"""Decides which visit each of the extension's messages is about, and hands it to the intake."""

import re
import threading
import time
from collections import deque
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from backtrail.capture.extension.exchanges import VisitExchanges, as_exchange
from backtrail.capture.extension.late_captures import LateCaptures
from backtrail.capture.extension.messages import (
    AddressChange,
    Click,
    Document,
    Files,
    Link,
    Message,
    PageMessage,
    Reading,
    Screenshot,
    Snapshot,
    View,
)
from backtrail.capture.extension.retractions import Retractions
from backtrail.capture.extension.subresources import Subresources, skip_reason
from backtrail.core import Core
from backtrail.errors import BacktrailError, LimitError
from backtrail.ingest.events import SNAPSHOT_TYPE, Head
from backtrail.ingest.intake import FORGOTTEN
from backtrail.ingest.privacy.policy import PART_OF_BACKTRAIL, PAUSED
from backtrail.ingest.redaction import redact, redact_snapshot
from backtrail.ingest.snapshots import view_id
from backtrail.ingest.url_secrets import redact_url
from backtrail.page.urls import origin_of, page_key
from backtrail.store.entries import Visit
from backtrail.store.exchange import Event, Headers
from backtrail.store.exclusions import LIFE
from backtrail.store.pages import ADDRESS_EVENT

MAX_MESSAGES_A_MINUTE = 2400
MAX_EVENTS_A_VISIT = 1000
MAX_BYTES_A_VISIT = 64 * 2**20

_REMEMBERED_REFUSALS = 1000
_JSON = "application/json"
_ANCHOR = re.compile(r"#(?![/!].).*")


class RateLimitError(BacktrailError):
    pass


@dataclass(frozen=True, slots=True)
class Receipt:
    skipped: str = ""  # why the page is not recorded
    lacking: tuple[str, ...] = ()  # the cached files of which the archive has no copy


class Inbox:
    """Checks each message against the rules, pauses, forgets and limits, and stores it."""

    def __init__(self, core: Core, late_captures: LateCaptures) -> None:
        self._core = core
        self._late_captures = late_captures
        self.retractions = Retractions(core)
        self._subresources = Subresources(core, self.retractions)
        self._lock = threading.Lock()
        self._arrivals: deque[float] = deque(maxlen=MAX_MESSAGES_A_MINUTE)
        self._refused: dict[str, str] = {}  # by a view's id, which gives no address away

    def receive(self, message: Message) -> Receipt:
        """Store a message. One that has no visit to go with, and begins none, is dropped."""
        with self._lock:
            self._limit_rate()
            view, visit = message.view, self._visit_of(message.view)
            reason = self._refusal(view, visit, message.time, message)
            receipt = Receipt(reason) if reason else self._store(message, visit)
            if receipt.skipped:
                # Its screenshot and its reading time would show what its snapshot may not.
                self._refused[_id_of(view)] = receipt.skipped
                if len(self._refused) > _REMEMBERED_REFUSALS:
                    del self._refused[next(iter(self._refused))]
            return receipt

    def _limit_rate(self) -> None:
        now = time.monotonic()
        if len(self._arrivals) == self._arrivals.maxlen and now - self._arrivals[0] < 60:
            raise RateLimitError("Captures are coming too quickly. Send this one later.")
        self._arrivals.append(now)

    def _refusal(self, view: View, visit: Visit | None, until: datetime, message: Message) -> str:
        """Why a message about this view is not recorded; empty if it is."""
        url = redact_url(view.url)
        if reason := self._refused.get(_id_of(view)):
            return reason
        if self._core.server.is_own_page(url):
            return PART_OF_BACKTRAIL
        if until < datetime.now(UTC) - LIFE:
            return "too late"
        if self._late_captures.was_paused(view.load.time, until):
            return PAUSED
        if not visit and self._core.exclusions.is_forgotten(url, view.time):
            return FORGOTTEN
        address = redact_url(message.address) if isinstance(message, AddressChange) else url
        if self._late_captures.is_forgotten({url, address}, until, message):
            if visit and visit.id == _id_of(view):  # only this message showed that it matches
                self._core.intake.retract(visit.id, url)
            return FORGOTTEN
        return skip_reason(self._core, view.url)

    def _store(self, message: Message, visit: Visit | None) -> Receipt:
        visit_id = visit.id if visit else _id_of(message.view)
        own = VisitExchanges(visit_id, message.view.url, message.secrets, self._core.archive.key)
        self._core.intake.learn_secrets(own.credentials(message.time))
        if isinstance(message, Files):
            return Receipt(lacking=self._subresources.store(message, own) if visit else ())
        count, size = self._core.archive.events.totals(visit_id)
        if count >= MAX_EVENTS_A_VISIT or size >= MAX_BYTES_A_VISIT:
            raise LimitError("This visit holds as much as one can.")
        reason = ""
        match message:
            case Document() if message.exchange.body:
                reason = self._store_document(message, own, visit)
            case Snapshot() if visit or not message.is_remnant:
                return self._store_snapshot(message, own, visit)
            case Screenshot(image=image) if visit:
                if shown := self._subresources.within(message.view, message.within, own):
                    reason = self._add_event(shown, "screenshot", message, "image/webp", image)
            case AddressChange() if visit:
                self._store_address_change(message, own)
            case Reading() if visit:
                body = message.spell.model_dump_json().encode()
                reason = self._add_event(own, "reading", message, _JSON, body)
            case Click() if visit:
                self._store_click(message, own)
        return Receipt(reason)

    def _store_document(self, document: Document, own: VisitExchanges, visit: Visit | None) -> str:
        """Begin the visit, unless the proxy has done so. Returns why it was dropped, if it was."""
        if visit is None:
            url, opened = _ANCHOR.sub("", document.view.url), document.view.time
            credentials = (document.head or document.exchange).credentials
            reported = document.exchange.model_copy(update={"credentials": credentials})
            exchange = replace(own.loaded(reported), url=url, time=opened, is_visit=True)
            if reason := self._core.intake.admit(exchange).dropped:
                return reason
        self._store_navigation(document, own)
        return ""

    def _store_snapshot(
        self, snapshot: Snapshot, own: VisitExchanges, visit: Visit | None
    ) -> Receipt:
        """Store a snapshot with its frames and layout, and begin the visit if there is none.

        The layout gets the snapshot's time, by which the two are paired.
        """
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
            self.retractions.erase_if_private(view, reason)
            return Receipt(reason)
        self._core.policy.note_page(view.url, view.time)
        if is_first and snapshot.head:
            head = redact(as_exchange(snapshot.head))
            body = Head(ip=head.ip, headers=list(head.response_headers)).model_dump_json()
            self._add_event(own, "head", snapshot, _JSON, body.encode())
        self._store_navigation(snapshot, own)
        self._subresources.store_frames(snapshot, own)
        if snapshot.layout:
            self._add_event(own, "layout", snapshot, _JSON, snapshot.layout.encode())
        return Receipt()

    def _is_own_record(self, html: bytes, visit: Visit) -> bool:
        """Whether this very snapshot began the visit."""
        stored = self._core.archive.read(visit.id)
        return stored.event is not None and stored.body == html

    def _store_navigation(self, message: PageMessage, own: VisitExchanges) -> None:
        """Store how the browser got to the page, and the redirects on the way.

        Only the first report counts: one after a restart no longer knows what led here.
        """
        known = self._core.archive.catalog.events(own.visit_id, "navigation")
        if message.navigation and all(each.time != message.view.time for each in known):
            body = message.navigation.model_dump_json().encode()
            event = Event("navigation", own.visit_id)
            self._core.intake.admit(own.event(event, message.view.time, _JSON, body))
        for redirect in message.redirects:
            self._core.intake.admit(own.loaded(redirect))

    def _store_address_change(self, change: AddressChange, own: VisitExchanges) -> None:
        is_new = page_key(redact_url(change.address)) != page_key(redact_url(own.url))
        is_own = origin_of(change.address) == origin_of(own.url)
        if is_new and is_own and not skip_reason(self._core, change.address):
            event = own.event(Event(ADDRESS_EVENT, own.visit_id), change.time, _JSON, b"{}")
            self._core.intake.admit(replace(event, url=_ANCHOR.sub("", change.address)))

    def _store_click(self, click: Click, own: VisitExchanges) -> None:
        left = self._visit_of(click.left)
        if not left or left.id == own.visit_id:
            return
        if self._refusal(click.left, left, click.left.time, click):
            return
        link = click.link
        if link.href and skip_reason(self._core, link.href):  # it led here by way of a skipped page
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
