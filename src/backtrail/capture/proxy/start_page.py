"""The browser's first address, which leads on only once it is asked for through the proxy.

So no first page goes unrecorded, an extension that did not load is noticed, and the link that
signs the browser in is not on a command line for every user of the machine to read.
"""

import secrets
import subprocess
import threading
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self

from backtrail.errors import BacktrailError
from backtrail.page.hosts import START_HOST

# The wait before each redirect back here. A browser gives up after 20, and the app needs some.
_WAITS = (0.1, 0.1, 0.2, 0.2, 0.4, 0.5, 0.5, 1, 1, 1, 2, 2, 2, 2, 2)
_STARTING_SECONDS = 120
_POLL_SECONDS = 0.05


class StartPage(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, destination: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self._destination = destination
        self._path = f"/{secrets.token_urlsafe(16)}"
        self._waits = iter(_WAITS)
        self._is_proxied: bool | None = None
        self.url = f"http://{START_HOST}:{self.server_address[1]}{self._path}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def wait_for_proxy(self, browser: "subprocess.Popen[bytes]") -> bool:
        """Whether the browser came through the proxy."""
        deadline = time.monotonic() + _STARTING_SECONDS
        while self._is_proxied is None:
            if status := browser.poll():
                raise BacktrailError(f"The browser ended with status {status} as it started.")
            if time.monotonic() > deadline:
                raise BacktrailError("The browser did not open its first page.")
            time.sleep(_POLL_SECONDS)
        return self._is_proxied

    def next_address(self, path: str, via: str) -> str | None:
        if path != self._path or self._is_proxied is not None:
            return None
        if "backtrail" in via:
            self._is_proxied = True
            return self._destination
        if (wait := next(self._waits, None)) is None:
            self._is_proxied = False
            return None
        time.sleep(wait)
        return self.url

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser that hangs up is no news."""


class _Handler(BaseHTTPRequestHandler):
    server: StartPage

    def do_GET(self) -> None:
        address = self.server.next_address(self.path, self.headers.get("Via", ""))
        self.send_response_only(HTTPStatus.FOUND if address else HTTPStatus.NOT_FOUND)
        if address:
            self.send_header("Location", address)
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Length", "0")
        self.end_headers()
