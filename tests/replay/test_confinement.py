"""An archived page cannot get out, and a live one cannot get in."""

from contextlib import suppress
from functools import partial

import pytest
from playwright.sync_api import Error as BrowserError
from playwright.sync_api import expect

from backtrail.replay.playback import SCRIPT_PATH
from tests.support.browsing import launch_options
from tests.support.exchanges import exchange, page, part
from tests.support.leaks import STARTED, Listener, leaky_pages
from tests.support.origin import Origin

# An absence has no event to wait for. This is far longer than a free probe takes.
GRACE_MS = 1000


@pytest.fixture
def profile(playwright, tmp_path_factory):
    """Unlike a private context, a real profile also connects ahead of need."""
    folder = tmp_path_factory.mktemp("profile")
    context = playwright.chromium.launch_persistent_context(folder, **launch_options())
    yield context
    context.close()


@pytest.fixture
def new_tab(profile):
    # Its browser ends with the test: closing a tab that a probe left navigating may never return.
    return profile.new_page()


def start_probes(context, url):
    tab = context.new_page()
    signs = []
    tab.on("console", lambda message: signs.append(message.text == STARTED))
    tab.on("crash", lambda _: signs.append(True))
    with suppress(BrowserError):  # it may crash or leave before this returns
        tab.goto(url, wait_until="commit")
    wait_until(context.pages[0], lambda: any(signs))
    assert any(signs)


def wait_until(tab, condition):
    for _ in range(600):
        if condition():
            return
        tab.wait_for_timeout(50)


def test_every_probe_reaches_the_listener_from_a_page_that_is_not_confined(new_tab):
    with Listener() as listener:
        for names, html in leaky_pages(listener).items():
            with Origin({"/": html}, tls=False) as origin:
                start_probes(new_tab.context, origin.url())
                wait_until(new_tab, partial(names.issubset, listener.contacts))
            assert names - listener.contacts == set()


@pytest.mark.parametrize("injected", [True, False], ids=["as served", "by headers alone"])
def test_no_probe_leaves_a_replay(stage, new_site, new_tab, injected):
    context = new_tab.context
    if not injected:
        context.route(f"**{SCRIPT_PATH}", lambda route: route.fulfill(body=""))
    with Listener() as listener:
        viewers = [
            stage.viewer(stage.record(exchange(f"{new_site}/{number}", html)))
            for number, html in enumerate(leaky_pages(listener).values())
        ]
        for viewer in viewers:
            start_probes(context, viewer)
        new_tab.wait_for_timeout(GRACE_MS)
        assert listener.contacts == set()
        assert [tab.url for tab in context.pages[2:]] == viewers


def test_pointing_at_a_link_and_using_it_connects_to_nothing(stage, new_site, new_tab, show):
    with Listener() as listener:
        link = f"<a href='http://{listener.host('link')}/'>Out</a>"
        frame = show(stage.record(page(new_site, "", markup=link)))
        frame.hover("a")
        frame.click("a", delay=300)
        expect(new_tab.get_by_role("heading")).to_have_text("This page is not archived")
        assert listener.contacts == set()


def test_recorded_headers_instruct_nobody(stage, new_site):
    orders = {
        "Link": "<https://elsewhere.test>; rel=preconnect",
        "Refresh": "0; url=https://elsewhere.test",
        "Report-To": '{"endpoints":[{"url":"https://elsewhere.test"}]}',
        "Alt-Svc": 'h2="elsewhere.test:443"',
        "Clear-Site-Data": '"*"',
        "X-Frame-Options": "DENY",
        "Content-Disposition": "attachment",
    }
    kept = {"X-Total": "7", "Cache-Control": "max-age=999"}
    visit = stage.record(page(new_site, "", headers=orders | kept))
    headers = stage.ask(visit, visit.url, "iframe").headers
    assert [name for name in orders if name in headers] == []
    assert (headers["x-total"], headers["cache-control"]) == ("7", "no-store")


