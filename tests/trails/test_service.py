import json
from dataclasses import replace
from itertools import count, pairwise

import pytest

from backtrail.capture.importers.service import Importer
from backtrail.forget.service import Forgetting
from backtrail.ingest.privacy.rules import Action
from backtrail.ingest.worker import Worker
from backtrail.rules.service import Rules
from backtrail.search.service import Searcher
from backtrail.store.exchange import Source
from backtrail.store.selection import Selection
from backtrail.trails.interests import Interests
from backtrail.trails.service import Trails
from backtrail.upkeep.service import Upkeep
from tests.support.exchanges import exchange, note, page
from tests.support.histories import chromium_history
from tests.support.service import (
    browse,
    found_urls,
    make_home,
    opened,
    run_json,
    traces,
    write_warc,
)
from tests.support.trails import (
    ADVERTS,
    ANCHOR,
    MENU,
    OTHER_TOPIC,
    TOPIC,
    noted,
    paths,
    walk,
    words,
)

DAY = 86_400
_DAYS = count(1)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with opened(make_home(tmp_path_factory.mktemp("home"))) as backtrail:
        yield backtrail


@pytest.fixture
def day():
    return next(_DAYS) * DAY


@pytest.fixture
def site(day):
    return f"https://site{day}.test"


def way(backtrail, capture):
    return backtrail.get(Trails).context(backtrail.archive.catalog.visit(capture.id))


def ids(entries):
    return [entry.visit.id for entry in entries]


def found_on(backtrail, site, query):
    return [url.removeprefix(site) for url in found_urls(backtrail, f"{query} site:{site[8:]}")]


def forget(backtrail, **selectors):
    backtrail.get(Forgetting).forget(
        backtrail.get(Forgetting).preview(Selection(**selectors)).token
    )


def test_a_trail_holds_the_followed_topic_alone(shared, site, day):
    first, middle, last = browse(shared, *walk(site, "/", "/mounts", "/grommets", start=day))
    (trail,) = shared.get(Trails).find(limit=1, with_text=True)
    assert paths(trail) == ["/", "/mounts", "/grommets"]
    assert words(trail.need.text) >= TOPIC
    assert not words(trail.need.text) & (MENU | ADVERTS | OTHER_TOPIC)
    found = way(shared, middle)
    assert (ids(found.before), found.here.link.anchor, ids(found.after)) == (
        [first.id],
        ANCHOR,
        [last.id],
    )


def test_the_words_that_led_to_a_page_find_it_after_pages_that_have_them(shared, site, day):
    browse(shared, *walk(site, "/", "/mounts", start=day))
    assert found_on(shared, site, "noisy humming") == ["/", "/mounts"]


def test_a_search_leads_through_redirects_with_only_an_origin_as_referer(shared, site, day):
    engine = f"https://find{day}.test"
    request = {"Referer": f"{engine}/"}
    results, _, _, _, reached = browse(
        shared,
        page(
            f"{engine}/search?q=rattling+icebox", "<a href=http://sho.test/x>Mounts</a>", time=day
        ),
        page(f"{engine}/search?q=weather", "Rain", time=day + 5),
        *(
            exchange(url, status=302, headers={"Location": to}, time=day + 9, request=request)
            for url, to in [("http://sho.test/x", f"{site}/old"), (f"{site}/old", "/mounts")]
        ),
        page(f"{site}/mounts", "Rubber hardens", time=day + 10, request=request),
    )
    found = way(shared, reached)
    assert (ids(found.before), found.here.link.anchor) == ([results.id], "Mounts")
    assert found.trail.need.name == "rattling icebox"
    assert found_on(shared, site, "icebox") == ["/mounts"]


def forwarded(site, day, *hops):
    """From /start to /end, by way of pages that only send the browser on."""
    way = ["/start", *hops, "/end"]
    forward = "<noscript><meta http-equiv=refresh content='0;url={}'></noscript>"
    bodies = [*map(forward.format, way[2:]), "Text"]
    return [
        page(f"{site}/start", f"<a href={hops[0]}>A fine read</a>", time=day),
        *(
            exchange(site + way[n], body, time=day + n, request={"Referer": site + way[n - 1]})
            for n, body in enumerate(bodies, 1)
        ),
    ]


