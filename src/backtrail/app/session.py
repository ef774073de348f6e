"""Opens a home for a command: through the process that holds its lock, or by taking the lock."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from itertools import count
from typing import TYPE_CHECKING

from filelock import Timeout

from backtrail.app.features import open_home
from backtrail.app.rpc import RpcClient, RpcServer, VersionError
from backtrail.errors import BacktrailError, DerivedDamageError
from backtrail.search.interface import SearchInterface
from backtrail.store.derived import discard_derived, marked_in
from backtrail.store.home import Home
from backtrail.ui.feature import Session
from backtrail.upkeep.interface import Status, UpkeepInterface

if TYPE_CHECKING:
    from backtrail.core import Core

_SILENT_SECONDS = 10
_MAX_DAMAGED_STORES = 8
_CATALOGUING = (
    "Backtrail is still cataloguing the archive. Until it is done, some pages are missing from "
    "answers, and forgetting, imports and exports wait."
)

log = logging.getLogger(__name__)


@contextmanager
def session(home: Home, *, afresh: bool = False) -> Iterator[Session]:
    """Open a home in this process, or connect to the process that has it open.

    `afresh` discards the derived data first, however damaged, unless it is in use.
    """
    for attempt in _attempts(home, pause=0.05):
        with _locked(home, afresh=afresh) as core:
            if core:
                with _repairing(home, core):
                    yield core
                return
        if client := _connect(home, attempt):
            if home.new_catalog_mark.exists():
                log.warning(_CATALOGUING)
            with closing(client), _repairing(home, client):
                yield client
                return


@contextmanager
def exclusive_session(home: Home) -> Iterator["Core"]:
    """Open a home for the service, which must hold the lock. Waits for a command to end."""
    for attempt in _attempts(home, pause=0.3):
        with _locked(home, is_service=True) as core:
            if core:
                yield core
                return
        if status := _status_if_serving(_connect(home, attempt)):
            raise BacktrailError(f"Backtrail is already running for {home.path}, at {status.url}.")


def running_service(home: Home) -> Status | None:
    """The status of the service that is running for this home, if there is one."""
    with suppress(VersionError):  # it may have crashed; taking the lock will tell
        return _status_if_serving(RpcClient.connect(home))
    return None


def _open(home: Home, is_service: bool) -> "Core":
    """Open the home. An attempt that meets a damaged store marks it, and the next rebuilds it."""
    for _ in range(_MAX_DAMAGED_STORES):
        try:
            return open_home(home, is_service=is_service)
        except DerivedDamageError as error:
            log.warning("%s", error)
    return open_home(home, is_service=is_service)


@contextmanager
def _repairing(home: Home, backtrail: Session) -> Iterator[None]:
    """Rebuild damaged derived data, then raise `DerivedDamageError` so that the caller retries."""
    try:
        yield
    except BacktrailError as error:
        if not (isinstance(error, DerivedDamageError) or marked_in(home.derived)):
            raise
        backtrail.get(UpkeepInterface).repair()
        backtrail.get(SearchInterface).settle()
        raise DerivedDamageError(str(error)) from error


def _status_if_serving(client: RpcClient | None) -> Status | None:
    if client:
        with closing(client), suppress(BacktrailError):
            status = client.get(UpkeepInterface).status()
            return status if status.running else None
    return None


def _connect(home: Home, attempt: int) -> RpcClient | None:
    """Connect to the lock's holder. At the first attempt, its address file may still be stale."""
    with suppress(VersionError) if attempt == 0 else nullcontext():
        return RpcClient.connect(home)
    return None


def _attempts(home: Home, pause: float) -> Iterator[int]:
    """Count attempts for ever, with a pause between them and a warning after a while."""
    for attempt in count():
        if attempt == round(_SILENT_SECONDS / pause):
            log.warning("Waiting for another program that has %s open.", home.path)
        yield attempt
        time.sleep(pause)


@contextmanager
def _locked(
    home: Home, *, afresh: bool = False, is_service: bool = False
) -> Iterator["Core | None"]:
    """Take the lock and open the home. Yields None if another process has the lock."""
    with ExitStack() as stack:
        lock = home.lock()
        with suppress(Timeout):
            stack.enter_context(lock.acquire(blocking=False))
        if not lock.is_locked:
            yield None
            return
        home.rpc_address.unlink(missing_ok=True)
        if afresh:
            from backtrail.store.settings import open_settings  # slow to import

            open_settings(home.settings).close()  # a newer format is refused before anything goes
            discard_derived(home.path)
        core = stack.enter_context(closing(_open(home, is_service)))
        core.get(UpkeepInterface).repair()
        stack.callback(RpcServer(core).close, wait=not is_service)
        yield core
