import asyncio
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.capture.fetcher import client
from backtrail.capture.fetcher.client import Fetcher, Request
from backtrail.capture.fetcher.errors import (
    FetchError,
    SkippedError,
    TooLargeError,
    TransientError,
)
from backtrail.capture.fetcher.network import Network, NetworkConfig, is_public
from backtrail.capture.fetcher.pages import fetch_without_browser
from backtrail.capture.fetcher.throttle import REQUESTS_AT_ONCE, retry_time
from backtrail.errors import BacktrailError
from backtrail.ingest.privacy import schema as rules_schema
from backtrail.ingest.privacy.policy import Policy
from backtrail.ingest.privacy.rules import Action
from backtrail.store.exchange import Headers
from backtrail.store.settings import open_settings
from tests.support.exchanges import NOON, at
from tests.support.fetching import (
    PUBLIC,
    RawServer,
    raw_reply,
    redirect,
    targets,
    without_proxies,
)
from tests.support.origin import Origin, Reply, write_origin_ca
from tests.support.service import eventually


@pytest.fixture
def policy(tmp_path):
    with closing(open_settings(tmp_path / "settings", [rules_schema.SCHEMA])) as settings:
        yield Policy(settings)


@pytest.fixture
def fetch(policy, monkeypatch):
    """Fetches addresses in turn with one fetcher. Gives the last one's result."""
    without_proxies(monkeypatch)

    async def run(urls, gate, network_config):
        usual = {"loopback_only": True, "is_public": lambda address: address == PUBLIC}
        fetcher = Fetcher(policy, gate, Network(NetworkConfig(**usual | network_config)))
        try:
            return [
                await fetch_without_browser(fetcher, Request(url), lambda _: False) for url in urls
            ][-1]
        finally:
            await fetcher.network.close()

    return lambda *urls, gate=lambda *_: "", **network_config: asyncio.run(
        run(urls, gate, network_config)
    )


def test_a_page_comes_with_its_redirects_and_resources_and_no_cookie(fetch):
    site = {
        "/old": Reply("", status=301, headers={"Location": "/a;b?c=ü".encode().decode("latin-1")}),
        "/a;b": Reply(
            "<link rel=stylesheet href=s.css><img src=gone.png><iframe src=f></iframe>"
            "<video src=film.mp4></video><img src=/logout>",
            headers={"Set-Cookie": "id=1"},
        ),
        "/s.css": Reply("@import 't.css';", "text/css"),
        "/t.css": Reply("@import 's.css'; a { background: url(moved.png) }", "text/css"),
        "/moved.png": redirect("/b.png"),
        "/b.png": Reply(b"png", "image/png"),
        "/f": "<img src=b.png?framed>",
    }
    with Origin(site, tls=False) as origin:
        result = fetch(origin.url("/old#top"))
    assert [each.status for each in result.redirects] == [301]
    assert result.document.url.endswith("/a;b?c=%C3%BC")
    assert (result.document.ip, result.document.source) == ("127.0.0.1", "fetched")
    loaded = sorted(each.url.rpartition("/")[2] for each in result.resources)
    assert loaded == ["b.png", "b.png?framed", "f", "moved.png", "s.css", "t.css"]
    assert not {"/film.mp4", "/logout"} & set(targets(origin))
    assert not any("cookie" in each.headers for each in origin.requests)


def test_a_rule_is_asked_before_each_request(fetch, policy):
    policy.add("127.0.0.1/private", Action.SKIP)
    site = {"/": "<img src=/private/a.png>", "/in": redirect("/login"), "/out": redirect("/logout")}
    with Origin(site, tls=False) as origin:
        fetch(origin.url("/"))
        for path, reason in (("/private", "your rule"), ("/in", "sign-in"), ("/out", "would act")):
            with pytest.raises(SkippedError, match=reason):
                fetch(origin.url(path))
    assert targets(origin) == ["/", "/in", "/out"]


