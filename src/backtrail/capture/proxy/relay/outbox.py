"""Buffers exchanges, within a fixed budget of memory, and sends them to the parent process."""

import itertools
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection

from backtrail.capture.proxy.settings import Arriving, Dropped, LongExchange, Notice
from backtrail.store.exchange import MAX_BODY_BYTES, Exchange
from backtrail.store.pages import HTML_TYPES, destination

BUDGET_BYTES = 48 * 2**20
_PIECE_BYTES = 32 * 2**10  # and what is left of a body that had to make room
_FIELD_BYTES = 200  # what Python spends on a header field, beyond its text
_MAX_NOTICES = 1000
_MAX_ANNOUNCED_BYTES = 2**20
# Whether a resource is stored depends on its page, so it waits for it. But not for a whole second,
# after which it has to be on the disk.
_PAGE_WAIT_SECONDS = 0.6


@dataclass(eq=False, slots=True)
class BufferedExchange:
    head: Exchange
    number: int
    head_bytes: int
    # In pieces, because growing one large buffer leaves holes that the process never gives back.
    pieces: list[bytearray] = field(default_factory=lambda: [bytearray()])
    size: int = 0
    truncated: str = ""
    is_open: bool = True
    announced: int = -1  # how much of it the parent has been shown while it was open

    def add(self, data: bytes) -> None:
        if len(self.pieces[-1]) < _PIECE_BYTES:
            self.pieces[-1] += data
        else:
            self.pieces.append(bytearray(data))
        self.size += len(data)

    def announce(self) -> Arriving:
        self.announced = self.size
        return Arriving(replace(self.head, body=b"".join(self.pieces)[:_MAX_ANNOUNCED_BYTES]))

    def cut(self, size: int) -> None:
        self.pieces, self.size = [self.pieces[0][:size]], size


class Outbox:
    """Queues exchanges and notices for a thread to send. Only `close` waits for the parent."""

    def __init__(self, pipe: Connection, budget: int = BUDGET_BYTES) -> None:
        self._pipe = pipe
        self._room = budget
        self._numbers = itertools.count()
        self._changed = threading.Condition()
        self._held: set[BufferedExchange] = set()
        self._open_pages: set[BufferedExchange] = set()
        self._finished: list[tuple[float, BufferedExchange]] = []
        self._notices: dict[Notice, None] = {}
        self._dropped = 0
        self._is_closing = False
        self._sender = threading.Thread(target=self._send_all, daemon=True)
        self._sender.start()

    def open(self, head: Exchange) -> BufferedExchange:
        fields = (*head.request_headers, *head.response_headers, ("", head.url))
        size = sum(len(name) + len(value) + _FIELD_BYTES for name, value in fields)
        buffered = BufferedExchange(head, next(self._numbers), size)
        with self._changed:
            self._held.add(buffered)
            if head.media_type in HTML_TYPES and destination(head.request_headers) != "empty":
                self._open_pages.add(buffered)
            self._take_room(size, buffered)
        return buffered

    def append(self, buffered: BufferedExchange, data: bytes) -> None:
        with self._changed:
            if not buffered.is_open:
                return
            fitting = data[: MAX_BODY_BYTES - buffered.size]
            buffered.add(fitting)
            self._take_room(len(fitting), buffered)
            if len(fitting) < len(data):
                self.finish(buffered, "length")

    def finish(self, buffered: BufferedExchange, truncated: str = "") -> None:
        with self._changed:
            if buffered.is_open:
                buffered.truncated = truncated
                self._finished.append((time.monotonic(), buffered))
                self._mark_closed(buffered)

    def discard(self, buffered: BufferedExchange) -> None:
        with self._changed:
            if buffered.is_open:
                self._held.remove(buffered)
                self._mark_closed(buffered)
                self._release(buffered)

    def notify(self, notice: Notice) -> None:
        with self._changed:
            if len(self._notices) < _MAX_NOTICES:
                self._notices[notice] = None
                self._changed.notify()

    def close(self) -> None:
        """Send every finished exchange, and wait for the sending thread to end."""
        with self._changed:
            self._is_closing = True
            self._changed.notify()
        self._sender.join()

    def _mark_closed(self, buffered: BufferedExchange) -> None:
        buffered.is_open = False
        self._open_pages.discard(buffered)
        self._changed.notify()

    def _release(self, buffered: BufferedExchange) -> None:
        self._room += buffered.head_bytes + buffered.size
        buffered.cut(0)

    def _take_room(self, size: int, newest: BufferedExchange) -> None:
        """Charge `size` to the budget.

        If that is spent, cut the largest bodies, so that no download costs a page.
        """
        self._room -= size
        while self._room < 0:
            largest = max(self._held, key=lambda buffered: buffered.size)
            if largest.size <= _PIECE_BYTES:
                self._dropped += newest.is_open
                self.discard(newest)
                return
            self._room += largest.size - _PIECE_BYTES
            largest.cut(_PIECE_BYTES)
            self.finish(largest)
            largest.truncated = "length"

    def _send_all(self) -> None:
        with suppress(OSError):  # the parent is gone
            while due := self._wait_for_due():
                for item in due:
                    if isinstance(item, BufferedExchange):
                        self._send(item)
                    else:
                        self._pipe.send(item)

    def _send(self, buffered: BufferedExchange) -> None:
        with self._changed:
            self._held.remove(buffered)
        first, *rest = buffered.pieces
        start = replace(buffered.head, body=bytes(first), truncated=buffered.truncated)
        self._pipe.send(LongExchange(start, len(rest)) if rest else start)
        for piece in rest:
            self._pipe.send_bytes(piece)
        with self._changed:
            self._release(buffered)

    def _wait_for_due(self) -> list[BufferedExchange | Notice]:
        with self._changed:
            while not (due := [*self._due_notices(), *self._due_exchanges()]):
                if self._is_closing:
                    break
                deadline = self._finished[0][0] + _PAGE_WAIT_SECONDS if self._finished else None
                self._changed.wait(deadline and deadline - time.monotonic())
            return due

    def _due_notices(self) -> list[Notice]:
        notices = [*self._notices, *([Dropped(self._dropped)] if self._dropped else [])]
        self._notices, self._dropped = {}, 0
        return notices

    def _due_exchanges(self) -> list[BufferedExchange | Notice]:
        """Take the exchanges that are due, in the order they began.

        None goes ahead of a page that may have asked for it.
        """
        first_page = min((page.number for page in self._open_pages), default=float("inf"))
        overdue = float("inf") if self._is_closing else time.monotonic() - _PAGE_WAIT_SECONDS
        last = max(
            (p.number for ended, p in self._finished if p.number < first_page or ended <= overdue),
            default=-1,
        )
        due = [buffered for _, buffered in self._finished if buffered.number <= last]
        self._finished = [each for each in self._finished if each[1].number > last]
        due += (
            page
            for page in self._open_pages
            if page.number < last and page.announced < min(page.size, _MAX_ANNOUNCED_BYTES)
        )
        due.sort(key=lambda buffered: buffered.number)
        return [buffered.announce() if buffered.is_open else buffered for buffered in due]
