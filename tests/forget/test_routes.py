import re

from playwright.sync_api import expect

from backtrail.spam.service import Spam
from tests.support.exchanges import page, part
from tests.support.service import browse, traces


def test_a_site_with_only_a_spam_mark_is_previewed_and_forgotten(app):
    app.backtrail.get(Spam).mark("zebrafinch.example", is_spam=True)
    preview = app.submit("/forget", site="zebrafinch.example")
    assert "Your spam mark on zebrafinch.example goes too." in preview.text()
    app.submit("/erase", preview=preview.css_first("input[name=preview]").attributes["value"])
    assert traces(app.backtrail.home.path, "zebrafinch") == []


def test_the_preview_says_what_kept_pages_need(app):
    site, picture = "https://site.test/", "https://cdn.test/a.png"
    browse(app.backtrail, page(site, "Text", markup=f"<img src={picture}>"))
    browse(app.backtrail, part(picture, "picture", site, time=1))
    answer = app.submit("/forget", 404, on="/forget", site="cdn.test").text()
    assert ("pages that you keep need it" in answer, "Erase for good" in answer) == (True, False)
    browse(app.backtrail, part("https://cdn.test/b.png", "other", site, time=2))
    answer = app.submit("/forget", site="cdn.test").text()
    assert ("pages that you keep need it" in answer, "Erase for good" in answer) == (True, True)


def test_back_and_cancel_return_to_where_the_person_was(app, tab):
    browse(app.backtrail, page("https://kept.test/a", "Quokka"))
    tab.goto(f"{app.url}/forget")
    site, until = tab.get_by_label("A site"), tab.get_by_label("To", exact=True)
    site.fill("kept.test")
    until.fill("teatime")
    until.press("Enter")
    expect(until).to_have_accessible_description(re.compile("Cannot read 'teatime'"))
    until.fill("now")
    for leave in (tab.go_back, tab.get_by_role("link", name="Keep everything").click):
        site.press("Enter")
        expect(tab.get_by_role("heading", level=1)).to_have_text("Erase for good?")
        tab.reload()
        leave()
        expect(site).to_have_value("kept.test")

    tab.goto(f"{app.url}/?q=quokka")
    tab.locator(".visit-row").get_by_text("More", exact=True).click()
    tab.get_by_role("button", name="Forget this page").click()
    tab.get_by_role("link", name="Keep everything").click()
    expect(tab).to_have_url(f"{app.url}/?q=quokka")

    tab.goto(f"{app.url}/storage")
    tab.get_by_role("button", name="Forget…: kept.test").click()
    tab.get_by_role("button", name="Erase for good").click()
    expect(tab).to_have_url(f"{app.url}/storage")
    tab.go_back()
    expect(tab.get_by_role("status")).to_have_text("That preview has lapsed.")
