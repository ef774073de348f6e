"""Opens a home for a command: through its owner if it has one, else by becoming the owner."""

import logging
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count
from typing import TYPE_CHECKING, cast

from filelock import Timeout

from backtrail.errors import BacktrailError
from backtrail.service.opening.home import Home
from backtrail.service.opening.owner import Guest, Owner, connect
from backtrail.service.reports import Status

if TYPE_CHECKING:
    from backtrail.service.backtrail import Backtrail

_SILENT_SECONDS = 10

log = logging.getLogger(__name__)


@contextmanager
def session(home: Home, *, afresh: bool = False) -> Iterator["Backtrail"]:
    """`afresh` discards the derived data first, however damaged, unless it is in use."""
    for _ in _attempts(home, pause=0.05):
        with _as_owner(home, afresh=afresh) as backtrail:
            if backtrail:
                yield backtrail
                return
        if connection := connect(home):
            with connection:
                yield cast("Backtrail", Guest(connection))
                return


@contextmanager
def sole_session(home: Home) -> Iterator["Backtrail"]:
    """For the service, which must be the owner. Waits for a running command to end."""
    for _ in _attempts(home, pause=0.3):
        with _as_owner(home, is_service=True) as backtrail:
            if backtrail:
                yield backtrail
                return
        if status := running_service(home):
            raise BacktrailError(f"Backtrail is already running for {home.path}, at {status.url}.")


def running_service(home: Home) -> Status | None:
    if connection := connect(home):
        with connection, suppress(BacktrailError):
            status = cast("Backtrail", Guest(connection)).status()
            return status if status.running else None
    return None


def _attempts(home: Home, pause: float) -> Iterator[None]:
    """Without end, but after a while it says what it is waiting for."""
    for attempt in count():
        if attempt == round(_SILENT_SECONDS / pause):
            log.warning("Waiting for another program that has %s open.", home.path)
        yield
        time.sleep(pause)


@contextmanager
def _as_owner(
    home: Home, *, afresh: bool = False, is_service: bool = False
) -> Iterator["Backtrail | None"]:
    with ExitStack() as stack:
        try:
            stack.enter_context(home.lock().acquire(blocking=False))
        except Timeout:
            is_owner = False
        else:
            is_owner = True
        if not is_owner:
            yield None
            return
        # Imported late: a guest has no need of it, and it takes a while.
        from backtrail.service.backtrail import Backtrail
        from backtrail.service.core import open_settings

        if afresh:
            open_settings(home).close()  # a newer format is refused before anything is touched
            shutil.rmtree(home.derived, ignore_errors=True)
        backtrail = stack.enter_context(closing(Backtrail(home)))
        owner = Owner(home, backtrail)
        stack.callback(owner.close, wait=not is_service)
        yield backtrail
