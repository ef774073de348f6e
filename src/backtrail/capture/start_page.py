"""The first page that `browse` opens. It redirects to the app once the extension has reported.

So an extension that did not load is noticed, and the link that signs the browser in is not on a
command line for every user of the machine to read.
"""

import secrets
import subprocess
import threading
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any, Self

from backtrail.errors import BacktrailError
from backtrail.page.hosts import START_HOST
from backtrail.store.atomic import write_atomically

_STARTING_SECONDS = 120
_POLL_SECONDS = 0.05
_HOLD_SECONDS = 0.5
_FIRST_PAGE = """<!doctype html><title>Starting Backtrail</title><script>
const go = wait => {{ location.replace("{url}"); setTimeout(go, wait, wait * 1.5) }};
go(1000);
</script>"""


class StartPage(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, with_extension: str, without_extension: str, timeout: float) -> None:
        """Take the two addresses to redirect to, and the seconds to wait for the extension."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self._destinations = {True: with_extension, False: without_extension}
        self._timeout = timeout
        self._deadline = 0.0
        self._path = f"/{secrets.token_urlsafe(16)}"
        self._extension_loaded = threading.Event()
        self._has_extension: bool | None = None
        self.url = f"http://{START_HOST}:{self.server_address[1]}{self._path}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def write_file(self, path: Path) -> str:
        """Write a local page that keeps trying this server, and return its address.

        The browser opens it first, since a request made while the extension loads may never end.
        """
        write_atomically(path, _FIRST_PAGE.format(url=self.url).encode())
        return path.as_uri()

    def wait_for(self, browser: "subprocess.Popen[bytes]") -> bool:
        """Wait until the browser was redirected. Returns whether it has the extension."""
        deadline = time.monotonic() + _STARTING_SECONDS
        while self._has_extension is None:
            if status := browser.poll():
                raise BacktrailError(f"ended with status {status} as it started")
            if time.monotonic() > deadline:
                raise BacktrailError("did not open its first page")
            time.sleep(_POLL_SECONDS)
        return self._has_extension

    def note_extension(self, path: str) -> None:
        if path == self._path:
            self._extension_loaded.set()

    def redirect(self, target: str, handler: "_Handler") -> None:
        """Redirect, or have the page reload: a browser that is starting may drop a long request."""
        path, _, query = target.partition("?")
        if path != self._path or self._has_extension is not None:
            handler.send(HTTPStatus.NOT_FOUND)
            return
        has_extension, again = self._extension_loaded.is_set(), f"0; url={self._path}?again"
        if "again" not in query:  # the file may yet try again, until this has taken its place
            self._deadline = time.monotonic() + self._timeout
            handler.send(HTTPStatus.OK, Refresh=again)
        elif has_extension or time.monotonic() > self._deadline:
            handler.send(HTTPStatus.FOUND, Location=self._destinations[has_extension])
            self._has_extension = has_extension
        else:
            self._extension_loaded.wait(_HOLD_SECONDS)
            handler.send(HTTPStatus.OK, Refresh=again)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignore a browser that closes its connection."""


class _Handler(BaseHTTPRequestHandler):
    server: StartPage

    def do_GET(self) -> None:
        self.server.redirect(self.path, self)

    def do_POST(self) -> None:
        self.server.note_extension(self.path)
        self.send(HTTPStatus.OK)

    def send(self, status: HTTPStatus, **headers: str) -> None:
        self.send_response_only(status)
        headers |= {"Cache-Control": "no-store", "Content-Type": "text/html", "Content-Length": "0"}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