@pytest.mark.parametrize("hops", [["/out"], ["/out", "/count", "/check"]])
def test_pages_that_only_forward_are_passed_through(shared, site, day, hops):
    *_, end = browse(shared, *forwarded(site, day, *hops))
    found = way(shared, end)
    assert (paths(found.trail), found.here.link.anchor) == (["/start", "/end"], "A fine read")


@pytest.mark.parametrize("refresh", ["5", "5;url=/live"])
def test_a_page_that_reloads_itself_does_not_forward(shared, site, day, refresh):
    live = f"<meta http-equiv=refresh content='{refresh}'><a href=/end>The report</a>"
    *_, end = browse(
        shared,
        page(f"{site}/start", "<a href=/live>Scores</a>", time=day),
        exchange(f"{site}/live", live, time=day + 5, request={"Referer": f"{site}/start"}),
        page(f"{site}/end", "Text", time=day + 6, request={"Referer": f"{site}/live"}),
    )
    assert paths(way(shared, end).trail) == ["/start", "/live", "/end"]


@pytest.mark.parametrize("is_rule_first", [True, False])
def test_a_page_that_is_not_indexed_lends_no_words_through_a_forwarder(
    shared, site, day, is_rule_first
):
    if is_rule_first:
        shared.get(Rules).add(f"{site[8:]}/start", Action.KEEP)
    start, *_ = browse(shared, *forwarded(site, day, "/out"))
    if not is_rule_first:
        shared.get(Rules).add(f"{site[8:]}/start", Action.KEEP)
        shared.get(Searcher).settle()
    assert found_on(shared, site, "fine") == []
    assert (way(shared, start).after, way(shared, start).trail) == ((), None)


@pytest.mark.parametrize(("fetch_site", "steps"), [("cross-site", 1), ("none", 0)])
def test_without_a_referer_only_a_link_that_was_followed_counts(
    shared, site, day, fetch_site, steps
):
    request = {"Sec-Fetch-Dest": "document", "Sec-Fetch-Site": fetch_site}
    _, reached = browse(
        shared,
        page(f"{site}/a", "<a rel=noreferrer href=/b>On</a>", time=day),
        page(f"{site}/b", "Text", time=day + 5, request=request),
    )
    assert len(way(shared, reached).before) == steps


def test_a_pause_ends_a_trail_but_not_the_way_back(shared, site, day):
    first, second, third = walk(site, "/", "/mounts", "/grommets", start=day)
    *_, last = browse(
        shared, first, second, replace(third, time=walk(site, "/", start=day + 7200)[0].time)
    )
    assert paths(shared.get(Trails).find(limit=1)[0]) == ["/", "/mounts"]
    found = way(shared, last)
    assert (len(found.before), found.trail) == (2, None)


def test_late_notes_correct_the_referer_and_add_reading_time(shared, site, day):
    other, _, reached = browse(
        shared, page(f"{site}/app", "Loading", time=day), *walk(site, "/", "/mounts", start=day + 9)
    )
    click = {"href": reached.url, "text": "zebra", "context": "A zebra link", "new_tab": True}
    browse(
        shared,
        noted("click", reached, other.id, **click),
        noted("reading", reached, seconds=50, blocks=[]),
        noted("reading", reached, seconds="damaged"),
    )
    shared.archive.tasks.add("trails", [reached.id])
    shared.get(Searcher).settle()
    link = way(shared, reached).here.link
    assert (link.source, link.anchor, link.new_tab, link.seconds) == (other.id, "zebra", True, 50)
    assert found_on(shared, site, "zebra") == ["/mounts"]
    assert found_on(shared, site, "humming") == ["/"]


