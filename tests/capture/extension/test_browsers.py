"""Real Chromium and Firefox, with only the extension: what is recorded, and what never is."""

import random
from dataclasses import replace
from datetime import datetime, timedelta
from types import SimpleNamespace

from playwright.sync_api import expect

from backtrail.capture.extension import late_captures, routes
from backtrail.capture.extension.service import Extension
from backtrail.ingest.events import read_head, read_navigation
from backtrail.ingest.privacy.rules import Action
from backtrail.spam.gate import MARKED, SUSPECTED
from backtrail.spam.service import Spam
from tests.capture.extension.conftest import picture
from tests.page.test_pdf import make_pdf
from tests.support.dictionaries import DICTIONARY, packed
from tests.support.origin import Origin, Reply, write_origin_ca
from tests.support.remote import remote_browser
from tests.support.service import Service, eventually, found_urls, traces
from tests.support.spam import PARKER, gate_against

CACHED = {"cache-control": "max-age=9999"}
SIGN_IN = "<h1>Sign in</h1><input type=password>"
GALLERY = """<link rel=stylesheet href=/own.css><link rel=stylesheet href=CDN/far.css>
<h1>The {name} gallery</h1><h2>Lettering</h2><h3>Imported</h3>
<img id=own src=/picture?own> <img id=far src=CDN/picture?far> <img id=late>
<div id=host></div><canvas width=20 height=20></canvas>
<iframe id=embedded src="{frame}"></iframe>
<iframe id=written srcdoc="<p>Written in place</p><img src=/picture?written>"></iframe>
<script src=CDN/gallery.js></script>"""
GALLERY_SCRIPT = """
document.querySelector('#host').attachShadow({mode: 'closed'}).innerHTML =
    '<p style="height: 33px; margin: 0">Hidden among the ' + 'penumbra</p>';
const brush = document.querySelector('canvas').getContext('2d');
brush.fillStyle = '#f00';
brush.fillRect(0, 0, 20, 20);
fetch('/data?gallery').then(answer => answer.json()).then(([text]) => window.fetched = text);
window.showLate = () => document.querySelector('#late').src = 'CDN/picture?late';
"""
GALLERY_FILES = [
    "own.css",
    "far.css",
    "deep.css",
    "/font",
    "?own",
    "?far",
    "?back",
    "?framed",
    "?written",
]


def css(text):
    return Reply(text, "text/css", headers=CACHED)


def script(text):
    return Reply(text, "text/javascript", headers=CACHED)


def assert_shown(image):
    expect(image).to_have_js_property("naturalWidth", 9)


def assert_left_out(reading, *markers):
    reading.settle()
    assert traces(reading.backtrail.home.path, *markers) == []


