import time

from backtrail.forget.linking import Linking
from tests.support.service import eventually


def test_linking_rests_under_steady_traffic_and_not_otherwise(backtrail, monkeypatch):
    steps = []
    monkeypatch.setattr(backtrail.archive.linker, "step", lambda: not steps.append(1))
    with Linking(backtrail).running():
        eventually(lambda: len(steps) > 10)
    steps.clear()
    monkeypatch.setattr(backtrail.pipeline.browsing, "_end", time.monotonic() + 60)
    with Linking(backtrail).running():
        eventually(lambda: steps)
    assert len(steps) == 1
