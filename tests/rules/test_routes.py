"""Pausing, rules, forgetting, expiry and set-up."""

import ssl
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from playwright.sync_api import expect

from backtrail.forget.interface import Expiry
from backtrail.forget.service import Forgetting
from backtrail.store.disk import Space
from tests.support.exchanges import page
from tests.support.origin import Origin
from tests.support.service import browse, eventually, found_urls, traces

YEAR = 365 * 86400


def fields(document, action):
    form = document.css_first(f"main form[action='{action}']")
    return {
        field.attributes["name"]: field.attributes["value"] or "" for field in form.css("input")
    }


def test_pausing_shows_on_every_page_and_follows_the_service(app, tab):
    tab.goto(f"{app.url}/rules")
    state = tab.locator("#recording summary")
    state.click()
    tab.get_by_role("button", name="Pause for an hour").click()
    expect(state).to_contain_text("Paused until")
    assert tab.url == f"{app.url}/rules"
    left = app.backtrail.policy.paused_until - datetime.now(UTC)
    assert timedelta(minutes=55) < left <= timedelta(hours=1)
    assert "Paused until" in app.page("/no-such-page", 404).css_first("#recording").text()

    state.click()
    tab.get_by_role("button", name="Resume recording").click()
    expect(state).to_have_text("Recording")
    app.backtrail.policy.pause()
    expect(state).to_have_text("Paused")
    app.backtrail.policy.resume()


def test_an_unreadable_length_does_not_pause(app):
    assert "'a while' is not a length" in app.submit("/pause", 400, duration="a while").text()
    assert app.backtrail.policy.paused_until is None


@pytest.mark.parametrize(
    ("level", "state", "warning"),
    [("low", "Recording", "nearly full"), ("full", "Stopped", "Recording has stopped")],
)
def test_a_filling_disk_is_announced(app, monkeypatch, level, state, warning):
    monkeypatch.setattr(app.backtrail.disk, "space", lambda: Space(10**6, level))
    document = app.page("/")
    assert document.css_first("#recording summary").text() == state
    assert warning in document.css_first("#warning").text()


def test_a_page_is_forgotten_from_the_results_after_a_preview(app, tab):
    browse(app.backtrail, page("https://gone.example/", "Zanzibarite is rare.", title="Minerals"))
    tab.goto(f"{app.url}/?q=zanzibarite")
    tab.locator(".visit-row").get_by_text("More", exact=True).click()
    tab.get_by_role("button", name="Forget this page").click()
    expect(tab.get_by_role("cell", name="Minerals")).to_be_visible()
    assert found_urls(app.backtrail, "zanzibarite") == ["https://gone.example/"]
    tab.get_by_role("button", name="Erase for good").click()
    expect(tab.get_by_text("Erased. Your browser’s own history")).to_be_visible()
    assert traces(app.backtrail.home.path, "zanzibarite", "gone.example") == []


def test_forget_takes_exactly_what_all_its_fields_chose(app):
    browse(
        app.backtrail,
        page("https://one.example/old", "Pelican", time=-YEAR),
        page("https://one.example/new", "Pelican"),
        page("https://one.example/other", "Heron"),
        page("https://two.example/", "Pelican"),
    )
    choice = {"site": "one.example", "query": "pelican", "url": "", "from": "2026", "to": ""}
    preview = app.submit("/forget", **choice)
    assert [node.text() for node in preview.css(".address")] == ["one.example/new"]
    browse(app.backtrail, page("https://one.example/since", "Pelican", time=60))
    app.submit("/erase", **fields(preview, "/erase"))
    assert sorted(found_urls(app.backtrail, "pelican")) == [
        "https://one.example/old",
        "https://one.example/since",
        "https://two.example/",
    ]
    assert "lapsed" in app.submit("/erase", 409, **fields(preview, "/erase")).text()


