"""Connections: TLS, tunnels, access and Backtrail's own pages."""

import socket

import httpx
import pytest
import trustme

from backtrail.capture.proxy.relay.access import may_reach
from backtrail.capture.proxy.relay.error_page import error_page
from backtrail.capture.proxy.settings import ProxySettings
from backtrail.ingest.privacy.rules import RuleSet
from backtrail.ui.tokens import proxy_password
from tests.support.origin import Origin, trusting_origins
from tests.support.proxying import KEY, WEBSOCKET_REQUEST, Rig, read_until, skipping
from tests.support.service import eventually

LONG_HOST = f"{'a' * 60}.{'b' * 60}.localhost"


@pytest.mark.parametrize("host", [LONG_HOST, "::1"])
@pytest.mark.parametrize("tls", [False, True])
def test_unusual_hosts_work(rig, host, tls):
    with Origin({"/": "here"}, host=host, tls=tls) as origin:
        assert rig.get(origin.url()).endswith(b"here")
    assert rig.recorded(origin.url()).ip == ("::1" if host == "::1" else "127.0.0.1")


@pytest.mark.parametrize("fault", ["unknown authority", "wrong host"])
def test_a_bad_certificate_gives_an_error_page_and_sends_nothing(rig, http2, fault):
    ca, host = (trustme.CA(), None) if fault == "unknown authority" else (None, "other.localhost")
    with Origin({"/": "impostor"}, ca=ca) as origin:
        response = rig.client(http2=http2).get(origin.url(host=host))
    assert response.status_code == 502
    assert "certificate cannot be trusted" in response.text
    assert origin.requests == []
    assert rig.all_of(origin.url(host=host)) == []


def test_a_server_that_is_down_gives_an_error_page(rig):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        response = rig.client().get(f"https://127.0.0.1:{unused.getsockname()[1]}/")
    assert (response.status_code, "cannot be reached" in response.text) == (502, True)


def test_the_error_page_shows_a_server_s_words_as_text():
    assert b"&lt;script&gt;" in error_page(502, "unexpected server response: <script>")


def test_a_skipped_host_is_not_decrypted_until_its_rule_goes(rig):
    rig.proxy.update(skipping("bank.localhost"), None)
    either = trusting_origins()
    either.load_verify_locations(rig.authority.certificate_path)
    with Origin({"/": "balance"}, host="bank.localhost") as origin:
        assert rig.client(verify=trusting_origins()).get(origin.url()).text == "balance"
        assert eventually(lambda: rig.tunnels) == [("bank.localhost", "your rule")]
        with rig.client(verify=either) as client:
            client.get(origin.url("/?skipped"))
            rig.proxy.update(RuleSet(), None)
            client.get(origin.url("/?recorded"))
    rig.recorded(origin.url("/?recorded"))
    assert rig.all_of(origin.url("/?skipped")) == []


def test_a_skipped_host_is_reported_in_its_plain_spelling(rig):
    rig.proxy.update(skipping("bank.localhost"), None)
    with Origin({}, tls=False) as origin, rig.connect(origin.url(host="WWW.Bank.localhost.")):
        assert eventually(lambda: rig.tunnels) == [("www.bank.localhost", "your rule")]


def test_a_new_rule_ends_the_decrypted_connections_to_its_host(rig):
    with Origin({"/": "page"}) as origin, rig.connect(origin.url(host="localhost")) as connection:
        rig.proxy.update(skipping("localhost"), None)
        assert connection.recv(1) == b""


@pytest.mark.parametrize("tls", [False, True])
def test_a_websocket_passes_and_nothing_of_it_is_recorded(rig, tls):
    async def echo(scope, receive, send):
        await receive()
        await send({"type": "websocket.accept"})
        while text := (await receive()).get("text"):
            await send({"type": "websocket.send", "text": text.upper()})

    with Origin({"/ws": echo}, tls=tls) as origin, rig.connect(origin.url()) as connection:
        connection.sendall(WEBSOCKET_REQUEST)
        assert read_until(connection, b"\r\n\r\n").startswith(b"HTTP/1.1 101")
        for word in (b"ping", b"pong"):
            connection.sendall(b"\x81\x84\0\0\0\0" + word)
            assert read_until(connection, word.upper()) == b"\x81\x04" + word.upper()
        rig.get(origin.url("/after"))
    rig.recorded(origin.url("/after"))
    assert rig.all_of(origin.url("/ws")) == []


