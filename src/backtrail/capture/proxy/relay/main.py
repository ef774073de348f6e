"""The proxy's process: accepts clients, takes its parent's commands, and exits with it."""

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

from backtrail.capture.proxy.authority import Authority
from backtrail.capture.proxy.relay import patches
from backtrail.capture.proxy.relay.client import Client, Shared
from backtrail.capture.proxy.relay.guard import Guard
from backtrail.capture.proxy.relay.loop import Loop
from backtrail.capture.proxy.relay.outbox import Outbox
from backtrail.capture.proxy.relay.recorder import Recorder
from backtrail.capture.proxy.relay.tls import Handshakes
from backtrail.capture.proxy.settings import Command, ProxySettings, Stop
from backtrail.capture.system_network import SystemProxies
from backtrail.ingest.gate import Gate

_LOOKUP_THREADS = 32  # a page names dozens of hosts at once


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
    loop = Loop(SystemProxies(listener.getsockname()[1], settings.loopback_only))
    shared = Shared(settings, recorder, handshakes, Guard(settings.key, recorder, outbox), loop)
    gc.freeze()  # keeps all that was imported out of every later collection
    loop.run_until_complete(_serve(shared, listener, control))
    outbox.close()
    os._exit(0)  # without waiting for look-ups that nobody wants any more


async def _serve(shared: Shared, listener: socket.socket, control: Connection) -> None:
    loop = shared.loop
    loop.set_default_executor(ThreadPoolExecutor(_LOOKUP_THREADS))
    inbox: asyncio.Queue[Command] = asyncio.Queue()
    threading.Thread(target=_listen_to_parent, args=(control, loop, inbox), daemon=True).start()
    clients: set[Client] = set()

    async def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = Client(reader, writer, shared)
        clients.add(client)
        try:
            await client.handle_client()
        finally:
            clients.remove(client)

    def protocol() -> asyncio.Protocol:
        return asyncio.StreamReaderProtocol(asyncio.StreamReader(), accept)

    is_accepting = False  # not before the rules are known
    while not isinstance(message := await inbox.get(), Stop):
        if isinstance(message, Gate):
            shared.guard.gate = message
        else:
            shared.recorder.set_state(message)
            for client in clients:
                client.follow_rules()
            await asyncio.sleep(0)  # those that were ended close before the parent hears of it
            if not is_accepting:
                is_accepting = True
                listener.listen(1024)
                loop.accept_from(listener, protocol)
        control.send(None)
    shared.recorder.interrupt_all()
    control.send(None)


def _listen_to_parent(
    control: Connection, loop: asyncio.AbstractEventLoop, inbox: asyncio.Queue[Command]
) -> None:
    with suppress(EOFError, OSError):
        while True:
            loop.call_soon_threadsafe(inbox.put_nowait, control.recv())
    os._exit(0)  # the parent is gone, and its successor will want the port


def _allow_many_connections() -> None:
    if sys.platform != "win32":
        import resource

        # macOS starts at 256 files, and each of a browser's connections takes two.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
