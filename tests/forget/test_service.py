import errno
import json
import random
import shutil
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest

from backtrail.capture.importers.service import Importer
from backtrail.errors import BacktrailError, UsageError
from backtrail.forget.interface import Expiry
from backtrail.forget.service import Forgetting
from backtrail.ingest.privacy.rules import Action
from backtrail.rules.service import Rules
from backtrail.search.engine import SearchEngine
from backtrail.search.service import Searcher
from backtrail.store.database import Database
from backtrail.store.eraser import ForgetRequest, Forgetter
from backtrail.store.exchange import Source
from backtrail.store.files import WarcFiles
from backtrail.store.record_index import RecordIndex
from backtrail.store.selection import Selection
from backtrail.ui.selections import typed_selection
from backtrail.upkeep.service import Upkeep
from tests.support.exchanges import NOON, at, exchange, note, page, part
from tests.support.service import browse, found_urls, opened, traces, write_warc

pytestmark = pytest.mark.usefixtures("inline_workers")

SITE = "https://site.test"
SECRET = f"{SITE}/zebrafishprivate"
KEPT = f"{SITE}/kept"
SHARED = '<link rel=stylesheet href="/shared.css">'


def history():
    """Everything of the page to forget has "zebrafish" in it."""
    return [
        exchange("https://short.test/r", status=302, headers={"Location": SECRET}, time=-1),
        page(
            SECRET,
            "The zebrafishmarker diagnosis",
            title="zebrafishtitle",
            markup=SHARED + "<img src=zebrafish1>",
        ),
        part(f"{SITE}/shared.css", "p{background:url(dot.png)}", SECRET, type="text/css", time=1),
        part(f"{SITE}/dot.png", "dot", f"{SITE}/shared.css", time=1),
        part(f"{SITE}/zebrafish1", "zebrafish picture", SECRET, time=1),
        part(f"{SITE}/zebrafish.json", '"zebrafish data"', SECRET, type="application/json", time=2),
        part(f"{SITE}/zebrafish-routed", "zebrafish", f"{SECRET}/pushed-state", time=2),
        part(
            "https://cdn.test/zebrafish-frame",
            "<p>zebrafish</p>",
            f"{SITE}/",
            type="text/html",
            time=3,
        ),
        part("https://ads.test/zebrafish-in-frame", "zebrafish", "https://cdn.test/", time=4),
        # Its stylesheet came from the browser's cache.
        page(KEPT, "An ordinary recipe", markup=SHARED, request={"Referer": SECRET}, time=300),
        part("https://cdn.test/late.png", "late", f"{SITE}/", time=301),
    ]


def forget(backtrail, **selectors):
    preview = backtrail.get(Forgetting).preview(Selection(**selectors))
    backtrail.get(Forgetting).forget(preview.token)
    return preview


def addresses(backtrail):
    return sorted(url for _, url, _ in backtrail.archive.catalog.addresses())


def assert_only_the_kept_page_remains(backtrail):
    assert traces(backtrail.home.path, "zebrafish") == []
    assert addresses(backtrail) == [
        "https://cdn.test/late.png",
        f"{SITE}/dot.png",
        KEPT,
        f"{SITE}/shared.css",
    ]
    assert found_urls(backtrail, "recipe") == [KEPT]
    assert backtrail.get(Upkeep).check().faults == []


def test_a_forgotten_page_is_in_no_file(backtrail):
    browse(backtrail, *history())
    assert traces(backtrail.home.path, "zebrafishmarker")
    preview = forget(backtrail, url=SECRET)
    assert [(each.url, each.title) for each in preview.pages] == [(SECRET, "zebrafishtitle")]
    assert_only_the_kept_page_remains(backtrail)


def test_neither_a_rebuild_nor_the_same_import_brings_it_back(home, tmp_path):
    file = write_warc(tmp_path / "history.warc.gz", *history())
    with opened(home) as backtrail:
        backtrail.get(Importer).import_files([file])
        forget(backtrail, query="zebrafishmarker diagnosis")
    shutil.rmtree(home.derived)
    with opened(home) as backtrail:
        report = backtrail.get(Importer).import_files([file])
        assert (report.records, report.dropped) == (0, {"forgotten earlier": 7})
        assert_only_the_kept_page_remains(backtrail)


