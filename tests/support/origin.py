"""A web server on loopback for tests: HTTP/1.1 and HTTP/2, with or without TLS.

with Origin({"/": "<h1>Hello</h1>", "/a.css": Reply("a{}", "text/css")}) as origin:
    httpx.get(origin.url("/"), verify=trusting_origins())
"""

import asyncio
import socket
import ssl
import threading
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import trustme
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.asyncio.tcp_server import TCPServer
from hypercorn.asyncio.worker_context import WorkerContext
from hypercorn.config import Config


@cache
def origin_ca():
    """The authority that signs every origin's certificate, unless it is given another."""
    return trustme.CA()


def write_origin_ca(folder):
    """A PEM file to pass as `upstream_ca`."""
    path = Path(folder) / "origin-ca.pem"
    origin_ca().cert_pem.write_to_path(path)
    return path


def trusting_origins():
    return ssl.create_default_context(cadata=origin_ca().cert_pem.bytes().decode())


@dataclass
class Reply:
    body: bytes | str = b""
    content_type: str = "text/html; charset=utf-8"
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    method: str
    target: str  # path and query, as sent
    http_version: str  # "1.1" or "2"
    headers: dict  # names in lower case
    body: bytes = b""  # filled in for simple routes only


class Origin:
    """Serves `site` from a thread, and keeps `requests` and a count of `connections`.

    `site` is an ASGI app, or a dict from path to a string of HTML, a Reply, a function from
    Request to either, or an ASGI app. The certificate is good for `host`, `localhost`, the
    loopback addresses and `names`. Any name under `.localhost` reaches it through the proxy.
    """

    def __init__(self, site, *, tls=True, http2=True, host="127.0.0.1", names=(), ca=None):
        self.site, self.host = site, host
        self.requests, self.connections = [], 0
        self.scheme = "https" if tls else "http"
        self._tls = None
        if tls:
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._tls.set_alpn_protocols(["h2", "http/1.1"] if http2 else ["http/1.1"])
            identities = {host, "localhost", "127.0.0.1", "::1", *names}
            (ca or origin_ca()).issue_cert(*identities).configure_cert(self._tls)
        address, family = ("::1", socket.AF_INET6) if ":" in host else ("127.0.0.1", socket.AF_INET)
        self._socket = socket.create_server((address, 0), family=family)
        self.port = self._socket.getsockname()[1]
        self.config = Config()
        self.config.errorlog = None
        self.config.keep_alive_timeout = 120
        self.config.keep_alive_max_requests = 10**9
        self._writers = set()
        self._loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def url(self, path="/", host=None):
        host = host or self.host
        return f"{self.scheme}://{f'[{host}]' if ':' in host else host}:{self.port}{path}"

    def drop_connections(self):
        """Cut every open connection, and go on listening."""
        asyncio.run_coroutine_threadsafe(self._drop_connections(), self._loop).result()

    def stop(self):
        """Cut every open connection and free the port."""
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stopping.set)
            self._thread.join()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def _run(self):
        # Clients that hang up or refuse the certificate are what many tests are about.
        self._loop.set_exception_handler(lambda *_: None)
        self._loop.run_until_complete(self._serve())
        self._loop.close()

    async def _serve(self):
        def accept():
            self.connections += 1
            return asyncio.StreamReaderProtocol(asyncio.StreamReader(), self._converse)

        server = await self._loop.create_server(accept, sock=self._socket, ssl=self._tls)
        await self._stopping.wait()
        server.close()
        await self._drop_connections()
        if others := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.wait(others, timeout=1)

    async def _drop_connections(self):
        for writer in list(self._writers):
            writer.transport.abort()
        await asyncio.sleep(0)

    async def _converse(self, reader, writer):
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._writers.add(writer)
        try:
            app, context = ASGIWrapper(self._answer), WorkerContext(None)
            await TCPServer(app, self._loop, self.config, context, {}, reader, writer)
        finally:
            self._writers.discard(writer)

    async def _answer(self, scope, receive, send):
        query = b"?" + scope["query_string"] if scope["query_string"] else b""
        request = Request(
            scope.get("method", "GET"),
            (scope["raw_path"] + query).decode("latin-1"),
            scope["http_version"],
            {name.decode(): value.decode("latin-1") for name, value in scope["headers"]},
        )
        self.requests.append(request)
        if callable(self.site):
            return await self.site(scope, receive, send)
        route = self.site.get(scope["path"], Reply("Not found", status=404))
        if asyncio.iscoroutinefunction(route):
            return await route(scope, receive, send)
        more = True
        while more:
            message = await receive()
            request.body += message.get("body", b"")
            more = message.get("more_body")
        reply = route(request) if callable(route) else route
        return await _send_reply(send, reply if isinstance(reply, Reply) else Reply(reply))


async def _send_reply(send, reply):
    body = reply.body.encode() if isinstance(reply.body, str) else reply.body
    described = {"content-type": reply.content_type, "content-length": str(len(body))}
    fields = {} if reply.status in (204, 304) else described
    fields |= {name.lower(): value for name, value in reply.headers.items()}
    headers = [(name.encode(), value.encode("latin-1")) for name, value in fields.items()]
    await send({"type": "http.response.start", "status": reply.status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
