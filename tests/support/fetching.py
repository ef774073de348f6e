"""A fetcher's world on loopback, in which 127.0.0.2 plays the public internet."""

import os
import socketserver
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace

from backtrail.capture.fetcher.service import Fetching
from tests.support.origin import Reply, write_origin_ca
from tests.support.service import make_home, opened

PUBLIC = "127.0.0.2"


@contextmanager
def fetching_home(folder, **network_config):
    """An open home that trusts the tests' origins. Keywords replace its `NetworkConfig`'s."""
    home = make_home(folder / "home", upstream_ca=str(write_origin_ca(folder)))
    with opened(home) as backtrail:
        usual = backtrail.get(Fetching).network_config()
        network_config = {"is_public": lambda address: address == PUBLIC} | network_config
        backtrail.get(Fetching).network_config = lambda: replace(usual, **network_config)
        yield backtrail


def without_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def redirect(target, status=302):
    return Reply("", status=status, headers={"Location": target})


def targets(server):
    return [request.target for request in server.requests]


def raw_reply(body="", status=200, content_type="text/html", **headers):
    fields = {"Content-Type": content_type, "Content-Length": len(body.encode())} | headers
    lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    return f"HTTP/1.1 {status} -\r\nConnection: close\r\n{lines}\r\n{body}".encode()


class RawServer(socketserver.ThreadingTCPServer):
    """Answers each target with the bytes in `replies`, or with what a function of it yields."""

    daemon_threads = True

    def __init__(self, replies, host=PUBLIC):
        super().__init__((host, 0), _Handler)
        self.replies, self.targets = replies, []
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def url(self, path="/", host=None):
        return f"http://{host or self.server_address[0]}:{self.port}{path}"

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError, IndexError):
            target = self.rfile.readline().split()[1].decode()
            while self.rfile.readline().strip():
                pass
            self.server.targets.append(target)
            reply = self.server.replies.get(target, raw_reply(status=404))
            for piece in reply() if callable(reply) else [reply]:
                self.wfile.write(piece)
