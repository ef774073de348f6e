import io

import pytest
from PIL import Image
from playwright.sync_api import expect

from backtrail.capture.importers.interface import ImportInterface
from backtrail.export.service import Exporter
from tests.support.exchanges import exchange, note, part
from tests.support.service import browse, make_home, opened

URL = "https://a.test/story"
RED = "rgb(200, 0, 0)"


def picture():
    Image.new("RGB", (30, 20)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.fixture
def open_export(backtrail, chromium, tmp_path):
    """The page's export in a tab. A request for anything else fails the test."""
    requests = []
    with chromium.new_context() as context:
        context.on("request", lambda request: requests.append(request.url))

        def opener():
            backtrail.get(Exporter).export_page(URL, None, tmp_path / "out.html")
            tab = context.new_page()
            tab.goto((tmp_path / "out.html").as_uri())
            return tab

        yield opener
    assert [url for url in requests if not url.startswith("data:")] == [
        (tmp_path / "out.html").as_uri()
    ]


def test_it_looks_as_the_page_did_and_has_no_scripts(backtrail, open_export, tmp_path):
    markup = """<!doctype html><html lang=de><title>Größe</title><link rel=stylesheet href=/a.css>
        <meta http-equiv=refresh content="0;url=https://away.test/"><h1 onclick="go()">Größe</h1>
        <img class=framed data-src=/p.png src=/blank.gif><video poster=/p.png src=/lost.mp4></video>
        <svg width=9 height=9><use href=/icons.svg#dot /></svg><iframe src=/inner></iframe>
        <a id=on href=next>Next</a><a id=js href="javascript:go()">Go</a><a id=up href=#top>Up</a>
        <input type=hidden value=secrettoken><div id=host></div><script src=/a.js></script>"""
    script = """document.body.append("Drawn by a script.");
        const sheet = new CSSStyleSheet(), root = host.attachShadow({ mode: "open" });
        sheet.replaceSync("b { color: rgb(200, 0, 0) }");
        root.innerHTML = "<b>In the shade</b><img src=/p.png>";
        root.adoptedStyleSheets = [sheet];"""
    css = {"type": "text/css", "destination": "style"}
    sprite = '<svg><symbol id="dot"><rect width="7" height="7"/></symbol></svg>'
    browse(
        backtrail,
        exchange(URL, markup.encode("latin-1"), type="text/html; charset=latin1"),
        part("https://a.test/a.css", '@import "b.css";', URL, **css),
        part("https://a.test/b.css", f"h1, .framed {{ color: {RED} }}", URL, **css),
        part("https://a.test/a.js", script, URL, type="text/javascript", destination="script"),
        part("https://a.test/p.png", picture(), URL),
        part("https://a.test/icons.svg", sprite, URL, type="image/svg+xml"),
        part(
            "https://a.test/inner",
            "<p>Framed<script>go()</script>",
            URL,
            type="text/html",
            destination="iframe",
        ),
    )
    tab = open_export()
    expect(tab.locator("h1")).to_have_text("Größe")
    expect(tab.locator("html")).to_have_attribute("lang", "de")
    for selector in ("h1", "img.framed", "#host b"):
        expect(tab.locator(selector)).to_have_css("color", RED)
    assert tab.locator("img").evaluate_all("all => all.map((each) => each.naturalWidth)") == [
        30,
        30,
    ]
    assert tab.locator("use").evaluate("use => use.getBBox().width") == 7
    expect(tab.locator("body")).to_contain_text("Drawn by a script.")
    expect(tab.frame_locator("iframe").locator("p")).to_have_text("Framed")
    links = [tab.locator(f"#{name}").get_attribute("href") for name in ("on", "js", "up")]
    assert links == ["https://a.test/next", "#-", "#top"]
    text = (tmp_path / "out.html").read_text()
    assert [each for each in ("script>", "go()", "secrettoken", "away.test") if each in text] == []


def test_a_snapshot_is_what_is_exported_and_the_file_imports(backtrail, open_export, tmp_path):
    (visit,) = browse(backtrail, exchange(URL, "<p>Loading<script>draw()</script>"))
    browse(backtrail, note(URL, "<p>What was seen", "snapshot", visit.id, type="text/html", time=2))
    expect(open_export().locator("p")).to_have_text("What was seen")
    with opened(make_home(tmp_path / "other")) as other:
        other.get(ImportInterface).import_files([tmp_path / "out.html"])
        assert [each.url for each in other.archive.catalog.all_visits()] == [URL]


def test_a_picture_is_kept_in_the_size_that_the_browser_chose(backtrail, open_export):
    markup = '<p>A map<img src=/large.png srcset="/small.png 400w, /large.png 800w">'
    browse(backtrail, exchange(URL, markup), part("https://a.test/small.png", picture(), URL))
    assert open_export().locator("img").evaluate("picture => picture.naturalWidth") == 30
