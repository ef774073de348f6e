"""What goes with a page and what stays, by either recorder."""

import shutil
from contextlib import closing

import pytest

from backtrail.capture.importers.service import Importer
from backtrail.export.service import Exporter
from backtrail.forget.interface import Expiry
from backtrail.forget.service import Forgetting
from backtrail.page.urls import page_key
from backtrail.store.archive import Archive
from backtrail.store.digests import short_hash
from backtrail.store.erasure import plan_erasure
from backtrail.store.exchange import Source
from backtrail.store.exclusions import Exclusions
from backtrail.store.inference.contents import address_term
from backtrail.store.inference.linker import resource_tags
from backtrail.store.large_database import LargeDatabase
from backtrail.store.selection import Selection
from backtrail.store.settings import open_settings
from tests.support.exchanges import exchange, page, part
from tests.support.recording import Browser, by_either_recorder
from tests.support.service import browse, make_home, opened, traces
from tests.support.tabs import urls_needed_by

pytestmark = pytest.mark.usefixtures("inline_workers")

SITE = "https://site.test"
MAIN, CHUNK = f"{SITE}/main.js", f"{SITE}/417.9f2c.js"
APP = {"markup": "<script src=/main.js></script>"}


@pytest.fixture
def browser(backtrail, recorder):
    return Browser(backtrail, recorder)


def read_two_pages_of_an_app(browser, days_apart=0):
    """No markup or script spells out the chunk's name, and the second page has it cached."""
    browser.wait(-days_apart * 86400)
    first = browser.open(f"{SITE}/zebrafish", **APP)
    first.load(MAIN, "script", "import(`/${id}.${hash}.js`)")
    first.load(CHUNK, "script")
    first.load(f"{SITE}/zebrafish.json", "empty")
    browser.wait(days_apart * 86400 + 60)
    second = browser.open(f"{SITE}/second", **APP)
    second.use_cached(MAIN, "script")
    second.use_cached(CHUNK, "script")
    return first, second


@by_either_recorder
def test_a_cached_chunk_stays_for_the_page_that_needs_it(home, recorder, tmp_path):
    with opened(home) as backtrail:
        browser = Browser(backtrail, recorder)
        first, second = read_two_pages_of_an_app(browser)
        preview = browser.forget(url=first.url)
        assert any("may need" in note for note in preview.notes) != browser.knows_tabs
        assert traces(home.path, "zebrafish") == []
    shutil.rmtree(home.derived)
    with opened(home) as backtrail:
        assert second.replays(CHUNK, backtrail)
        assert urls_needed_by(backtrail, second.visit.id) == {second.url, MAIN, CHUNK}
        Browser(backtrail, recorder).forget(url=second.url)
        assert backtrail.archive.catalog.count_captures() == 0


@by_either_recorder
def test_it_outlasts_the_expiry_of_the_page_that_loaded_it(browser):
    _, second = read_two_pages_of_an_app(browser, days_apart=40)
    browser.backtrail.get(Forgetting).set_expiry(Expiry(days=30))
    browser.backtrail.get(Forgetting).expire()
    assert traces(browser.backtrail.home.path, "zebrafish") == []
    assert second.replays(CHUNK)


@by_either_recorder
def test_it_is_that_pages_in_an_export(browser, tmp_path):
    _, second = read_two_pages_of_an_app(browser)
    browser.backtrail.get(Exporter).export(Selection(url=second.url), tmp_path / "out.warc.gz")
    with opened(make_home(tmp_path / "other")) as other:
        other.get(Importer).import_files([tmp_path / "out.warc.gz"])
        assert urls_needed_by(other, second.visit.id) == {second.url, MAIN, CHUNK}
    assert traces(tmp_path / "other", "zebrafish") == []


@by_either_recorder
def test_a_site_that_hides_its_address_takes_what_its_scripts_loaded(browser):
    tab = browser.open(f"{SITE}/diary", policy="same-origin")
    assert tab.load("https://api.test/zebrafish-1", "empty")
    browser.wait(60)
    other = browser.open("https://news.test/")
    assert other.load("https://cdn.test/kept.png")
    assert tab.load("https://cdn.test/zebrafish-2.png")
    browser.forget(site="site.test")
    assert traces(browser.backtrail.home.path, "zebrafish") == []
    assert other.replays("https://cdn.test/kept.png")


@by_either_recorder
def test_a_tab_takes_what_it_loaded_behind_a_later_one_of_its_site(browser):
    tab = browser.open(f"{SITE}/diary")
    later = browser.open(f"{SITE}/recipes")
    later.load("https://cdn.test/kept.png")
    browser.wait(60)
    tab.load(f"{SITE}/poll", "empty")
    tab.load("https://api.test/zebrafish", "empty")
    browser.forget(url=tab.url)
    assert traces(browser.backtrail.home.path, "zebrafish") == []
    assert later.replays("https://cdn.test/kept.png")


@by_either_recorder
def test_words_take_the_suggestions_that_were_asked_for_them(browser):
    front = browser.open(f"{SITE}/")
    for typed in ("kettle", "zebraf", "Zebrafish", "zebrafish+tank"):
        front.load(f"{SITE}/suggest?q={typed}", "empty", "[]")
    browser.open(f"{SITE}/search?q=zebrafish", "Results for zebrafish", came_from=front)
    browser.forget(query="zebrafish")
    assert traces(browser.backtrail.home.path, "zebraf") == []
    assert front.replays(f"{SITE}/suggest?q=kettle")