def test_forgetting_one_visit_keeps_the_others(app):
    url = "https://twice.example/"
    first, second = browse(app.backtrail, page(url, "Early"), page(url, "Late", time=7200))
    choice = fields(app.page(f"/page/{first.id}"), "/forget")
    app.submit("/erase", **fields(app.submit("/forget", **choice), "/erase"))
    assert [visit.id for visit in app.backtrail.archive.catalog.visits_of(url)] == [second.id]


def test_forget_needs_a_choice(app):
    assert "Say what to forget" in app.submit("/forget", 400, site="", query="").text()
    refused = app.submit("/forget", 404, on="/forget", site="", url="never.example/a")
    assert (
        refused.css_first("label:has([name=url]) + .refusal").text()
        == "Nothing in the archive matches."
    )


def test_a_new_skip_rule_offers_to_erase_what_it_matches(app):
    browse(app.backtrail, page("https://clinic.example/", "Tinnitus"))
    offer = app.submit("/rules", pattern="clinic.example", action="skip")
    assert found_urls(app.backtrail, "tinnitus") == ["https://clinic.example/"]
    app.submit("/erase", **fields(offer, "/erase"))
    assert found_urls(app.backtrail, "tinnitus") == []
    assert "Skip: your rule" in app.page("/rules", url="clinic.example/a").text()
    app.submit("/rules/remove", pattern="clinic.example")
    assert "Record: no rule" in app.page("/rules", url="clinic.example/a").text()


def test_a_skipped_site_says_why_and_one_click_records_it(app, tab):
    inbox = page("https://webmail.club.example/", "Regatta")
    assert browse(app.backtrail, inbox) == [None]
    tab.goto(f"{app.url}/rules")
    row = tab.get_by_role("row").filter(has_text="Webmail or messenger")
    row.get_by_role("button", name="Record after all").click()
    expect(row).to_contain_text("Has your rule")
    browse(app.backtrail, inbox)
    assert found_urls(app.backtrail, "regatta") == [inbox.url]


def test_a_default_rule_can_be_removed_and_restored(app):
    assert app.submit("/rules/remove", pattern="chase.com").css_first("s").text() == "chase.com"
    assert app.backtrail.policy.why("https://chase.com/").action == "record"
    assert app.submit("/rules/restore").css("s") == []
    assert app.backtrail.policy.why("https://chase.com/").action == "skip"


def test_expiry_is_set_only_once_its_preview_is_confirmed(app):
    browse(app.backtrail, page("https://ancient.example/", "Trilobite", time=-30 * YEAR))
    assert "ancient.example" in app.page("/storage").css_first("#sites").text()
    assert "not a size" in app.submit("/storage", 400, days="", quota="lots").text()
    preview = app.submit("/storage", days="9000", quota="1.25 TB")
    assert [node.text() for node in preview.css(".address")] == ["ancient.example"]
    assert app.backtrail.get(Forgetting).expiry() == Expiry()
    saved = app.submit("/storage", **fields(preview, "/storage"))
    assert found_urls(app.backtrail, "trilobite") == []
    app.submit("/storage", **fields(saved, "/storage"))
    assert app.backtrail.get(Forgetting).expiry() == Expiry(9000, 1_250_000_000_000)
    app.submit("/storage", days="", quota="")
    assert app.backtrail.get(Forgetting).expiry() == Expiry()


def test_set_up_tells_whether_a_browser_trusts_the_downloaded_certificate(app):
    def says(text):
        return eventually(lambda: text in app.page("/setup").css_first("#connection").text())

    assert says("Nothing has used the proxy")
    host, port = (node.text() for node in app.page("/setup").css(".figures dd"))
    proxy = f"http://{host}:{port}"
    with Origin({"/": "<p>Hello"}) as site:
        with pytest.raises(httpx.ConnectError):
            httpx.get(site.url(), proxy=proxy, timeout=60)
        assert says("does not trust the certificate")
        trust = ssl.create_default_context(cadata=app.client.get("/setup/backtrail-ca.crt").text)
        httpx.get(site.url(), proxy=proxy, verify=trust, timeout=60)
        assert says("client that trusts the certificate")
