import pytest

from backtrail.ingest import debounce
from backtrail.ingest.debounce import Debouncer


class Clock:
    """Passes only in sleep, during which `meanwhile` happens."""

    now = 1000.0

    def meanwhile(self):
        pass

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        self.meanwhile()


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(debounce, "time", Clock())
    return debounce.time


def test_work_waits_only_until_a_lull(clock):
    traffic = Debouncer(quiet=1, max_wait=8)
    traffic.wait()
    assert clock.now == 1000
    traffic.note()
    traffic.wait()
    assert clock.now == 1001


def test_a_stream_that_never_pauses_holds_work_up_only_at_its_start(clock):
    traffic = Debouncer(quiet=1, max_wait=8)
    clock.meanwhile = traffic.note
    traffic.note()
    traffic.wait()
    traffic.wait()
    assert clock.now == 1008