def test_nothing_public_leads_to_a_private_address(fetch):
    async def look_up(host):
        return ["127.0.0.1"] if host == "inside.localhost" else [host]

    with RawServer({}, "127.0.0.1") as private, RawServer({}) as public:
        secret, named = private.url("/secret"), private.url("/secret", "inside.localhost")
        public.replies |= {
            "/direct": raw_reply(status=302, Location=secret),
            "/named": raw_reply(status=302, Location=named),
            "/": raw_reply(f"<img src={secret}><img src=/direct><iframe src={named}></iframe>"),
            "/s.css": raw_reply(f"a {{ background: url({secret}) }}", content_type="text/css"),
        }
        private.replies |= {
            "/": raw_reply(f"<link rel=stylesheet href={public.url('/s.css')}><img src=/own>"),
            "/out": raw_reply(status=302, Location=public.url("/direct")),
        }
        for url in (public.url("/direct"), public.url("/named"), private.url("/out")):
            with pytest.raises(FetchError, match="public address to a private"):
                fetch(url, look_up=look_up)
        fetch(public.url("/"), private.url("/"), look_up=look_up)
    assert private.targets == ["/out", "/", "/own"]
    assert "/s.css" in public.targets


def test_a_name_that_turns_private_is_not_dialled(fetch):
    responses = iter([[PUBLIC], ["127.0.0.1"]])

    async def look_up(_):
        return next(responses)

    public = RawServer({"/": raw_reply(status=302, Location="/again")})
    with public, pytest.raises(FetchError, match="public address to a private"):
        fetch(public.url("/", "turncoat.localhost"), look_up=look_up)


def test_an_open_connection_to_a_private_address_is_not_lent(fetch):
    with Origin({"/": "Inside"}, tls=False) as private, RawServer({}) as public:
        public.replies["/"] = raw_reply(f"<img src={private.url('/secret')}>")
        fetch(private.url("/"), public.url("/"))
    assert targets(private) == ["/"]


def test_which_addresses_are_public():
    private = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.0.9 192.168.1.9 224.0.0.1 :: ::1"
    private += " fe80::1%1 fd00::1 fec0::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::"
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["93.184.215.14", "2606:2800::1", "64:ff9b::5db8:d70e"]))


def test_loopback_only_does_not_even_look_a_name_up(fetch):
    async def look_up(_):
        raise AssertionError

    with pytest.raises(FetchError, match="loopback_only"):
        fetch("https://a.example/", look_up=look_up)


def test_whom_it_trusts(fetch, tmp_path, monkeypatch):
    authority = str(write_origin_ca(tmp_path))
    with Origin({"/": "Hello"}) as origin:
        with pytest.raises(TransientError, match="certificate is not trusted"):
            fetch(origin.url())
        with pytest.raises(TransientError, match="certificate is not trusted"):
            fetch(origin.url(host="other.localhost"), upstream_ca=authority)
        with pytest.raises(BacktrailError, match="not a readable PEM"):
            fetch(origin.url(), upstream_ca=str(tmp_path / "missing"))
        assert fetch(origin.url(), upstream_ca=authority).document.body == b"Hello"
        monkeypatch.setenv("SSL_CERT_FILE", authority)
        assert fetch(origin.url()).document.body == b"Hello"


def test_the_environments_proxy_is_used_unless_it_is_our_own(fetch, monkeypatch):
    with RawServer({}, "127.0.0.1") as proxy, RawServer({"/": raw_reply("Direct")}) as public:
        proxy.replies[public.url()] = raw_reply("Relayed")
        proxy.replies[public.url("/in")] = raw_reply(status=302, Location=proxy.url("/secret"))
        monkeypatch.setenv("http_proxy", proxy.url(""))
        assert fetch(public.url()).document.body == b"Relayed"
        assert fetch(public.url(), own_proxy_port=proxy.port).document.body == b"Direct"
        with pytest.raises(FetchError, match="public address to a private"):
            fetch(public.url("/in"))


def test_spam_is_closed_before_its_body(fetch):
    sent, ended, asked = [], threading.Event(), []

    def flood():
        try:
            yield b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nServer: parked\r\n\r\n"
            for _ in range(200):
                sent.append(2**20)
                yield bytes(2**20)
        finally:
            ended.set()

    def gate(url, ip, headers):
        asked.append((url, ip, headers.get("server")))
        return "its headers"

    with RawServer({"/": flood}) as server:
        with pytest.raises(SkippedError, match="refused as spam: its headers"):
            fetch(server.url(), gate=gate)
        eventually(ended.is_set)
    assert asked == [(server.url(), PUBLIC, "parked")]
    assert sum(sent) < 20 * 2**20


