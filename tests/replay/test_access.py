"""Replay needs a browser that is signed in."""

import httpx
import pytest
from playwright.sync_api import expect

from backtrail.ui.replay_hosts import replay_url
from tests.support.app import open_replay, replay_headers
from tests.support.exchanges import page
from tests.support.service import browse


@pytest.fixture(scope="module")
def links(app):
    captures = browse(
        app.backtrail,
        page("https://diary.example/", "A secret marmalade."),
        page("https://other.example/", "A secret chutney."),
    )
    return [replay_url(app.backtrail, capture.id) for capture in captures]


def fetch(app, url, **headers):
    """As a program on this machine that has only the address."""
    address = httpx.URL(url)
    headers = {"Host": address.netloc.decode()} | headers
    return httpx.get(app.url + address.raw_path.decode(), headers=headers)


def test_a_link_shows_a_stranger_the_sign_in_and_then_the_passage(app, new_tab, links):
    for link in (f"{links[0]}follow?url=https://other.example/", f"{links[0]}#passage=marmalade"):
        new_tab.goto(link)
        expect(new_tab.get_by_role("heading")).to_have_text("This browser is not signed in")
    new_tab.get_by_label("Link or token").fill(app.link)
    new_tab.keyboard.press("Enter")
    expect(new_tab.frame_locator("iframe").get_by_text("A secret marmalade.")).to_be_visible()
    assert new_tab.url == f"{links[0]}#passage=marmalade"


def test_the_hosts_beneath_a_link_need_the_token_or_a_grant(app, links):
    content = links[0].replace("://", "://diary.example.https.")
    guessed = links[0].replace("://", f"://diary.example.https.{'0' * 36}.")
    for url in (links[0], content, guessed, f"{links[0]}enter?ticket={'0' * 36}"):
        response = fetch(app, url)
        assert response.status_code in (303, 404)
        assert "set-cookie" not in response.headers
        assert "marmalade" not in response.text and "diary" not in response.text
    assert "marmalade" in fetch(app, content, **replay_headers(app.backtrail, content)).text


def test_what_a_replay_is_given_opens_one_visit_until_the_sign_out(app, new_tab, links):
    frame_url = open_replay(new_tab, app.backtrail, links[0]).url
    (cookie,) = new_tab.context.cookies()
    sent = {"Cookie": f"{cookie['name']}={cookie['value']}"}
    first, second = (httpx.URL(link).host for link in links)
    assert [fetch(app, link, **sent).status_code for link in links] == [200, 303]
    assert fetch(app, frame_url).status_code == 200
    elsewhere = frame_url.replace(first, second).replace("diary", "other")
    assert fetch(app, elsewhere).status_code == 404
    assert httpx.get(app.url, auth=("", cookie["value"])).status_code == 401

    new_tab.goto(f"{app.url}/sign-out")
    new_tab.get_by_role("button", name="Sign out", exact=True).click()
    expect(new_tab.get_by_role("status")).to_have_text("You are signed out.")
    assert fetch(app, frame_url).status_code == 404
    new_tab.goto(links[0])
    expect(new_tab.get_by_role("heading")).to_have_text("This browser is not signed in")