def test_opening_the_page_again_is_a_new_visit(backtrail):
    def now():
        return (datetime.now(UTC) - NOON).total_seconds()

    browse(backtrail, page(SECRET, "first look", time=now()))
    forget(backtrail, url=SECRET)
    browse(backtrail, page(SECRET, "second look", time=now()))
    assert found_urls(backtrail, "look") == [SECRET]


@pytest.mark.parametrize(
    ("owner", "step"),
    [
        (RecordIndex, "remove"),
        (SearchEngine, "erase"),
        (WarcFiles, "copy_spans"),
        (RecordIndex, "move"),
        (WarcFiles, "remove"),
        (RecordIndex, "drop_file"),
        (Database, "scrub"),
    ],
)
@pytest.mark.parametrize("loses_derived_data", [False, True])
def test_an_interrupted_forget_finishes_at_the_next_start(
    home, monkeypatch, owner, step, loses_derived_data
):
    def interrupt(*_):
        raise KeyboardInterrupt

    with opened(home) as backtrail, monkeypatch.context() as patch:
        browse(backtrail, *history())
        patch.setattr(owner, step, interrupt)
        with pytest.raises(KeyboardInterrupt):
            forget(backtrail, url=SECRET)
    if loses_derived_data:
        shutil.rmtree(home.derived)
    with opened(home) as backtrail:
        backtrail.get(Searcher).settle()
        assert_only_the_kept_page_remains(backtrail)


@pytest.mark.parametrize(
    ("step", "advice"), [("_write_journal", "Try it again"), ("_apply", "at the next start")]
)
def test_a_failed_forget_promises_to_go_on_only_if_it_will(backtrail, monkeypatch, step, advice):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    browse(backtrail, *history())
    monkeypatch.setattr(backtrail.eraser, step, fail)
    with pytest.raises(BacktrailError, match=advice):
        forget(backtrail, url=SECRET)


def test_pages_that_shared_its_payload_still_open(backtrail):
    _, twin, confirmed = browse(
        backtrail,
        page(SECRET, "syndicated story"),
        page("https://mirror.test/a", "syndicated story", time=500),
        exchange("https://mirror.test/a", status=304, time=900),
    )
    forget(backtrail, site="site.test")
    assert traces(backtrail.home.path, "zebrafish", "site.test") == []
    for capture in (twin, confirmed):
        assert b"syndicated story" in backtrail.archive.read(capture.id).body
    assert backtrail.get(Upkeep).check().faults == []


def test_notes_go_with_either_visit_that_they_tell_of(backtrail):
    secret, kept = browse(backtrail, page(SECRET, "zebrafish"), page(KEPT, "recipe", time=300))
    browse(
        backtrail,
        note(SECRET, '"zebrafish read"', "reading", secret.id, time=9000),
        note(SECRET, '{"title": "zebrafish"}', "history", time=9001, source=Source.HISTORY),
        note(KEPT, '"zebrafish anchor"', "click", kept.id, secret.id, time=300),
        note(KEPT, '"stays"', "reading", kept.id, time=300),
    )
    assert len(found_urls(backtrail, "")) == 2
    forget(backtrail, since=at(8000))
    late = note(SECRET, '"zebrafish late"', "reading", secret.id, time=20_000)
    assert backtrail.intake.admit(late).dropped == "forgotten earlier"
    assert traces(backtrail.home.path, "zebrafish") == []
    (remaining,) = backtrail.archive.catalog.events(kept.id, "reading")
    assert backtrail.archive.read(remaining.id).body == b'"stays"'
    assert backtrail.get(Upkeep).check().faults == []


def test_selectors_intersect(backtrail):
    browse(
        backtrail,
        page("https://a.test/1", "red apples", time=0),
        page("https://a.test/1", "red apples", time=9000),
        page("https://www.a.test/2", "red apple", time=0),
        page("https://nota.test/3", "red apples", time=0),
    )

    def previewed(**selectors):
        pages = backtrail.get(Forgetting).preview(Selection(**selectors)).pages
        return sorted((each.url, len(each.visits)) for each in pages)

    assert previewed(site="a.test") == [("https://a.test/1", 2), ("https://www.a.test/2", 1)]
    assert previewed(site="a.test", query="red apples") == [("https://a.test/1", 2)]
    assert previewed(url="https://a.test/1", since=at(10)) == [("https://a.test/1", 1)]
    assert previewed(query="red pears") == []
    with pytest.raises(UsageError):
        previewed()