@by_either_recorder
def test_words_find_a_page_that_has_them_only_in_a_frame(browser):
    frame = "https://widget.test/comments"
    tab = browser.open(f"{SITE}/story", markup=f"<iframe src={frame}></iframe>")
    tab.load(frame, "iframe", "<p>My zebrafish is ill</p>")
    other = browser.open("https://news.test/")
    assert browser.forget(query='"ill zebrafish"').is_empty
    assert [each.url for each in browser.forget(query="zebrafish").pages] == [tab.url]
    assert traces(browser.backtrail.home.path, "zebrafish", "widget.test") == []
    assert browser.backtrail.archive.catalog.visit(other.visit.id)


@by_either_recorder
def test_a_site_goes_from_the_pages_that_frame_it(browser):
    frame = "https://widget.test/comments"
    tab = browser.open(f"{SITE}/story", markup=f"<iframe src={frame}></iframe>")
    tab.load(frame, "iframe", "<p>My zebrafish is ill</p>")
    assert browser.forget(site="widget.test").pages == []
    assert traces(browser.backtrail.home.path, "zebrafish") == []


@by_either_recorder
@pytest.mark.parametrize("kind", ["application/zip", "application/pdf"])
def test_a_page_takes_the_file_that_was_downloaded_from_it(browser, kind):
    tab, file = browser.open(f"{SITE}/results"), "https://files.test/zebrafish"
    assert tab.load(file, "document", type=kind, headers={"Content-Disposition": "attachment"})
    assert browser.forget(url=tab.url).notes == [f"The downloaded file {file} goes too."]
    assert traces(browser.backtrail.home.path, "zebrafish") == []


def test_a_crawl_is_linked_by_what_its_frames_and_styles_name_in_any_order(backtrail, tmp_path):
    def crawled(path, body, kind, time):
        return exchange(SITE + path, body, type=kind, time=time, source=Source.IMPORTED)

    markup = "<link rel=stylesheet href=a.css><iframe src=frame></iframe>"
    (visit,) = browse(backtrail, crawled("/", markup, "text/html", 0))
    backtrail.archive.linker.catch_up()
    browse(
        backtrail,
        crawled("/font.woff", "font", "font/woff", 90_000),
        crawled("/in-frame.png", "picture", "image/png", 9000),
        crawled("/a.css", "p{src:url(font.woff)}", "text/css", 5000),
        crawled("/frame", "<img src=in-frame.png>", "text/html", 1),
        crawled("/unrelated.png", "other", "image/png", 7000),
    )
    paths = {url.removeprefix(SITE) for url in urls_needed_by(backtrail, visit.id)}
    assert paths == {"/", "/a.css", "/font.woff", "/frame", "/in-frame.png"}
    assert backtrail.archive.catalog.count_visits() == 1


def steps_to_plan(folder, visits, others):
    """SQLite's own count of its work, for a page with so many visits among so many others."""
    with closing(Archive(folder, b"k", writable=True)) as archive:
        settings = open_settings(folder / "settings.sqlite", [])
        chosen = []
        for number in range(visits + others):
            url = f"{SITE}/live" if number < visits else f"{SITE}/{number}"
            time = number * 100
            visit = archive.add(page(url, number, time=time))
            archive.add(part(f"{SITE}/own/{number}.png", str(number), url, time=time + 1))
            if number == 0:
                archive.add(part(MAIN, "main", url, type="text/javascript", time=1))
            archive.linker.note_markup(visit.id, resource_tags([MAIN]), ())
            chosen += [visit.id] * (number < visits)
        archive.linker.catch_up()
        steps = []
        archive.database._connection.set_progress_handler(lambda: steps.append(1), 10)
        erasure = plan_erasure(archive, Exclusions(settings, b"k"), chosen)
        settings.close()
        assert len(erasure.captures) == 2 * visits
        return len(steps)


def test_planning_follows_what_is_forgotten_and_not_the_archive(tmp_path):
    small = steps_to_plan(tmp_path / "small", 20, 20)
    assert steps_to_plan(tmp_path / "large", 20, 400) < 1.1 * small
    assert steps_to_plan(tmp_path / "often", 200, 20) < 11 * small


def test_the_scrubs_are_told_every_hash_of_the_page_and_where_to_look(backtrail, monkeypatch):
    url, tracker = f"{SITE}/zebrafish", "https://stats.test/c?q=guppy"
    browse(backtrail, page(url, "Fins", markup="<img src=fin.png>"), part(tracker, "", url, time=1))
    told = {}

    def note(store, erased=None):
        told[store.path.stem] = set(erased or ())
        assert set(store.hashed) <= set(store.column("SELECT name FROM sqlite_master"))

    monkeypatch.setattr(LargeDatabase, "scrub", note)
    Browser(backtrail, "proxy").forget(url=url)
    addresses = resource_tags([url, tracker, f"{SITE}/fin.png"])
    assert told["catalog"] > {*addresses, address_term("guppy")}
    assert short_hash(page_key(url)) in told["ledger"]
