"""A child process for work that may be slow, or may crash, on a hostile page.

It is a plain subprocess, since multiprocessing would run the user's own script again in it.
"""

import gc
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, ParamSpec, Self, TypeVar, cast

from backtrail.errors import BacktrailError
from backtrail.streams import move_stdin

P = ParamSpec("P")
T = TypeVar("T")

_OBJECTS_PER_COLLECTION = 50_000  # at Python's usual rate, a page's tree is walked again and again
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}  # or importing numpy sets one spinning on every core


class WorkerLostError(BacktrailError):
    """The worker died or hung. The next call starts another."""


class ClosedError(Exception):
    pass


class Worker:
    """A child process that runs calls.

    It starts on the first, and ends with its parent. Threads that share it take turns.
    """

    def __init__(self, niceness: int, time_limit: float) -> None:
        self.time_limit = time_limit
        self._niceness = niceness
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._calling = threading.Lock()
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_running(self) -> bool:
        return self._process is not None

    def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        with self._calling:
            result = self._result_of((function, args, kwargs))
        if isinstance(result, BacktrailError):
            raise result
        return cast(T, result)

    def _result_of(self, call: object) -> object:
        process = self._process or self._start()
        assert process.stdin and process.stdout
        deadline = threading.Timer(self.time_limit, self.stop)
        deadline.daemon = True
        deadline.start()
        try:
            _send(process.stdin, call)
            return pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            was_stopped = self._process is not process
            self.stop()
            self._refuse_if_closed()
            raise WorkerLostError(
                f"Reading it took over {self.time_limit:g} s."
                if was_stopped
                else "It crashed the worker that read it."
            ) from None
        finally:
            deadline.cancel()

    def call_with_retry(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call, and once more if the worker is lost: the first time may not be the page's fault."""
        try:
            return self.call(function, *args, **kwargs)
        except WorkerLostError:
            return self.call(function, *args, **kwargs)

    def stop(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()

    def close(self) -> None:
        """Stop for good, from any thread. A call under way raises ClosedError."""
        self._is_closed = True
        self.stop()

    def _start(self) -> subprocess.Popen[bytes]:
        with self._lock:
            self._refuse_if_closed()
            path = os.pathsep.join(filter(None, sys.path))
            self._process = subprocess.Popen(
                [sys.executable, "-Pc", f"from {__name__} import serve; serve({self._niceness})"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=_ONE_THREAD | os.environ | {"PYTHONPATH": path},
                process_group=0,  # Ctrl-C is the parent's to handle
            )
            return self._process

    def _refuse_if_closed(self) -> None:
        if self._is_closed:
            raise ClosedError("Backtrail is stopping.")


def result_or_error(job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | BacktrailError:
    """The result, or the error as a value that is safe to send and to show."""
    try:
        return job(*args, **kwargs)
    except BacktrailError as error:
        return error
    except Exception as error:
        # Only its type: a library's message may quote the page.
        return BacktrailError(f"It could not be read ({type(error).__name__}).")


def serve(niceness: int) -> None:
    if hasattr(os, "nice"):
        os.nice(niceness)
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    move_stdin()
    results = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a stray print must not spoil a result
    calls: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=(calls,), daemon=True).start()
    with suppress(OSError):
        while True:
            function, args, kwargs = calls.get()
            _send(results, result_or_error(function, *args, **kwargs))


def _receive(calls: "queue.SimpleQueue[Any]") -> None:
    """Read calls, on a thread of its own so that the parent's end is noticed during a job."""
    try:
        while True:
            calls.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()
