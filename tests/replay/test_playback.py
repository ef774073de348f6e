"""What a replayed page does in a real browser."""

import gzip
import hashlib
import io
from base64 import b64encode

import brotli
import pytest
import zstandard
from PIL import Image

from backtrail.store.digests import digest_of_request
from tests.support.exchanges import NOON, exchange, page, part

SITE, CDN, WIDGET = "https://www.site.test", "https://cdn.other.test:8443", "https://widget.test"
DAY = 86400


def png(width):
    picture = io.BytesIO()
    Image.new("RGB", (width, 4)).save(picture, "PNG")
    return picture.getvalue()


def digest(body):
    return digest_of_request(b"k", body.encode())


def script(url, code, **rest):
    return part(url, code, f"{SITE}/", type="text/javascript", destination="script", **rest)


def data(url, text, **rest):
    return part(url, text, f"{SITE}/", type="application/json", destination="empty", time=1, **rest)


def framed(url, html):
    return part(url, html, f"{SITE}/", type="text/html", destination="iframe")


SIGNED = f"window.signed = '{CDN}/a'.length > 0"
SIGNATURE = b64encode(hashlib.sha256(SIGNED.encode()).digest()).decode()
OPEN = {"Access-Control-Allow-Origin": "*"}
PAGE = f"""<!doctype html><html><head>
<meta http-equiv="Content-Security-Policy" content="default-src {CDN} {SITE}">
<link rel=stylesheet href="{CDN}/style.css">
<script src="{CDN}/br.js"></script><script src="//cdn.other.test:8443/zstd.js"></script>
<script src="/gzip.js"></script><script src="/cached.js"></script><script src="/moved.js"></script>
<script src="{CDN}/signed.js" integrity="sha256-{SIGNATURE}" crossorigin></script>
<script type=importmap>{{"imports": {{"bare": "https://esm.test/bare.js"}}}}</script>
<script type=module>
  import {{ value }} from "./module.js"; import bare from "bare";
  window.modules = [value, bare];
</script>
<script>
  if (top !== self) document.documentElement.hidden = true;
  window.isTop = window.top === window && parent === window;
  window.isHome = location.origin === "{SITE}";
  window.prefix = "https:" == document.location.protocol ? "https://ssl" : "http://www";
  const cdn = "{CDN}";
  window.lazy = () => import(cdn + "/lazy.js");
  window.heard = [];
  addEventListener("message", (event) => {{
    heard.push([event.origin, event.data]);
    if (event.origin !== "{WIDGET}" || event.data !== "hello") return;
    event.source.postMessage("hi", event.origin);
  }});
</script>
<style>a {{ color: green }} a:visited {{ color: red }}</style>
<body><p id=styled>Text</p><a id=unopened href=/never>Link</a>
<img id=set src=/small.png srcset="/small.png 1x, {CDN}/large.png 2x">
<picture><source srcset="/never.avif"><img id=picture src=/plain.png></picture>
<iframe id=own src=/frame.html></iframe><iframe id=widget src="{WIDGET}/"></iframe>
<iframe id=boxed sandbox src=/frame.html></iframe>
<iframe id=inline srcdoc="<img src=&quot;{CDN}/large.png&quot;>"></iframe>
"""
WIDGET_PAGE = f"""<script>
  document.cookie = "a=1; domain=widget.test; expires=" + new Date(Date.now() + 1e6).toUTCString();
  localStorage.b = 2;
  addEventListener("message", async (event) => {{
    if (event.origin !== "{SITE}") return;
    const own = await (await fetch("/own.json")).json();
    parent.postMessage([document.cookie, localStorage.b, own].join(), {{targetOrigin: "{SITE}"}});
  }});
  parent.postMessage("hello", "{SITE}");
</script>"""
RECORDING = [
    exchange(f"{SITE}/", PAGE, headers={"Content-Security-Policy": "script-src 'none'"}),
    part(
        f"{CDN}/style.css", f"#styled {{ background: url({CDN}/tile.png) }}", SITE, type="text/css"
    ),
    part(f"{CDN}/tile.png", png(3), f"{CDN}/style.css"),
    part(f"{CDN}/large.png", png(20), SITE),
    script(f"{CDN}/br.js", brotli.compress(b"var br = 1"), headers={"Content-Encoding": "br"}),
    script(
        f"{CDN}/zstd.js", zstandard.compress(b"var zs = 2"), headers={"Content-Encoding": "zstd"}
    ),
    script(f"{SITE}/gzip.js", gzip.compress(b"var gz = 3"), headers={"Content-Encoding": "gzip"}),
    script(f"{SITE}/cached.js", "var cached = 'old'", time=-9 * DAY),
    script(f"{SITE}/moved.js", "", status=302, headers={"Location": f"{CDN}/here.js"}),
    script(f"{CDN}/here.js", "var moved = true"),
    script(f"{CDN}/signed.js", SIGNED, headers=OPEN),
    script(f"{SITE}/module.js", 'export { value } from "https://modules.test/deep.js"'),
    script("https://modules.test/deep.js", "export const value = 'deep'", time=-3 * DAY),
    script("https://esm.test/bare.js", "export default 'bare'", time=-3 * DAY),
    script(f"{CDN}/mapped.js", "export default 'mapped'"),
    script(f"{CDN}/sound.js", "registerProcessor('hum', class extends AudioWorkletProcessor {})"),
    script(f"{CDN}/lazy.js", "export default 'lazy'"),
    script(
        f"{SITE}/worker.js",
        "fetch('https://api' + '.test/open').then((r) => r.json())"
        ".then((text) => postMessage([text, new Date().getUTCMonth()]))",
    ),
    framed(f"{SITE}/frame.html", "<p>Own frame<img src=/plain.png>"),
    framed(f"{WIDGET}/", WIDGET_PAGE),
    part(f"{WIDGET}/own.json", "3", f"{WIDGET}/", type="application/json", destination="empty"),
    data(f"{SITE}/feed?page=1&_=1700000000000", '"first"'),
    data(f"{SITE}/feed?page=2&_=1700000000001", '"second"'),
    data(f"{SITE}/ask", '"answer a"', method="POST", request_digest=digest("a")),
    data(f"{SITE}/ask", '"answer b"', method="POST", request_digest=digest(f"b {SITE}/")),
    data("https://api.test/open", '"open"', headers=OPEN),
    data("https://api.test/ours", '"ours"', headers={"Access-Control-Allow-Origin": SITE}),
    data("https://api.test/closed", '"closed"'),
    data(f"{SITE}/links.json", f'"{CDN}/large.png"'.replace("/", "\\/")),
    part(
        f"{SITE}/route.json", "7", f"{SITE}/route", type="text/json", destination="empty", time=99
    ),
    part(f"{SITE}/plain.png", png(10), f"{SITE}/"),
]
HELPERS = """
    window.json = (...request) => fetch(...request).then((r) => r.json(), () => "refused");
    window.width = (image) => image.decode().then(() => image.naturalWidth);
    window.added = (html) => {
        document.body.insertAdjacentHTML("beforeend", html);
        return document.body.lastElementChild;
    };
    window.hidden = ["https:", "", "cdn.other.test:8443", "large.png"].join("/");
"""


