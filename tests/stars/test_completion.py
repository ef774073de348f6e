import io
import wave

import pytest
from starlette.responses import FileResponse

from backtrail.capture.fetcher import client
from backtrail.stars import completion
from backtrail.stars.completion import Completer
from backtrail.stars.interface import Completion
from backtrail.store import ranges
from tests.support.exchanges import page, part
from tests.support.fetching import PUBLIC, fetching_home, targets, without_proxies
from tests.support.origin import Origin, Reply
from tests.support.service import browse, found_urls

PICTURE = Reply(
    b"<svg xmlns='http://www.w3.org/2000/svg' width='30' height='20'/>", "image/svg+xml"
)


@pytest.fixture
def site(tmp_path, monkeypatch):
    """With a minute of sound, which counts as too large for one record."""
    without_proxies(monkeypatch)
    for module in (client, ranges):
        monkeypatch.setattr(module, "MAX_BODY_BYTES", 200_000)
    monkeypatch.setattr(completion, "RANGE_BYTES", 100_000)
    with wave.open(sound := io.BytesIO(), "wb") as file:
        file.setparams((1, 1, 8000, 0, "NONE", ""))
        file.writeframes(bytes(range(200)) * 2400)
    (tmp_path / "talk.wav").write_bytes(sound.getvalue())
    routes = {
        "/lazy.svg": PICTURE,
        "/talk.wav": FileResponse(tmp_path / "talk.wav").__call__,
        "/story/page/2": "<title>Two</title><p>The second part is about marmots.",
    }
    with Origin(routes, tls=False) as server:
        yield server


def test_a_page_is_completed_once_and_then_plays(app, tab, site):
    url = site.url("/story")
    markup = """<img src=/blank.gif data-src=/lazy.svg><img src=/seen.svg><img src=/count width=1>
        <audio src=/talk.wav></audio><a rel=next href=/story/page/2>Next</a>"""
    browse(
        app.backtrail,
        page(url, "The first part.", markup=markup),
        *(part(site.url(path), PICTURE.body, url) for path in ("/blank.gif", "/seen.svg")),
    )
    completer = app.backtrail.get(Completer)
    assert completer.complete(url) == Completion(pictures=1, parts=1, media=1)
    assert completer.complete(url).summary == "Nothing was missing."
    assert set(targets(site)) == {"/lazy.svg", "/talk.wav", "/story/page/2"}
    assert found_urls(app.backtrail, "marmots") == [site.url("/story/page/2")]
    site.stop()

    tab.goto(f"{app.url}/web/2026/{url}")
    player = tab.frame_locator("iframe").locator("audio")
    player.wait_for(state="attached")
    player.evaluate("""async (audio) => {
      Object.assign(audio, { muted: true, currentTime: 59.8 });
      await audio.play();
      await new Promise((onended, onerror) => Object.assign(audio, { onended, onerror }));
    }""")
    assert player.evaluate("audio => audio.currentTime") == 60
    tab.goto(f"{app.url}/read/{app.backtrail.archive.catalog.nearest_visit(url).id}")
    tab.wait_for_function("() => document.querySelector('img[src*=lazy]').naturalWidth === 30")


def test_neither_the_local_network_nor_too_large_a_file_is_fetched(site, tmp_path, monkeypatch):
    monkeypatch.setattr(completion, "MAX_MEDIA_BYTES", 300_000)
    markup = f"<img src={site.url('/lazy.svg')}><audio src={site.url('/talk.wav')}></audio>"
    with fetching_home(tmp_path) as backtrail:
        public, local = "https://public.test/", site.url("/")
        browse(
            backtrail,
            page(public, "One.", markup=markup, ip=PUBLIC),
            page(local, "Two.", markup=markup, time=9000),
        )
        missed = backtrail.get(Completer).complete(public).missed
        assert set(missed.values()) == {"It leads from a public address to a private one."}
        assert targets(site) == []
        (reason,) = backtrail.get(Completer).complete(local).missed.values()
        assert reason.startswith("It is larger than")
