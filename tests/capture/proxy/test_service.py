"""A real browser with only the proxy."""

import asyncio
from dataclasses import replace
from datetime import timedelta

import httpx
import pytest

from backtrail.capture.proxy.service import ProxyService
from backtrail.capture.proxy.settings import PausedRequest
from backtrail.ingest.privacy.rules import Action
from backtrail.replay.matching import Matcher
from backtrail.store.exchange import Exchange
from tests.capture.extension.conftest import data, picture
from tests.support.dictionaries import DICTIONARY, packed
from tests.support.extension import served
from tests.support.origin import Origin, Reply
from tests.support.recording import Browser
from tests.support.service import eventually, found_urls, make_home, opened, traces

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


@pytest.mark.parametrize("first", ["/paused", "/login", "/form"])
def test_a_page_has_the_stylesheet_that_an_unrecorded_one_loaded_first(backtrail, tab, first):
    site = {
        first: f"{STYLED}<title>Sign in</title><input type=password><a href=/kept>On</a>",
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
        matcher, style = Matcher(backtrail.archive, visit), origin.url("/site.css")
        assert eventually(lambda: matcher.load(style, "style")).body == b"p{color:red}"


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


class Web:
    """Sites under `.localhost`, to which a browser sends the headers that it sends over HTTPS."""

    def __init__(self, backtrail, context, origin):
        self.backtrail, self.context, self.origin = backtrail, context, origin
        self.catalog = backtrail.archive.catalog

    def url(self, host, path):
        return self.origin.url(path, f"{host}.localhost")

    def open(self, host, path, html, tab=None, **headers):
        html = f"<link rel=icon href=data:,>{html}".replace("CDN", self.url("cdn", ""))
        self.origin.site[path.partition("?")[0]] = Reply(html, headers=headers)
        tab = tab or self.context.new_page()
        tab.goto(self.url(host, path))
        return tab

    def show(self, tab, name):
        show = "url => { const image = new Image(); image.src = url; return image.decode() }"
        tab.evaluate(show, self.url("cdn", f"/picture?{name}"))

    def fetch(self, tab, name):
        tab.evaluate("url => fetch(url).then(x => x.text())", self.url("cdn", f"/data?{name}"))

    def settle(self):
        """Return once all that was loaded so far has been judged."""
        url = self.url("last", f"/data?{len(self.origin.requests)}")
        httpx.get(url, proxy=self.backtrail.server.proxy_url, timeout=60)
        eventually(lambda: self.catalog.holds(url))

    def forget(self, **selection):
        self.settle()
        return Browser(self.backtrail, "proxy").forget(**selection)

    def assert_stored(self, *, pictures=(), never=()):
        self.settle()
        for name in pictures:
            assert self.catalog.holds(self.url("cdn", f"/picture?{name}")), name
        assert traces(self.backtrail.home.path, *never) == []


@pytest.fixture
def web(backtrail, tab):
    with Origin({"/picture": picture, "/data": data}, tls=False) as origin:
        yield Web(backtrail, tab.context, origin)


@pytest.fixture
def clock(backtrail, monkeypatch):
    """Moves the time that the proxy gives each request."""
    proxy, shift = backtrail.get(ProxyService).proxy, [timedelta()]
    receive = proxy._receive

    def shifted(message):
        if isinstance(message, Exchange):
            message = replace(message, time=message.time + shift[0])
        elif isinstance(message, PausedRequest):
            message = PausedRequest(replace(message.request, time=message.request.time + shift[0]))
        receive(message)

    monkeypatch.setattr(proxy, "_receive", shifted)
    return lambda **amount: shift.insert(0, timedelta(**amount))


def test_a_page_is_not_sent_compressed_against_a_dictionary(web, tab):
    web.origin.site |= {"/dictionary": DICTIONARY, "/packed": packed}
    tab.goto(web.url("app", "/dictionary"))
    tab.goto(url := web.url("app", "/packed"))
    assert eventually(lambda: found_urls(web.backtrail, "wombat")) == [url]


def test_skipped_and_paused_tabs_leave_nothing_and_their_neighbours_keep_their_pictures(web, clock):
    web.backtrail.policy.add("bank.localhost", Action.SKIP)
    bank = web.open("bank", "/balance", "<p>Balance", **{"referrer-policy": "no-referrer"})
    checkout = web.open("shop", "/checkout", "<p>Pay now")
    web.open("shop", "/teapot", "<p>A teapot<img src=CDN/picture?teapot>")
    gallery = "<p>Read on<script>photos = ['CDN/picture?beside', 'CDN/picture?back']</script>"
    article = web.open("news", "/article", gallery)
    sign_in = web.open("news", "/login", "<img src=CDN/picture?qzxlock>")
    app = web.open("app", "/login", "<p>Who goes there?")
    web.settle()
    clock(seconds=31)
    web.show(bank, "qzxcheque")
    web.fetch(checkout, "qzxcard")
    web.show(sign_in, "qzxcaptcha")
    web.show(article, "beside")
    article.goto(web.url("news", "/login"))
    article.go_back()
    web.show(article, "back")
    app.evaluate("history.pushState(null, '', '/feed'); fetch('/data?feed').then(x => x.text())")
    web.show(app, "feed")

    web.settle()
    web.backtrail.policy.pause()
    clock(hours=-1)
    paused = web.open("chat", "/room", "<p>Read in a pause")
    web.backtrail.policy.resume()
    web.fetch(paused, "qzxpolled")
    web.settle()
    clock(hours=4)
    web.fetch(checkout, "qzxwoken")
    web.assert_stored(
        pictures=["teapot", "beside", "back", "feed"],
        never=["qzxlock", "qzxcheque", "qzxcard", "qzxcaptcha", "qzxpolled", "qzxwoken"],
    )


def test_a_slow_frame_that_is_refused_for_its_content_takes_its_pictures(web):
    captcha = web.url("cdn", "/picture?qzxpuzzle")

    async def box(scope, receive, send):
        head = [(b"content-type", b"text/html; charset=utf-8")]
        await send({"type": "http.response.start", "status": 200, "headers": head})
        start = f"<title>Sign in</title><img src={captcha}>".encode()
        await send({"type": "http.response.body", "body": start, "more_body": True})
        await asyncio.to_thread(eventually, lambda: web.catalog.holds(captcha))
        await send({"type": "http.response.body", "body": b"<input type=password>"})

    web.origin.site["/box"] = box
    frame = f"<iframe src={web.url('embed', '/box')}></iframe>"
    web.open("news", "/column", f"<p>A column<img src=CDN/picture?column>{frame}")
    web.assert_stored(pictures=["column"], never=["qzxpuzzle"])


def test_what_is_forgotten_takes_all_that_is_its_own_and_no_more(web):
    code = {
        "/main.js": "import(`/chunk-${6 * 7}.js`).then(() => document.title = 'Arrived')",
        "/chunk-42.js": "export default 42",
    }
    web.origin.site |= {p: Reply(code[p], "text/javascript", headers=FOR_A_YEAR) for p in code}
    tab = web.context.new_page()
    for path in ("/qzxfirst", "/second"):
        web.open("app", path, "<p>Loading<script src=/main.js></script>", tab)
        tab.wait_for_function("document.title == 'Arrived'")
    web.forget(url=web.url("app", "/qzxfirst"))
    second = web.catalog.nearest_visit(tab.url)
    assert Matcher(web.backtrail.archive, second).load(web.url("app", "/chunk-42.js"), "script")

    web.open("blog", "/diary", "<p>Dear diary", tab, **{"referrer-policy": "same-origin"})
    web.show(tab, "qzxdrawn")
    web.fetch(tab, "qzxsent")
    web.forget(site="blog.localhost")

    web.origin.site["/comments"] = "<p>My qzxaxolotl is ill"
    web.open("news", "/story", f"<iframe src={web.url('embed', '/comments')}></iframe>", tab)
    assert [each.url for each in web.forget(query="qzxaxolotl").pages] == [tab.url]

    web.open("shop", "/", "<p>Look for anything<img src=CDN/picture?front>", tab)
    for typed in ("qzxqui", "qzxquince"):
        web.fetch(tab, f"q={typed}")
    web.open("shop", "/find?q=qzxquince", "<p>Results for qzxquince", tab)
    web.forget(query="qzxquince")

    attachment = {"content-disposition": "attachment"}
    web.origin.site["/qzxreport"] = Reply("All of qzxreport", "text/csv", headers=attachment)
    web.open("lab", "/results", "<a href=CDN/qzxreport>Report</a>", tab)
    with tab.expect_download() as download:
        tab.click("a")
    assert download.value.path().read_text() == "All of qzxreport"
    (note,) = web.forget(url=tab.url).notes
    assert web.url("cdn", "/qzxreport") in note
    never = ["qzxfirst", "qzxdrawn", "qzxsent", "qzxaxolotl", "qzxqui", "qzxreport"]
    web.assert_stored(pictures=["front"], never=never)
