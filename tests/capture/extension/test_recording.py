"""The real extension in Chromium: in the window that `browse` opens, and paired by hand."""

import io
import json
from contextlib import closing

import pytest
from PIL import Image
from playwright.sync_api import expect

from backtrail.forget.service import Forgetting
from backtrail.ingest.privacy.rules import Action
from backtrail.rules.interface import RulesInterface
from backtrail.store.selection import Selection
from tests.support.app import open_replay
from tests.support.browsing import browsing
from tests.support.extension import (
    ANIMALS,
    HEAD,
    SITE,
    Extension,
    chromium_with_extension,
    served,
)
from tests.support.origin import Origin, Reply
from tests.support.service import make_home, opened, traces

# Long enough to be drawn, and too short for a snapshot of each.
GLANCE = """async () => {
    await new Promise(resolve => setTimeout(resolve, 150));
    for (let frames = 0; frames < 3; frames++) await new Promise(requestAnimationFrame);
}"""
PROSE = "The regatta was won by a borrowed dinghy, to the surprise of its owner. " * 8
PAGES = {
    "/links": f"""{HEAD}<title>Links</title><p>For the patient, there is
        <a href="/plain?access_token=qzxtoken0123456789">a page about nothing</a> next door.</p>
        <p><a href="/plain?beside" target=_blank>Another in a new tab</a></p>
        <button onclick="open('/plain?popup', '', 'width=400,height=300')">Pop up</button>
        <p style="margin-top: 3000px">A paragraph far below the fold, where nobody went.</p>""",
    "/form": f"""{HEAD}<title>Form</title><body style="background: #00f"><p>{PROSE}</p>
        <form><input name=attributes id=name style="position: fixed; inset: 0; width: 50%;
          height: 50%; background: #f00"><input type=hidden><textarea></textarea></form>
        <div contenteditable></div><script>
        for (const field of document.querySelectorAll('input'))
          field.setAttribute('value', 'qzx' + 'typed into a field');
        for (const field of document.querySelectorAll('textarea, div'))
          field.textContent = 'qzx' + 'typed at some length';
        </script>""",
    "/card": f"{HEAD}<title>Tickets</title><p>{PROSE}</p><iframe src=/card-field></iframe>",
    "/card-field": "<input autocomplete=cc-number>",
    "/shell": """<!doctype html><title>Nordvik</title><div id=app></div><script>
        fetch('/accounts').then(r => r.json()).then(([html]) => app.innerHTML = html)</script>""",
    "/accounts": Reply(
        '["<a href=/t>Transfers</a> <a href=/s>Statements</a> <a href=/logout>Log out</a>'
        "<a href=/a>Transactions</a> <a href=/n>Account number</a> <a href=/p>Payees</a>"
        '<h1>Account overview</h1><h2>Available balance</h2>qzxpayee"]',
        "application/json",
    ),
    "/folded": f"{HEAD}<p>{PROSE}</p><div style='height: 0; overflow: hidden'><p id=folded></div>",
    "/members": f"{HEAD}<title>Club news</title><p>{PROSE}</p><input type=password>",
}


@pytest.fixture(scope="module")
def site():
    with Origin(SITE | PAGES, tls=False) as origin:
        yield origin


def has_lingered(site, query):
    return any(request.target == f"/lingered?{query}" for request in site.requests)