@pytest.fixture(scope="module")
def replayed(stage, chromium):
    tab = chromium.new_page()
    tab.goto(stage.viewer(stage.record(*RECORDING)))
    frame = tab.wait_for_selector("iframe").content_frame()
    frame.wait_for_function("() => window.modules && heard.length === 2")
    frame.wait_for_load_state()
    frame.evaluate(f"() => {{ {HELPERS} }}")
    yield frame
    tab.close()


BEHAVIOURS = {
    "brotli, zstd and gzip": ("[br, zs, gz]", [1, 2, 3]),
    "a script from the browser's cache": ("cached", "old"),
    "a redirected script": ("moved", True),
    "integrity": ("signed", True),
    "modules and import maps": ("modules", ["deep", "bare"]),
    "dynamic import": ("lazy().then((module) => module.default)", "lazy"),
    "css url": (
        "width(Object.assign(new Image(), "
        "{src: getComputedStyle(styled).backgroundImage.slice(5, -2)}))",
        3,
    ),
    "srcset recorded on another screen": ("width(set)", 10),  # 20 pixels at 2x
    "picture with an unrecorded source": ("width(picture)", 10),
    "frame": ("own.contentDocument.body.innerText", "Own frame"),
    "sandboxed frame": ("boxed.contentDocument.images[0].naturalWidth", 10),
    "srcdoc": ("width(inline.contentDocument.images[0])", 20),
    "messages, cookies and storage in a frame": (
        "heard",
        [[WIDGET, "hello"], [WIDGET, "a=1,2,3"]],
    ),
    "frame buster": ("[document.documentElement.hidden, isTop]", [False, True]),
    "own origin": ("isHome", True),
    "a host chosen by the page's scheme": ("prefix", "https://ssl"),
    "cache buster": ("json(`/feed?page=2&_=${Date.now()}`)", "second"),
    "another query": ("fetch('/feed?page=3').then((r) => r.status)", 404),
    "post": (
        "Promise.all([`b ${location.origin}/`, 'a'].map("
        "(body) => json('/ask', {method: 'POST', body})))",
        ["answer b", "answer a"],
    ),
    "recorded cors": (
        "Promise.all(['open', 'ours', 'closed'].map((path) => "
        "json(`https://api.test/${path}`, {headers: {'X-Own': '1'}})))",
        ["open", "ours", "refused"],
    ),
    "the scheme taken from location": ("json(location.protocol + '//api.test/open')", "open"),
    "request object": ("json(new Request('https://api.test/open'))", "open"),
    "xhr": (
        "{ const x = new XMLHttpRequest(); x.open('GET', 'https://api.test/open', false);"
        "x.send(); x.responseText }",
        '"open"',
    ),
    "worker": (
        "new Promise((done) => new Worker('/worker.js').onmessage = (event) => done(event.data))",
        ["open", NOON.month - 1],
    ),
    "a worker made from a string": (
        "new Promise((done) => Object.assign(new Worker(URL.createObjectURL(new Blob(["
        "`importScripts('${hidden.replace('large.png', 'here.js')}'); postMessage(moved)`"
        "]))), {onmessage: (event) => done(event.data), onerror: (event) => done(event.message)}))",
        True,
    ),
    "a module made from a string": (
        "window.eval('imp' + 'ort(URL.createObjectURL(new Blob([`export { default } from "
        '"${hidden.replace(`large.png`, `lazy.js`)}"`], {type: `text/javascript`})))\')'
        ".then((module) => module.default)",
        "lazy",
    ),
    "an import map that a script adds": (
        "{ const url = hidden.replace('large.png', 'mapped.js');"
        "const map = {imports: {late: url}, integrity: {[url]: `sha256-${btoa('x'.repeat(32))}`}};"
        "document.head.append(Object.assign(document.createElement('script'),"
        "{type: 'importmap', textContent: JSON.stringify(map)}));"
        "window.eval('imp' + 'ort(`late`)').then((module) => module.default) }",
        "mapped",
    ),
    "a worklet": (
        "{ const audio = new OfflineAudioContext(1, 1, 8000);"
        "audio.audioWorklet.addModule(hidden.replace('large.png', 'sound.js'))"
        ".then(() => new AudioWorkletNode(audio, 'hum').numberOfInputs) }",
        1,
    ),
    "the Cache API": (
        "caches.open('c').then(async (cache) => { const [a, b] = ['open', 'ours'].map("
        "(path) => `https://api.test/${path}`); await cache.add(a); await cache.addAll([b]);"
        "await cache.put(`${a}?own`, new Response('1'));"
        "const found = [cache.match(a), caches.match(b), cache.match(new Request(`${a}?own`))];"
        "return [...await Promise.all(found.map(async (each) => (await each)?.json())),"
        "await cache.delete(a)] })",
        ["open", "ours", 1, True],
    ),
    "a link that was never opened": (
        "{ const colour = () => getComputedStyle(unopened).color, sent = colour();"
        "added('<style></style>').textContent = 'p ~ a:visited { color: blue }';"
        "added('<style></style>').sheet.insertRule('#unopened:visited { color: pink }');"
        "Promise.resolve().then(() => [sent, colour()]) }",
        ["rgb(0, 128, 0)"] * 2,
    ),
    "integrity of a fetch": (
        f"fetch('{CDN}/signed.js', {{integrity: 'sha256-{SIGNATURE}'}}).then((r) => r.status)",
        200,
    ),
    "markup parsed by a script": (
        "new DOMParser().parseFromString(`<img src=${hidden}>`, 'text/html').images[0].src"
        ".includes('.localhost')",
        True,
    ),
    "style set in a shadow tree": (
        "{ const root = added('<div>').attachShadow({mode: 'open'}); root.innerHTML = '<p>';"
        "root.firstChild.style.background = `url(${hidden})`;"
        "Promise.resolve().then(() => root.firstChild.style.background.includes('.localhost')) }",
        True,
    ),
    "a service worker": (
        "navigator.serviceWorker.register('/worker.js').then(() => navigator.serviceWorker.ready)"
        ".then((registration) => [registration.active.state, navigator.serviceWorker.controller])",
        ["activated", None],
    ),
    "src set by a script": ("width(Object.assign(new Image(), {src: hidden}))", 20),
    "markup added by a script": ("width(added(`<img src=${hidden}>`))", 20),
    "style set by a script": (
        "{ const p = added('<p>'); p.style.background = `url(${hidden})`;"
        "Promise.resolve().then(() => p.style.background.includes('.localhost')) }",
        True,
    ),
    "an address in json, shown as text": (
        "json('/links.json').then(async (url) => { const p = added(`<p>${url}`); await 0;"
        "return [url.includes('.localhost'), p.innerText] })",
        [True, f"{CDN}/large.png"],
    ),
    "clock": (
        "[new Date().toISOString().slice(0, 13), new Date(0).getTime(),new Date() instanceof Date]",
        ["2026-03-01T12", 0, True],
    ),
    "a frame that a script fills": (
        "{ const inner = added('<iframe></iframe>').contentDocument;"
        "inner.write(`<img src=${hidden}>`); inner.close();"
        "width(inner.images[0]).then((n) => [n, typeof inner.defaultView.RTCPeerConnection]) }",
        [20, "undefined"],
    ),
    "no trace of the injected script": ("document.querySelector('[src*=backtrail]')", None),
    "pushState": (
        f"history.pushState(0, '', '{SITE}/route');"
        "json('route.json').then((n) => [n, location.pathname])",
        [7, "/route"],
    ),
}


