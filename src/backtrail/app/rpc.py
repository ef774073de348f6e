"""Lets a command call the services of whichever process holds the home's lock.

That process writes where it listens, with a secret, into the home. A call is one JSON message that
names a method of an `Interface`. It is answered by any number of progress reports, and then by a
result or an error.
"""

import hmac
import inspect
import json
import logging
import os
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import AuthenticationError
from multiprocessing.connection import (
    Client,
    Connection,
    Listener,
    answer_challenge,
    deliver_challenge,
)
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar, cast, get_origin, get_type_hints

import msgspec

from backtrail import errors
from backtrail.errors import BacktrailError
from backtrail.progress import Progress, unwatched
from backtrail.store.atomic import write_atomically
from backtrail.store.home import Home
from backtrail.ui.feature import Interface

if TYPE_CHECKING:
    from backtrail.core import Core

T = TypeVar("T")

# Raise it whenever an interface, or a type in one, changes. The first release counts as 1.
VERSION = 2
_ON_PROGRESS = "on_progress"

log = logging.getLogger(__name__)


class VersionError(BacktrailError):
    """The command and the service come from different releases."""


@dataclass(frozen=True, slots=True)
class _Address:
    """The content of the file that tells commands how to reach the server."""

    version: int
    socket: str
    secret: str

    def key(self, home: Home) -> bytes:
        """The authentication key.

        It is bound to the folder itself, so that a copy of the home cannot reach the original.
        """
        folder = home.path.stat()
        return hmac.digest(
            self.secret.encode(), f"{folder.st_dev} {folder.st_ino}".encode(), "sha256"
        )


class RpcServer:
    """Answers other processes' calls to this home's services, until closed."""

    def __init__(self, core: "Core") -> None:
        self._home = core.home
        self._methods = {
            f"{interface.__name__}.{name}": (method, getattr(service, name))
            for service in core.all(Interface)
            for interface in type(service).__mro__
            if Interface in interface.__bases__
            for name, method in _methods_of(interface).items()
        }
        self._listener = Listener(backlog=32)
        address = _Address(VERSION, str(self._listener.address), secrets.token_hex())
        self._key = address.key(self._home)
        self._clients: list[threading.Thread] = []
        self._is_closing = False
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()
        with suppress(OSError):  # on a full disk, at least this process can still work
            write_atomically(self._home.rpc_address, msgspec.json.encode(address))

    def close(self, *, wait: bool) -> None:
        self._is_closing = True
        self._home.rpc_address.unlink(missing_ok=True)
        with suppress(OSError):
            Client(self._listener.address).close()  # wakes accept()
        self._acceptor.join(5)
        self._listener.close()
        for client in self._clients if wait else ():
            client.join()

    def _accept(self) -> None:
        while not self._is_closing:
            try:
                connection = self._listener.accept()
            except OSError:  # such as too many open files; if this ended, every command would hang
                time.sleep(0.1)
                continue
            client = threading.Thread(target=self._serve, args=[connection], daemon=True)
            self._clients = [*filter(threading.Thread.is_alive, self._clients), client]
            client.start()

    def _serve(self, connection: Connection) -> None:
        with connection, suppress(EOFError, OSError, AuthenticationError):
            deliver_challenge(connection, self._key)
            answer_challenge(connection, self._key)
            while True:
                _send(connection, self._answer(connection, *_receive(connection)))

    def _answer(self, connection: Connection, name: str, sent: dict[str, Any]) -> tuple[str, Any]:
        if name not in self._methods:
            return _failure(_mismatch(self._home, is_service_older=True))
        declared, method = self._methods[name]
        types = _types_of(declared)
        try:
            arguments = {key: _typed(value, types[key]) for key, value in sent.items()}
            if _ON_PROGRESS in types:
                arguments[_ON_PROGRESS] = lambda step: _send(connection, ("progress", step))
            return "result", method(**arguments)
        except (BacktrailError, OSError) as error:
            return _failure(error)
        except Exception as error:
            log.exception("%s failed", name)
            return _failure(BacktrailError(f"The service failed: {type(error).__name__}: {error}"))


class RpcClient:
    """A session with the process that holds the home's lock."""

    is_remote = True

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @classmethod
    def connect(cls, home: Home) -> "RpcClient | None":
        """Connect to the lock's holder. None if it is not, or no longer, answering."""
        try:
            written = home.rpc_address.read_bytes()
            # The first release wrote the socket's name alone.
            version = json.loads(written)["version"] if written.startswith(b"{") else 1
            if version != VERSION:
                raise _mismatch(home, is_service_older=version < VERSION)
            address = msgspec.json.decode(written, type=_Address)
            return cls(Client(address.socket, authkey=address.key(home)))
        except (OSError, EOFError, AuthenticationError):
            return None

    def get(self, kind: type[T]) -> T:
        calls = {name: partial(self._call, kind, each) for name, each in _methods_of(kind).items()}
        return cast(T, SimpleNamespace(**calls))

    def close(self) -> None:
        self._connection.close()

    def _call(
        self, interface: type, method: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Any:
        _, *bound = inspect.signature(method).bind(None, *args, **kwargs).arguments.items()
        arguments = dict(bound)
        on_progress = arguments.pop(_ON_PROGRESS, unwatched)
        try:
            _send(self._connection, (f"{interface.__name__}.{method.__name__}", arguments))
            while (reply := _receive(self._connection))[0] == "progress":
                on_progress(Progress(*reply[1]))
        except (EOFError, ConnectionError):
            raise BacktrailError("Backtrail stopped before it had finished. Try again.") from None
        kind, content = reply
        if kind == "result":
            return _typed(content, _types_of(method)["return"])
        raise OSError(*content) if kind == OSError.__name__ else getattr(errors, kind)(content)


def _methods_of(interface: type) -> dict[str, Callable[..., Any]]:
    return {name: each for name, each in vars(interface).items() if not name.startswith("_")}


@cache
def _types_of(method: Callable[..., Any]) -> dict[str, Any]:
    return get_type_hints(method)


def _mismatch(home: Home, *, is_service_older: bool) -> VersionError:
    running = f"Backtrail is running for {home.path}."
    if is_service_older:
        return VersionError(f"An older {running} Stop it, and start it again.")
    return VersionError(f"A newer {running} Use its command, or upgrade this one.")


def _failure(error: BacktrailError | OSError) -> tuple[str, Any]:
    """An error as a reply, named by its nearest class that the client can raise again."""
    if isinstance(error, OSError):
        details = [error.errno, error.strerror, error.filename] if error.errno else [str(error)]
        return OSError.__name__, details
    shared = next(kind for kind in type(error).__mro__ if kind.__module__ == errors.__name__)
    return shared.__name__, str(error)


def _send(connection: Connection, message: tuple[str, Any]) -> None:
    # The standard library's JSON, since only it carries file names that are not Unicode.
    connection.send_bytes(json.dumps(msgspec.to_builtins(message, enc_hook=os.fspath)).encode())


def _receive(connection: Connection) -> Any:
    return json.loads(connection.recv_bytes())


def _typed(value: object, kind: Any) -> Any:
    return msgspec.convert(value, kind, dec_hook=_construct)


def _construct(kind: Any, plain: object) -> Any:
    """Build the two types that msgspec cannot decode itself: `Path` and `Counter`."""
    constructor: Any = get_origin(kind) or kind
    return constructor(plain)
