import gzip
from io import BytesIO

import pytest
from PIL import Image

from backtrail.errors import BacktrailError, LimitError
from backtrail.page.layout import Text
from backtrail.replay.renderer import Renderer
from backtrail.store.archive import Archive
from tests.support.exchanges import exchange, part
from tests.support.leaks import Listener, leaky_pages


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    archive = Archive(tmp_path_factory.mktemp("home"), b"key", writable=True)
    yield archive
    archive.close()


@pytest.fixture(scope="module")
def renderer(stored):
    with Renderer(stored) as renderer:
        yield renderer


def visit(archive, url, html, **rest):
    return archive.catalog.visit(archive.add(exchange(url, html, **rest)).id)


def text_of(rendered):
    texts = (node.text for node in rendered.layout.nodes if isinstance(node, Text))
    return " ".join(" ".join(texts).split())


def test_a_page_gets_its_resources_and_its_own_time(stored, renderer):
    url = "https://tides.example/"
    page = visit(
        stored,
        url,
        """<link rel=stylesheet href=old.css><img src=missing.png><p id=out>Grüße</p><script>
        const call = new XMLHttpRequest();
        call.open('GET', 'https://api.example/height', false);
        call.setRequestHeader('X-Unit', 'm');
        call.send();
        out.append(call.responseText, new Date().toISOString().slice(0, 13))</script>""",
    )
    style = {"type": "text/css", "destination": "style"}
    stored.add(part(url + "old.css", "", url, status=302, headers={"Location": "new.css"}, **style))
    css = gzip.compress(b"html { background: #00f }")
    stored.add(part(url + "new.css", css, url, headers={"Content-Encoding": "gzip"}, **style))
    stored.add(
        part("https://api.example/height", "4m", url, type="text/plain", destination="empty")
    )

    rendered = renderer.render(page)

    assert text_of(rendered).split() == ["Grüße", "4m", "2026-03-01T12"]
    thumbnail = Image.open(BytesIO(rendered.thumbnail))
    assert (thumbnail.format, thumbnail.size) == ("WEBP", (480, 300))
    assert thumbnail.getpixel((240, 200))[:3] == pytest.approx((0, 0, 255), abs=8)


def test_the_picture_shows_the_whole_page(stored, renderer):
    html = "<body style='margin:0'><div style='height:2900px'></div>"
    html += "<div style='height:100px; background:red'></div>"
    picture = Image.open(BytesIO(renderer.picture(visit(stored, "https://tall.example/", html))))
    assert picture.size == (1280, 3000)
    assert picture.getpixel((600, 2950))[:3] == pytest.approx((255, 0, 0), abs=8)


def test_scripts_can_neither_forge_the_snapshot_nor_swap_the_page(stored, renderer):
    visit(stored, "https://sly.example/other", "<p>Other</p>")
    html = """<p>Real</p><script>alert(1); JSON.stringify = getComputedStyle = () => 'forged';
        Object.defineProperty(CharacterData.prototype, 'data', {get: () => 'forged'});
        onload = () => location = '/other'</script>"""
    assert text_of(renderer.render(visit(stored, "https://sly.example/#top", html))) == "Real"


def test_a_page_may_reload_once(stored, renderer):
    html = """<script>document.write(localStorage.n = +(localStorage.n ?? 0) + 1);
        onload = () => location.reload()</script>"""
    assert text_of(renderer.render(visit(stored, "https://again.example/", html))) == "2"


def test_markup_waits_for_a_spinner(stored, renderer):
    html = """<p id=out>Loading<script>const spin = out.animate({rotate: "1turn"}, 1e6);
        setTimeout(() => (spin.cancel(), out.textContent = "Rea" + "dy"), 2000)</script>"""
    assert ">Ready" in renderer.markup(visit(stored, "https://spinner.example/", html))


def test_a_hanging_script_is_stopped_and_its_page_kept(stored, renderer, monkeypatch):
    monkeypatch.setattr("backtrail.replay.renderer._LOADING_SECONDS", 3)
    monkeypatch.setattr("backtrail.replay.renderer._HUNG_SECONDS", 1)
    page = visit(stored, "https://hang.example/", "<p>Before</p><script>for (;;);</script><p>After")
    assert text_of(renderer.render(page)) == "Before After"


def test_the_time_limit_and_the_page_after_it(stored, renderer, monkeypatch):
    page = visit(stored, "https://slow.example/", "<p>Fine</p>")
    with monkeypatch.context() as patch:
        patch.setattr("backtrail.replay.renderer.TIME_LIMIT", 0.2)
        with pytest.raises(LimitError):
            renderer.render(page)
    assert text_of(renderer.render(page)) == "Fine"


def test_only_html_is_rendered(stored, renderer):
    with pytest.raises(BacktrailError, match="Only HTML"):
        renderer.render(visit(stored, "https://notes.example/a.txt", "Notes", type="text/plain"))


def test_nothing_leaves(stored, renderer):
    with Listener() as listener:
        for number, html in enumerate(leaky_pages(listener).values()):
            page = visit(stored, f"http://probes.localhost/{number}", html)
            assert "Probes" in text_of(renderer.render(page))
        assert not listener.contacts