@pytest.mark.parametrize(
    "typed", [{"query": " "}, {"site": ""}, {"url": ""}, {"site": "a.test/blog"}, {"since": ""}]
)
def test_a_blank_or_misplaced_selector_is_refused_rather_than_ignored(typed):
    with pytest.raises(UsageError):
        typed_selection(**typed)


def test_exactly_what_was_previewed_is_erased(backtrail):
    browse(backtrail, page("https://a.test/old", "before"))
    preview = backtrail.get(Forgetting).preview(Selection(site="a.test"))
    browse(backtrail, page("https://a.test/new", "afterwards", time=600))
    backtrail.get(Forgetting).forget(preview.token)
    assert addresses(backtrail) == ["https://a.test/new"]


def test_forgetting_one_visit_keeps_the_other_versions(backtrail):
    browse(backtrail, page(KEPT, "zebrafishdraft wording"), page(KEPT, "final wording", time=9000))
    forget(backtrail, until=at(60))
    assert traces(backtrail.home.path, "zebrafish") == []
    assert backtrail.get(Searcher).search("wording")["results"][0]["versions"] == 1


def test_a_shared_resource_goes_with_its_last_user(backtrail):
    browse(backtrail, *history(), page(f"{SITE}/plain", "no styles", time=9000))
    forget(backtrail, url=SECRET)
    forget(backtrail, url=KEPT)
    assert addresses(backtrail) == [f"{SITE}/plain"]


def test_a_new_rule_offers_what_it_matches(backtrail):
    browse(backtrail, *history())
    rule = backtrail.get(Rules).add("site.test/zebrafishprivate", Action.SKIP)
    backtrail.get(Forgetting).forget(backtrail.get(Rules).preview_erasing(rule).token)
    assert addresses(backtrail) == [
        "https://cdn.test/late.png",
        f"{SITE}/dot.png",
        KEPT,
        f"{SITE}/shared.css",
    ]


def test_nothing_expires_unless_asked_and_then_only_the_old(backtrail):
    def days_ago(days):
        return (datetime.now(UTC) - timedelta(days=days) - NOON).total_seconds()

    browse(backtrail, *(page(f"https://a.test/{n}", n, time=days_ago(n)) for n in (1, 20, 40)))
    backtrail.get(Forgetting).expire()
    assert len(addresses(backtrail)) == 3
    backtrail.get(Forgetting).set_expiry(Expiry(days=30))
    backtrail.get(Forgetting).expire()
    assert addresses(backtrail) == ["https://a.test/1", "https://a.test/20"]


def test_expiry_spares_what_a_page_that_is_not_read_yet_needs(backtrail):
    today = (datetime.now(UTC) - NOON).total_seconds()
    old = today - timedelta(days=40).total_seconds()
    for each in (
        page(SECRET, "old", markup=SHARED, time=old),
        part(f"{SITE}/shared.css", "p{}", SECRET, type="text/css", time=old + 1),
        page(KEPT, "new", markup=SHARED, time=today),
    ):
        backtrail.intake.admit(each)
    backtrail.get(Forgetting).set_expiry(Expiry(days=30))
    backtrail.get(Forgetting).expire()
    assert addresses(backtrail) == [KEPT, f"{SITE}/shared.css"]


def test_a_page_opened_after_the_preview_keeps_what_it_needs(backtrail):
    browse(backtrail, *history()[:4], page(f"{SITE}/plain", "no styles", time=200))
    preview = backtrail.get(Forgetting).preview(Selection(url=SECRET))
    backtrail.pipeline.browsing.note()  # the workers hold back
    backtrail.intake.admit(page(KEPT, "new", markup=SHARED, time=300))
    backtrail.get(Forgetting).forget(preview.token)
    assert f"{SITE}/shared.css" in addresses(backtrail)


def test_a_quota_erases_the_oldest(backtrail):
    noise = random.Random(1)
    for number in range(10):
        url = f"https://a.test/{number}"
        browse(backtrail, exchange(url, noise.randbytes(10**6), type="image/png", time=number))
    backtrail.get(Forgetting).set_expiry(Expiry(quota=6 * 10**6))
    backtrail.get(Forgetting).expire()
    assert backtrail.disk.used() <= 6 * 10**6
    kept = addresses(backtrail)
    assert len(kept) >= 4
    assert kept == [f"https://a.test/{number}" for number in range(10 - len(kept), 10)]