@pytest.mark.parametrize(("expression", "expected"), BEHAVIOURS.values(), ids=BEHAVIOURS)
def test_a_recorded_site_works(replayed, expression, expected):
    assert replayed.evaluate(expression) == expected


def test_random_numbers_repeat(stage, new_site, show):
    visit = stage.record(page(new_site, ""))
    first, second = (show(visit).evaluate("[Math.random(), Math.random()]") for _ in range(2))
    assert first == second
    assert 0 < first[0] != first[1] < 1


def test_a_picture_from_a_denser_screen_has_its_size_before_it_is_cached(stage, new_site, show):
    # In a template, so that nothing has fetched it by the time that the browser chooses a size.
    markup = "<template><img src=/small.png srcset='/small.png 1x, /large.png 2x'></template>"
    large = part(f"{new_site.rstrip('/')}/large.png", png(20), new_site)
    frame = show(stage.record(page(new_site, "", markup=markup), large))
    width = frame.evaluate(
        """() => {
            document.body.append(document.querySelector("template").content);
            return document.images[0].decode().then(() => document.images[0].naturalWidth);
        }"""
    )
    assert width == 10


def test_any_origin_replays(stage, show):
    long = ".".join(["a" * 60] * 4) + ".test"
    origins = [f"https://{long}", "http://[2001:db8::1]:8080", "https://xn--strae-oqa.test"]
    origins += ["http://192.0.2.7:81", "https://under_score.test.", "https://[::]"]
    markup = "".join(f"<img src='{origin}/a.png'>" for origin in origins)
    pictures = [part(f"{origin}/a.png", png(5), f"{origins[0]}/") for origin in origins]
    frame = show(stage.record(page(f"{origins[0]}/", "", markup=markup), *pictures))
    widths = frame.evaluate(
        """(origins) => {
            const made = origins.map((at) => Object.assign(new Image(), {src: `${at}/a.png`}));
            return Promise.all([...document.images, ...made].map(
                (image) => image.decode().then(() => image.naturalWidth, () => image.src)));
        }""",
        origins,
    )
    assert widths == [5] * 12


