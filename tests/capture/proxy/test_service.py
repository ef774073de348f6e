"""A real browser with only the proxy."""

import gzip

import httpx
import pytest
import zstandard

from backtrail.replay.matching import Matcher
from tests.support.extension import served
from tests.support.origin import Origin, Reply
from tests.support.service import eventually, found_urls, make_home, opened

FOR_A_YEAR = {"Cache-Control": "max-age=31536000, immutable"}
STYLED = "<link rel=icon href=data:,><link rel=stylesheet href=/site.css>"


@pytest.fixture(scope="module")
def backtrail(tmp_path_factory):
    with opened(make_home(tmp_path_factory.mktemp("home"))) as backtrail, served(backtrail):
        yield backtrail


@pytest.fixture
def tab(backtrail, chromium):
    proxy = {"server": backtrail.server.proxy_url, "bypass": "<-loopback>"}
    context = chromium.new_context(proxy=proxy)
    yield context.new_page()
    context.close()


@pytest.mark.parametrize("first", ["/paused", "/login"])
def test_a_page_has_the_stylesheet_that_an_unrecorded_one_loaded_first(backtrail, tab, first):
    site = {
        first: f"{STYLED}<a href=/kept>On</a>",
        "/kept": f"{STYLED}<p>Kept",
        "/site.css": Reply("p{color:red}", "text/css", headers=FOR_A_YEAR | {"ETag": '"1"'}),
    }
    with Origin(site, tls=False) as origin:
        if first == "/paused":
            backtrail.policy.pause()
        tab.goto(origin.url(first))
        backtrail.policy.resume()
        tab.click("a")
        visit = eventually(lambda: backtrail.archive.catalog.nearest_visit(origin.url("/kept")))
        matcher, style = Matcher(backtrail.archive), origin.url("/site.css")
        assert eventually(lambda: matcher.load(visit, style, "style")).body == b"p{color:red}"


def test_a_page_that_a_service_worker_fetched_is_a_visit(backtrail, tab):
    worker = "addEventListener('fetch', event => event.respondWith(fetch(event.request)))"
    site = {
        "/first": "<script>navigator.serviceWorker.register('/worker.js')</script>",
        "/worker.js": Reply(worker, "text/javascript"),
        "/second": "<p>Marmots hibernate.</p><iframe src=/frame></iframe>",
        "/frame": "<p>Marmots whistle.</p>",
    }
    with Origin(site, tls=False) as origin:
        tab.goto(origin.url("/first"))
        tab.evaluate("navigator.serviceWorker.ready.then(() => true)")
        assert tab.goto(origin.url("/second")).from_service_worker
        eventually(lambda: backtrail.archive.catalog.holds(origin.url("/frame")))
        eventually(lambda: found_urls(backtrail, "marmots") == [origin.url("/second")])


def test_a_page_is_not_sent_compressed_against_a_dictionary(backtrail):
    html = b"<title>Wombats</title><p>Wombats dig burrows.</p>"

    def answer(request):
        if "dcz" in request.headers["accept-encoding"] or "available-dictionary" in request.headers:
            dictionary = zstandard.ZstdCompressionDict(html, zstandard.DICT_TYPE_RAWCONTENT)
            body = zstandard.ZstdCompressor(dict_data=dictionary).compress(html)
            return Reply(body, headers={"Content-Encoding": "dcz"})
        return Reply(gzip.compress(html), headers={"Content-Encoding": "gzip"})

    offer = {"Accept-Encoding": "gzip, br, zstd, dcb, dcz", "Available-Dictionary": ":AAAA:"}
    with Origin({"/": answer}, tls=False) as origin:
        got = httpx.get(
            origin.url("/"), headers=offer, proxy=backtrail.server.proxy_url, timeout=60
        )
        assert got.content == html
        assert origin.requests[0].headers["accept-encoding"] == "gzip, br, zstd"
        eventually(lambda: found_urls(backtrail, "wombats") == [origin.url("/")])
