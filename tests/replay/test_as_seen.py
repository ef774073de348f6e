"""The viewer shows what was seen, at its address, or says that it does not."""

import io

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from pypdf import PdfReader, PdfWriter
from pypdf.annotations import Link

from backtrail.replay.library import Library
from backtrail.replay.pdf_links import with_archived_links
from backtrail.replay.single_file import as_seen
from backtrail.ui.replay_hosts import replay_url
from tests.page.test_pdf import make_pdf
from tests.support.exchanges import exchange, note, page, part
from tests.support.service import browse, eventually

FILLER = "<div style='height: 3000px'>Filler</div>"
SLOW = {"timeout": 60_000}
ROUTER = """<a href=#/a>To a</a> <a href=#/b>To b</a> <p id=out></p>
    <script>(onhashchange = () => out.textContent = "Drawn " + location.hash)()</script>"""


def archived(tab):
    return tab.frame_locator("iframe").locator("body")


def snapshot(visit, html, time=1):
    return note(visit.url, html, "snapshot", visit.id, type="text/html", time=time)


def linking_pdf(url, **options):
    writer = PdfWriter(io.BytesIO(make_pdf("Tides")))
    writer.add_annotation(0, Link(rect=(0, 0, 2000, 2000), url=url))
    if options:
        writer.encrypt(**options)
    writer.write(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("reload", ["location.reload()", "location.href = location.href"])
def test_a_page_may_reload_itself(stage, new_site, new_tab, reload):
    script = f"if (localStorage.seen) document.write('Shown'); else localStorage.seen = 1, {reload}"
    new_tab.goto(stage.viewer(stage.record(exchange(new_site, f"<script>{script}</script>"))))
    expect(archived(new_tab)).to_have_text("Shown", **SLOW)


@pytest.mark.parametrize("is_inline", [True, False])
def test_a_gate_opens_to_the_cookie_that_it_names(stage, new_site, new_tab, is_inline):
    gate = "document.write(document.cookie.includes('in=1') ? 'Notes' : 'Sign in')"
    request = {"Cookie": "in=1", "Referer": f"{new_site}/", "Sec-Fetch-Dest": "script"}
    html = f"<script>{gate}</script>" if is_inline else "<script src=/a.js></script>"
    visit = stage.record(
        exchange(f"{new_site}/", html, headers={"Set-Cookie": "in=1"}),
        exchange(f"{new_site}/a.js", gate, type="text/javascript", request=request, time=1),
    )
    new_tab.goto(stage.viewer(visit))
    expect(archived(new_tab)).to_have_text("Notes", **SLOW)
    assert "<body>Notes" in as_seen(stage.archive, visit)


def test_axe_finds_nothing_around_the_page(app, tab):
    [visit] = browse(app.backtrail, page("https://axe.test/", "Text"))
    for url in (replay_url(app.backtrail, visit.id), f"{app.url}/copy/{visit.id}"):
        tab.goto(url)
        expect(archived(tab)).to_have_text("Text", **SLOW)
        assert Axe().run(tab, options={"iframes": False}).response["violations"] == []


def test_a_snapshot_stands_in_for_a_page_behind_a_cookie(stage, new_site, new_tab):
    gate = "<script>document.write(document.cookie ? 'My ' + 'notes' : 'Sign in')</script>"
    visit = stage.record(exchange(new_site, f"<h1>Diary</h1>{gate}"))
    stage.record(snapshot(visit, "<h1>Diary</h1>My notes"))
    new_tab.goto(stage.viewer(visit))
    expect(new_tab.get_by_text("so this is a snapshot")).to_be_visible(**SLOW)
    expect(archived(new_tab)).to_contain_text("My notes")
    new_tab.get_by_text("Open it as loaded").click()
    expect(archived(new_tab)).to_contain_text("Sign in", use_inner_text=True)


@pytest.mark.parametrize(("text", "is_missed"), [("Diary Mynotes 12:01", False), ("Diary", True)])
def test_only_a_copy_that_lacks_text_is_replaced(stage, new_site, text, is_missed):
    visit = stage.record(exchange(new_site, "<h1>Diary</h1>"))
    stage.record(snapshot(visit, "<h1>Diary</h1>My notes"), snapshot(visit, "Clicked open", 2))
    address = f"{stage.viewer(visit)}stand-in"
    answer = stage.send(address, "POST", text, sec_fetch_site="same-origin").json()
    assert bool(answer["url"]) == is_missed
    assert stage.send(address, "POST", text, sec_fetch_site="same-site").status_code == 404


@pytest.mark.parametrize("hiding", ["display: none", "opacity: 0"])
def test_a_passage_on_another_slide_opens_the_snapshot_of_it(stage, new_site, new_tab, hiding):
    slides = "<p style='{}'>First slide<p style='{}'>Second slide".format
    visit = stage.record(exchange(new_site, slides("", hiding)))
    new_tab.goto(stage.viewer(visit, "Second slide"))
    expect(new_tab.get_by_text("does not show the passage")).to_be_visible(**SLOW)
    link = new_tab.get_by_text("Look for it in the reader view").get_attribute("href")
    assert link.endswith(f"/read/{visit.id}#passage=Second%20slide")
    stage.record(snapshot(visit, slides(hiding, "")), snapshot(visit, slides("", hiding), 2))
    new_tab.reload()
    expect(archived(new_tab).get_by_text("Second")).to_have_attribute("style", "", **SLOW)
    expect(new_tab.get_by_text("so this is a snapshot")).to_be_visible()


def test_the_banner_follows_a_route(stage, new_site, new_tab, show):
    visit = stage.record(exchange(f"{new_site}/", ROUTER))
    routed = stage.record(exchange(f"{new_site}/#/b", "<p>Seen b", time=600))
    new_tab.goto(f"{stage.viewer(visit)}?recorded")
    archived(new_tab).get_by_text("To a").click()
    expect(new_tab.locator(".url")).to_have_text(f"{new_site[8:]}/#/a")
    expect(new_tab.locator(".live")).to_have_attribute("href", f"{new_site}/#/a")
    archived(new_tab).get_by_text("To b").click()
    new_tab.wait_for_url(stage.viewer(routed))
    expect(new_tab.locator(".when")).to_contain_text("21:10")
    new_tab.go_back()
    expect(new_tab.locator(".url")).to_have_text(new_site[8:])


def test_a_link_by_time_opens_the_fullest_snapshot(app):
    early = note("https://slow.test/", "<p>Loading", "snapshot", type="text/html")
    visit = app.backtrail.archive.catalog.visit(browse(app.backtrail, early)[0].id)
    [full] = browse(app.backtrail, snapshot(visit, "<p>All that it drew" * 9))
    led = app.client.get("/web/2026/https://slow.test/").headers["location"]
    assert led == f"{replay_url(app.backtrail, full.id)}?cited"


def test_a_link_by_time_opens_its_route(app, tab):
    shell, _ = browse(
        app.backtrail,
        exchange("https://docs.test/", ROUTER),
        exchange("https://docs.test/#/b", ROUTER, time=600),
    )
    tab.goto(f"{app.url}/web/2026/https://docs.test/#/a")
    expect(archived(tab)).to_contain_text("Drawn #/a", use_inner_text=True, **SLOW)
    expect(tab.locator(".url")).to_have_text("docs.test/#/a")
    assert tab.url.startswith(replay_url(app.backtrail, shell.id))
    routed = app.backtrail.get(Library).visit("https://docs.test/#/b")
    tab.goto(f"{app.url}/web/2026/https://docs.test/#/b")
    tab.wait_for_url(replay_url(app.backtrail, routed.id))
    app.backtrail.intake.admit(snapshot(routed, "<p>What its scripts drew", 601))
    assert app.backtrail.get(Library).body(routed.url)[0] == b"<p>What its scripts drew"


@pytest.mark.parametrize("style", ["", "position: fixed; inset: 0; overflow: auto"])
def test_back_returns_to_the_same_place(stage, new_site, new_tab, show, style):
    markup = f"<div style='{style}'>{FILLER}<a href=/next>Go</a>{FILLER}</div>"
    visit = stage.record(page(new_site, "", markup=markup), page(f"{new_site}/next", "Next"))
    frame = show(visit)
    frame.wait_for_load_state()
    new_tab.mouse.move(200, 200)
    new_tab.mouse.wheel(0, 2800)
    eventually(lambda: new_tab.evaluate("history.state?.position.top === 2800"))
    frame.click("a")
    expect(archived(new_tab)).to_have_text("Next")
    new_tab.go_back()
    expect(archived(new_tab).get_by_text("Go")).to_be_in_viewport(**SLOW)


@pytest.mark.parametrize(
    ("markup", "is_passed"),
    [
        ("<meta http-equiv=refresh content='0;URL=/long'>Moved", True),
        (r"<script>location.replace('\/long')</script>", True),
        ("<p>Notes<script>if (!document.cookie) location = '/long'</script>", False),
        ("<meta http-equiv=refresh content='0;URL=/gone'>", False),
    ],
)
def test_a_short_link_leads_on_to_its_target(stage, new_site, markup, is_passed):
    short = stage.record(exchange(f"{new_site}/s", markup))
    long = stage.record(page(f"{new_site}/long", "There"))
    fetch = {"sec_fetch_dest": "document", "sec_fetch_site": "same-origin"}
    led = stage.send(f"{stage.viewer(long)}follow?url={short.url}", **fetch).headers["location"]
    assert led == stage.viewer(long if is_passed else short)


@pytest.mark.parametrize("markup", ["<iframe src=/a.pdf></iframe>", "<embed src=/a.pdf>"])
def test_a_pdf_in_a_frame_shows_its_text_and_opens(stage, new_site, new_tab, show, markup):
    pdf = make_pdf("Tides")
    visit = stage.record(
        page(new_site, "", markup=markup),
        part(f"{new_site}/a.pdf", pdf, new_site, type="application/pdf", destination="iframe"),
    )
    inner = show(visit).frame_locator("iframe")
    expect(inner.get_by_text("Tides")).to_be_visible(**SLOW)
    inner.get_by_text("Open this PDF").click()
    frame = new_tab.wait_for_selector("iframe:not([sandbox])").content_frame()
    frame.wait_for_function("() => document.contentType === 'application/pdf'")


@pytest.mark.parametrize("options", [{}, {"user_password": "", "owner_password": "x"}])
def test_a_pdfs_links_are_changed_and_its_text_is_not(options):
    changed = with_archived_links(linking_pdf("b?c", **options), "https://a.test/", "/on?url=")
    [first] = PdfReader(io.BytesIO(changed)).pages
    assert first["/Annots"][0]["/A"]["/URI"] == "/on?url=https%3A%2F%2Fa.test%2Fb%3Fc"
    assert first.extract_text() == "Tides"


def test_a_click_in_a_pdf_stays_in_the_archive(app, tab):
    pdf = exchange("https://a.test/a.pdf", linking_pdf("https://b.test/"), type="application/pdf")
    tab.goto(replay_url(app.backtrail, browse(app.backtrail, pdf)[0].id))
    for _ in range(120):  # the browser's PDF viewer does not say when it is ready
        if "/follow/" not in tab.url:
            tab.mouse.click(780, 200)
            tab.wait_for_timeout(500)
    expect(tab.get_by_role("heading")).to_have_text("This page is not archived")


def test_the_reader_view_opens_at_the_passage(app, tab):
    prose = "<p>Rivers carry stones to the sea." * 99
    html = f"<nav>Only in the menu</nav>{prose}<h2>Why?</h2><p>Because of the slope.{prose}"
    [visit] = browse(app.backtrail, exchange("https://rivers.test/", html))
    tab.goto(f"{app.url}/read/{visit.id}#passage=Why%3F%20Because%20of")
    expect(tab.get_by_text("Because of the slope.")).to_be_in_viewport()
    expect(tab.locator("#absent")).to_be_hidden()
    tab.goto("about:blank")
    tab.goto(f"{app.url}/read/{visit.id}#passage=Only%20in%20the%20menu")
    expect(tab.locator("#absent")).to_be_visible()
