"""Lets commands call the objects of whichever process holds the home's lock.

Messages are pickles, so a caller must first prove that it can read the home's key.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from multiprocessing import AuthenticationError
from multiprocessing.connection import (
    Client,
    Connection,
    Listener,
    answer_challenge,
    deliver_challenge,
)
from typing import Any

from backtrail.archive.atomic import write_atomically
from backtrail.errors import BacktrailError
from backtrail.service.opening.home import Home

log = logging.getLogger(__name__)


class _Callback:
    """Stands in for a function argument, whose calls go back to the caller."""

    def __init__(self, position: int | str) -> None:
        self.position = position


class Owner:
    """Answers guests until closed."""

    def __init__(self, home: Home, target: object) -> None:
        self._home = home
        self._key = home.key
        self._target = target
        self._listener = Listener(backlog=32)
        self._guests: list[threading.Thread] = []
        self._is_closing = False
        self._doorman = threading.Thread(target=self._admit, daemon=True)
        self._doorman.start()
        with suppress(OSError):  # on a full disk, at least this process can still work
            write_atomically(home.owner_address, str(self._listener.address).encode())

    def close(self, *, wait: bool) -> None:
        self._is_closing = True
        self._home.owner_address.unlink(missing_ok=True)
        with suppress(OSError):
            Client(self._listener.address).close()  # wakes accept()
        self._doorman.join(5)
        self._listener.close()
        for guest in self._guests if wait else ():
            guest.join()

    def _admit(self) -> None:
        while not self._is_closing:
            try:
                connection = self._listener.accept()
            except OSError:  # such as too many open files; without a doorman every command hangs
                time.sleep(0.1)
                continue
            guest = threading.Thread(target=self._serve, args=[connection], daemon=True)
            self._guests = [*filter(threading.Thread.is_alive, self._guests), guest]
            guest.start()

    def _serve(self, connection: Connection) -> None:
        with connection, suppress(EOFError, OSError, AuthenticationError):
            deliver_challenge(connection, self._key)
            answer_challenge(connection, self._key)
            while True:
                connection.send(self._answer(connection, *connection.recv()))

    def _answer(
        self, connection: Connection, path: list[str], args: list[Any], kwargs: dict[str, Any]
    ) -> tuple[str, Any]:
        def real(argument: Any) -> Any:
            if isinstance(argument, _Callback):
                return lambda *values: connection.send(("callback", (argument.position, values)))
            return argument

        try:
            method: Any = reduce(getattr, path, self._target)
            return "result", method(*map(real, args), **{k: real(v) for k, v in kwargs.items()})
        except (BacktrailError, OSError) as error:
            return "error", error
        except Exception as error:
            log.exception("%s failed", ".".join(path))
            return "error", BacktrailError(f"The service failed: {type(error).__name__}: {error}")


class Guest:
    """The owner's object as seen from another process. Only method calls cross."""

    def __init__(self, connection: Connection, path: tuple[str, ...] = ()) -> None:
        self._connection = connection
        self._path = path

    def __getattr__(self, name: str) -> "Guest":
        return Guest(self._connection, (*self._path, name))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        callbacks: dict[int | str, Callable[..., None]] = {}

        def sendable(position: int | str, argument: Any) -> Any:
            if not callable(argument):
                return argument
            callbacks[position] = argument
            return _Callback(position)

        positional = [sendable(*item) for item in enumerate(args)]
        named = {name: sendable(name, argument) for name, argument in kwargs.items()}
        try:
            self._connection.send((self._path, positional, named))
            while (reply := self._connection.recv())[0] == "callback":
                position, values = reply[1]
                callbacks[position](*values)
        except (EOFError, ConnectionError):
            raise BacktrailError("Backtrail stopped before it had finished. Try again.") from None
        if reply[0] == "error":
            raise reply[1]
        return reply[1]


def connect(home: Home) -> Connection | None:
    """None if the owner is not, or no longer, answering."""
    try:
        return Client(home.owner_address.read_text(encoding="utf-8"), authkey=home.key)
    except (OSError, EOFError, AuthenticationError):
        return None