@pytest.mark.parametrize(
    ("reply", "kind", "message"),
    [
        (raw_reply("Gone", 410), FetchError, "410 Gone"),
        (raw_reply("Oops", 502), TransientError, "502 Bad Gateway"),
        (raw_reply(status=302, Location="/"), FetchError, "more than 10 times"),
        (raw_reply(status=302, Location="file:///etc/hosts"), FetchError, "not a web address"),
        (raw_reply("Half of it")[:-5], TransientError, "broke off"),
        (b"SSH-2.0\r\n\r\n", TransientError, "did not speak HTTP"),
        (raw_reply(**{"Content-Length": 10**12}), TooLargeError, "larger than"),
        (b"HTTP/1.1 200 OK\r\n\r\n" + bytes(5000), TooLargeError, "larger than"),
        (raw_reply(**{"Content-Length": "9" * 5000}), TransientError, "did not speak HTTP"),
        (raw_reply(content_type="video/mp4"), SkippedError, "audio or video"),
    ],
    ids=range(10),
)
def test_failures_say_why_and_whether_they_may_pass(fetch, monkeypatch, reply, kind, message):
    monkeypatch.setattr(client, "MAX_BODY_BYTES", 4000)
    with RawServer({"/": reply}) as server, pytest.raises(FetchError, match=message) as raised:
        fetch(server.url())
    assert raised.type is kind


def test_a_server_that_drips_runs_out_of_time(fetch, monkeypatch):
    def drip():
        yield b"HTTP/1.1 200 OK\r\n\r\n"
        while not over.wait(0.02):
            yield b"."

    over = threading.Event()
    monkeypatch.setattr(client, "TIME_LIMIT", 0.3)
    with RawServer({"/": drip}) as server, pytest.raises(TransientError, match="took over"):
        fetch(server.url())
    over.set()


def test_retry_after_is_waited_for_or_reported(fetch):
    times = []

    def busy_once(_):
        times.append(datetime.now(UTC))
        return "Hello" if times[1:] else Reply(status=429, headers={"Retry-After": "1"})

    site = {"/": busy_once, "/long": Reply(status=503, headers={"Retry-After": "3600"})}
    with Origin(site, tls=False) as origin:
        assert fetch(origin.url()).document.body == b"Hello"
        with pytest.raises(TransientError, match="come back later") as raised:
            fetch(origin.url("/long"))
    assert times[1] - times[0] >= timedelta(seconds=1)
    assert raised.value.not_before >= times[1] + timedelta(hours=1)
    assert targets(origin) == ["/", "/", "/long"]


def test_a_retry_date_is_read_by_the_servers_clock():
    dates = {
        "Date": "Mon, 01 Jan 2001 00:00:00 GMT",
        "Retry-After": "Mon, 01 Jan 2001 00:00:30 GMT",
    }
    assert retry_time(Headers(dates.items()), NOON) == at(30)
    dates = {"Date": "01 Jan 9999 00:00:00 GMT", "Retry-After": "01 Jan 2001 00:00:00 GMT"}
    assert retry_time(Headers(dates.items()), NOON) == NOON


@given(st.text() | st.integers().map(str) | st.datetimes().map("{:%a, %d %b %Y %T}".format))
def test_any_retry_after_is_bounded(value):
    time = retry_time(Headers([("Retry-After", value)]), NOON)
    assert time is None or time <= NOON + timedelta(days=7)


def test_a_host_gets_only_a_few_requests_at_once(fetch):
    crowd, sizes = threading.Condition(), [0]

    def image():
        with crowd:
            sizes.append(sizes[-1] + 1)
            crowd.notify_all()
            crowd.wait_for(lambda: max(sizes) >= REQUESTS_AT_ONCE, 30)
            crowd.wait(0.05)  # room for one too many
            sizes.append(sizes[-1] - 1)
        yield raw_reply("png", content_type="image/png")

    images = {f"/{number}.png": image for number in range(12)}
    page = raw_reply("".join(f"<img src={path}>" for path in images))
    with RawServer(images | {"/": page}) as server:
        assert len(fetch(server.url()).resources) == 12
    assert max(sizes) == REQUESTS_AT_ONCE
