import pickle

import pytest

from backtrail.ingest.worker import Worker, result_or_error


@pytest.fixture
def inline_workers(monkeypatch):
    """Jobs run in the thread that asks, since starting a worker takes longer than most tests."""

    def result_of(worker, call):
        worker._refuse_if_closed()
        function, args, kwargs = pickle.loads(pickle.dumps(call))
        return pickle.loads(pickle.dumps(result_or_error(function, *args, **kwargs)))

    monkeypatch.setattr(Worker, "_result_of", result_of)