@pytest.mark.parametrize(
    ("text", "encoding", "declaration", "content_type"),
    [
        ("日本語の表示", "shift_jis", "<meta charset=shift_jis>", "text/html"),
        ("Привет", "cp1251", "", "text/html; charset=windows-1251"),
        ("Grüße", "utf-8", "", "text/html"),
        ("Grüße", "utf-8-sig", "<meta charset=latin1>", "text/html"),
        ("Grüße", "utf-16", "", "text/html"),
    ],
)
def test_character_sets(stage, new_site, show, text, encoding, declaration, content_type):
    html = f"<!doctype html>{declaration}<p>{text}</p><script src=/a.js></script>"
    code = part(f"{new_site}/a.js", f"var text = '{text}'".encode(encoding), new_site, type="")
    frame = show(stage.record(exchange(new_site, html.encode(encoding), type=content_type), code))
    shown = frame.evaluate("[document.body.innerText, text, document.compatMode]")
    assert shown == [text, text, "CSS1Compat"]


def test_xhtml_stays_well_formed(stage, new_site, show):
    xhtml = (
        '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><head><title>t</title>'
        f'<script src="{new_site}/a.js?a=1&amp;b=2"/></head><body><p>Strict</p></body></html>'
    )
    frame = show(stage.record(exchange(new_site, xhtml, type="application/xhtml+xml")))
    assert frame.evaluate("[document.body.innerText, new Date().getMonth()]") == ["Strict", 2]


