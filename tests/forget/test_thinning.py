import io
import random
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from PIL import Image
from playwright.sync_api import expect

from backtrail.forget.interface import Expiry
from backtrail.forget.service import Forgetting
from backtrail.forget.thinning import Thinning
from backtrail.ingest.annotations import Annotation
from backtrail.replay.library import Library
from backtrail.stars.service import Stars
from tests.support.exchanges import exchange, note, part
from tests.support.service import browse, found_urls, opened, run, run_json, traces

PROSE = (
    "Otters float on their backs and hold hands while they sleep, so as not to drift apart. " * 6
)
QUERIES = ["otters", '"hold hands"', "colophon", "title:River", "afterthought"]


def picture(size, seed=0):
    noise = Image.frombytes("RGB", (16, 16), random.Random(seed).randbytes(768))
    noise.resize(size).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def article(name, time=0):
    """With a script and a picture of its own, and a style sheet that its site shares."""
    url, root = f"https://river.test/{name}", "https://river.test"
    markup = (
        "<title>River</title><link rel=stylesheet href=/site.css><nav><a href=/>Home</a></nav>"
        f"<article><h1>{name}</h1><p>{PROSE}<img src=/{name}.png></article>"
        f"<footer>Colophon</footer><script src=/{name}.js></script>"
    )
    script = f"// code-of-{name} {random.Random(name).randbytes(50_000).hex()}"
    return [
        exchange(url, markup, time=time),
        part(
            f"{root}/{name}.js",
            script,
            url,
            type="text/javascript",
            destination="script",
            time=time + 1,
        ),
        part(f"{root}/{name}.png", picture((1600, 900), time), url, time=time + 1),
    ]


def style(url):
    return part(
        "https://river.test/site.css",
        "/* shared-style */",
        url,
        type="text/css",
        destination="style",
        time=1,
    )


def thumbnail(backtrail, visit_id):
    versions = backtrail.archive.versions
    return versions.renditions.thumbnail(versions.version_of(visit_id))


def test_a_thinned_visit_is_small_and_found_by_the_same_searches_after_a_rebuild(home):
    url = "https://river.test/old"
    with opened(home) as backtrail:
        visit, *_ = browse(backtrail, *article("old"), style(url))
        browse(
            backtrail,
            note(
                url,
                "<title>River</title><p>An afterthought",
                "snapshot",
                visit.id,
                type="text/html",
                time=5,
            ),
        )
        versions = backtrail.archive.versions
        versions.renditions.put_thumbnail(versions.version_of(visit.id), picture((480, 300)))
        size = sum(backtrail.archive.records.file_sizes().values())
    refused = run(home, "expiry", "--thin-days", 30, status=2)
    assert "Thinning 1 visit takes" in refused.out and traces(home.path, "code-of-old")
    assert run_json(home, "expiry", "--thin-days", 30, "--yes")["thin_days"] == 30
    assert traces(home.path, "code-of-old", "shared-style") == []
    for is_rebuilt in (False, True):
        if is_rebuilt:
            run(home, "index", "--rebuild")
        with opened(home) as backtrail:
            assert [found_urls(backtrail, query) for query in QUERIES] == [[url]] * len(QUERIES)
            assert backtrail.get(Library).visit(url).id == visit.id
            assert Image.open(io.BytesIO(thumbnail(backtrail, visit.id))).size == (480, 300)
            assert sum(backtrail.archive.records.file_sizes().values()) < size / 5
            assert backtrail.get(Thinning).preview(30).visits == 0
    run(home, "check")
    run(home, "forget", "--url", url, "--yes")
    assert traces(home.path, "otters") == []


def test_starred_and_recent_visits_stay_whole_and_the_thin_one_reads(new_app, chromium):
    backtrail, url = new_app.backtrail, "https://river.test/old"
    old = article("old")
    again = replace(old[0], time=datetime.now(UTC))  # stored as a revisit of the old one
    first, *_ = browse(
        backtrail, *old, style(url), *article("starred", 600), *article("plain", 1200)
    )
    (recent,) = browse(backtrail, again)
    backtrail.get(Stars).star("https://river.test/starred", None, Annotation())
    assert backtrail.get(Thinning).thin(30).visits == 2
    assert backtrail.archive.read(recent.id).body == old[0].body
    markers = ["code-of-old", "code-of-starred", "shared-style", "code-of-plain"]
    assert [bool(traces(backtrail.home.path, each)) for each in markers] == [
        True,
        True,
        True,
        False,
    ]
    with chromium.new_context() as context:
        tab = context.new_page()
        tab.goto(new_app.link)
        tab.goto(f"{new_app.url}/read/{first.id}")
        tab.wait_for_function("() => document.querySelector('article img').naturalWidth === 720")
        tab.get_by_role("link", name="Full page").click()
        expect(tab.get_by_text("Thinned")).to_be_visible()
        expect(tab.frame_locator("iframe").locator("img")).to_be_visible()


def test_what_scripts_drew_is_kept(backtrail):
    url = "https://app.test/"
    script = "document.body.innerHTML = '<p>Drawn ' + 'marmots'"
    browse(
        backtrail,
        exchange(url, "<body>Loading<script src=/a.js></script>"),
        part(f"{url}a.js", script, url, type="text/javascript", destination="script", time=1),
    )
    backtrail.get(Thinning).thin(30)
    assert "Drawn marmots" in backtrail.get(Library).markdown(backtrail.get(Library).visit(url))


def test_an_interrupted_thinning_is_finished_at_the_next_start(home, monkeypatch):
    with opened(home) as backtrail:
        browse(
            backtrail, *article("old"), replace(article("old")[0], time=article("old", 900)[0].time)
        )
        monkeypatch.setattr(backtrail.archive.records, "remove", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            backtrail.get(Thinning).thin(30)
    with opened(home) as backtrail:
        for visit in backtrail.archive.catalog.all_visits():
            assert b"data:image/webp" in backtrail.archive.read(visit.id).body
    assert traces(home.path, "code-of-old") == []


@pytest.mark.parametrize("expiry", [Expiry(days=30), Expiry(quota=1)])
def test_expiry_spares_a_star_and_what_it_borrowed(backtrail, expiry):
    browse(backtrail, *article("old"), style("https://river.test/old"), *article("starred", 600))
    forgetting = backtrail.get(Forgetting)
    preview = forgetting.preview_expiry(expiry)
    backtrail.get(Stars).star("https://river.test/starred", None, Annotation(note="Since then"))
    forgetting.forget(preview.token)
    assert (
        found_urls(backtrail, "is:starred")
        == found_urls(backtrail, "otters")
        == ["https://river.test/starred"]
    )
    markers = ["code-of-old", "code-of-starred", "shared-style"]
    assert [bool(traces(backtrail.home.path, each)) for each in markers] == [False, True, True]


def test_the_app_shows_the_saving_first(new_app):
    browse(new_app.backtrail, *article("old"))
    assert "Thinning 1 visit takes" in new_app.submit("/thinning", days="30").text()
    assert new_app.backtrail.get(Thinning).days() is None
    done = new_app.submit("/thinning", days="30", confirmed="true")
    assert done.css_first("[name=days]").attributes["value"] == "30"
    assert traces(new_app.backtrail.home.path, "code-of-old") == []
