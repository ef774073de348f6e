"""What the rules make of a request beside a page that is left out, by either recorder."""

from dataclasses import replace

import pytest

from backtrail.ingest.privacy.rules import Action
from backtrail.store.exclusions import LIFE
from backtrail.store.inference.open_page import DORMANT_AFTER
from tests.support.exchanges import exchange, page
from tests.support.recording import SIGN_IN, Browser, Tab, by_either_recorder
from tests.support.service import opened, traces

SHOP, PHOTO = "https://shop.test", "https://cdn.test/photo.png"
MOVED = {"Location": "https://mirror.test/5e1f"}


@pytest.fixture
def browser(backtrail, recorder):
    return Browser(backtrail, recorder)


@by_either_recorder
@pytest.mark.parametrize("policy", ["no-referrer", "same-origin"])
def test_a_skipped_page_that_hides_its_address_keeps_its_pictures_out(browser, policy):
    browser.backtrail.policy.add("bank.test", Action.SKIP)
    bank = browser.open("https://bank.test/accounts", policy=policy)
    browser.wait(31)
    assert not bank.load("https://cdn.test/cheque-1.png")
    article = browser.open("https://news.test/a", markup=f"<img src={PHOTO}>", policy=policy)
    assert not bank.load("https://cdn.test/cheque-2.png")
    assert article.load(PHOTO)
    assert article.load("https://cdn.test/scripted.png") == browser.knows_tabs


@pytest.mark.parametrize("recorder", ["proxy"])
def test_so_does_a_site_that_the_proxy_only_tunnels(browser):
    browser.backtrail.policy.note_tunnel("bank.test", "your rule")
    bank = Tab(browser, "https://bank.test/", "no-referrer")
    browser.open("https://news.test/a")
    assert not bank.load("https://cdn.test/cheque.png")


@by_either_recorder
def test_a_skipped_checkout_keeps_its_data_out_beside_a_later_product_page(browser):
    checkout = browser.open(f"{SHOP}/checkout")
    product = browser.open(f"{SHOP}/kettle", markup=f"<img src={PHOTO}>", came_from=checkout)
    assert not checkout.load("https://pay.test/basket.json", "empty")
    assert not checkout.load("https://stats.test/pixel?total=90")
    assert product.load(PHOTO)
    assert product.load(f"{SHOP}/stock.json", "empty")
    assert product.load("https://reviews.test/1.json", "empty") == browser.knows_tabs


@by_either_recorder
def test_a_skipped_tab_that_was_long_silent_stays_out_beside_a_page_that_is_loading(browser):
    checkout = browser.open(f"{SHOP}/checkout")
    browser.wait(DORMANT_AFTER.total_seconds() * 5)
    product = browser.open(f"{SHOP}/kettle", markup="<script>api = '//reviews.test'</script>")
    assert not checkout.load("https://pay.test/basket.json", "empty")
    assert not checkout.load("https://reviews.test/mine.json", "empty")
    assert not checkout.load("https://reviews.test/form", "iframe")
    assert not checkout.load("https://reviews.test/seen.png", headers={"Cache-Control": "no-store"})
    assert product.load("https://reviews.test/stars.png")
    browser.wait(31)
    assert not checkout.load("https://reviews.test/mine.png")
    browser.wait(LIFE.total_seconds())
    assert product.load("https://stats.test/2.json", "empty")


@by_either_recorder
def test_a_kept_page_vouches_for_the_pictures_and_code_that_its_scripts_name(browser):
    checkout = browser.open(f"{SHOP}/checkout")
    product = browser.open(f"{SHOP}/kettle", markup="<script src=//cdn.test/app.js></script>")
    code = """chunks = {417: '9f2c'}; photos = '//cdn.test/large/'; qr = '//cdn.test/qr.png';
        basket = '//cdn.test/basket.json'"""
    assert product.load("https://cdn.test/app.js", "script", code)
    assert product.load(f"{SHOP}/kettle.json", "empty", '{"photos": ["spout view.png"]}')
    assert product.load("https://cdn.test/417.9f2c.js", "script")
    assert product.load("https://cdn.test/large/spout%20view.png", status=302, headers=MOVED)
    assert product.load(MOVED["Location"])
    assert not checkout.load("https://cdn.test/large/my-order.png")
    assert not checkout.load("https://cdn.test/large/spout%20view.png?total=90")
    assert not checkout.load("https://cdn.test/qr.png", headers={"Cache-Control": "no-store"})
    assert not checkout.load("https://cdn.test/basket.json", "empty")