def test_history_makes_trails_and_fetched_pages_do_not(shared, site, day):
    def line(path, title, **rest):
        body = json.dumps({"title": title})
        return note(site + path, body, "history", source=Source.HISTORY, **rest)

    request = {"Referer": f"{site}/a"}
    browse(
        shared,
        line("/a", "Boilers", time=day),
        line("/b", "Heat pumps", time=day + 5, request=request),
        page(f"{site}/c", "Text", time=day + 9, request=request, source=Source.FETCHED),
    )
    (trail,) = shared.get(Trails).find(limit=1)
    assert (paths(trail), trail.need.name) == (["/a", "/b"], "Heat pumps")


def test_a_page_that_is_not_indexed_lends_no_words(shared, site, day):
    browse(shared, *walk(site, "/mounts", "/grommets", start=day))
    assert "/grommets" in found_on(shared, site, "replace")
    shared.get(Rules).add(f"{site[8:]}/mounts", Action.KEEP)
    shared.get(Searcher).settle()
    assert found_on(shared, site, "replace") == []


def test_trails_are_found_by_all_their_words(shared, site, day):
    browse(
        shared,
        page(f"{site}/a", "Okapis <a href=/b>browse quietly</a>", time=day),
        page(
            f"{site}/b", "Text", markup="<p>Giraffe", time=day + 5, request={"Referer": f"{site}/a"}
        ),
    )
    assert [paths(trail) for trail in shared.get(Trails).find("the okapi, giraffe")] == [
        ["/a", "/b"]
    ]
    assert shared.get(Trails).find("okapi fridge") == shared.get(Trails).find("?") == []


def test_visits_with_no_page_to_come_from_need_no_worker(shared, site, day, monkeypatch):
    called, call = [], Worker.call
    monkeypatch.setattr(Worker, "call", lambda w, job, *a: called.append(job) or call(w, job, *a))
    browse(shared, *(page(f"{site}/{n}", "Text", time=day + n) for n in range(5)))
    assert {job.__name__ for job in called} == {"read_words"}


def test_a_note_that_arrives_during_tracing_is_not_missed(shared, site, day, monkeypatch):
    call, late = Worker.call, [{"seconds": 12}]

    def call_and_note(worker, job, *arguments):
        result = call(worker, job, *arguments)
        if job.__name__ == "_trace_all" and late:
            (visit,) = shared.archive.catalog.visits(result)
            shared.intake.admit(noted("reading", visit, **late.pop()))
            shared.archive.tasks.add("trails", [visit.id])
        return result

    monkeypatch.setattr(Worker, "call", call_and_note)
    _, reached = browse(shared, *walk(site, "/", "/mounts", start=day))
    assert way(shared, reached).here.link.seconds == 12


def test_order_of_import_and_a_rebuild_change_nothing(tmp_path):
    exchanges = [
        *walk("https://a.test", "/", "/mounts", "/grommets"),
        *walk("https://a.test", "/", "/tomatoes", start=DAY),
    ]
    files = [write_warc(tmp_path / f"{n}.warc.gz", each) for n, each in enumerate(exchanges)]
    with opened(make_home(tmp_path / "home")) as backtrail:
        for file in reversed(files):
            backtrail.get(Importer).import_files([file])
        backwards = backtrail.get(Trails).find(with_text=True)
        backtrail.get(Upkeep).start_over()
        backtrail.get(Searcher).settle()
        assert backtrail.get(Trails).find(with_text=True) == backwards
        assert "https://a.test/mounts" in found_urls(backtrail, "humming")
    assert [paths(trail) for trail in backwards] == [
        ["/", "/tomatoes"],
        ["/", "/mounts", "/grommets"],
    ]
    (listed,) = run_json(backtrail.home, "trails", "--limit", 1)["trails"]
    assert listed == {
        "start": "2026-03-02T12:00:00Z",
        "end": "2026-03-02T12:00:40Z",
        "name": backwards[0].need.name,
        "pages": ["https://a.test/", "https://a.test/tomatoes"],
        "terms": list(backwards[0].need.terms),
        "text": backwards[0].need.text,
    }