class EitherWay:
    def test_each_route_is_a_page_and_each_visit_counts_once(self, browser, site):
        with closing(browser.open(site.url("/app"))) as tab:
            browser.seen(site.url("/app"), "skipper")
            for name, word in (("Tides", "syzygy"), ("Winds", "tramontane")):
                tab.get_by_role("link", name=name).click()
                browser.seen(site.url(f"/app/{name.lower()}"), word)
            browser.until(lambda: browser.icon() == "Backtrail: Recording")
            for path, word in {"": "skipper", "/tides": "syzygy", "/winds": "tramontane"}.items():
                results = browser.until(lambda word=word: browser.search(word))
                assert [result["url"] for result in results] == [site.url(f"/app{path}")]
                assert len(browser.visits(site.url(f"/app{path}"))) == 1
            (click,) = browser.until(lambda: browser.events(site.url("/app/winds"), "click"))
            assert click.event.also_about == browser.visits(site.url("/app/tides"))[0].id

            open_replay(tab, browser.backtrail, browser.search("syzygy")[0]["replay_url"])
            expect(tab.frame_locator("iframe").locator("main")).to_contain_text("syzygy")

    def test_dropped_feed_items_are_blocks_and_open_in_their_snapshot(self, browser, site):
        url = site.url("/feed")
        with closing(browser.open(url)) as tab:
            browser.seen(url, ANIMALS[0])
            for animal in ANIMALS[2:]:
                tab.evaluate("scrollTo(0, 0)")
                tab.evaluate(GLANCE)
                tab.evaluate("scrollTo(0, 500)")
                tab.wait_for_selector(f"h2:has-text('{animal}')")
            blocks = browser.seen(url, ANIMALS[-1]).blocks
            held = [[animal for animal in ANIMALS if animal in block.text] for block in blocks]
            assert sorted(filter(None, held)) == [[animal] for animal in ANIMALS]
            assert ANIMALS[1] not in tab.inner_text("main")

            for animal in (ANIMALS[1], ANIMALS[4]):
                (result,) = browser.until(lambda animal=animal: browser.search(animal))
                open_replay(tab, browser.backtrail, result["replay_url"])
                page = tab.frame_locator("iframe")
                expect(page.locator("body")).to_contain_text(f"Someone saw one {animal}")
                expect(page.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
                expect(page.locator("img")).to_have_js_property("naturalWidth", 7)
                expect(tab.locator("header")).to_contain_text("Snapshot")
        assert len(browser.visits(url)) == 1
        assert not [each for each in browser.events(url, "snapshot") if b"<script" in each.body]

    def test_text_that_came_and_went_in_a_closed_box_is_not_kept(self, browser, site):
        url = site.url("/folded")
        with closing(browser.open(url)) as tab:
            browser.seen(url, "regatta")
            for text in ("Warming up the qzxgadget", "The gadget is ready at last"):
                tab.evaluate("text => folded.textContent = text", text)
                tab.evaluate(GLANCE)
            browser.until(
                lambda: any(b"at last" in e.body for e in browser.events(url, "snapshot"))
            )
        assert not [each for each in browser.events(url, "snapshot") if b"<article>" in each.body]

    def test_nothing_of_a_skipped_site_or_a_private_window(self, browser, site):
        browser.session.get(RulesInterface).add("skipped.localhost", Action.SKIP)
        mark = browser.home.path.parent.name
        with closing(browser.open(site.url(f"/secret?{mark}skipped", "skipped.localhost"))):
            browser.until(lambda: browser.icon() == "Backtrail: Not recorded")
            browser.open_privately(site.url(f"/secret?{mark}private"))
            browser.until(lambda: has_lingered(site, f"{mark}skipped"))
            browser.until(lambda: has_lingered(site, f"{mark}private"))
        with closing(browser.open(site.url("/plain?afterwards"))):
            browser.seen(site.url("/plain?afterwards"))
        assert traces(browser.home.path, "qzxsecret", "/secret") == []


class TestInTheWindowThatBrowseOpens(EitherWay):
    @pytest.fixture(scope="class")
    @staticmethod
    def browser(playwright, tmp_path_factory):
        folder = tmp_path_factory.mktemp("browse")
        home = make_home(folder / "home")
        with browsing(playwright, home, folder) as (service, context):
            yield Extension(context, service, home)

    def test_a_bank_that_scripts_drew_leaves_nothing(self, browser, site):
        url = site.url("/shell", "nordvik.localhost")
        with closing(browser.open(url)):
            browser.until(lambda: browser.icon() == "Backtrail: Not recorded")
            browser.until(lambda: not traces(browser.home.path, "qzxpayee", "/shell"))
        assert browser.session.get(RulesInterface).why(url)[0] is Action.SKIP

    def test_reading_links_and_opened_tabs(self, browser, site):
        url = site.url("/links")
        with closing(browser.open(url)) as tab:
            browser.seen(url)
            spell = json.loads(browser.until(lambda: browser.events(url, "reading"))[0].body)
            assert spell["seconds"] >= 3
            assert "body > p:nth-child(1)" in [block["path"] for block in spell["blocks"]]
            assert not [block for block in spell["blocks"] if "below the fold" in block["text"]]

            def click_to(target, path):
                tab.bring_to_front()
                tab.get_by_text(target).click()
                (note,) = browser.until(lambda: browser.events(site.url(path), "click"))
                assert note.event.also_about == browser.visits(url)[0].id
                link = json.loads(note.body)
                assert link.pop("version") == 1
                return link

            with tab.expect_popup() as beside:
                link = click_to("Another in a new tab", "/plain?beside")
            beside.value.close()
            assert (link["text"], link["new_tab"]) == ("Another in a new tab", True)
            with tab.expect_popup() as popup:
                # A click that the page made up must not be taken for the cause.
                tab.evaluate("""document.querySelector('button').onmousedown = () =>
                    document.querySelector('a').dispatchEvent(new MouseEvent('auxclick'))""")
                link = click_to("Pop up", "/plain?popup")
            popup.value.close()
            assert link == {"href": "", "text": "", "context": "", "path": "", "new_tab": True}
            assert click_to("a page about nothing", "/plain?access_token=REDACTED") == {
                "href": site.url("/plain?access_token=REDACTED"),
                "text": "a page about nothing",
                "context": "For the patient, there is a page about nothing next door.",
                "path": "body > p:nth-child(1) > a:nth-child(1)",
                "new_tab": False,
            }


class TestPairedByHand(EitherWay):
    @pytest.fixture(scope="class")
    @staticmethod
    def browser(playwright, tmp_path_factory):
        folder = tmp_path_factory.mktemp("alone")
        home = make_home(folder / "home")
        with (
            opened(home) as backtrail,
            served(backtrail),
            chromium_with_extension(playwright, folder / "profile") as context,
        ):
            browser = Extension(context, backtrail, home)
            setup = browser.open(f"{backtrail.server.url}/setup?token={backtrail.token}")
            notice = setup.locator("#backtrail-this-browser p:visible")
            expect(notice).to_contain_text("it is not paired")
            with closing(browser.popup(setup)) as popup:
                popup.get_by_role("button", name="Pair").click()
                expect(popup.get_by_role("status")).to_have_text("Ready")
            expect(notice).to_contain_text("This browser records pages as you see them")
            yield browser

    def test_the_set_up_page_tells_another_browser_that_it_records_nothing(self, browser, chromium):
        with closing(chromium.new_page()) as tab:
            tab.goto(f"{browser.backtrail.server.url}/setup?token={browser.backtrail.token}")
            expect(tab.locator(".notice.good:visible")).to_have_count(0)
            expect(tab.get_by_text("This browser does not have the extension")).to_be_visible()

    def test_the_switch_records_scripts(self, browser, site):
        with closing(browser.popup(browser.context.pages[0])) as popup:
            for is_on in (True, False):
                popup.get_by_label("Record scripts too").set_checked(is_on)
                popup.wait_for_selector("body[aria-busy=false]")
                with closing(browser.open(url := site.url(f"/plain?{is_on}"))):
                    browser.seen(url)
                (visit,) = browser.visits(url)
                assert (browser.backtrail.archive.read(visit.id).event is None) == is_on

    def test_no_form_values_and_no_screenshot_beside_a_password_or_card(self, browser, site):
        for path in ("/members", "/card"):
            with closing(browser.open(site.url(path))):
                # By the first report of reading, a screenshot has been tried.
                browser.until(lambda path=path: browser.events(site.url(path), "reading"))
        url = site.url("/form")
        with closing(browser.open(url)):
            browser.until(lambda: browser.events(url, "screenshot"))
        versions, (visit,) = browser.backtrail.archive.versions, browser.visits(url)
        thumbnail = browser.until(
            lambda: versions.renditions.thumbnail(versions.version_of(visit.id))
        )
        picture = Image.open(io.BytesIO(thumbnail))
        assert picture.size == (480, 300)
        assert picture.getpixel((400, 280)) == pytest.approx((0, 0, 255), abs=12)
        assert picture.getpixel((60, 100)) == pytest.approx((221, 221, 221), abs=12)
        assert browser.events(site.url("/members"), "screenshot") == []
        assert browser.events(site.url("/card"), "screenshot") == []
        assert traces(browser.home.path, "qzxtyped") == []

        forgetting = browser.backtrail.get(Forgetting)
        forgetting.forget(forgetting.preview(Selection(query="regatta")).token)
        assert traces(browser.home.path, "regatta", "urn:screenshot:" + url) == []