@pytest.mark.parametrize("recorder", ["proxy"])
def test_also_when_a_service_worker_passes_those_requests_on(browser):
    browser.backtrail.policy.note_tunnel("bank.test", "your rule")
    product = browser.open(f"{SHOP}/kettle", markup="<script>load('cdn.test', 'work.js')</script>")

    def relays(name, mode):
        headers = {
            "Sec-Fetch-Dest": "empty",
            "Sec-Fetch-Mode": mode,
            "Sec-Fetch-Site": "cross-site",
        }
        sent = exchange(f"https://cdn.test/{name}", "go()", type="text/javascript", request=headers)
        return not product.send(sent).dropped

    assert relays("work.js", "no-cors")
    assert not relays("work.js", "cors")
    assert not relays("statement.js", "no-cors")


@by_either_recorder
@pytest.mark.parametrize("follows_a_link", [False, True], ids=["beside it", "and Back"])
def test_a_sign_in_page_does_not_cost_an_article_its_pictures(browser, follows_a_link):
    markup = f"<img data-src={PHOTO}><script>show('//cdn.test/' + 'scripted.png')</script>"
    article = browser.open(f"{SHOP}/article", markup=markup)
    sign_in = browser.open(f"{SHOP}/login", came_from=follows_a_link and article, **SIGN_IN)
    assert not sign_in.load("https://cdn.test/captcha.png")
    assert article.load(PHOTO)
    browser.wait(31)
    assert article.load("https://cdn.test/scripted.png")
    assert not sign_in.load("https://cdn.test/another-captcha.png")
    assert not sign_in.load("https://auth.test/session", "empty")


@by_either_recorder
def test_a_sign_in_page_casts_no_doubt_once_its_form_was_sent(browser):
    sign_in = browser.open(f"{SHOP}/login", **SIGN_IN)
    browser.open(f"{SHOP}/terms", came_from=sign_in)  # in another tab
    assert not sign_in.load("https://cdn.test/captcha.png")
    assert not sign_in.load(f"{SHOP}/session", "empty", method="POST")
    home = browser.open(f"{SHOP}/home", came_from=sign_in)
    assert not sign_in.load(f"{SHOP}/goodbye", "empty")
    browser.wait(60)
    assert home.load("https://api.test/feed.json", "empty")


@pytest.mark.parametrize("recorder", ["proxy"])
def test_a_route_to_a_skipped_address_takes_its_requests_to_other_sites(browser):
    tab = browser.open(f"{SHOP}/kettle")
    tab.url = f"{SHOP}/checkout"
    assert not tab.load(f"{SHOP}/basket.json", "empty")
    assert not tab.load("https://pay.test/basket.json", "empty")


@pytest.mark.parametrize("recorder", ["proxy"])
def test_a_rule_that_is_removed_casts_no_more_doubt(browser):
    browser.backtrail.policy.add("shop.test", Action.SKIP)
    browser.open(f"{SHOP}/kettle")
    browser.backtrail.policy.remove("shop.test")
    assert browser.open(f"{SHOP}/teapot").load("https://api.test/stock.json", "empty")


@by_either_recorder
def test_an_app_that_was_entered_at_its_sign_in_page_keeps_its_pictures(browser):
    tab = browser.open(f"{SHOP}/login", **SIGN_IN)
    assert not tab.load("https://cdn.test/captcha.png")
    tab.url = f"{SHOP}/feed"
    if browser.knows_tabs:  # a route is a visit of its own
        tab = browser.open(tab.url)
    assert tab.load(f"{SHOP}/feed.json", "empty")
    assert tab.load(PHOTO)
    assert tab.load("https://api.test/more.json", "empty")


@by_either_recorder
@pytest.mark.parametrize("jump", [-3600, -86400, 3600])
def test_a_paused_tab_stays_out_whatever_the_clock_does(browser, jump):
    policy = browser.backtrail.policy
    earlier = browser.open("https://chat.test/room")
    policy.pause()
    browser.wait(jump)
    earlier.load("https://chat.test/poll/1", "empty")
    opened = browser.open("https://diary.test/today")
    policy.resume()
    for tab in (earlier, opened):
        assert not tab.load(f"{tab.url}/poll", "empty")
        assert not tab.load("https://api.test/poll", "empty")
    assert browser.open(earlier.url).load("https://chat.test/poll/2", "empty")


