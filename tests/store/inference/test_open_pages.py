"""What the rules make of a request beside a page that is left out, by either recorder."""

from dataclasses import replace

import pytest

from backtrail.ingest.privacy.rules import Action
from backtrail.store.inference.open_page import DOUBT
from tests.support.exchanges import page
from tests.support.recording import SIGN_IN, Browser, Tab, by_either_recorder
from tests.support.service import opened, traces

SHOP, PHOTO = "https://shop.test", "https://cdn.test/photo.png"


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
    browser.wait(DOUBT.total_seconds() + 1)
    assert product.load("https://reviews.test/2.json", "empty")


@by_either_recorder
@pytest.mark.parametrize("follows_a_link", [False, True], ids=["beside it", "and Back"])
def test_a_sign_in_page_does_not_cost_an_article_its_pictures(browser, follows_a_link):
    article = browser.open(f"{SHOP}/article", markup=f"<img data-src={PHOTO}>")
    sign_in = browser.open(f"{SHOP}/login", came_from=follows_a_link and article, **SIGN_IN)
    assert not sign_in.load("https://cdn.test/captcha.png")
    assert article.load(PHOTO)
    browser.wait(31)
    assert article.load("https://cdn.test/scripted.png")
    assert not sign_in.load("https://auth.test/session", "empty")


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
    assert not checkout.load("https://files.test/invoice.zip", "document")


@pytest.mark.parametrize("recorder", ["proxy"])
def test_what_overtook_a_page_goes_once_its_content_has_it_skipped(browser):
    tab = browser.open(f"{SHOP}/about")
    tab.url = f"{SHOP}/zebrafish"
    document = replace(page(tab.url, "", **SIGN_IN), time=browser.now())
    browser.backtrail.policy.note_request(replace(document, body=b""), is_paused=False)
    assert tab.load(f"{SHOP}/own.png")
    assert tab.load("https://cdn.test/zebrafish.png")
    assert browser.backtrail.intake.admit(document).dropped
    assert traces(browser.backtrail.home.path, "zebrafish") == []


@by_either_recorder
def test_a_skipped_tab_stays_out_after_a_restart(home, recorder):
    with opened(home) as backtrail:
        checkout = Browser(backtrail, recorder).open(f"{SHOP}/checkout")
    with opened(home) as backtrail:
        checkout.browser = browser = Browser(backtrail, recorder)
        assert not checkout.load("https://pay.test/basket.json", "empty")
        assert browser.open(f"{SHOP}/kettle").load(PHOTO)