def route(path, text, time):
    html = f"<title>Shop</title><nav>Home of the big shop, open all day</nav><p>{text}</p>"
    return note(SITE + path, html, "snapshot", type="text/html", time=time)


def data(path, value, time, referrer=f"{SITE}/shop"):
    options = {"type": "application/json", "destination": "empty", "time": time}
    return part(SITE + path, json.dumps(value), referrer, **options)


@pytest.mark.parametrize(
    ("text", "asked_at"), [("zebrafishé", 99), ("An awkward zebrafish of the café sort", 10)]
)
def test_a_route_takes_the_data_that_was_fetched_before_its_address_changed(
    backtrail, text, asked_at
):
    browse(
        backtrail,
        page(f"{SITE}/shop", "Welcome", markup="<nav>Home of the big shop, open all day</nav>"),
        data("/api/earlier", {"sort": "an awkward order"}, 20),
        data("/api/menu", {"menu": "Home of the big shop, open all day"}, 98),
        data("/api/one", {"text": text}, asked_at),
        route("/one", text, 100),
    )
    forget(backtrail, url=f"{SITE}/one")
    assert addresses(backtrail) == [f"{SITE}/api/earlier", f"{SITE}/api/menu", f"{SITE}/shop"]
    assert traces(backtrail.home.path, "zebrafish") == []


def test_a_route_leaves_the_data_of_a_page_that_was_left_quickly(backtrail):
    listing = data("/api/list", {"items": ["Welcome"]}, 0.5)
    browse(backtrail, page(f"{SITE}/shop", "Welcome"), listing, route("/one", "Two items", 3))
    forget(backtrail, url=f"{SITE}/one")
    assert addresses(backtrail) == [listing.url, f"{SITE}/shop"]


@pytest.mark.parametrize(
    "target",
    [
        f"?e=leave&dl={quote(SECRET + '?utm_source=x', safe='')}",
        f"?dl={SECRET}&e=leave",
        "?dp=%2Fzebrafishprivate",
        "?all=" + quote("e=leave&dl=" + quote(SECRET, safe=""), safe=""),
        "?json=" + quote(json.dumps({"page": SECRET})),
        f"/{SECRET}",
    ],
)
def test_a_request_that_reports_the_address_goes_too(backtrail, target):
    def beacon(target):
        return part(f"https://stats.test/c{target}", "", f"{SITE}/", destination="empty", time=301)

    others = [beacon(f"?dl={quote(url, safe='')}") for url in (KEPT, f"{SITE}/")]
    browse(backtrail, page(f"{SITE}/", "Front", time=-9), *history(), beacon(target), *others)
    forget(backtrail, url=SECRET)
    forget(backtrail, url=f"{SITE}/")
    assert traces(backtrail.home.path, "zebrafish") == []
    assert {each.url for each in others} <= set(addresses(backtrail))


@pytest.mark.parametrize(
    ("site", "chosen"),
    [
        ("app.test:3000", ["http://app.test:3000/"]),
        ("app.test:80", ["http://app.test/"]),
        ("https://app.test:443/", ["https://app.test/a"]),
        ("www.diary.test", ["https://diary.test/", "https://www.diary.test/"]),
        ("www.gov.uk", ["https://www.gov.uk/"]),
    ],
)
def test_a_site_is_read_as_in_a_rule(backtrail, site, chosen):
    urls = ["http://app.test:3000/", "http://app.test:8080/", "http://app.test/"]
    urls += ["https://app.test/a", "https://diary.test/", "https://www.diary.test/"]
    urls += ["https://www.gov.uk/", "https://tax.gov.uk/"]
    browse(backtrail, *(page(url, "Text") for url in urls))
    preview = backtrail.get(Forgetting).preview(typed_selection(site=site))
    assert sorted(each.url for each in preview.pages) == chosen


def test_what_an_open_tab_loads_while_its_erasure_is_planned_goes_too(backtrail):
    url = "https://a.test/live"
    [visit] = browse(backtrail, page(url, "Scores"))
    polls = [part("https://a.test/poll", "zebrafish", url, destination="empty", time=1)]

    class OpenTab(Forgetter):
        name = "tab"

        def plan(self, erasure, request):
            if polls:
                backtrail.archive.add(polls.pop())
            return super().plan(erasure, request)

    backtrail.add(OpenTab())
    backtrail.eraser.erase(ForgetRequest([visit.id]))
    assert backtrail.archive.catalog.count_captures() == 0
