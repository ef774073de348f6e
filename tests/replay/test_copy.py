"""The script-free copy, in Firefox and on a phone."""

import pytest
from playwright.sync_api import expect

from backtrail.replay.single_file import as_seen
from backtrail.ui.replay_hosts import can_confine_scripts, replay_url
from tests.page.test_pdf import make_pdf
from tests.support.browsing import launch_options
from tests.support.exchanges import exchange, note, page, part
from tests.support.leaks import Listener, leaky_pages
from tests.support.marionette import firefox
from tests.support.origin import Origin
from tests.support.service import browse, eventually

FILLER = "<div style='height: 3000px'>Filler</div>"
INSIDE = "document.querySelector('iframe').contentWindow"


@pytest.mark.parametrize(
    ("agent", "runs_scripts"),
    [
        ("Mozilla/5.0 (X11; Linux) AppleWebKit/537.36 Chrome/150.0 Safari/537.36 Edg/150", True),
        ("Mozilla/5.0 (X11; Linux x86_64; rv:150.0) Gecko/20100101 Firefox/150.0", False),
        ("Mozilla/5.0 (Macintosh) AppleWebKit/605.1.15 Version/18.0 Safari/605.1.15", False),
        ("Mozilla/5.0 (iPhone) AppleWebKit/605.1.15 CriOS/150.0 Mobile Safari/604.1", False),
    ],
)
def test_scripts_run_only_in_chromium(agent, runs_scripts):
    assert can_confine_scripts(agent) == runs_scripts


def test_a_phone_signs_in_by_its_code_and_sees_the_page_as_it_was(app, playwright, monkeypatch):
    monkeypatch.setattr(app.backtrail.server, "network_hosts", ("desk.test",))
    url, tabs = "https://jam.test/", "<link rel=stylesheet href=/a.css>{}<p {}>Quince sets fast"
    tabs += " <a href=/next>Next</a><script>document.body.remove()</script>"
    visit, *_ = browse(
        app.backtrail,
        exchange(url, tabs.format(FILLER, "hidden")),
        part(f"{url}a.css", "p { color: rgb(1, 2, 3) }", url, type="text/css", destination="style"),
        page(f"{url}next", "Pears take longer", time=9),
    )
    opened = note(url, tabs.format(FILLER, ""), "snapshot", visit.id, type="text/html", time=1)
    browse(app.backtrail, opened)
    options = launch_options()
    options["args"] = [
        a.replace("MAP * ", "MAP desk.test 127.0.0.1, MAP * ") for a in options["args"]
    ]
    with playwright.chromium.launch(**options) as browser:
        phone = browser.new_page(**playwright.devices["Pixel 7"])
        phone.goto(app.page("/bookmarks/phone").css_first(".code").attributes["href"])
        phone.goto(f"http://desk.test:{app.backtrail.server.port}/?q=quince")
        phone.locator(".visit-row h2 a").click()
        inside = phone.frame_locator("iframe")
        expect(inside.get_by_text("Quince")).to_be_in_viewport(timeout=60_000)
        expect(inside.get_by_text("Quince")).to_have_css("color", "rgb(1, 2, 3)")
        expect(phone.locator("#absent")).to_be_hidden()
        inside.get_by_text("Next").click()
        expect(inside.locator("body")).to_have_text("Pears take longer", timeout=60_000)
        phone.go_back()
        expect(inside.get_by_text("Quince")).to_be_in_viewport(timeout=60_000)


@pytest.mark.parametrize("markup", ["<iframe src=/a.pdf></iframe>", "<embed src=/a.pdf>"])
def test_a_pdf_inside_a_copy_shows_its_text(app, new_site, markup):
    pdf = make_pdf("Tides")
    visit, _ = browse(
        app.backtrail,
        page(new_site, "", markup=markup),
        part(f"{new_site}/a.pdf", pdf, new_site, type="application/pdf", destination="iframe"),
    )
    frame = app.page(f"/copy/{visit.id}/page").css_first("iframe")
    assert "<p>Tides</p>" in frame.attributes["srcdoc"]


@pytest.fixture(scope="module")
def browser(app, tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("firefox")) as browser:
        browser.goto(app.link)
        yield browser


def test_no_probe_leaves_a_copy_in_firefox(app, browser):
    with Listener() as listener:
        html = "".join(leaky_pages(listener).values()) + f"<p>{'The end. ' * 50}"
        [visit] = browse(app.backtrail, exchange("https://probes.test/", html))
        browser.goto(replay_url(app.backtrail, visit.id, "The end"))
        assert browser.evaluate("location.href") == f"{app.url}/copy/{visit.id}#passage=The%20end"
        eventually(lambda: browser.evaluate(f"{INSIDE}.CSS.highlights.size"))
        with Origin({"/": f"<img src=//{listener.host('control')}>"}, tls=False) as free:
            browser.goto(free.url())
        eventually(lambda: listener.contacts)
        assert listener.contacts == {"control"}


def test_a_pdf_opens_at_its_passage_in_firefox(app, browser):
    pdf = make_pdf("One", "Two", "Three tides", "Four")
    [visit] = browse(app.backtrail, exchange("https://a.test/a.pdf", pdf, type="application/pdf"))
    browser.goto(replay_url(app.backtrail, visit.id, "Three tides"))
    browser.send("SwitchToFrame", id=0)
    eventually(lambda: browser.evaluate("document.querySelector('#pageNumber')?.value") == "3")


@pytest.mark.parametrize(("later", "is_shown"), [("<nav>{}</nav>Drawn", True), ("Drawn", False)])
def test_scripts_may_move_text_but_not_take_it_away(stage, new_site, later, is_shown):
    prose = "".join(f"<p>Paragraph {number} is about the tides." for number in range(30))
    visit = stage.record(exchange(new_site, f"{prose}<script>run()</script>"))
    stage.record(note(visit.url, later.format(prose), "snapshot", visit.id, type="text/html"))
    assert ("Drawn" in as_seen(stage.archive, visit)) == is_shown
