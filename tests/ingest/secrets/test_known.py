"""What one exchange shows is kept out of the next."""

import json

import httpx
from playwright.sync_api import expect

from backtrail.ingest.secrets.known import MAX_SECRETS, KnownSecrets
from backtrail.ui.replay_hosts import replay_url
from tests.support.app import open_replay
from tests.support.exchanges import exchange, note, page, part
from tests.support.origin import Origin
from tests.support.service import browse, eventually, found_urls, traces

SESSION, KEY = "k9Qv27LmPz8Rws3cr3tX", "Zx81kQp02mVb77TtRw4a"


def test_a_password_typed_into_a_skipped_page_is_kept_out_of_later_ones(app):
    routes = {"/login": "<p>Welcome", "/account": "<p>Your wombat password is tr0ub4dor&amp;3.</p>"}
    with (
        Origin(routes, tls=False) as site,
        httpx.Client(proxy=app.backtrail.server.proxy_url) as client,
    ):
        client.post(site.url("/login"), data={"user": "ada", "password": "tr0ub4dor&3"})
        eventually(app.backtrail.policy.skips.recent)
        client.get(site.url("/account"))
    eventually(lambda: found_urls(app.backtrail, "wombat"))
    assert traces(app.backtrail.home.path, "tr0ub4dor") == []


def test_a_snapshot_loses_its_sites_cookie(backtrail):
    browse(
        backtrail,
        page("https://www.shop.test/", "Hello", request={"Cookie": f"session={SESSION}"}),
        note("https://shop.test/debug", f"<p>It is {SESSION}", "snapshot", type="text/html"),
    )
    assert traces(backtrail.home.path, SESSION) == []


def test_a_page_replays_with_what_it_fetched_by_its_key(app, tab):
    site, token = "https://maps.test/", f"eyJhbGciOiJIUzI1NiJ9.eyJleHAiOjE3MDAwMDAwMDB9.{SESSION}"
    script = """<script>
        const state = STATE;
        JSON.parse(atob(state.accessToken.split(".")[1]));
        Promise.all([`/v1/${state.apiKey}/a`, `/b?token=${state.accessToken}`].map(
            (url) => fetch(url).then((answer) => answer.text())
        )).then((texts) => document.querySelector("p").append(texts.join(" ")));
    </script>""".replace("STATE", json.dumps({"apiKey": KEY, "accessToken": token}))
    data = {"type": "text/plain", "destination": "empty", "time": 1}
    visit, *_ = browse(
        app.backtrail,
        page(site, "Found: ", markup=script),
        part(f"{site}v1/{KEY}/a", "rivers", site, **data),
        part(f"{site}b?token={token}", "lakes", site, **data),
    )
    assert traces(app.backtrail.home.path, KEY, SESSION) == []
    frame = open_replay(tab, app.backtrail, replay_url(app.backtrail, visit.id))
    expect(frame.locator("p")).to_have_text("Found: rivers lakes")


def test_memory_is_bounded_and_keeps_the_latest():
    known = KnownSecrets()
    for number in range(3 * MAX_SECRETS):
        last = exchange("https://a.test/", request={"Cookie": f"sid={SESSION}{number}"})
        known.learn(last)
    values = [secret.value for secret in known.around(last)]
    assert (len(values), values[-1]) == (MAX_SECRETS, f"{SESSION}{number}")
    assert known.around(exchange("https://b.test/")) == []


def test_visits_made_while_signed_in_can_be_listed(backtrail):
    leave, cookie = "<a href=/bye>Sign out</a>", {"Cookie": f"PHPSESSID={SESSION}"}
    browse(
        backtrail,
        page("https://a.test/member", "Otters", markup=leave, request=cookie),
        page("https://a.test/guest", "Otters swim", request=cookie),
        page("https://b.test/", "Otters dive", request={"Authorization": f"Bearer {KEY}"}),
        page("https://c.test/", "Otters play, and may log out."),
        note("https://d.test/", f"<p>Otters nap</p>{leave}", "snapshot", type="text/html"),
    )
    expected = ["https://a.test/member", "https://b.test/", "https://d.test/"]
    assert sorted(found_urls(backtrail, "is:signed-in")) == expected
    assert len(found_urls(backtrail, "otters -is:signed-in")) == 2
