"""One afternoon's browsing, with a wrong turn and Back, as each source of visits tells it."""

import pytest

from backtrail.capture.importers.service import Importer
from backtrail.search.service import Searcher
from backtrail.spam.service import Spam
from backtrail.store.exchange import Source
from backtrail.trails.interests import Interests
from backtrail.trails.paths import path_of
from backtrail.trails.service import Trails
from backtrail.trails.stage import TrailStage
from tests.support.exchanges import exchange, page
from tests.support.histories import LINK, chromium_history
from tests.support.service import browse, make_home, opened
from tests.support.trails import RESEARCH, noted, paths

SITE = "https://web.test"
PUMPS, BREAD = "/search?q=heat+pump+noise", "/search?q=rye+bread+recipe"
# The path, seconds after noon, the transition, and the number of the visit that referred to it.
AFTERNOON = [
    ("/", 0, "typed", None),
    (PUMPS, 10, "form", 0),
    ("/a", 20, "link", 1),
    ("/b", 60, "link", 2),
    ("/a", 62, "back_forward", 1),
    ("/c", 80, "link", 4),
    ("/d", 140, "link", 5),
    ("/", 300, "back_forward", None),
    (BREAD, 310, "form", 7),
    ("/rye", 320, "link", 8),
]


def by_proxy(backtrail, _):
    for path, time, _, source in AFTERNOON:
        request = {} if source is None else {"Referer": SITE + AFTERNOON[source][0]}
        backtrail.intake.admit(exchange(SITE + path, RESEARCH[path], time=time, request=request))


def by_extension(backtrail, _):
    """With no Referer, and another tab busy all the while."""
    for path, time, transition, _ in AFTERNOON:
        other = page(
            f"https://other.test/{time}", "<a href=https://web.test/d>D</a>", time=time - 1
        )
        for tab, how, each in [
            ("other", "typed", other),
            ("main", transition, exchange(SITE + path, RESEARCH[path], time=time)),
        ]:
            capture = backtrail.intake.admit(each).capture
            backtrail.intake.admit(noted("navigation", capture, tab=tab, transition=how))
        if path != "/b":
            backtrail.intake.admit(noted("reading", capture, seconds=8))


def by_history(backtrail, folder):
    flags = {"link": 0, "typed": 1, "form": 7, "back_forward": 0x01000000}
    titles = {path: html.split("<title>")[1].split("<")[0] for path, html in RESEARCH.items()}
    visits = (
        (SITE + path, titles[path], time, 0 if source is None else source + 1, LINK | flags[how])
        for path, time, how, source in AFTERNOON
    )
    backtrail.get(Importer).import_files([chromium_history(folder / "History", *visits)])


@pytest.fixture(scope="module", params=[by_proxy, by_extension, by_history])
def afternoon(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("afternoon")
    with opened(make_home(folder / "home")) as backtrail:
        request.param(backtrail, folder)
        backtrail.get(Searcher).settle()
        yield backtrail


def paths_of(entries):
    return [entry.visit.url.removeprefix(SITE) for entry in entries]


def test_back_neither_breaks_the_way_here_nor_puts_the_dead_end_on_it(afternoon):
    trails = afternoon.get(Trails)
    _, pumps = trails.find()
    context = trails.context(pumps.entries[-1].visit)
    assert paths_of([*context.before, context.here]) == ["/", PUMPS, "/a", "/c", "/d"]
    main = path_of(pumps.entries)
    assert paths_of(node.entry for node in main) == ["/", PUMPS, "/a", "/c", "/d"]
    assert [paths_of(node.entry for node in side) for side in main[2].side_paths] == [["/b"]]
    for visit in afternoon.archive.visit_lists.of_page("web.test/a"):
        context = trails.context(visit)
        assert paths_of(context.before) == ["/", PUMPS]
        assert paths_of(context.after) == ["/b", "/c", "/d"]
        assert context.trail == pumps


def test_two_searches_from_one_start_page_are_two_trails(afternoon):
    assert [(trail.need.name, paths(trail)) for trail in afternoon.get(Trails).find()] == [
        ("rye bread recipe", [BREAD, "/rye"]),
        ("heat pump noise", ["/", PUMPS, "/a", "/b", "/c", "/d"]),
    ]


def test_a_page_that_was_left_at_once_counts_least(afternoon):
    _, pumps = afternoon.get(Trails).find()
    assert pumps.entries[3].link.seconds <= 2
    assert not {"garden", "fence", "larch", "see", "each", "must"} & set(pumps.need.terms[:8])


def test_interests_are_the_topics_as_phrases(afternoon):
    phrases = [interest.word for interest in afternoon.get(Interests).profile().current]
    assert all(" " in phrase for phrase in phrases)
    assert set(phrases[:2]) == {"heat pump noise", "rye bread recipe"}
    assert "anti-vibration mounts" in phrases
    assert not any("fence" in phrase for phrase in phrases[:4])
    assert not {"see", "each", "must"} & set(" ".join(phrases).split())


def test_a_return_that_comes_later_shortens_the_stay_before_it(backtrail):
    start = page(f"{SITE}/a", "<a href=/b>On</a>")
    browse(backtrail, start, page(f"{SITE}/b", "B", time=9, request={"Referer": start.url}))
    assert backtrail.get(Trails).find()[0].entries[1].link.seconds is None
    browse(backtrail, page(f"{SITE}/a", "<a href=/b>On</a>", time=11))
    assert backtrail.get(Trails).find()[0].entries[1].link.seconds == 2


def test_a_page_that_links_to_itself_is_traced_once(backtrail, monkeypatch):
    start = page(f"{SITE}/a", "<a href=/b>On</a>")
    browse(backtrail, start, page(f"{SITE}/b", "B", time=9, request={"Referer": start.url}))
    stage, steps = backtrail.get(TrailStage), []
    step = stage.step

    def counted(worker):
        assert sum(steps) < 5, "the visits keep queueing each other"
        steps.append(step(worker))
        return steps[-1]

    monkeypatch.setattr(stage, "step", counted)
    browse(backtrail, page(f"{SITE}/b", "B", time=60, request={"Referer": f"{SITE}/b"}))
    assert (stage.pending(), sum(steps) <= 1) == (0, True)


def test_spam_leaves_trails_and_interests(backtrail):
    urls = f"{SITE}/", f"{SITE}/okapis", "https://junk.example/"
    links = f"<a href={urls[1]}>Forest okapis</a><p><a href={urls[2]}>Casino chips</a>"
    browse(
        backtrail,
        page(urls[0], links),
        page(urls[1], "Text", title="Forest okapis", time=20, request={"Referer": urls[0]}),
        page(urls[2], "Text", title="Casino chips", time=40, request={"Referer": urls[0]}),
    )
    assert "casino" in str(backtrail.get(Interests).profile())
    backtrail.get(Spam).mark(urls[2], is_spam=True)
    listing = backtrail.get(Trails).listing("", 10, 0)
    assert (paths(listing.trails[0]), listing.hidden) == (["/", "/okapis"], 1)
    context = backtrail.get(Trails).context(listing.trails[0].entries[0].visit)
    assert "casino" not in str([listing, context, backtrail.get(Interests).profile()]).lower()


def test_search_too_counts_least_a_page_that_was_left_before_any_snapshot(backtrail):
    left, fetched = browse(
        backtrail, page(f"{SITE}/a", "A"), page(f"{SITE}/b", "B", source=Source.FETCHED)
    )
    browse(backtrail, noted("navigation", left, tab="main"), noted("snapshot", fetched))
    assert backtrail.snapshots.weight(left.id) < 1
    assert backtrail.snapshots.weight(fetched.id) is None
