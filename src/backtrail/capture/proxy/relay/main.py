"""The proxy's process: accepts clients, obeys its owner, and dies with it."""

import asyncio
import gc
import logging
import os
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from backtrail.capture.proxy.authority import Authority
from backtrail.capture.proxy.relay import patches
from backtrail.capture.proxy.relay.client import Client, Shared
from backtrail.capture.proxy.relay.guard import Guard
from backtrail.capture.proxy.relay.outbox import Outbox
from backtrail.capture.proxy.relay.recorder import Recorder
from backtrail.capture.proxy.relay.tls import Handshakes
from backtrail.capture.proxy.settings import ProxySettings, ProxyState, Request
from backtrail.ingest.gate import Gate
from backtrail.page.hosts import is_loopback

_LOOKUP_THREADS = 32  # a page names dozens of hosts at once
_HAPPY_EYEBALLS_SECONDS = 0.25

_Message = ProxyState | Gate | Request


def run(
    settings: ProxySettings,
    listener: socket.socket,
    trusted: list[bytes],
    control: Connection,
    records: Connection,
) -> None:
    for library in ("mitmproxy", "asyncio"):  # what they log holds addresses
        logging.getLogger(library).setLevel(logging.CRITICAL)
    _allow_many_connections()
    patches.apply()
    outbox = Outbox(records)
    recorder, handshakes = Recorder(settings, outbox), Handshakes(Authority(settings.home), trusted)
    shared = Shared(settings, recorder, handshakes, Guard(settings.key, recorder, outbox))
    gc.freeze()  # keeps all that was imported out of every later collection
    _Loop().run_until_complete(_serve(shared, listener, control))
    outbox.close()
    os._exit(0)  # without waiting for look-ups that nobody wants any more


async def _serve(shared: Shared, listener: socket.socket, control: Connection) -> None:
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(_LOOKUP_THREADS))
    inbox: asyncio.Queue[_Message] = asyncio.Queue()
    threading.Thread(target=_listen_to_owner, args=(control, loop, inbox), daemon=True).start()
    clients: set[Client] = set()

    async def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # asyncio does this only for sockets that it made itself.
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client = Client(reader, writer, shared)
        clients.add(client)
        try:
            await client.handle_client()
        finally:
            clients.remove(client)

    server = await asyncio.start_server(accept, sock=listener, backlog=1024, start_serving=False)
    while (message := await inbox.get()) is not Request.STOP:
        if isinstance(message, Gate):
            shared.guard.gate = message
        elif isinstance(message, ProxyState):
            shared.recorder.obey(message)
            for client in clients:
                client.follow_rules()
            shared.recorder.beacon.expire_cache()
            await server.start_serving()
        else:
            shared.recorder.beacon.expire_cache()
        control.send(None)
    shared.recorder.interrupt_all()
    control.send(None)


def _listen_to_owner(
    control: Connection, loop: asyncio.AbstractEventLoop, inbox: asyncio.Queue[_Message]
) -> None:
    with suppress(EOFError, OSError):
        while True:
            loop.call_soon_threadsafe(inbox.put_nowait, control.recv())
    os._exit(0)  # the owner is gone, and its successor will want the port


def _allow_many_connections() -> None:
    if sys.platform != "win32":
        import resource

        # macOS starts at 256 files, and each of a browser's connections takes two.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))


class _Loop(asyncio.SelectorEventLoop):
    """Connects as a browser does."""

    async def create_connection(  # type: ignore[override]
        self, protocol_factory: Any, host: str, port: int, **options: Any
    ) -> Any:
        # Not every system resolves the names under localhost, and none should ask DNS for them.
        if is_loopback(host) and "localhost" in host.lower():
            host = "localhost"
        return await super().create_connection(
            protocol_factory, host, port, happy_eyeballs_delay=_HAPPY_EYEBALLS_SECONDS, **options
        )
