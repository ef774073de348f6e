"""Starts the proxy in a child process for its first client, and restarts it if it dies."""

import logging
import multiprocessing
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from multiprocessing.connection import wait
from typing import Any

from backtrail.capture.listening import listen
from backtrail.capture.proxy.authority import Authority
from backtrail.capture.proxy.settings import (
    Command,
    Contact,
    Dropped,
    LongExchange,
    Notice,
    ProxySettings,
    ProxyState,
    Report,
    Stop,
)
from backtrail.capture.system_network import read_certificates
from backtrail.errors import BacktrailError, UsageError
from backtrail.ingest.gate import Gate
from backtrail.ingest.privacy.pause import UNTIL_RESUMED
from backtrail.ingest.privacy.rules import RuleSet
from backtrail.store.exchange import Exchange

_ANSWER_SECONDS = 60
_STOP_SECONDS = 10
_RETRY_SECONDS = 1

log = logging.getLogger(__name__)


class Proxy:
    """Supervises the proxy's process, and passes what it records to `receive`.

    `receive` runs on a thread of its own, and may block without slowing the clients.

    Nothing is recorded before the first `update`.
    """

    def __init__(
        self, settings: ProxySettings, receive: Callable[[Exchange | Report], None]
    ) -> None:
        self.port = settings.port
        self.dropped = 0  # exchanges lost because `receive` fell too far behind
        self.last_contact: dict[Contact, datetime | None] = dict.fromkeys(Contact)
        self._settings = settings
        self._receive = receive
        self._gate = Gate()
        self._trusted: list[bytes] = []
        self._state = ProxyState(RuleSet(), UNTIL_RESUMED)
        self._child: _Child | None = None
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._supervisor: threading.Thread | None = None
        self._wake_up: socket.socket | None = None  # closing it ends the wait for a client

    def start(self) -> None:
        """Listen on the port.

        The process starts with the first client, so users of the extension never pay its memory.
        """
        settings = self._settings
        if settings.needs_credentials and not settings.token:
            raise UsageError("A proxy that other machines can reach needs a token.")
        Authority(settings.home)
        self._trusted = read_certificates(settings.upstream_ca) if settings.upstream_ca else []
        # The socket outlives a child, so that during a restart browsers wait and do not go round.
        listener = listen(settings.host, settings.port, "Choose another with --proxy-port.")
        self.port = listener.getsockname()[1]
        self._wake_up, stopped = socket.socketpair()
        self._supervisor = threading.Thread(
            target=self._supervise, args=(listener, stopped), name="proxy", daemon=True
        )
        self._supervisor.start()

    def update(self, rules: RuleSet, paused_until: datetime | None) -> None:
        """Send the rules and the pause, which hold once this returns. Call it after a forget."""
        with self._lock:
            self._state = ProxyState(rules, paused_until)
            self._send(self._state)

    def set_gate(self, gate: Gate) -> None:
        """Send the spam gate, which judges every page once this returns."""
        with self._lock:
            self._gate = gate
            self._send(gate)

    def stop(self) -> None:
        """Deliver the remaining exchanges, and free the port."""
        self._stopping.set()
        if self._wake_up:
            self._wake_up.close()
        with self._lock:
            child = self._child
            if child:
                child.send(Stop())
        if self._supervisor:
            self._supervisor.join(_STOP_SECONDS)
            if child:
                child.process.kill()
            self._supervisor.join()

    def _send(self, message: Command) -> None:
        # A stopping child no longer answers, and `receive` may call us while it sends the rest.
        if self._child and not self._stopping.is_set():
            self._child.send(message)

    def _supervise(self, listener: socket.socket, stopped: socket.socket) -> None:
        with listener, stopped:
            wait([listener, stopped])
            while child := self._launch(listener):
                with suppress(EOFError, OSError):
                    while True:
                        self._deliver(child.receive())
                with self._lock:
                    self._child = None
                    child.close()
                if not self._stopping.is_set():
                    log.warning("The proxy ended and is being started again.")

    def _launch(self, listener: socket.socket) -> "_Child | None":
        """Try until a child runs. None if the proxy is stopping."""
        while not self._stopping.is_set():
            with suppress(BacktrailError, OSError), self._lock:
                first: list[Command] = [self._gate, self._state]
                self._child = _Child(self._settings, listener, self._trusted, first)
                if self._stopping.is_set():
                    self._child.send(Stop())
                return self._child
            log.warning("The proxy did not start. It will be tried again.")
            self._stopping.wait(_RETRY_SECONDS)
        return None

    def _deliver(self, message: Exchange | Notice) -> None:
        try:
            match message:
                case Dropped(count):
                    self.dropped += count
                    log.warning("Recording fell behind, and %d exchanges were lost.", count)
                case Contact():
                    self.last_contact[message] = datetime.now(UTC)
                case _:
                    self._receive(message)
        except Exception as error:
            # Only the kind: its message could hold an address.
            log.error("An exchange could not be recorded (%s).", type(error).__name__)


class _Child:
    """One run of the proxy's process. Commands have their own pipe, so they never wait."""

    def __init__(
        self,
        settings: ProxySettings,
        listener: socket.socket,
        trusted: list[bytes],
        first: list[Command],
    ) -> None:
        spawning = multiprocessing.get_context("spawn")
        self._control, control = spawning.Pipe()
        self._records, records = spawning.Pipe(duplex=False)
        self.process = spawning.Process(
            target=_run, args=(settings, listener, trusted, control, records), daemon=True
        )
        with control, records:
            self.process.start()
        if not all(map(self.send, first)):
            self.close()
            raise BacktrailError("The proxy did not start.")

    def send(self, message: Command) -> bool:
        """Send a command, and return whether it was acknowledged. If not, kill the child."""
        with suppress(EOFError, OSError):
            self._control.send(message)
            if self._control.poll(_ANSWER_SECONDS):
                self._control.recv()
                return True
        self.process.kill()
        return False

    def receive(self) -> Exchange | Notice:
        message: Exchange | LongExchange | Notice = self._records.recv()
        if isinstance(message, LongExchange):
            rest = (self._records.recv_bytes() for _ in range(message.pieces))
            return replace(message.start, body=b"".join([message.start.body, *rest]))
        return message

    def close(self) -> None:
        self.process.kill()
        self.process.join()
        self._control.close()
        self._records.close()


def _run(*arguments: Any) -> None:
    # Ctrl-C reaches the whole process group, and it is for the parent to say when to stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Imported here, so that the parent never loads mitmproxy.
    from backtrail.capture.proxy.relay.main import run

    run(*arguments)
