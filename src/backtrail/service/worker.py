"""A child process for work that may be slow, or may crash, on a hostile page."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import ParamSpec, Self, TypeVar, cast

from backtrail.errors import BacktrailError

P = ParamSpec("P")
T = TypeVar("T")


class WorkerLostError(BacktrailError):
    """The worker died or hung. The next call starts another."""


class ClosedError(Exception):
    pass


class Worker:
    """Starts on its first call, and ends with its parent."""

    def __init__(self, niceness: int, time_limit: float) -> None:
        self._niceness = niceness
        self._time_limit = time_limit
        self._running: tuple[BaseProcess, Connection] | None = None
        self._lock = threading.Lock()
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_running(self) -> bool:
        return self._running is not None

    def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        _, connection = self._running or self._start()
        try:
            connection.send((function, args, kwargs))
            if not connection.poll(self._time_limit):
                self.stop()
                raise WorkerLostError(f"Reading it took over {self._time_limit:g} s.")
            result, error = connection.recv()
        except (EOFError, OSError):
            self.stop()
            self._refuse_if_closed()
            raise WorkerLostError("It crashed the worker that read it.") from None
        if error:
            raise error
        return cast(T, result)

    def insist(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call, and once more if the worker is lost: the first time may not be the page's fault."""
        try:
            return self.call(function, *args, **kwargs)
        except WorkerLostError:
            return self.call(function, *args, **kwargs)

    def stop(self) -> None:
        with self._lock:
            running, self._running = self._running, None
        if running:
            running[0].kill()
            running[0].join()

    def close(self) -> None:
        """Stop for good, from any thread. What was under way is not held against its page."""
        self._is_closed = True
        self.stop()

    def _start(self) -> tuple[BaseProcess, Connection]:
        with self._lock:
            self._refuse_if_closed()
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, self._niceness), daemon=True)
            process.start()
            theirs.close()
            self._running = process, ours
            return self._running

    def _refuse_if_closed(self) -> None:
        if self._is_closed:
            raise ClosedError("Backtrail is stopping.")


def outcome(job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | BacktrailError:
    """The result, or the error as a value that is safe to send and to show."""
    try:
        return job(*args, **kwargs)
    except BacktrailError as error:
        return error
    except Exception as error:
        # Only its type: a library's message may quote the page.
        return BacktrailError(f"It could not be read ({type(error).__name__}).")


def _serve(connection: Connection, niceness: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    if hasattr(os, "nice"):
        os.nice(niceness)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            function, args, kwargs = connection.recv()
            result = outcome(function, *args, **kwargs)
            connection.send(
                (None, result) if isinstance(result, BacktrailError) else (result, None)
            )


def _end_with_parent() -> None:
    cast(BaseProcess, multiprocessing.parent_process()).join()
    os._exit(0)
