"""Each of these fails on mitmproxy as it comes."""

import socket
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import h2.errors
import h2.events
import hyperframe.frame
import pytest

from tests.support.origin import Origin, origin_ca
from tests.support.proxying import MEMORY_LIMIT, PATIENCE, Http2Peer, read_until

MIB = 2**20


@contextmanager
def http2_dialogue(rig):
    """A browser and a server, both played by the test. `accept()` takes a further connection."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["h2"])
    origin_ca().issue_cert("127.0.0.1").configure_cert(context)
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(PATIENCE)

        def accept(shake_hands=True):
            connection = listener.accept()[0]
            if not shake_hands:
                return connection.close()
            connection.settimeout(PATIENCE)
            return Http2Peer(context.wrap_socket(connection, server_side=True), client_side=False)

        url = f"https://127.0.0.1:{listener.getsockname()[1]}/"
        first = pool.submit(accept)
        browser = Http2Peer(rig.connect(url, "h2"))
        with browser.socket:
            yield url, browser, first.result(), accept


def answer(server, stream, body=b""):
    server.h2.send_headers(stream, [(":status", "200")])
    server.h2.send_data(stream, body, end_stream=True)
    server.flush()


def send_until_held_back(peer, stream):
    """How much the proxy lets `peer` send, giving up at 500 MiB."""
    sent = 0
    while sent < 500 * MIB:
        for _ in range(2):  # any credit that was on its way comes before the second answer
            peer.h2.ping(b"12345678")
            peer.flush()
            peer.wait_for(h2.events.PingAckReceived)
        if not (size := min(peer.h2.local_flow_control_window(stream), MIB)):
            break
        for start in range(0, size, 2**14):
            peer.h2.send_data(stream, bytes(min(2**14, size - start)))
        sent += size
    return sent


def test_a_stalled_http2_reader_holds_back_its_stream_and_no_other(rig):
    with http2_dialogue(rig) as (url, browser, server, _):
        download = browser.request(url)
        upstream = server.wait_for(h2.events.RequestReceived).stream_id
        server.h2.send_headers(upstream, [(":status", "200")])
        assert send_until_held_back(server, upstream) < 5 * MIB
        assert rig.memory() < MEMORY_LIMIT

        browser.h2.increment_flow_control_window(64 * MIB)
        page = browser.request(url)
        answer(server, server.wait_for(h2.events.RequestReceived).stream_id, b"page")
        assert browser.wait_for(h2.events.DataReceived, page).data == b"page"

        browser.h2.increment_flow_control_window(64 * MIB, download)
        browser.flush()
        assert server.wait_for(h2.events.WindowUpdated, upstream).delta >= MIB


def test_a_stalled_http2_server_holds_back_an_upload(rig):
    with http2_dialogue(rig) as (url, browser, server, _):
        upload = browser.request(url, "POST")
        server.wait_for(h2.events.RequestReceived)
        assert send_until_held_back(browser, upload) < 5 * MIB


def test_a_server_that_is_going_away_finishes_what_it_began(rig):
    with http2_dialogue(rig) as (url, browser, server, accept):
        begun = browser.request(url)
        last = server.wait_for(h2.events.RequestReceived).stream_id
        unseen = browser.request(url)
        server.wait_for(h2.events.RequestReceived)
        server.socket.sendall(hyperframe.frame.GoAwayFrame(last_stream_id=last).serialize())

        reset = browser.wait_for(h2.events.StreamReset, unseen)
        assert reset.error_code == h2.errors.ErrorCodes.REFUSED_STREAM
        answer(server, last, b"whole")
        assert browser.wait_for(h2.events.DataReceived, begun).data == b"whole"

        again, successor = browser.request(url), accept()
        answer(successor, successor.wait_for(h2.events.RequestReceived).stream_id)
        assert browser.status(again) == 200


def test_a_failure_to_reconnect_is_not_remembered(rig):
    with http2_dialogue(rig) as (url, browser, server, accept):
        cut_off = browser.request(url)
        server.wait_for(h2.events.RequestReceived)
        server.socket.close()
        assert browser.status(cut_off) == 502

        failing = browser.request(url)
        accept(shake_hands=False)
        assert browser.status(failing) == 502

        again, successor = browser.request(url), accept()
        answer(successor, successor.wait_for(h2.events.RequestReceived).stream_id)
        assert browser.status(again) == 200


@pytest.mark.parametrize("host", ["xn--strae-oqa.localhost", "xn--bcher-kva.localhost"])
@pytest.mark.parametrize("tls", [False, True])
def test_punycode_hosts_stay_as_they_are(rig, http2, host, tls):
    with Origin({"/": "here"}, host=host, tls=tls) as origin:
        assert rig.client(http2=http2).get(origin.url()).text == "here"
    assert rig.recorded(origin.url()).body == b"here"


@pytest.mark.parametrize(
    "response",
    [
        b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n"
        b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\npage",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
        b"4\r\npage\r\n0\r\nServer-Timing: total;dur=1\r\n\r\n",
    ],
    ids=["early hints", "trailer"],
)
def test_the_rarer_parts_of_http1_do_not_cost_the_page(rig, response):
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/"
        received = pool.submit(rig.client().get, url)
        with server.accept()[0] as upstream:
            read_until(upstream, b"\r\n\r\n")
            upstream.sendall(response)
            assert received.result().text == "page"
    exchange = rig.recorded(url)
    assert (exchange.status, exchange.body, exchange.truncated) == (200, b"page", "")


def test_the_fields_of_messages_are_not_type_checked():
    script = """
from mitmproxy import http
from backtrail.capture.proxy.relay import patches
patches.apply()
http.Response(b"HTTP/1.1", "not a number", b"", (), b"", None, 0, 0)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