def test_forgetting_takes_back_what_a_page_lent(backtrail):
    site, secret = "https://a.test", "https://a.test/search?q=qzxquery"
    browse(
        backtrail,
        page(secret, "On qzxcontext, see <a href=/kept>the qzxanchor page</a> and go on reading."),
        page(f"{site}/kept", "Plain <a href=/last>words</a>", time=9, request={"Referer": secret}),
        page(f"{site}/last", "Words on qzxlast", time=20, request={"Referer": f"{site}/kept"}),
    )
    assert f"{site}/kept" in found_urls(backtrail, "qzxanchor")
    assert "qzxquery" in str(backtrail.get(Interests).profile().current)
    backtrail.get(Interests).prune("qzxquery")
    forget(backtrail, url=secret)
    assert "qzxquery" not in str(backtrail.get(Interests).profile())
    assert traces(backtrail.home.path, "qzxquer", "qzxcontext", "qzxanchor") == []
    assert [paths(trail) for trail in backtrail.get(Trails).find()] == [["/kept", "/last"]]
    database = backtrail.get(Trails)._steps.database
    assert database.value("SELECT sum(pages) FROM templates") == 2
    forget(backtrail, url=f"{site}/last")
    assert traces(backtrail.home.path, "qzxlast") == []
    for table in ("steps", "keywords", "phrases", "comparisons", "relations"):
        assert database.rows(f"SELECT * FROM {table}") == []


def test_turning_an_articles_pages_is_a_need_for_the_article(backtrail):
    url = "https://mag.test/heat?page={}".format
    parts = (
        page(
            url(number),
            f"A heat pump {fact}.",
            title=f"Choosing a heat pump - Page {number}",
            markup=f"<div><a href='{url(number + 1)}'>Next page</a></div>",
            request={"Referer": url(number - 1)} if number > 1 else {},
            time=60 * number,
        )
        for number, fact in enumerate(["warms radiators", "needs a survey", "wears out"], 1)
    )
    browse(backtrail, *parts)
    backtrail.get(Upkeep).index()
    [trail] = backtrail.get(Trails).find()
    assert trail.need.name == "Choosing a heat pump"
    assert not {"next", "page"} & set(trail.need.terms)


def test_links_from_two_old_tabs_do_not_list_their_trail_again(backtrail):
    def reached(name, source, time):
        request = {"Referer": f"https://a.test/{source}"} if source else {}
        return page(f"https://a.test/{name}", "Text", time=time, request=request)

    first, *_ = browse(
        backtrail,
        *map(reached, "abc", ["", "a", "b"], [0, 60, 120]),
        *map(reached, "xyz", "abx", [7200, 7260, 7320]),
    )
    assert [paths(trail) for trail in backtrail.get(Trails).find()] == [
        ["/x", "/z"],
        ["/a", "/b", "/c"],
    ]
    assert paths(way(backtrail, first).trail) == ["/a", "/b", "/c"]


def test_without_a_pause_trails_are_whole_and_only_those_nearby_are_read(
    backtrail, tmp_path, monkeypatch
):
    # A visit every 20 minutes for ten days: trails of three, and one of four days in the middle.
    starts = [number for number in range(0, 720, 3) if not 150 < number < 438]
    visits = ((f"https://a.test/{n}", "Page", n * 1200, n * (n not in starts)) for n in range(720))
    backtrail.get(Importer).import_files([chromium_history(tmp_path / "History", *visits)])
    backtrail.get(Searcher).settle()
    trails = backtrail.get(Trails)
    found = trails.find()
    assert [paths(trail) for trail in reversed(found)] == [
        [f"/{number}" for number in range(*bounds)] for bounds in pairwise([*starts, 720])
    ]
    longest = max(found, key=lambda trail: len(trail.entries))
    assert trails.through(longest.entries[0].visit) == longest

    read, entries = [], trails._entries
    monkeypatch.setattr(trails, "_entries", lambda visits: read.extend(visits) or entries(visits))
    assert trails.find(limit=10) == found[:10]
    assert len(read) < 150
