"""A refusal comes back to its form."""

from playwright.sync_api import expect


def test_a_refusal_is_beside_its_field_and_the_page_goes_on_working(app, tab):
    tab.goto(f"{app.url}/storage?page=1")
    tab.get_by_text("Recording", exact=True).click()
    length = tab.get_by_label("Another length")
    length.fill("<a while>")
    length.press("Enter")
    expect(length).to_have_accessible_description(
        "'<a while>' is not a length of time. Try 30m, 2h or 1d."
    )
    expect(length).to_have_value("<a while>")
    expect(length).to_be_focused()
    assert tab.url == f"{app.url}/storage?page=1"

    tab.get_by_role("button", name="Pause for an hour").click()
    expect(tab.locator("#recording summary")).to_contain_text("Paused until")
    expect(tab.get_by_role("heading", level=1)).to_have_text("Storage")
    expect(tab.get_by_role("alert")).to_have_count(0)
    app.backtrail.policy.resume()


def test_a_buttons_refusal_is_shown_once_on_its_page(app):
    page = app.submit("/rules/remove", 400, on="/rules", pattern="none.example")
    assert page.css_first("main > [role=alert]").text() == "There is no rule for none.example."
    assert page.css_first("input[name=pattern]").attrs.get("value") in ("", None)
    assert not app.page("/rules").css("[role=alert]")


def test_a_refusal_never_leads_to_another_site(app):
    for referrer in (f"{app.url}//other.example/", f"{app.url}.other.example/"):
        response = app.client.post("/pause", data={"duration": "x"}, headers={"Referer": referrer})
        assert response.status_code == 400
