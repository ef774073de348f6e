"""What passes through, and what is handed over."""

import asyncio
import gzip
import pickle
import random
import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from backtrail.ingest.privacy.pause import UNTIL_RESUMED
from backtrail.ingest.privacy.rules import RuleSet
from backtrail.ingest.redaction import redact
from backtrail.store.archive import Archive
from backtrail.store.digests import digest_of_request
from backtrail.store.exchange import MAX_BODY_BYTES, MAX_REQUEST_START
from tests.support.origin import Origin, Reply
from tests.support.proxying import KEY, skipping
from tests.support.service import eventually

DAY = timedelta(days=1)
ETAG = {"etag": '"v2"'}


def in_two_parts(proceed):
    async def app(scope, receive, send):
        headers = [(b"content-type", b"text/event-stream")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": b"first\n", "more_body": True})
        while not proceed.is_set():
            await asyncio.sleep(0.01)
        await send({"type": "http.response.body", "body": b"second\n"})

    return app


def versioned(request):
    is_current = request.headers.get("if-none-match") == '"v2"'
    return Reply(b"" if is_current else b"p{}", "text/css", 304 if is_current else 200, ETAG)


@pytest.mark.parametrize("tls", [False, True])
def test_a_response_passes_unchanged_and_is_recorded_as_it_came(rig, http2, tls):
    packed = gzip.compress(b"<p>Hello</p>")
    reply = Reply(packed, headers={"content-encoding": "gzip", "x-name": "caf\xe9"})
    before = datetime.now(UTC)
    with Origin({"/a b": reply}, tls=tls) as origin:
        url = origin.url("/a%20b?x=%C3%A9")
        response = rig.client(http2=http2).get(url, headers={"Proxy-Connection": "keep-alive"})
    assert response.text == "<p>Hello</p>"
    assert tls or "proxy-connection" not in origin.requests[0].headers
    exchange = rig.recorded(url)
    assert (exchange.status, exchange.body, exchange.truncated) == (200, packed, "")
    assert (exchange.ip, exchange.protocol) == ("127.0.0.1", "h2" if http2 and tls else "http/1.1")
    assert exchange.response_headers.get("x-name") == "caf\xe9"
    assert exchange.request_headers.get("user-agent").startswith("python-httpx")
    assert exchange.request_digest == ""
    assert before <= exchange.time <= datetime.now(UTC)


def test_a_browser_speaks_http1_to_a_server_that_does_and_keeps_its_connection(rig):
    with Origin({"/": "old"}, http2=False) as origin, rig.client(http2=True) as client:
        assert [client.get(origin.url()).http_version for _ in range(3)] == ["HTTP/1.1"] * 3
        assert origin.connections == 1


def test_an_upload_arrives_whole_and_only_its_digest_is_kept(rig, http2):
    upload = b"hunter2" + random.Random(1).randbytes(9 * 2**20)
    with Origin({"/": "thanks"}) as origin:
        assert rig.client(http2=http2).post(origin.url(), content=upload).text == "thanks"
    assert origin.requests[0].body == upload
    exchange = rig.recorded(origin.url())
    assert (exchange.method, exchange.request_digest) == ("POST", digest_of_request(KEY, upload))
    assert exchange.request_start == upload[:MAX_REQUEST_START]
    assert b"hunter2" not in pickle.dumps(redact(exchange))


def test_a_range_passes(rig, http2):
    part = Reply(b"234", "application/pdf", 206, {"content-range": "bytes 2-4/10"})
    with Origin({"/": part}) as origin:
        response = rig.client(http2=http2).get(origin.url(), headers={"range": "bytes=2-4"})
    assert (response.status_code, response.content) == (206, b"234")
    assert origin.requests[0].headers["range"] == "bytes=2-4"
    assert rig.recorded(origin.url()).status == 206


def test_an_event_arrives_before_the_stream_ends(rig, http2):
    proceed = threading.Event()
    with Origin(in_two_parts(proceed)) as origin:
        with rig.client(http2=http2).stream("GET", origin.url()) as response:
            lines = response.iter_lines()
            assert next(lines) == "first"
            proceed.set()
            assert list(lines) == ["second"]
        assert rig.recorded(origin.url()).body == b"first\nsecond\n"


@pytest.mark.parametrize("who", ["server", "browser"])
def test_an_interrupted_response_is_recorded_as_truncated(rig, http2, who):
    with Origin(in_two_parts(threading.Event())) as origin:
        with rig.client(http2=http2) as client, client.stream("GET", origin.url()) as response:
            lines = response.iter_lines()
            next(lines)
            if who == "server":
                origin.drop_connections()
                with pytest.raises(httpx.TransportError):
                    next(lines)
        exchange = rig.recorded(origin.url())
    assert (exchange.body, exchange.truncated) == (b"first\n", "disconnect")


@pytest.mark.parametrize(("excess", "truncated"), [(0, ""), (1, "length")])
def test_a_body_past_the_cap_passes_and_is_recorded_as_truncated(rig, excess, truncated):
    body = random.Random(2).randbytes(MAX_BODY_BYTES + excess)
    with Origin({"/": Reply(body, "application/zip")}, tls=False) as origin:
        assert rig.client().get(origin.url()).content == body
    exchange = rig.recorded(origin.url())
    assert (exchange.truncated, exchange.body == body[:MAX_BODY_BYTES]) == (truncated, True)


def test_the_body_of_what_the_rules_skip_is_not_kept(rig):
    rig.proxy.update(skipping("video/*"), None)
    with Origin({"/": Reply(b"frames", "video/mp4")}) as origin:
        assert rig.client().get(origin.url()).content == b"frames"
    exchange = rig.recorded(origin.url())
    assert (exchange.body, exchange.truncated) == (b"", "unspecified")


def test_nothing_that_touches_a_pause_is_recorded_and_resuming_is_immediate(rig):
    proceed = threading.Event()
    stream = in_two_parts(proceed)
    with Origin({"/before": stream, "/during": stream}) as origin, rig.client(http2=True) as client:
        with client.stream("GET", origin.url("/before")) as before:
            rig.proxy.update(RuleSet(), UNTIL_RESUMED)
            client.get(origin.url("/paused"))
            with client.stream("GET", origin.url("/during")) as during:
                rig.proxy.update(RuleSet(), None)
                proceed.set()
                assert before.read() == during.read() == b"first\nsecond\n"
        client.get(origin.url("/after"))
        assert origin.connections == 1
    rig.recorded(origin.url("/after"))
    assert [e.url for e in rig.exchanges if e.url.startswith(origin.url())] == [
        origin.url("/after")
    ]


def test_a_pause_for_a_set_time_ends_by_itself(rig):
    rig.proxy.update(RuleSet(), datetime.now(UTC) + timedelta(seconds=0.2))
    with Origin({"/": "page"}) as origin, rig.client() as client:
        eventually(lambda: client.get(origin.url()) and rig.all_of(origin.url()))


def test_validators_pass_only_if_the_archive_has_that_version(rig):
    archive = Archive(rig.home, KEY, writable=True)
    with Origin({"/a.css": versioned}) as origin, rig.client() as client:
        url = origin.url("/a.css?access_token=abcdef123456")

        def revalidate():
            rig.reset()  # so that only the archive can vouch for a copy
            return client.get(url, headers={"If-None-Match": '"v2"'}).status_code

        assert revalidate() == 200
        current = redact(rig.recorded(url))
        older_head = current.response_headers.replacing("etag", '"v1"')
        archive.add(replace(current, response_headers=older_head, time=current.time - DAY))
        assert revalidate() == 200
        rig.recorded(url)
        archive.add(current)
        assert revalidate() == 304
        assert archive.read(archive.add(redact(rig.recorded(url))).id).body == b"p{}"
    archive.close()


def test_validators_pass_while_paused(rig):
    rig.proxy.update(RuleSet(), UNTIL_RESUMED)
    with Origin({"/": versioned}) as origin:
        assert rig.client().get(origin.url(), headers={"If-None-Match": '"v2"'}).status_code == 304