def test_pages_in_several_tabs_beside_a_skipped_one_are_found_and_replayed_whole(reading):
    browser, publish = reading.browser, reading.publish
    publish("news", "/own.css", css("h1 { color: rgb(1, 2, 3) }"))
    publish("cdn", "/deep.css", css("h3 { color: rgb(4, 5, 6) }"))
    far = """@import "deep.css"; @font-face { font-family: Far; src: url(font?far) }
        @font-face { font-family: Unused; src: url(font?unused) }
        h2 { font-family: Far; background: url(picture?back) }"""
    publish("cdn", "/far.css", css(far))
    publish("cdn", "/gallery.js", script(GALLERY_SCRIPT.replace("CDN", reading.url("cdn", ""))))
    frame = publish("embed", "/frame", "<p>Inside the frame</p><img src=CDN/picture?framed>")
    names = ("marzipan", "nougat", "praline")
    urls = [publish("news", f"/{n}", GALLERY.format(name=n, frame=frame)) for n in names]
    reading.backtrail.policy.add("bank.localhost", Action.SKIP)
    bank = publish(
        "bank",
        "/balance",
        "<p>qzxbalance</p><img src=CDN/picture?qzxcheque>",
        **{"referrer-policy": "no-referrer"},
    )

    first, bank_tab = browser.open(urls[0]), browser.open(bank)
    browser.open(urls[1], active=False)
    reading.visit(urls[0], using=GALLERY_FILES)
    browser.run(bank_tab, f"new Image().src = '{reading.url('cdn', '/picture?qzxlater')}'")
    browser.run(first, "showLate()")
    reading.visit(urls[0], using=["?late"])
    browser.go(first, urls[2])  # all of whose files the browser now has in memory
    visits = [reading.visit(url, using=GALLERY_FILES) for url in urls]
    assert_left_out(reading, "qzxbalance", "qzxcheque", "qzxlater", "/balance")
    assert reading.requests_for("/picture?qzxlater")
    assert not reading.requests_for("/font?unused")
    browser.close_tabs()

    assert eventually(lambda: len(found_urls(reading.backtrail, "penumbra")) == 3)
    for name, url, visit in zip(names, urls, visits, strict=True):
        assert found_urls(reading.backtrail, name) == [url]
        assert reading.archive.catalog.visits_of(url) == [visit]
        with reading.replay(visit) as page:
            expect(page.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
            expect(page.locator("h3")).to_have_css("color", "rgb(4, 5, 6)")
            expect(page.locator("#host")).to_have_css("height", "33px")
            expect(page.frame_locator("#embedded").locator("p")).to_have_text("Inside the frame")
            for image in ("#own", "#far"):
                assert_shown(page.locator(image))
            for inner in ("#embedded", "#written"):
                assert_shown(page.frame_locator(inner).locator("img"))
            body = page.locator("body")
            assert body.evaluate("async () => (await document.fonts.load('1em Far')).length") == 1
            if not reading.has_scripts:
                assert "data:image/webp" in page.locator("canvas").get_attribute("style")
                if url == urls[0]:
                    assert_shown(page.locator("#late"))
            elif url == urls[2]:  # a new tab's uncached data can outrun Chromium's debugger
                eventually(lambda body=body: body.evaluate("window.fetched") == "/data?gallery")


def test_a_link_that_opens_a_new_tab_is_recorded_with_its_opener_and_no_cookie(reading):
    key = "qzx7Kp2mVb9Lw4Rt8Nc1"
    reading.publish("news", "/beside.js", script("document.title = 'It ' + 'ran'"))
    beside = reading.publish(
        "news",
        "/beside",
        f"<p>Next door to {key}</p><img src=CDN/picture?beside><script src=/beside.js></script>",
    )
    cookie = {"set-cookie": f"session={key}; HttpOnly; Path=/beside"}
    url = reading.publish("news", "/opener", "<p>The page with a link</p>", **cookie)
    tab = reading.browser.open(url)
    opener = read_navigation(reading.archive, reading.visit(url).id)
    reading.browser.run(tab, f"void open('{beside}', '_blank', 'noopener')")
    visit = reading.visit(beside, using=["?beside", *["beside.js"] * reading.has_scripts])
    navigation = read_navigation(reading.archive, visit.id)
    assert navigation.opener == opener.tab != navigation.tab
    stored = reading.archive.read(visit.id)
    assert (stored.event is None) == reading.has_scripts
    assert stored.request_headers.get("referer") == url
    assert b"Next door to" in stored.body
    assert traces(reading.backtrail.home.path, key) == []


def test_back_reload_and_a_service_worker_each_make_a_visit(reading):
    browser = reading.browser
    worker = """oninstall = () => skipWaiting();
        onactivate = event => event.waitUntil(clients.claim());
        const page = '<p>Served by the ' + 'dumbwaiter</p><img src=/picture?offline>';
        onfetch = event => event.respondWith(event.request.url.endsWith('/offline')
            ? new Response(page, {headers: {'content-type': 'text/html'}})
            : fetch(event.request));"""
    reading.publish("worker", "/worker.js", script(worker))
    start = reading.publish(
        "worker",
        "/start",
        """<p>Where it all begins</p><img src=CDN/picture?start>
        <script>navigator.serviceWorker.register('/worker.js')</script>""",
        via="Lighthouse/2",
    )
    tab = browser.open(start)
    first = reading.visit(start, using=["?start"])
    assert read_head(reading.archive, first.id).response_headers.get("via") == "Lighthouse/2"
    eventually(lambda: browser.run(tab, "Boolean(navigator.serviceWorker.controller)"))
    offline = reading.url("worker", "/offline")
    browser.go(tab, offline)
    visits = [reading.visit(offline, using=["?offline"])]
    browser.run(tab, "history.back()")
    visits.append(reading.visit(start, 1, using=["?start"]))
    browser.do("reload", tab)
    visits.append(reading.visit(start, 2, using=["?start"]))
    navigations = [read_navigation(reading.archive, visit.id) for visit in visits]
    assert [each.transition for each in navigations[1:]] == ["back_forward", "reload"]
    assert len({each.tab for each in navigations}) == 1
    assert eventually(lambda: found_urls(reading.backtrail, "dumbwaiter")) == [offline]


def test_a_page_that_the_server_says_is_unchanged_is_recorded_like_any(reading):
    def unchanged(request):
        status = 304 if "if-none-match" in request.headers else 200
        return Reply(
            "<p>Just as it was</p>" * (status == 200), status=status, headers={"etag": '"1"'}
        )

    tab = reading.browser.open(url := reading.publish("app", "/same", unchanged))
    reading.browser.do("reload", tab)
    eventually(lambda: len(reading.requests_for("/same")) == 2)
    reading.browser.loaded(tab, url)
    visits = reading.archive.catalog.visits_of

    def reloaded():
        navigations = {v.id: read_navigation(reading.archive, v.id) for v in visits(url)}
        return [key for key, each in navigations.items() if each and each.transition == "reload"]

    stored = reading.archive.read(eventually(reloaded)[0])
    assert (stored.event is None, b"Just as it was" in stored.body) == (reading.has_scripts, True)


def test_files_in_tabs_are_pages_and_no_request_with_an_effect_is_repeated(reading):
    browser, once = reading.browser, {"cache-control": "no-store"}
    files = {
        "astrolabe": Reply(make_pdf("The astrolabe explained"), "application/pdf"),
        "sextant": Reply("A sextant, für Anfänger", "text/plain; charset=utf-8", headers=once),
        "octant": Reply('{"instrument": "octant"}', "application/json", headers=once),
        "voucher": Reply(make_pdf("A voucher for one use"), "application/pdf", headers=once),
    }
    urls = {word: reading.publish("shop", f"/{word}", reply) for word, reply in files.items()}
    for url in urls.values():
        browser.go(browser.open(reading.publish("shop", "/list", "<p>Some files</p>")), url)
    reading.publish("shop", "/count", Reply(b"", "image/gif", headers=once))
    ordered = reading.publish("shop", "/ordered", "<p>Thanks for the order</p><img src=/count>")
    form = reading.publish("shop", "/form", "<form method=post action=/ordered></form>")
    browser.run(browser.open(form), "document.forms[0].submit()")
    reading.visit(ordered)
    for word in [*files][: 4 if reading.has_scripts else 3]:
        assert eventually(lambda word=word: found_urls(reading.backtrail, word)) == [urls[word]]
    assert "für".encode() in reading.archive.read(reading.visit(urls["sextant"]).id).body
    reading.settle()
    for target in ("/sextant", "/octant", "/voucher", "/ordered", "/count"):
        assert len(reading.requests_for(target)) == 1, target


def test_forgetting_a_page_takes_all_that_is_its_own_and_leaves_its_neighbour_whole(reading):
    browser = reading.browser
    reading.publish(
        "cdn", "/chunk.js", script("document.querySelector('main').textContent = 'Arrived'")
    )
    loader = """<main>Loading…</main><img src=CDN/picture?shared><script>document.head.append(
        Object.assign(document.createElement('script'), {src: 'CDN/chunk' + '.js'}))</script>"""
    own = "<script>fetch('CDN/data?qzx' + 'suggest')</script><img src=CDN/picture?qzxportrait>"
    headers = {"referrer-policy": "same-origin"}
    first = reading.publish("app", "/one", f"<p>The qzxfirst page</p>{loader}{own}", **headers)
    second = reading.publish("app", "/two", f"<p>The second page</p>{loader}")
    tab = reading.open_watched(first)
    scripts = ["chunk.js"] * reading.has_scripts
    reading.visit(first, using=["qzxportrait", *scripts, *["qzxsuggest"] * reading.has_scripts])
    browser.go(tab, second)
    visit = reading.visit(second, using=["?shared", *scripts])
    reading.forget(url=first)
    assert_left_out(reading, "qzxfirst", "qzxsuggest", "qzxportrait")
    with reading.replay(visit) as page:
        expect(page.locator("main")).to_have_text("Arrived")
        assert_shown(page.locator("img"))


def test_a_site_words_and_a_download_are_forgotten_with_all_that_they_loaded(reading):
    browser, publish = reading.browser, reading.publish
    late = (
        "<script>new Image().src = 'CDN/picture?qzx' + 'drawn'; fetch('CDN/data?qzxsent')</script>"
    )
    diary = publish(
        "diary", "/diary", f"<p>Dear diary</p>{late}", **{"referrer-policy": "same-origin"}
    )
    frame = publish("embed", "/comments", "<p>My qzxaxolotl is ill</p>")
    story = publish("news", "/story", f"<p>A story with comments</p><iframe src={frame}></iframe>")
    front = publish("shop", "/front", "<p>Look for anything</p><img src=CDN/picture?front>")
    results = publish("shop", "/find?q=qzxquince", "<p>Results for qzxquince</p>")
    attachment = {"content-disposition": "attachment; filename=report.txt"}
    file = publish("cdn", "/qzxreport", Reply("All of qzxreport", "text/plain", headers=attachment))
    lab = publish("app", "/lab", f"<p>Your results are ready</p><a href={file}>Report</a>")

    reading.open_watched(diary)
    reading.visit(diary, using=["qzxsent"] * reading.has_scripts)
    browser.open(story)
    reading.visit(story, using=["/comments"])
    tab = browser.open(front)
    browser.run(tab, "fetch('/data?q=qzxqui').then(() => fetch('/data?q=qzxquince')).then(() => 1)")
    kept = reading.visit(front, using=["?front", *["q=qzxquince"] * reading.has_scripts])
    browser.go(tab, results)
    reading.visit(results)
    browser.go(tab, lab)
    reading.visit(lab)
    browser.run(tab, "document.links[0].click()")
    eventually(lambda: reading.requests_for("/qzxreport"))
    reading.settle()
    assert not reading.archive.catalog.holds(file)  # the browser's own folder has it

    reading.forget(site="diary.localhost")
    reading.forget(query="qzxaxolotl")
    reading.forget(query="qzxquince")
    reading.forget(url=lab)
    assert reading.archive.catalog.visits_of(story) == []
    assert_left_out(reading, "qzxdrawn", "qzxsent", "qzxaxolotl", "qzxqui", "qzxreport")
    assert any("?front" in url for url in reading.files_of(kept))


def test_a_page_that_came_packed_against_a_dictionary_is_found(reading):
    first = reading.publish("app", "/dictionary", DICTIONARY)
    tab = reading.browser.open(first)
    reading.visit(first)
    url = reading.publish("app", "/packed", packed)
    reading.browser.go(tab, url)
    assert eventually(lambda: found_urls(reading.backtrail, "wombat")) == [url]


def test_skipped_pages_of_a_site_take_nothing_from_its_others_and_leave_nothing(reading):
    browser, cdn = reading.browser, reading.url("cdn", "")
    checkout = browser.open(reading.publish("shop", "/checkout", "<p>Pay qzxtotal now</p>"))
    login = reading.publish(
        "shop",
        "/login",
        """<main><p>Who goes there, qzxwho?</p><img src=CDN/picture?qzxlock></main><script>
        window.enter = (path, html) => {
            history.pushState(null, '', path);
            document.querySelector('main').innerHTML = html;
        }</script>""",
    )
    product = reading.publish(
        "shop", "/teapot", "<p>A teapot for two</p><img src=CDN/picture?teapot>"
    )
    app, tab = browser.open(login), browser.open(product)
    browser.run(checkout, f"fetch('{cdn}/data?qzxcard').then(() => 1)")
    reading.visit(product, using=["?teapot"])
    browser.go(tab, login)
    browser.run(tab, "history.back()")
    again = reading.visit(product, 1, using=["?teapot"])

    browser.do("update", app, {"active": True})
    browser.run(
        app, f"enter('/feed', '<p>News of the day for you</p><img src={cdn}/picture?feed>')"
    )
    feed = reading.visit(reading.url("shop", "/feed"), using=["?feed"])
    assert read_navigation(reading.archive, feed.id).is_route
    # As apps do: the data first, and then the address.
    basket = "enter('/checkout', '<p>All of your qzx' + 'basket</p>')"
    browser.run(
        app, f"fetch('{cdn}/data?qzxsaved').then(answer => answer.text()).then(() => {basket})"
    )
    for visit in (again, feed):
        with reading.replay(visit) as page:
            assert_shown(page.locator("img"))
    assert_left_out(reading, "qzxtotal", "qzxcard", "qzxwho", "qzxlock", "qzxsaved", "qzxbasket")


def test_a_refused_frame_leaves_nothing_of_what_it_loads_and_takes_nothing_else(reading):
    """By a rule, as served, or once scripts have drawn it: while Backtrail is down, and after."""
    browser, publish = reading.browser, reading.publish
    reading.backtrail.policy.add("bank.localhost", Action.SKIP)
    publish("cdn", "/qzxinside.js", script("fetch('/data?qzxinside-worker')"))
    publish("cdn", "/qzxinside.css", css("p { background: url(picture?qzxinside-style) }"))
    nested = publish("app", "/nested", "<p>A qzxinside</p><img src=CDN/picture?qzxinside-nested>")
    parts = f"""<p>Wait for qzxinside</p><img src=CDN/picture?logo><iframe src={nested}></iframe>
        <img src=CDN/picture?qzxinside-own><link rel=stylesheet href=CDN/qzxinside.css>
        <script>fetch('CDN/data?qzxinside-data'); new Worker('/qzxinside.js');
        history.replaceState(0, '', location.pathname + '/start');
        onmessage = () => document.body.innerHTML = '{SIGN_IN}'</script>"""
    frames = [
        publish("bank", "/till", parts),
        publish("embed", "/served", f"{SIGN_IN}{parts}"),
        publish("cdn", "/drawn", parts),
        publish("embed", "/kept", "<p>Comments on it</p><img src=CDN/picture?logo>"),
    ]
    page = f"""<p>A column to read</p>{"".join(f"<iframe src={x}></iframe>" for x in frames)}
        <iframe srcdoc="<p>A written note</p><img src=/picture?note>"></iframe><iframe></iframe>
        <script>frames[5].document.write('<img src=/picture?qzx' + 'inside-written>');
        frames[5].document.close()</script>"""
    url, door = publish("news", "/column", page), publish("news", "/door", "<p>Come in</p>")
    tab = browser.open(door)
    with reading.delayed() as waiting:
        browser.go(tab, url)
        eventually(lambda: "inside-written" in repr([m for m in waiting if m.kind == "files"]))
        browser.run(tab, f"frames[5].document.body.innerHTML = '{SIGN_IN}'")
        eventually(lambda: '<body><h1>Sign in</h1><input type="password"></body>' in repr(waiting))
    drawn = ["-own", "-nested", "-style", *["-data", "-worker"] * reading.has_scripts]
    visit = reading.visit(url, using=["?logo", "?note", *drawn])
    browser.run(tab, "frames[2].postMessage('draw', '*')")
    eventually(lambda: "qzxinside" not in repr(reading.files_of(visit)))
    reading.settle()
    reading.backtrail.get(Extension).inbox.retractions.finish()
    assert traces(reading.backtrail.home.path, "qzxinside") == []
    assert reading.archive.catalog.events(visit.id, "screenshot") == []
    with reading.replay(visit) as shown:
        for number in (3, 4):
            assert_shown(shown.frame_locator("iframe").nth(number).locator("img"))


def test_a_page_that_changes_its_own_address_is_one_visit_found_by_each(reading):
    text = """<h1>Workspaces at length</h1><p style='margin-top: 300vh'>Far below the fold</p><img>
        <script>history.replaceState(0, '', '/qzxmanual#/workspaces')</script>"""
    url = reading.publish("app", "/manual", text) + "#/workspaces"
    tidied, catalog = url.replace("/manual", "/qzxmanual"), reading.archive.catalog
    tab = reading.browser.loaded(reading.browser.do("open", url, True), tidied)
    reading.visit(url)
    reading.browser.run(tab, "location.hash = '#/workspaces?id=below'; scrollTo(0, 1e5)")
    reading.browser.run(tab, "document.images[0].src = '/picture?below'")
    visit = reading.visit(url, using=["?below"])
    for address in (tidied, f"{tidied}?id=below"):
        assert eventually(lambda address=address: catalog.nearest_visit(address)) == visit
        assert catalog.visits_of(address) == []
    reading.forget(url=f"{tidied}?id=below")
    assert traces(reading.backtrail.home.path, "qzxmanual", "Workspaces at") == []


def test_a_tab_that_saw_a_pause_stays_out_and_the_next_page_has_the_styles_it_cached(
    reading, monkeypatch
):
    browser, policy = reading.browser, reading.backtrail.policy
    reading.publish("cdn", "/paused.css", css("p { color: rgb(7, 8, 9) }"))
    sheet = "<link rel=stylesheet href=CDN/paused.css>"
    during = reading.publish("app", "/during", f"{sheet}<p>Read in a qzxpause</p>")
    after = reading.publish("app", "/after", f"{sheet}<p>Read after it was over</p>")
    policy.pause()
    an_hour_back = SimpleNamespace(now=lambda zone: datetime.now(zone) - timedelta(hours=1))
    for module in (late_captures, routes):
        monkeypatch.setattr(module, "datetime", an_hour_back)
    tab, stays = browser.open(during), browser.open(during)
    policy.resume()
    browser.run(
        stays, "fetch('/data?qzxpolled').then(() => document.body.append('More qzxpause text'))"
    )
    browser.go(tab, after)
    with reading.replay(reading.visit(after, using=["paused.css"])) as page:
        expect(page.locator("p")).to_have_css("color", "rgb(7, 8, 9)")
    assert_left_out(reading, "qzxpause", "qzxpolled", "/during")


def test_spam_by_a_mark_a_list_or_the_model_gives_way_to_a_notice(reading, tmp_path, monkeypatch):
    browser, spam = reading.browser, reading.backtrail.get(Spam)
    marked = reading.publish("prize", "/prize", "<p>You have won a qzxprize</p>")
    listed = reading.publish("casino", "/casino", "<p>Place your qzxwager</p>")
    parked = reading.publish("parked", "/parked", "<p>Buy this qzxdomain</p>", **PARKER)
    (blocklist := tmp_path / "hosts.txt").write_text("0.0.0.0 casino.localhost\n")
    stored_gate, model = spam._store.gate, gate_against().model
    monkeypatch.setattr(spam._store, "gate", lambda: replace(stored_gate(), model=model))
    spam.mark(marked, is_spam=True)
    spam.add_blocklist(blocklist)
    for url in (marked, listed, parked):
        browser.do("open", url, True)
    eventually(lambda: sum("blocked.html" in tab["url"] for tab in browser.do("tabs")) == 3)
    reasons = {each.host: each.reason for each in spam.overview().blocked}
    assert (reasons["prize.localhost"], reasons["parked.localhost"]) == (MARKED, SUSPECTED)
    assert "hosts.txt" in reasons["casino.localhost"]
    assert_left_out(reading, "qzxprize", "qzxwager", "qzxdomain")


def test_random_tabs_pauses_rules_and_forgets_leak_nothing_and_damage_nothing(reading):
    browser, policy, chance = reading.browser, reading.backtrail.policy, random.Random(15)
    reading.publish("cdn", "/common.css", css("p { color: rgb(3, 2, 1) }"))
    tabs, kept, excluded = {}, {}, []  # a page is known by its mark
    page = """<link rel=stylesheet href=CDN/common.css><p>The page of {mark} alone</p>
        <img src=CDN/picture?{mark}><img src=CDN/picture?common><iframe src=/inner?{mark}></iframe>
        <script>fetch('CDN/data?{mark}')</script>"""
    reading.publish("news", "/inner", lambda request: f"<p>Framed by {request.target}</p>")

    def wait_for_kept():
        for mark, url in kept.items():
            files = ["common.css", "?common", f"picture?{mark}", f"inner?{mark}"]
            yield reading.visit(url, using=files)

    steps = ["open"] * 9 + ["skipped"] * 3 + ["pause", "forget", "poll", "close"] * 2
    for number, step in enumerate(chance.sample(steps, len(steps))):
        if policy.paused_until and chance.random() < 0.5:
            policy.resume()
        mark = f"qzxpage{number:02}"
        if step == "pause":
            list(wait_for_kept())
            policy.pause()
        elif step == "forget" and kept:
            list(wait_for_kept())
            excluded.append(chance.choice(sorted(kept)))
            reading.forget(url=kept.pop(excluded[-1]))
        elif step == "poll":
            for tab, shown in tabs.items():
                browser.run(tab, f"void (new Image().src = '/picture?{shown}-{number}')")
        elif step == "close" and tabs:
            list(wait_for_kept())
            tabs.pop(tab := chance.choice(sorted(tabs)))
            browser.do("close", tab)
        elif step in ("open", "skipped"):
            host = chance.choice(["news", "shop"])
            referrers = {"referrer-policy": chance.choice(["no-referrer", "origin", "same-origin"])}
            url = reading.publish(host, f"/{number}/{mark}", page.format(mark=mark), **referrers)
            if step == "skipped":
                policy.add(f"{host}.localhost/{number}", Action.SKIP)
            if tabs and chance.random() < 0.4:
                list(wait_for_kept())
                tabs[browser.go(chance.choice(sorted(tabs)), url)] = mark
            else:
                tabs[browser.open(url, active=chance.random() < 0.7)] = mark
            if step == "skipped" or policy.paused_until:
                excluded.append(mark)
            else:
                kept[mark] = url
    policy.resume()
    for tab, shown in tabs.items():
        browser.run(tab, f"fetch('/data?{shown}-last').then(() => 1)")
    visits = list(wait_for_kept())
    assert min(len(kept), len(excluded)) >= 3
    assert_left_out(reading, *excluded)
    for mark, visit in zip(kept, visits, strict=True):
        with reading.replay(visit) as shown:
            expect(shown.locator("p")).to_have_css("color", "rgb(3, 2, 1)")
            expect(shown.frame_locator("iframe").locator("p")).to_contain_text(mark)
            for image in shown.locator("img").all():
                assert_shown(image)


def test_a_browser_with_the_proxy_too_gives_one_visit_a_page(home, tmp_path):
    pages = {"/": lambda request: f"<p>The page at {request.target}</p><img src=/picture>"}
    with (
        Origin(pages | {"/picture": picture}) as site,
        Service(home, "--upstream-ca", write_origin_ca(tmp_path)) as service,
        remote_browser("chromium-scripts", tmp_path, service, proxy=service) as browser,
    ):
        catalog = service.archive.catalog
        urls = [site.url(f"/?{word}", "localhost") for word in ("heron", "egret")]
        tab = browser.open(urls[0])
        for url in urls:
            if url != urls[0]:
                browser.go(tab, url)
            eventually(lambda url=url: service.search(url.partition("?")[2]))
            eventually(lambda url=url: catalog.events(catalog.nearest_visit(url).id, "navigation"))
        eventually(lambda: sorted(visit.url for visit in catalog.all_visits()) == sorted(urls))