def test_plain_text_stays_text(stage, new_site, show):
    text = "\n<script>document.write('ran')</script>\n  café"
    notes = exchange(new_site, text.encode("latin-1"), type="text/plain; charset=latin1")
    assert show(stage.record(notes)).text_content("pre") == text


def test_a_pdf_opens_in_the_browsers_own_viewer(stage, new_site, new_tab):
    document = io.BytesIO()
    Image.new("RGB", (9, 9)).save(document, "PDF")
    download = {"Content-Disposition": "attachment"}
    pdf = exchange(
        f"{new_site}/a.pdf", document.getvalue(), type="application/pdf", headers=download
    )
    new_tab.goto(stage.viewer(stage.record(pdf)))
    frame = new_tab.wait_for_selector("iframe").content_frame()
    frame.wait_for_function("() => document.contentType === 'application/pdf'")
    assert new_tab.get_attribute("iframe", "sandbox") is None


def test_a_page_under_a_pdfs_label_cannot_run_outside_the_sandbox(stage, new_site):
    visit = stage.record(exchange(new_site, "<script>1</script>", type="application/pdf"))
    headers = stage.ask(visit, visit.url, "iframe").headers
    assert headers["content-type"] == "application/pdf"
    assert headers["x-content-type-options"] == "nosniff"
