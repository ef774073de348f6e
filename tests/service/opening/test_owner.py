import errno
from multiprocessing.connection import Listener

from backtrail.service.opening.owner import Guest, Owner, connect


def test_a_failure_to_accept_one_guest_does_not_keep_out_the_next(home, monkeypatch):
    accept, failures = Listener.accept, [OSError(errno.EMFILE, "Too many open files")]

    def accept_or_fail(listener):
        if failures:
            raise failures.pop()
        return accept(listener)

    monkeypatch.setattr(Listener, "accept", accept_or_fail)
    owner = Owner(home, "the target")
    with connect(home) as connection:
        assert Guest(connection).upper() == "THE TARGET"
    owner.close(wait=True)
