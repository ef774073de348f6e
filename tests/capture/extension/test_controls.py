"""The pop-up, the rules and the queue, in a Chromium that is paired by `backtrail extension`."""

from contextlib import ExitStack, closing, contextmanager

import pytest
from playwright.sync_api import expect

from backtrail.forget.service import Forgetting
from backtrail.ingest.privacy.rules import Action
from backtrail.rules.service import Rules
from backtrail.spam.service import Spam
from backtrail.store.exchange import Headers
from backtrail.store.selection import Selection
from tests.support.app import open_replay
from tests.support.extension import (
    HEAD,
    SITE,
    Extension,
    chromium_with_extension,
    paired_copy,
    served,
)
from tests.support.origin import Origin, Reply
from tests.support.service import make_home, opened, traces


@pytest.fixture(scope="module")
def site():
    with Origin(dict(SITE), tls=False) as origin:
        yield origin


@pytest.fixture(scope="module")
def browser(playwright, tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    with opened(make_home(folder / "home")) as backtrail, ExitStack() as service:
        service.enter_context(served(backtrail))

        @contextmanager
        def outage():
            service.close()
            try:
                yield
            finally:
                service.enter_context(served(backtrail, backtrail.server.port))

        files = paired_copy(backtrail, folder / "extension")
        with chromium_with_extension(playwright, folder / "profile", files) as context:
            browser = Extension(context, backtrail, backtrail.home)
            browser.outage = outage
            yield browser


@pytest.fixture(scope="module")
def inside(browser):
    """Calls a function of the extension's own modules."""
    page = browser.popup(browser.context.pages[0])
    call = "async ([file, name, values]) => (await import(file))[name](...values)"
    return lambda file, name, *values: page.evaluate(call, [f"/background/{file}", name, values])


def press(popup, name):
    popup.get_by_role("button", name=name, exact=True).click()
    popup.wait_for_selector("body[aria-busy=false]")


def tab_of(browser, url):
    find = "async url => (await chrome.tabs.query({})).find(tab => tab.url === url)"
    return browser.until(lambda: browser.worker.evaluate(find, url))


def test_the_pop_up_shows_the_past_and_forgets_it(browser, site):
    url = site.url("/notice")
    site.site["/notice"] = f"{HEAD}<title>Notice</title><p>The qzxferry leaves at nine.</p>"
    with closing(browser.open(url)) as tab:
        browser.seen(url, "nine")
        site.site["/notice"] = site.site["/notice"].replace("nine", "eleven")
        first = browser.visits(url)[0].time.timestamp()
        tab.wait_for_function("first => Date.now() / 1000 > first + 2.5", arg=first)
        tab.reload()
        browser.seen(url, "eleven")
        with closing(browser.popup(tab)) as popup:
            expect(popup.get_by_role("link", name="1 earlier visit")).to_be_visible()
            expect(popup.locator("#changes li")).to_have_text(["The qzxferry leaves at eleven."])
            bookmark = popup.get_by_role("link", name="Bookmark a part").get_attribute("href")
            assert bookmark.endswith(
                f"/bookmarks/new?url=http%3A%2F%2F127.0.0.1%3A{site.port}%2Fnotice"
            )
            press(popup, "Forget this page")
            press(popup, "Erase")
            expect(popup.get_by_role("status")).to_have_text("Not recorded")
    assert browser.visits(url) == []
    assert traces(browser.backtrail.home.path, "qzxferry") == []


def test_the_pop_up_pauses_skips_and_marks_spam(browser, site):
    backtrail, url = browser.backtrail, site.url("/plain?noise", "noisy.localhost")
    with closing(browser.open(url)) as tab, closing(browser.popup(tab)) as popup:
        press(popup, "Pause for an hour")
        assert backtrail.policy.paused_until
        browser.until(lambda: browser.icon() == "Backtrail: Paused")
        tab.goto(site.url("/secret?paused"))
        browser.until(lambda: "/lingered?paused" in [request.target for request in site.requests])
        press(popup, "Resume recording")
        assert backtrail.policy.paused_until is None
        expect(popup.locator("#explanation")).to_contain_text("open during a pause")

        press(popup, "Mark as spam")
        assert backtrail.get(Spam).check(url, "", Headers())
        press(popup, "Never this site")
        assert backtrail.policy.why(url).action is Action.SKIP
    assert traces(backtrail.home.path, "qzxsecret") == []


def test_skipping_a_site_offers_to_erase_it(browser, site):
    url, other = site.url("/plain?qzxnever", "never.localhost"), site.url("/plain?bystander")
    with closing(browser.open(other)):
        browser.seen(other)
    with closing(browser.open(url)) as tab:
        browser.seen(url)
        with closing(browser.popup(tab)) as popup:
            press(popup, "Never this site")
            assert "holds 1 page of this site" in popup.inner_text("#confirming")
            assert browser.visits(url)
            press(popup, "Erase")
            expect(popup.get_by_role("alert")).to_contain_text("Erased")
    assert traces(browser.backtrail.home.path, "qzxnever") == []
    assert browser.visits(other)


def test_a_new_route_does_not_record_what_a_pause_loaded(browser, site, inside):
    with closing(browser.open(site.url("/app"))) as tab:
        browser.seen(site.url("/app"), "skipper")
        browser.backtrail.policy.pause()
        tab.evaluate("document.querySelector('nav').append('Asked in a pause: qzxinpause')")
        browser.backtrail.policy.resume()
        tab.get_by_role("link", name="Tides").click()
        tab_id = tab_of(browser, site.url("/app/tides"))["id"]

        def outcome():
            page = inside("tabs.js", "askPage", tab_id)
            is_route = page["view"]["url"] == tab.url
            return browser.visits(tab.url) or (is_route and page["refusal"])

        assert browser.until(outcome) == "paused"
    assert traces(browser.backtrail.home.path, "qzxinpause") == []


def test_a_snapshot_does_not_repeat_the_token_in_its_address(browser, site):
    site.site["/lazy"] = (
        f'{HEAD}<title>Lazy</title><p>Pictures to come</p><img src="#"><img src="">'
    )
    with closing(browser.open(site.url("/lazy?access_token=qzxtoken0123456789"))):
        browser.seen(site.url("/lazy?access_token=REDACTED"))
    assert traces(browser.backtrail.home.path, "qzxtoken") == []


def test_no_screenshot_shows_a_skipped_site(browser, site, inside):
    browser.backtrail.get(Rules).add("diary.localhost", Action.SKIP)
    diary, url = site.url("/dot.svg", "diary.localhost"), site.url("/framing")
    site.site["/framing"] = f"{HEAD}<p>Around a frame</p><iframe hidden src={diary}></iframe>"
    with closing(browser.open(url)) as page:
        browser.until(lambda: browser.events(url, "screenshot"))
        tab = tab_of(browser, url)
        view = inside("tabs.js", "askPage", tab["id"])["view"]
        for tag in ("iframe", "img"):
            page.evaluate(
                """([tag, src]) => new Promise(onload => document.querySelector('p')
                    .replaceChildren(Object.assign(document.createElement(tag), {src, onload})))""",
                [tag, diary],
            )
            assert inside("screenshots.js", "takeScreenshot", tab, view) is None


def test_no_screenshot_shows_a_picture_that_styles_take_from_a_skipped_site(browser, site, inside):
    browser.backtrail.get(Rules).add("album.localhost", Action.SKIP)
    photo, url = site.url("/dot.svg", "album.localhost"), site.url("/styled")
    site.site["/styled"] = f"{HEAD}<p>Around a picture</p><main></main>"
    showing = [
        f"<p style='background: url(/dot.svg), image-set(url({photo}) 1x)'>Behind</p>",
        f"<style>p::after {{ content: url({photo}) }}</style>",
        f"<style>body {{ height: 0; margin: -9px; background: url({photo}) }}</style>",
        f"<ul style='list-style: url({photo})'><li>Beside</ul>",
        f"<svg><image href={photo} width=9 height=9 /></svg>",
        f"<video poster={photo}></video>",
    ]
    unseen = f"""<p hidden style='background: url({photo})'>Hidden</p>
        <p style='margin-top: 200vh; background: url({photo})'>Far below</p>
        <p style='background: url(/dot.svg)'>Its own</p>
        <style>p::after {{ background: url({photo}) }}</style>"""
    with closing(browser.open(url)) as page:
        browser.until(lambda: browser.events(url, "screenshot"))
        tab = tab_of(browser, url)
        view = inside("tabs.js", "askPage", tab["id"])["view"]

        def is_taken(markup):
            page.locator("main").evaluate("(main, markup) => main.innerHTML = markup", markup)
            return bool(inside("screenshots.js", "takeScreenshot", tab, view))

        assert list(filter(is_taken, showing)) == []
        browser.until(lambda: is_taken(unseen))


def test_captures_wait_while_backtrail_is_down_and_obey_what_it_was_told(browser, site, inside):
    backtrail = browser.backtrail
    kept, skipped, forgotten = (
        site.url(f"/plain?qzx{name}", f"{name}.localhost") for name in ("kept", "ruled", "erased")
    )

    def queued():
        return [each["url"] for each in inside("queue.js", "waiting")]

    with browser.outage():
        for url in (skipped, forgotten, kept):
            with closing(browser.open(url)):
                browser.until(lambda url=url: url in queued())
                browser.until(lambda: browser.icon() == "Backtrail: Out of reach")
        backtrail.get(Rules).add("ruled.localhost", Action.SKIP)
        preview = backtrail.get(Forgetting).preview(Selection(site="erased.localhost"))
        backtrail.get(Forgetting).forget(preview.token)
    with closing(browser.open(site.url("/plain?back"))):
        browser.seen(kept)
        browser.until(lambda: not queued())
    assert traces(backtrail.home.path, "qzxruled", "qzxerased") == []


def test_what_waits_has_its_pictures_and_none_of_its_secrets(browser, site, inside):
    cookie, url = "qzx7Kp2mVb9Lw4Rt8Nc1", site.url("/member", "club.localhost")
    html = f"{HEAD}<p>Your session is {cookie}</p><img src=/dot.svg>"
    site.site["/member"] = Reply(html, headers={"set-cookie": f"session={cookie}; Path=/"})
    read_queue = """async () => {
        const waiting = await (await import("/background/queue.js")).waiting();
        return (await Promise.all(waiting.map(({body}) => body.text()))).join();
    }"""
    with browser.outage(), closing(browser.popup(browser.context.pages[0])) as popup:
        with closing(browser.open(url)):
            browser.until(lambda: '"kind":"files"' in popup.evaluate(read_queue))
        assert cookie not in popup.evaluate(read_queue)
    with closing(browser.open(site.url("/plain?member"))):
        browser.seen(url, "Your session is")
        browser.until(lambda: not inside("queue.js", "waiting"))
    assert browser.backtrail.archive.catalog.holds(site.url("/dot.svg", "club.localhost"))


def test_a_pause_holds_for_its_tabs_whatever_the_clock_does(browser, inside):
    before = inside("service.js", "refreshPolicy")
    view = {"url": "https://example.org/", "time": 9e12, "epoch": before["epoch"]}
    assert inside("rules.js", "refusal", before, view) == ""
    browser.backtrail.policy.pause()
    browser.backtrail.policy.resume()
    assert inside("rules.js", "refusal", inside("service.js", "refreshPolicy"), view) == "paused"


def test_a_page_that_was_taken_for_spam_can_be_opened(browser, site):
    url = site.url("/plain?bargain", "bargains.localhost")
    browser.backtrail.get(Spam).mark(url, is_spam=True)
    with closing(browser.context.new_page()) as tab:
        tab.evaluate("url => void setTimeout(() => location.assign(url))", url)
        expect(tab.get_by_role("heading")).to_have_text("Backtrail blocked bargains.localhost")
        tab.get_by_role("button", name="Not spam").click()
        browser.seen(url)


def test_the_icon_does_not_claim_what_is_not_recorded(browser, site):
    with closing(browser.open(site.url("/dot.svg"))):
        browser.until(lambda: browser.icon() == "Backtrail: Not recorded")
    with closing(browser.open("chrome://version")):
        browser.until(lambda: browser.icon() == "Backtrail: Ready")


def test_a_full_queue_drops_files_and_then_its_oldest_pages(browser):
    with browser.outage(), closing(browser.popup(browser.context.pages[0])) as page:
        left = page.evaluate(
            """async () => {
                const queue = await import("/background/queue.js");
                const half = {size: queue.MAX_BYTES / 2};
                for (const url of ["old", "middle", "new", "files"])
                    await queue.add(`http://${url}.localhost/`, half, {isFiles: url === "files"});
                const left = await queue.waiting();
                await queue.removeWhere(() => true);
                return left.map(({url}) => url);
            }"""
        )
    assert left == ["http://middle.localhost/", "http://new.localhost/"]


def test_the_extension_reads_the_rules_as_backtrail_does(browser, inside):
    policy = browser.backtrail.policy
    for pattern in ("example.org/private", "*.intern", "example.net:8080", "example.com/größe"):
        policy.add(pattern, Action.SKIP)
    policy.add("video.example/watch?v=abc", Action.SKIP)
    policy.add("shop.example/#/orders", Action.SKIP)
    policy.add("mail.google.com/help", Action.RECORD)
    policy.add("*/docs", Action.RECORD)
    policy.skips.note("money.example", "banking or payment", "banking")
    addresses = """
        example.org/ example.org/private www.example.org/Private/x example.org/%70rivate?a=b
        example.org/privateer notexample.org/private wiki.intern/ intern.example/ example.net/
        example.net:8080/a example.com/größe/2 example.com/gr video.example/watch?v=abcd
        video.example/watch?utm_source=x&v=abc shop.example/#/orders/7 shop.example/#orders
        mail.google.com/mail mail.google.com/help paypal.com/docs paypal.com./ money.example/a
        login.example.com/ login.com/ example.com/en/login example.com/wiki/Login 192.168.1.1/
        example.com/#/login example.com/login?next=/ onlinebanking.example/ constructor/ [::1]/
    """
    urls = [f"https://{address}" for address in addresses.split()]
    orders = inside("service.js", "call", "orders")
    verdicts = {url: policy.why(url, "text/html") for url in urls}
    assert {url: inside("rules.js", "skipReason", orders, url) for url in urls} == {
        url: verdict.reason if verdict.action is Action.SKIP else ""
        for url, verdict in verdicts.items()
    }


def test_a_page_can_neither_talk_to_the_extension_nor_read_its_token(browser, site):
    root = browser.worker.url.removesuffix("background.js")
    with closing(browser.open(site.url("/plain?curious"))) as tab:
        assert tab.evaluate("typeof chrome.runtime") == "undefined"
        read = "url => fetch(url).then(() => 'read', () => 'refused')"
        assert tab.evaluate(read, root + "settings.json") == "refused"
        assert tab.evaluate(read, root + "content/tab.js") == "read"


def test_only_the_tab_in_front_is_photographed(browser, site, inside):
    url = site.url("/plain?portrait")
    with closing(browser.open(url)):
        browser.until(lambda: browser.events(url, "screenshot"))
        tab = tab_of(browser, url)
        view = inside("tabs.js", "askPage", tab["id"])["view"]
        assert inside("screenshots.js", "takeScreenshot", tab, view)
        with closing(browser.open(site.url("/plain?other"))):
            assert inside("screenshots.js", "takeScreenshot", tab, view) is None


def test_a_snapshot_has_the_styles_of_other_origins_and_of_scripts(browser, site):
    site.site["/far.css"] = Reply("h2 { color: rgb(4, 5, 6) }", "text/css")
    site.site["/styled"] = f"""{HEAD}<title>Styled</title><style></style>
        <link rel=stylesheet href={site.url("/far.css", "cdn.localhost")}>
        <h2>Marzipan for beginners</h2><h3>Almonds</h3><div id=host></div><script>
        const empty = document.querySelector('style').sheet;
        empty.insertRule('@media all {{ h3 {{ color: rgb(7, 8, 9) }} }}');
        const root = host.attachShadow({{mode: 'open'}}), sheet = new CSSStyleSheet();
        sheet.replaceSync('h4 {{ color: rgb(10, 11, 12) }}');
        root.adoptedStyleSheets = [sheet];
        root.innerHTML = '<h4>Rosewater in the shadows</h4>';
        </script>"""
    with closing(browser.open(site.url("/styled"))) as tab:
        (result,) = browser.until(lambda: browser.search("rosewater"))
        open_replay(tab, browser.backtrail, result["replay_url"])
        for tag, colour in {"h2": "4, 5, 6", "h3": "7, 8, 9", "h4": "10, 11, 12"}.items():
            expect(tab.frame_locator("iframe").locator(tag)).to_have_css("color", f"rgb({colour})")


def test_the_keyword_suggests_pages_and_opens_a_search(browser, site, inside):
    backtrail = browser.backtrail
    site.site["/fish"] = f"{HEAD}<title>Fish &amp; &lt;chips&gt;</title><p>Haddock is the best.</p>"
    with closing(browser.open(site.url("/fish"))) as tab:
        (suggestion,) = browser.until(lambda: inside("omnibox.js", "suggest", "haddock"))
        assert suggestion["description"] == f"Fish &#38; &#60;chips&#62; · {site.url('/fish')}"
        tab.goto(f"{backtrail.server.url}/?token={backtrail.token}")
        inside("omnibox.js", "openChoice", "haddock & co", "currentTab")
        expect(tab.get_by_role("searchbox")).to_have_value("haddock & co")
        inside("omnibox.js", "openChoice", suggestion["content"], "currentTab")
        expect(tab.frame_locator("iframe").locator("p")).to_have_text("Haddock is the best.")