def test_a_page_can_reach_neither_the_viewer_nor_other_pages_nor_the_app(stage, new_site, show):
    visit = stage.record(
        page(f"{new_site}/", "Nosy"),
        page(f"{new_site}/diary", "secret", time=5),
        part(
            f"{new_site}/diary.json",
            '"secret"',
            f"{new_site}/diary",
            type="application/json",
            destination="empty",
            time=6,
        ),
    )
    outcomes = show(visit).evaluate(
        """async ([viewer, app]) => {
            const real = window["t" + "op"];
            const attempt = (act) => Promise.resolve().then(act).catch(() => "refused");
            const read = (url) => attempt(async () => (await fetch(url)).status);
            const frame = document.body.appendChild(document.createElement("iframe"));
            const plainFetch = frames[0].fetch.bind(frames[0]);
            const outcomes = {
                banner: await attempt(() => real.document.body.innerText),
                viewer: await attempt(() => plainFetch(viewer, {mode: "no-cors"})),
                app: await attempt(() => plainFetch(app, {mode: "no-cors"})),
                page: await read("/diary"),
                data: await read("/diary.json"),
            };
            await new Promise((resolve) => Object.assign(frame, {onload: resolve, src: "/diary"}));
            return {...outcomes, framed: frame.contentDocument.querySelector("h1").innerText};
        }""",
        [stage.viewer(visit), stage.app_url],
    )
    assert outcomes == {
        "banner": "refused",
        "viewer": "refused",
        "app": "refused",
        "page": 404,
        "data": 404,
        "framed": "Not archived with this visit",
    }


def test_a_live_page_cannot_tell_a_real_label_from_a_wrong_one(stage, new_site, new_tab):
    visit = stage.record(
        page(new_site, "Private", markup="<iframe></iframe>"),
        part(f"{new_site}/a.js", "window.ran = true", new_site, type="text/javascript"),
    )
    hosts = stage.hosts(visit)
    real = [stage.viewer(visit), hosts.replay_url(visit.url), hosts.replay_url(f"{new_site}/a.js")]
    wrong = [url.replace(visit.id, "0" * 32) for url in real]
    with Origin({"/": "<body>"}, tls=False) as live:
        new_tab.goto(live.url())
        outcomes = new_tab.evaluate(
            """(urls) => Promise.all(urls.map(async (src) => {
                const load = (tag) => new Promise((resolve) => {
                    const element = document.body.appendChild(document.createElement(tag));
                    element.onload = element.onerror = (event) =>
                        resolve([event.type, element.contentWindow?.length]);
                    element.src = src;
                });
                const fetched = await fetch(src, {mode: "no-cors"}).then(() => true, () => false);
                return [fetched, await load("script"), await load("iframe"), window.ran];
            }))""",
            real + wrong,
        )
    assert outcomes == [[False, ["error", None], ["load", 0], None]] * 6


@pytest.mark.parametrize(
    ("destination", "site"),
    [("iframe", "same-site"), ("empty", "same-origin"), ("document", "cross-site"), ("", "")],
)
def test_only_the_reader_is_told_another_visits_label(stage, new_site, destination, site):
    visit = stage.record(page(f"{new_site}/", ""), page(f"{new_site}/other", ""))
    address = f"{stage.viewer(visit)}follow?url={new_site}/other"
    fetch = {"sec_fetch_dest": destination, "sec_fetch_site": site} if site else {}
    assert stage.send(address, **fetch).status_code == 404
    assert stage.send(address, sec_fetch_dest="document", sec_fetch_site="same-origin").is_redirect


def test_a_service_worker_is_never_served(stage, new_site):
    script = part(f"{new_site}/sw.js", "1", new_site, type="text/javascript")
    visit = stage.record(page(new_site, ""), script)
    assert stage.ask(visit, script.url, "script").status_code == 200
    assert stage.ask(visit, script.url, "serviceworker", service_worker="script").status_code == 404


def test_what_a_page_stores_in_the_browser_goes_with_its_viewer(stage, new_site, show):
    visit = stage.record(page(new_site, ""))
    show(visit).evaluate("localStorage.event = 'text'; document.cookie = 'event=text; max-age=999'")
    assert show(visit).evaluate("[localStorage.length, document.cookie]") == [0, ""]
