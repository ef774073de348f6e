"""The list of skipped sites, the marks on it, and the controls that must really change them."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from backtrail.errors import UsageError
from backtrail.forget.service import Forgetting
from backtrail.ingest.privacy.rules import Action
from backtrail.rules.service import Rules
from backtrail.store.selection import Selection
from tests.support.exchanges import exchange, page
from tests.support.service import browse, traces

SIGNED_IN = {"request": {"Cookie": "a=1"}, "headers": {"Cache-Control": "no-store"}}


def screen(url, title, *labels):
    links = "".join(f"<a href=#>{label}</a>" for label in labels)
    return exchange(url, f"<title>{title}</title><nav>{links}</nav><div id=app></div>", **SIGNED_IN)


def bank(host):
    return screen(f"https://{host}/", "Online Banking", "Balance", "Transfers", "Log out")


@pytest.mark.parametrize(
    ("title", "labels"),
    [
        ("wifi router - VidTube", ()),
        ("Inbox - Tasky", ()),
        ("Inbox - Tasky", ("Inbox", "Trash", "Log out")),
        ("Search: router", ("WAN", "WPA3", "Firmware", "DHCP", "$49.99", "Cart", "Sign out")),
        ("Wireless router", ("WAN", "WPA3", "Add to basket", "Sign out")),
    ],
)
def test_an_ordinary_page_is_recorded(backtrail, title, labels):
    assert None not in browse(backtrail, screen("https://site.example/a", title, *labels))


@pytest.mark.parametrize(
    ("title", "labels"),
    [
        ("Online banking - VidTube", ()),
        ("Messages - Forum", ("Inbox", "Sent", "Drafts", "Compose", "Log out")),
        ("Your gift card", ("Balance", "Transactions", "Transfer", "Log out")),
    ],
)
def test_a_doubtful_page_is_skipped_alone(backtrail, title, labels):
    doubtful = screen("https://site.example/a", title, *labels)
    later = screen("https://site.example/b", "Cats", "Log out")
    assert [bool(each) for each in browse(backtrail, doubtful, later)] == [False, True]


def test_a_mark_is_announced_until_it_is_answered(app, tab):
    browse(app.backtrail, bank("northgate.example"))
    tab.goto(app.url)
    notice = tab.locator(".notice").filter(has_text="is no longer recorded: banking")
    notice.get_by_role("button", name="Keep skipping").click()
    expect(notice).to_have_count(0)
    assert app.backtrail.policy.why("https://northgate.example/x").action is Action.SKIP

    browse(app.backtrail, bank("southgate.example"))
    tab.reload()
    notice.get_by_role("button", name="Record it").click()
    expect(tab.get_by_role("status").first).to_contain_text("record southgate.example")
    assert None not in browse(app.backtrail, bank("southgate.example"))


def test_an_entry_is_removed_after_a_question(app, tab):
    browse(app.backtrail, bank("zanzibar.example"))
    tab.goto(f"{app.url}/rules")
    for answer in ("Cancel", "Remove"):
        assert traces(app.backtrail.home.path, "zanzibar")
        tab.get_by_role("button", name="Remove: zanzibar.example").click()
        tab.get_by_role("alertdialog").get_by_role("button", name=answer).click()
    expect(tab.get_by_role("status")).to_have_text("Removed it from the list.")
    assert traces(app.backtrail.home.path, "zanzibar") == []


@pytest.mark.parametrize("pattern", ["diary.example/private", "facebook.com/messages"])
def test_record_after_all_removes_a_path_rule_and_lifts_nothing_else(app, tab, pattern):
    policy, host = app.backtrail.policy, pattern.partition("/")[0]
    policy.add(pattern, Action.SKIP)
    assert browse(app.backtrail, page(f"https://www.{pattern}/1", "Text")) == [None]
    tab.goto(f"{app.url}/rules")
    tab.get_by_role("button", name=f"Record after all: {pattern}").click()
    expect(tab.get_by_role("status")).to_have_text(f"Removed the rule for {pattern}.")
    assert policy.why(f"https://www.{pattern}/1").action is Action.RECORD
    assert policy.why(f"https://www.{host}/login").action is Action.SKIP
    policy.restore_defaults()


def test_forgetting_a_period_takes_the_sites_skipped_in_it(backtrail):
    browse(backtrail, bank("zanzibar.example"), page("https://webmail.quokka.example/", "Mail"))
    forgetting, hour_ago = backtrail.get(Forgetting), datetime.now(UTC) - timedelta(hours=1)
    assert forgetting.preview(Selection(until=hour_ago)).is_empty
    assert forgetting.preview(Selection(since=hour_ago, query="other")).is_empty
    forgetting.forget(forgetting.preview(Selection(since=hour_ago)).token)
    assert traces(backtrail.home.path, "zanzibar", "quokka") == []


def test_a_bare_word_offers_the_sites_that_it_could_mean(app, tab):
    browse(app.backtrail, page("https://m.facebook.de/", "Text"), page("http://wiki/", "Text"))
    tab.goto(f"{app.url}/rules")
    pattern = tab.get_by_label("Site, path or type")
    pattern.fill("Facebook")
    pattern.press("Enter")
    expect(pattern).to_have_accessible_description(re.compile("facebook.de or facebook.com or"))
    tab.get_by_role("button", name="Skip facebook.com").click()
    expect(tab.get_by_role("status")).to_have_text("Added the rule: skip facebook.com.")

    rules = app.backtrail.get(Rules)
    with pytest.raises(UsageError, match=r"printer\.com"):
        rules.add("printer", Action.SKIP)
    assert [str(rules.add(each, Action.SKIP).pattern) for each in ("wiki", "http://printer/")] == [
        "wiki",
        "printer",
    ]
