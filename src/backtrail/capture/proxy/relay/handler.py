"""Drives mitmproxy's protocol layers for one client, without its addon machinery.

mitmproxy starts a task for every hook and a write for every frame. Here a hook is a method call,
and all the output for one read is sent in one write.
"""

import asyncio
import logging
from collections import defaultdict, deque
from collections.abc import Awaitable, Iterator
from functools import cache

from mitmproxy.connection import Connection
from mitmproxy.options import Options
from mitmproxy.proxy import commands, events, layer
from mitmproxy.proxy.mode_specs import ProxyMode
from mitmproxy.proxy.server import LiveConnectionHandler

_IDLE_SECONDS = 24 * 3600  # an event stream or a WebSocket may well be silent for hours
_UNAUTHENTICATED_BYTES = 2**20  # as much as a client may send before it is admitted

log = logging.getLogger(__name__)


class Handler(LiveConnectionHandler):
    """Serves one connection, and calls a subclass's method of the same name for each hook.

    Such a method may return an awaitable.
    """

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        super().__init__(reader, writer, _options(), ProxyMode.parse("regular"))
        self.timeout_watchdog.timeout = _IDLE_SECONDS
        self._layers = self.layer
        self.layer = self  # type: ignore[assignment]
        self._waiting: dict[commands.StartHook, Awaitable[None]] = {}
        self._is_connected = asyncio.Event()
        self._is_connected.set()
        self._bytes_allowed: float = _UNAUTHENTICATED_BYTES

    def lift_size_limit(self) -> None:
        self._bytes_allowed = float("inf")

    def hang_up(self, connection: Connection | None = None, response: bytes = b"") -> None:
        """Close a connection, by default the client's. The layers see it as the peer's doing."""
        transport = self.transports.get(connection or self.client)
        if transport and transport.writer and not transport.writer.is_closing():
            transport.writer.write(response)
            transport.writer.close()

    def handle_event(self, event: events.Event) -> layer.CommandGenerator[None]:
        if isinstance(event, events.DataReceived):
            self._bytes_allowed -= len(event.data)
            if self._bytes_allowed < 0:
                self.hang_up()
                return
        try:
            yield from self._run_layers(event)
        except Exception as error:
            # The layers are stuck now. A browser retries a closed connection, not a silent one.
            log.error("The proxy gave up a connection (%s).", type(error).__name__)
            self.hang_up()

    def _run_layers(self, event: events.Event) -> layer.CommandGenerator[None]:
        pending = deque([event])
        output: defaultdict[Connection, list[bytes]] = defaultdict(list)
        while pending:
            for command in self._layers.handle_event(pending.popleft()):
                if isinstance(command, commands.SendData):
                    output[command.connection].append(command.data)
                elif isinstance(command, commands.StartHook):
                    if (waiting := self._call(command)) is None:
                        pending.append(events.HookCompleted(command))
                    else:
                        self._waiting[command] = waiting
                        yield command
                elif not isinstance(command, commands.Log):
                    yield from _flush(output)
                    yield command
        yield from _flush(output)

    async def handle_hook(self, hook: commands.StartHook) -> None:
        if hook.name in ("server_connected", "server_connect_error"):
            self._is_connected.set()
        if waiting := self._waiting.pop(hook, None) or self._call(hook):
            await waiting

    async def open_connection(self, command: commands.OpenConnection) -> None:
        self._is_connected.clear()
        await super().open_connection(command)

    async def drain_writers(self) -> None:
        await self._is_connected.wait()  # or an upload would pile up while the server is sought
        await super().drain_writers()  # type: ignore[no-untyped-call]
        await asyncio.sleep(0)  # one fast download must not keep the others waiting

    def _call(self, hook: commands.StartHook) -> Awaitable[None] | None:
        method = getattr(self, hook.name, None)
        return method(*hook.args()) if method else None


def _flush(output: dict[Connection, list[bytes]]) -> Iterator[commands.Command]:
    for connection, pieces in output.items():
        yield commands.SendData(connection, b"".join(pieces))
    output.clear()


@cache
def _options() -> Options:
    # With `websocket` off, a WebSocket's frames pass as they are.
    options = Options(websocket=False, rawtcp=True)
    for name, value in {
        "connection_strategy": "lazy",  # so that a CONNECT succeeds, and can carry an error page
        "validate_inbound_headers": False,  # the browser judges what is acceptable
        "normalize_outbound_headers": False,
        "store_streamed_bodies": False,
        "stream_large_bodies": "",
        "body_size_limit": "",
        "proxy_debug": False,
    }.items():
        options.add_option(name, type(value), value, "")
    return options
