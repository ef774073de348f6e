"""Every page of the app with every feature in use: its accessibility, and what a forget leaves."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from backtrail.app.features import features
from backtrail.bookmarks.service import Bookmarks
from backtrail.forget.service import Forgetting
from backtrail.game.clues import Level
from backtrail.game.service import Game
from backtrail.ingest.annotations import Annotation, Highlight
from backtrail.page.quotes import TextQuote
from backtrail.replay.library import Library
from backtrail.search.service import Searcher
from backtrail.spam.service import Spam
from backtrail.stars.service import Stars
from backtrail.store.backup import restore
from backtrail.store.selection import Selection
from backtrail.trails.service import Trails
from backtrail.upkeep.service import Upkeep
from tests.support.exchanges import page
from tests.support.service import browse, make_home, opened, traces

STORY = "The {} herons of the estuary stand still for hours before they strike at a passing fish."


def paper(name):
    front, headlines = f"https://{name}.test/", ("herons", "otters", "eels")
    items = "".join(f"<li><a href=/{each}>The {name} {each} are back</a>" for each in headlines)
    followed = {"title": f"{name} herons", "request": {"Referer": front}}
    return [
        page(front, "Today", title=f"The {name} post", markup=f"<ul id=top>{items}</ul>"),
        page(f"{front}herons", STORY.format(name), time=9, **followed),
        page(f"{front}herons", STORY.format(f"young {name}"), time=99, **followed),
    ]


@pytest.fixture(scope="module")
def paths(app):
    backtrail = app.backtrail
    *_, story = browse(backtrail, *paper("zebrafish"), *paper("riverside"))
    for name in ("zebrafish", "riverside"):
        front = backtrail.get(Library).visit(f"https://{name}.test/")
        backtrail.get(Bookmarks).add("headlines", front, "#top")
    backtrail.get(Spam).mark("https://zebrafish.test/herons", is_spam=False)
    for name in ("zebrafish", "riverside"):
        added = Annotation((name,), f"Seen at {name}", (Highlight(TextQuote(f"{name} herons of")),))
        backtrail.get(Stars).star(f"https://{name}.test/herons", None, added)
    backtrail.get(Game).log.keep_real_searches(True)
    bookmark = backtrail.get(Bookmarks).named("headlines").id
    return [
        *(link.path for each in features() for link in (*each.navigation, *each.settings)),
        *("/?q=zebrafish", "/?q=herons&view=grid", "/?q=xylophone", "/missing"),
        *(f"/page/{story.id}", f"/page/{story.id}/changes", f"/read/{story.id}"),
        *(f"/trails/visit/{story.id}", f"/stars/{story.id}"),
        f"/game/rounds/{backtrail.get(Game).start(Level.PASSAGE, 0)}",
        *("/bookmarks/digest", "/bookmarks/new", "/bookmarks/phone"),
        *(f"/bookmarks/{bookmark}", f"/bookmarks/{bookmark}/edit"),
    ]


@pytest.mark.parametrize(("width", "scheme"), [(1200, "light"), (375, "dark")])
def test_axe_finds_nothing_and_no_page_is_too_wide(app, tab, paths, width, scheme):
    tab.set_viewport_size({"width": width, "height": 800})
    tab.emulate_media(color_scheme=scheme)
    axe, faults = Axe(), []
    for path in paths:
        tab.goto(app.url + path)
        for violation in axe.run(tab).response["violations"]:
            faults.append((path, violation["id"], violation["nodes"][0]["html"]))
        if tab.evaluate("document.documentElement.scrollWidth") > width:
            faults.append((path, "too wide"))
    assert faults == []


def test_no_feature_keeps_a_trace_and_a_backup_restores_the_rest(app, paths, tmp_path):
    backtrail = app.backtrail
    for path in paths:
        app.client.get(path)
    backtrail.get(Upkeep).index()
    backtrail.get(Forgetting).forget(
        backtrail.get(Forgetting).preview(Selection(site="zebrafish.test")).token
    )
    assert traces(backtrail.home.path, "zebrafish") == []
    assert [path for path in paths[:12] if "zebrafish" in app.client.get(path).text] == []

    def state(of):
        front = of.get(Library).visit("https://riverside.test/")
        return (
            [(each.url, each.snippet) for each in of.get(Searcher).find("herons").results],
            of.get(Bookmarks).get("headlines", front).links,
            [trail.need.terms for trail in of.get(Trails).find()],
            of.get(Library).body(front.url),
        )

    backtrail.get(Upkeep).back_up(tmp_path / "backup.tar")
    restore(tmp_path / "backup.tar", other := make_home(tmp_path / "other"))
    with opened(other) as restored:
        restored.get(Searcher).settle()
        assert state(restored) == state(backtrail)
        assert all(state(restored))