def test_a_request_for_the_proxy_itself_does_not_go_round(rig):
    own = f"http://127.0.0.1:{rig.proxy.port}/"
    assert "This is Backtrail's proxy" in rig.client().get(own).text
    with Origin({"/": "private"}, tls=False) as origin:
        response = httpx.get(own, headers={"Host": f"127.0.0.1:{origin.port}"})
    assert (response.status_code, origin.requests) == (404, [])


def test_an_idle_connection_that_the_server_closes_is_left_for_the_browser_to_retry(rig):
    with socket.create_server(("127.0.0.1", 0)) as server, rig.dial() as browser:
        request = b"GET http://127.0.0.1:%d/ HTTP/1.1\r\n\r\n" % server.getsockname()[1]
        browser.sendall(request)
        with server.accept()[0] as upstream:
            read_until(upstream, b"\r\n\r\n")
            upstream.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
            read_until(browser, b"\r\n\r\n")
            browser.sendall(request)
            read_until(upstream, b"\r\n\r\n")
        assert browser.recv(100) == b""


class TestOffLoopback:
    @pytest.fixture(scope="class")
    @staticmethod
    def app():
        with Origin({"/": "results"}, tls=False) as origin:
            yield origin

    @pytest.fixture(scope="class")
    @staticmethod
    def rig(tmp_path_factory, app):
        home = tmp_path_factory.mktemp("home")
        with Rig(home, host="0.0.0.0", token="sesame", app_port=app.port) as rig:
            yield rig

    @pytest.mark.parametrize("credentials", ["", "me:wrong@", "me:sesame@"])
    def test_without_the_password_nothing_is_reached(self, rig, credentials):
        with Origin({}, tls=False) as plain, Origin({}) as secure:
            assert rig.client(credentials=credentials).get(plain.url()).status_code == 407
            with pytest.raises(httpx.ProxyError, match="407"):
                rig.client(credentials=credentials).get(secure.url())
        assert plain.connections == secure.connections == 0

    @pytest.mark.parametrize("tls", [False, True])
    def test_the_password_admits_and_goes_no_further(self, rig, tls):
        with Origin({"/": "page"}, tls=tls) as origin:
            assert (
                rig.client(credentials=f"me:{proxy_password('sesame')}@").get(origin.url()).text
                == "page"
            )
        assert "proxy-authorization" not in origin.requests[0].headers
        assert not rig.recorded(origin.url()).request_headers.get("proxy-authorization")

    def test_own_pages_are_never_recorded(self, rig, app):
        with (
            rig.client(credentials=f"me:{proxy_password('sesame')}@") as client,
            Origin({}, tls=False) as other,
        ):
            for host in ("127.0.0.1", "localhost", "LOCALHOST.", "a.b.localhost"):
                assert client.get(app.url(host=host)).text == "results"
            client.get(other.url())
        rig.recorded(other.url())
        assert not [exchange for exchange in rig.exchanges if exchange.body == b"results"]


def test_a_client_elsewhere_reaches_only_the_app_on_loopback(tmp_path):
    settings = ProxySettings(tmp_path, KEY, host="0.0.0.0", app_port=8470)
    assert not may_reach(settings, "192.0.2.7", "127.0.0.1", 5432)
    assert not may_reach(settings, "192.0.2.7", "::ffff:127.0.0.1", 5432)
    assert may_reach(settings, "192.0.2.7", "127.0.0.1", 8470)
    assert may_reach(settings, "192.0.2.7", "198.51.100.1", 443)
    assert may_reach(settings, "::1", "127.0.0.1", 5432)