@by_either_recorder
def test_a_file_downloaded_from_a_skipped_page_is_skipped(browser):
    checkout = browser.open(f"{SHOP}/checkout")
    product = browser.open(f"{SHOP}/kettle")
    assert not checkout.load("https://files.test/invoice.zip", "document")
    assert product.load(f"{SHOP}/manual.zip", "document")


@pytest.mark.parametrize("recorder", ["proxy"])
def test_what_overtook_a_page_goes_once_its_content_has_it_skipped(browser):
    tab = browser.open(f"{SHOP}/about")
    tab.url = f"{SHOP}/zebrafish"
    document = replace(page(tab.url, "", **SIGN_IN), time=browser.now())
    browser.backtrail.intake.note_arriving(replace(document, body=b""))
    assert tab.load(f"{SHOP}/own.png")
    assert tab.load("https://cdn.test/zebrafish.png")
    assert browser.backtrail.intake.admit(document).dropped
    assert traces(browser.backtrail.home.path, "zebrafish") == []


@pytest.mark.parametrize("recorder", ["proxy"])
@pytest.mark.parametrize("site", [SHOP, "https://widget.test"])
def test_so_does_what_overtook_a_frame_but_not_what_its_page_names(browser, site):
    article = browser.open(f"{SHOP}/article", markup=f"<img src={PHOTO}>")
    frame, sheet = Tab(browser, f"{site}/box", ""), Tab(browser, "https://fonts.test/a.css", "")
    request = {"Sec-Fetch-Dest": "iframe", **article.headers_for(frame.url)}
    document = replace(page(frame.url, "", request=request, **SIGN_IN), time=browser.now())
    browser.backtrail.intake.note_arriving(replace(document, body=b""))
    assert frame.load("https://cdn.test/zebrafish.png")
    assert frame.load(sheet.url, "style", "p { background: url(zebrafish-2.png) }")
    assert sheet.load("https://fonts.test/zebrafish-2.png")
    assert article.load(PHOTO)
    assert browser.backtrail.intake.admit(document).dropped
    assert not frame.load("https://cdn.test/zebrafish-3.png")
    assert traces(browser.backtrail.home.path, "zebrafish") == []
    assert article.replays(PHOTO)


def by_its_address(browser, policy):
    return browser.open(f"{SHOP}/checkout", policy=policy)


def by_its_content(browser, policy):
    return browser.open(f"{SHOP}/enter", policy=policy, **SIGN_IN)


def by_a_later_rule(browser, policy):
    tab = browser.open(f"{SHOP}/diary", policy=policy)
    browser.backtrail.policy.add("shop.test/diary", Action.SKIP)
    return tab


def by_a_forget(browser, policy):
    tab = browser.open(f"{SHOP}/diary", policy=policy)
    browser.forget(url=tab.url)
    return tab


@by_either_recorder
@pytest.mark.parametrize(
    "leave_out", [by_its_address, by_its_content, by_a_later_rule, by_a_forget]
)
def test_a_tab_stays_out_after_a_restart(home, recorder, leave_out):
    with opened(home) as backtrail:
        tab = leave_out(Browser(backtrail, recorder), "same-origin")
    with opened(home) as backtrail:
        tab.browser = browser = Browser(backtrail, recorder)
        for policy in ("", "same-origin"):
            tab.policy = policy
            assert not tab.load("https://pay.test/basket.json", "empty")
            kept = browser.open(f"{SHOP}/kettle", markup=f"<img src={PHOTO}>", policy=policy)
            assert not tab.load("https://pay.test/basket.json", "empty")
            assert kept.load(PHOTO)
        assert not tab.load(f"{SHOP}/basket.json", "empty")


def test_a_tab_that_is_forgotten_between_two_runs_stays_out_until_it_is_opened_again(home):
    with opened(home) as backtrail:
        tab = Browser(backtrail, "proxy").open(f"{SHOP}/diary")
    with opened(home) as backtrail:
        tab.browser = browser = Browser(backtrail, "proxy")
        browser.open(f"{SHOP}/kettle")
        browser.forget(url=tab.url)
        assert not tab.load("https://api.test/1.json", "empty")
        tab = browser.open(tab.url)
        assert tab.load("https://api.test/2.json", "empty")
    with opened(home) as backtrail:
        tab.browser = Browser(backtrail, "proxy")
        assert tab.load("https://api.test/3.json", "empty")
