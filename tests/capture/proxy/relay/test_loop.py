import base64
import select
import socket
import socketserver
import threading
from contextlib import ExitStack

import pytest

from tests.support.origin import Origin, write_origin_ca
from tests.support.proxying import Rig, read_until

CREDENTIALS = base64.b64encode(b"reader:p@ss")


class CompanyProxy(socketserver.BaseRequestHandler):
    """Asks for a password, and finds every name on loopback."""

    def handle(self):
        head = read_until(self.request, b"\r\n\r\n")
        target = head.split()[1].decode()
        self.server.targets.append(target)
        if CREDENTIALS not in head:
            self.request.sendall(b"HTTP/1.1 407 Who are you\r\n\r\n")
            return
        with socket.create_connection(("127.0.0.1", int(target.rpartition(":")[2]))) as server:
            self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {server: self.request, self.request: server}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(2**16):
                other[ready].sendall(data)


@pytest.fixture
def company():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), CompanyProxy) as server:
        server.targets, server.daemon_threads = [], True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def origin():
    with Origin({"/": "<h1>Canteen</h1>"}, names=["site.test"]) as origin:
        yield origin


def test_pages_are_recorded_through_the_companys_proxy_and_with_its_authority(
    tmp_path, monkeypatch, company, origin
):
    monkeypatch.setenv("HTTPS_PROXY", f"http://reader:p%40ss@127.0.0.1:{company.server_address[1]}")
    monkeypatch.setenv("SSL_CERT_FILE", str(write_origin_ca(tmp_path)))
    url = origin.url(host="site.test")
    with Rig(tmp_path, loopback_only=False, upstream_ca=None) as rig, rig.client() as client:
        assert client.get(url).text == "<h1>Canteen</h1>"
        assert rig.recorded(url).body == b"<h1>Canteen</h1>"
        assert client.get(origin.url()).status_code == 200
        # The company proxy's address is not the site's.
        assert (rig.recorded(url).ip, rig.recorded(origin.url()).ip) == ("", "127.0.0.1")
    assert company.targets == [f"site.test:{origin.port}"]


def test_a_refusal_by_the_companys_proxy_is_explained(tmp_path, monkeypatch, company, origin):
    monkeypatch.setenv("HTTPS_PROXY", f"127.0.0.1:{company.server_address[1]}")
    with Rig(tmp_path, loopback_only=False) as rig, rig.client() as client:
        response = client.get(origin.url(host="site.test"))
    assert response.status_code == 502
    assert "HTTPS_PROXY answered 407" in response.text
    assert not origin.requests


def test_hundreds_of_idle_clients_keep_nobody_out(rig, origin):
    with ExitStack() as idle:
        for _ in range(600):
            idle.enter_context(rig.dial())
        assert rig.get(origin.url()).startswith(b"HTTP/1.1 200")
