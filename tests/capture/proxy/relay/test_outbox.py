import threading
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from backtrail.capture.proxy.relay import outbox as outbox_module
from backtrail.capture.proxy.relay.outbox import Outbox
from backtrail.capture.proxy.settings import Arriving, Dropped, LongExchange
from backtrail.store.exchange import Exchange, Headers
from tests.support.service import eventually

KIB = 2**10
TIME = datetime(2026, 1, 1, tzinfo=UTC)


class Owner:
    """The far end of the pipe, which takes nothing until it is `taking`."""

    def __init__(self):
        self.taking = threading.Event()
        self.heads, self.bodies, self.dropped = [], [], 0

    def send(self, message):
        self.taking.wait()
        if isinstance(message, Dropped):
            self.dropped += message.count
        else:
            start = message.start if isinstance(message, Arriving | LongExchange) else message
            self.heads.append(start)
            self.bodies.append(start.body)

    def send_bytes(self, piece):
        self.bodies[-1] += piece

    def take_all(self, outbox):
        self.taking.set()
        outbox.close()
        pairs = zip(self.heads, self.bodies, strict=True)
        return {head.url: (body, head.truncated) for head, body in pairs}


def head(name, content_type="image/png"):
    return Exchange(name, TIME, response_headers=Headers([("Content-Type", content_type)]))


def post(outbox, name, body):
    buffered = outbox.open(head(name))
    outbox.append(buffered, body)
    outbox.finish(buffered)


def test_a_download_gives_way_to_a_page():
    owner = Owner()
    outbox = Outbox(owner, budget=1024 * KIB)
    download = outbox.open(head("download"))
    outbox.append(download, bytes(900 * KIB))
    post(outbox, "page", bytes(200 * KIB))
    outbox.append(download, b"more")
    outbox.finish(download)
    assert owner.take_all(outbox) == {
        "download": (bytes(32 * KIB), "length"),
        "page": (bytes(200 * KIB), ""),
    }


@given(st.lists(st.integers(0, 400 * KIB), max_size=40))
def test_a_stuck_owner_costs_no_more_than_the_budget_and_every_loss_is_told(sizes):
    owner = Owner()
    outbox = Outbox(owner, budget=512 * KIB)
    for number, size in enumerate(sizes):
        post(outbox, str(number), bytes(size))
    taken = owner.take_all(outbox)
    assert sum(len(body) for body, _ in taken.values()) <= 512 * KIB
    assert len(taken) + owner.dropped == len(sizes)
    for name, (body, truncated) in taken.items():
        assert bool(truncated) == (len(body) < sizes[int(name)])


def test_a_resource_that_finishes_first_comes_after_its_page(monkeypatch):
    monkeypatch.setattr(outbox_module, "_PAGE_WAIT_SECONDS", 1000)
    owner = Owner()
    owner.taking.set()
    outbox = Outbox(owner)
    earlier = outbox.open(head("earlier"))
    page = outbox.open(head("page", "text/html"))
    post(outbox, "picture", b"")
    outbox.finish(earlier)
    eventually(lambda: owner.bodies)
    outbox.finish(page)
    assert list(owner.take_all(outbox)) == ["earlier", "page", "picture"]


def test_a_page_that_never_ends_is_shown_as_far_as_it_came_ahead_of_its_parts():
    owner = Owner()
    owner.taking.set()
    outbox = Outbox(owner)
    outbox.append(outbox.open(head("endless", "text/html")), b"<img>")
    post(outbox, "picture", b"pixels")
    eventually(lambda: owner.bodies == [b"<img>", b"pixels"])
    outbox.close()
