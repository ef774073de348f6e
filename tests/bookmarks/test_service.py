import json
from datetime import timedelta

import pytest

from backtrail.bookmarks import service
from backtrail.bookmarks.method.example_features import ExampleFeatures
from backtrail.bookmarks.service import Bookmarks
from backtrail.errors import BacktrailError, NewerFormatError, NotArchivedError, UsageError
from backtrail.forget.interface import Expiry
from backtrail.forget.service import Forgetting
from backtrail.ingest.privacy.rules import Action
from backtrail.rules.service import Rules
from backtrail.store import catalog
from backtrail.store.schema import as_visit
from backtrail.store.selection import Selection
from tests.support.exchanges import at, exchange, note
from tests.support.fetching import redirect
from tests.support.newspapers import ESSAY, classic, flat, generated, issue, links, stories
from tests.support.origin import Origin, Reply
from tests.support.service import eventually, make_home, opened, run, traces

COURIER, GAZETTE = "https://courier.example", "https://gazette.test"


def read(backtrail, *exchanges):
    """The visits, which need not be searchable."""
    captures = [backtrail.intake.admit(each).capture for each in exchanges]
    return [backtrail.archive.catalog.visit(capture.id) for capture in captures]


@pytest.fixture
def bookmarks(backtrail):
    """With one bookmark, whose example is the Courier of day 0."""
    (visit,) = read(backtrail, issue(COURIER, 0))
    backtrail.get(Bookmarks).add("Headlines", visit, ".top-stories")
    return backtrail.get(Bookmarks)


def test_the_digest_shows_each_latest_visit_and_marks_what_is_new_since_it_was_read(
    backtrail, bookmarks
):
    read(backtrail, issue(GAZETTE, 0, generated))
    assert list(bookmarks.follow("headlines", GAZETTE).links) == links(GAZETTE, 0, "top", 5)
    assert [entry.new_links for entry in bookmarks.digest("Headlines")] == [set(), set()]

    changed = classic(0).replace(links("", 0, "top", 1)[0], "/world/breaking-news-from-town.html")
    read(backtrail, *(exchange(f"{COURIER}/", changed, time=time) for time in (600, 1200)))
    for _ in range(2):
        courier, gazette = bookmarks.digest("Headlines")
        assert courier.part.visit.time == at(1200)
        assert courier.new_links == {f"{COURIER}/world/breaking-news-from-town.html"}
        assert gazette.new_links == set()

    read(backtrail, exchange(f"{COURIER}/", changed, time=1800))
    assert bookmarks.digest("Headlines")[0].new_links == set()


def test_the_digest_reads_only_the_latest_visits(backtrail, bookmarks, monkeypatch):
    bookmarks.digest("Headlines")
    changed = classic(0).replace(links("", 0, "top", 1)[0], "/world/breaking-news-from-town.html")
    read(backtrail, *(exchange(f"{COURIER}/", changed, time=600 + time) for time in range(50)))
    loaded = []
    monkeypatch.setattr(catalog, "as_visit", lambda row: loaded.append(row) or as_visit(row))
    (entry,) = bookmarks.digest("Headlines")
    assert (entry.part.visit.time, len(entry.new_links)) == (at(649), 1)
    assert len(loaded) < 10


def test_a_correction_holds_for_that_visit_and_the_next(backtrail, bookmarks):
    first, second = read(backtrail, issue(GAZETTE, 1, generated), issue(GAZETTE, 2, generated))
    corrected = bookmarks.correct("Headlines", first, "[role=main] > :nth-child(2)")
    assert list(corrected.links) == links(GAZETTE, 1, "Culture", 3)
    assert list(bookmarks.get("Headlines", second).links) == links(GAZETTE, 2, "Culture", 3)

    for example in bookmarks.named("Headlines").examples[1:]:
        bookmarks.remove_example("Headlines", example.id)
    assert list(bookmarks.get("Headlines", second).links) == links(GAZETTE, 2, "top", 5)
    assert not bookmarks.correct("Headlines", first, None).found
    assert not bookmarks.get("Headlines", second).found


def test_a_second_correction_keeps_the_mistake_unless_it_takes_it_back(backtrail, bookmarks):
    (visit,) = read(backtrail, issue(COURIER, 1))

    def mistakes_after(selector):
        bookmarks.correct("Headlines", visit, selector)
        told = bookmarks.named("Headlines").examples
        return [each.selector for each in told if each.is_mistake]

    (headlines,) = mistakes_after("nav")
    assert mistakes_after("nav a") == [headlines]
    assert headlines not in mistakes_after(".top-stories")


@pytest.mark.parametrize("blank", ["<p> </p>", "<frameset><frame src=menu></frameset>"])
def test_a_blank_page_has_no_part(backtrail, blank):
    bookmarks = backtrail.get(Bookmarks)
    today, tomorrow = read(
        backtrail,
        exchange(f"{COURIER}/", "<p>Open until six"),
        exchange(f"{COURIER}/", blank, time=86400),
    )
    bookmarks.add("Hours", today, "body")
    assert not bookmarks.get("Hours", tomorrow).found
    with pytest.raises(BacktrailError, match="selects no text"):
        bookmarks.add("Nothing", tomorrow, "body")


def test_two_bookmarks_for_one_part_both_work_beside_a_rival(backtrail, bookmarks):
    bookmarks.add("The same", bookmarks.visit(COURIER), ".top-stories article")
    bookmarks.add("Sport", bookmarks.visit(COURIER), "main > :nth-child(4)")
    (later,) = read(backtrail, issue(GAZETTE, 1, flat))
    found = {each.name: list(bookmarks.get(each.name, later).links) for each in bookmarks.all()}
    top = links(GAZETTE, 1, "top", 5)
    assert found == {"Headlines": top, "The same": top, "Sport": links(GAZETTE, 1, "Sport", 3)}


def test_a_page_that_scripts_wrote_is_read_as_the_extension_saw_it(backtrail, bookmarks):
    (visit,) = read(backtrail, exchange(f"{GAZETTE}/", "<div id=root>Loading</div>"))
    assert not bookmarks.get("Headlines", visit).found
    backtrail.intake.admit(note(visit.url, generated(1), "snapshot", visit.id, type="text/html"))
    assert list(bookmarks.get("Headlines", visit).links) == links(GAZETTE, 1, "top", 5)


def test_bad_input_changes_nothing(backtrail, bookmarks):
    visit = bookmarks.visit(COURIER)
    (text,) = read(backtrail, exchange(f"{COURIER}/a.txt", "Plain words", type="text/plain"))
    before = bookmarks.all()
    for name, page, selector, message in [
        ("New", visit, ".missing", "selects no text"),
        ("New", visit, "p[", "not a CSS selector"),
        ("New", visit, "", "not a CSS selector"),
        ("New", text, "p", "not an HTML page"),
        (" ", visit, "nav", "needs a name"),
        ("a\x00", visit, "nav", "needs a name"),
    ]:
        with pytest.raises(BacktrailError, match=message):
            bookmarks.add(name, page, selector)
    with pytest.raises(BacktrailError, match="selects no text"):
        bookmarks.correct("Headlines", visit, ".missing")
    with pytest.raises(UsageError, match="once a minute"):
        bookmarks.schedule("Headlines", timedelta(seconds=5))
    assert bookmarks.all() == before
    assert not bookmarks.get("Headlines", text).found


def test_renaming_keeps_the_feed_and_refuses_a_name_in_use(bookmarks):
    feed = bookmarks.feed_url("Headlines")
    bookmarks.add("Menu", bookmarks.visit(COURIER), "nav")
    with pytest.raises(UsageError, match="already"):
        bookmarks.rename("Headlines", "MENU")
    bookmarks.rename("Headlines", " Top  news ")
    assert bookmarks.feed_url("top news") == feed
    bookmarks.delete("Menu")
    assert [each.name for each in bookmarks.all()] == ["Top news"]


def test_a_site_that_fails_keeps_its_last_good_copy_marked_stale(backtrail, bookmarks):
    replies = [
        Reply(flat(1), "text/html"),
        Reply("Gone", "text/html", 404),
        Reply(flat(2), "text/html"),
    ]
    with Origin({"/": lambda _: replies[0]}, tls=False) as origin:
        site = origin.url("/").removesuffix("/")
        bookmarks.unfollow("Headlines", COURIER)
        assert list(bookmarks.follow("Headlines", f"{site}/").links) == links(site, 1, "top", 5)

        replies.pop(0)
        assert "404" in bookmarks.refresh("Headlines")[f"{site}/"]
        (entry,) = bookmarks.digest("Headlines")
        assert (list(entry.part.links), "404" in entry.problem) == (links(site, 1, "top", 5), True)

        replies.pop(0)
        assert bookmarks.refresh() == {f"{site}/": ""}
        (entry,) = bookmarks.digest("Headlines")
        assert (entry.new_links, entry.problem) == (set(links(site, 2, "top", 5)), "")
        assert entry.part.visit.source == "fetched"


def test_only_a_scheduled_bookmark_is_fetched(backtrail, monkeypatch):
    monkeypatch.setattr(service, "SHORTEST_PERIOD", timedelta(0))
    bookmarks = backtrail.get(Bookmarks)
    with Origin({"/on": flat(1), "/off": flat(1)}, tls=False) as origin:
        for name in ("on", "off"):
            (visit,) = read(backtrail, exchange(origin.url(f"/{name}"), flat(0)))
            bookmarks.add(name, visit, "#menu")
        with bookmarks.refresher.running():
            bookmarks.schedule("on", timedelta(seconds=0.2))
            eventually(
                lambda: (
                    len(bookmarks.digests().latest_visits(bookmarks.named("on").sites[0], 3)) > 2
                )
            )
        assert "/off" not in [request.target for request in origin.requests]


def test_a_refresh_is_noted_after_the_form_of_page_keys_has_changed(backtrail):
    """Or a schedule would find the page overdue again at once, for ever."""
    bookmarks = backtrail.get(Bookmarks)
    with Origin({"/": flat(1)}, tls=False) as origin:
        (visit,) = read(backtrail, exchange(origin.url("/"), flat(0)))
        bookmarks.add("Menu", visit, "#menu")
        backtrail.settings.execute("UPDATE bookmark_sites SET page = page || '?old=1'")
        bookmarks.refresh()
    assert bookmarks.named("Menu").sites[0].tried


def test_forgetting_an_examples_page_removes_what_was_learned_and_says_so(backtrail, bookmarks):
    secret = generated(0).replace("css-4aa6", "zanzibar").replace("A longer", "Quetzal")
    (visit,) = read(backtrail, exchange("https://hidden.test/", secret))
    bookmarks.add("Headlines", visit, ".zanzibar")
    bookmarks.add("Only there", visit, ".zanzibar")
    export = bookmarks.export().encode()
    assert traces(backtrail.home.path, "zanzibar")

    preview = backtrail.get(Forgetting).preview(Selection(url="https://hidden.test/"))
    assert preview.notes == [
        "The bookmark “Headlines” loses 1 example, and what was learned from there.",
        "The bookmark “Headlines” stops following 1 page.",
        "The bookmark “Only there” loses 1 example, and what was learned from there. "
        "It will find nothing until it has a new one.",
        "The bookmark “Only there” stops following 1 page.",
    ]
    backtrail.get(Forgetting).forget(preview.token)
    bookmarks.import_(export)
    assert traces(backtrail.home.path, "zanzibar", "quetzal", "hidden.test") == []
    (later,) = read(backtrail, issue(COURIER, 1))
    assert bookmarks.get("Headlines", later).found
    assert not bookmarks.get("Only there", later).found
    with pytest.raises(NotArchivedError):
        bookmarks.add("Too late", visit, ".zanzibar")


def test_a_bookmark_outlasts_the_expiry_of_its_example_but_not_a_forget(backtrail, bookmarks):
    forgetting, taught = backtrail.get(Forgetting), bookmarks.named("Headlines")
    forgetting.forget(forgetting.preview_expiry(Expiry(quota=1)).token)
    assert backtrail.archive.catalog.count_captures() == 0
    assert bookmarks.named("Headlines") == taught
    assert len(bookmarks.digest("Headlines")) == 1
    (later,) = read(backtrail, issue(COURIER, 1))
    assert bookmarks.get("Headlines", later).found
    forget(backtrail, site="courier.example")
    assert traces(backtrail.home.path, "courier.example") == []


def test_an_export_works_in_a_home_without_the_example(bookmarks, tmp_path):
    with opened(make_home(tmp_path / "other")) as other:
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            assert other.get(Bookmarks).import_(bookmarks.export().encode(encoding)) == [
                "Headlines"
            ]
        assert other.get(Bookmarks).export() == bookmarks.export()
        assert other.get(Bookmarks).digest("Headlines")[0].part is None
        front, essay = read(other, issue(GAZETTE, 1, flat), exchange(f"{GAZETTE}/essay", ESSAY))
        assert list(other.get(Bookmarks).get("Headlines", front).links) == links(
            GAZETTE, 1, "top", 5
        )
        assert not other.get(Bookmarks).get("Headlines", essay).found


def test_a_damaged_export_is_refused_whole(bookmarks):
    def damaged(change):
        file = json.loads(bookmarks.export())
        first = file["bookmarks"][0]
        file["bookmarks"].insert(0, {"name": "Fine", "sites": [], "examples": []})
        change(first, first["examples"][0]["sketch"])
        return json.dumps(file).encode()

    for data, cause in [
        (b"<html>", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"{}", "backtrail_bookmarks: Field required"),
        (damaged(lambda _, sketch: sketch.update(place=[1])), "sketch.place"),
        (damaged(lambda _, sketch: sketch.update(names={"a": float("nan")})), "sketch.names"),
        (damaged(lambda _, sketch: sketch.update(place=[0, -1, 0])), "out of range"),
        (damaged(lambda _, sketch: sketch.update(names={"a": 1e308})), "out of range"),
        (damaged(lambda _, s: s.update(contents={"words": {"a": [-1, 1]}})), "out of range"),
        (damaged(lambda b, _: b["examples"][0].update(time="0001-01-01T00:00+09:00")), "0.time"),
        (damaged(lambda _, sketch: sketch.update(selector="p[")), "not a CSS selector"),
        (damaged(lambda bookmark, _: bookmark.update(sites=["file:///x"])), "not a web address"),
        (damaged(lambda bookmark, _: bookmark.update(name="")), "needs a name"),
    ]:
        with pytest.raises(BacktrailError, match=cause):
            bookmarks.import_(data)
    assert [each.name for each in bookmarks.all()] == ["Headlines"]


def forget(backtrail, **selectors):
    preview = backtrail.get(Forgetting).preview(Selection(**selectors))
    backtrail.get(Forgetting).forget(preview.token)
    return preview


@pytest.mark.parametrize(
    "selectors",
    [
        {"site": "hidden.test"},
        {"url": "https://hidden.test/"},
        {"query": "quetzal"},
        {"until": at(9)},
    ],
)
def test_forgetting_reaches_imported_bookmarks(backtrail, tmp_path, selectors):
    (visit,) = read(
        backtrail, exchange("https://hidden.test/", classic(0).replace("</a>", " Quetzal</a>"))
    )
    backtrail.get(Bookmarks).add("Headlines", visit, ".top-stories")
    export = backtrail.get(Bookmarks).export().encode()
    with opened(make_home(tmp_path / "other")) as other:
        other.get(Bookmarks).import_(export)
        assert traces(other.home.path, "quetzal")
        for narrower in ({"since": at(5)}, {"query": "absent"}, {"site": "other.test"}):
            assert forget(other, **selectors | narrower).is_empty
        assert len(forget(other, **selectors).notes) == 2
        other.get(Bookmarks).import_(export)
        assert traces(other.home.path, "quetzal", "hidden.test") == []


@pytest.mark.parametrize("pattern", ["courier.example", "courier.*"])
def test_a_new_rule_offers_to_erase_imported_bookmarks(backtrail, bookmarks, tmp_path, pattern):
    for url in (f"{COURIER}/sport", f"{COURIER}/wanted", GAZETTE):
        read(backtrail, exchange(url, classic(0)))
        bookmarks.follow("Headlines", url)
    home = make_home(tmp_path / "other")
    with opened(home) as other:
        other.get(Bookmarks).import_(bookmarks.export().encode())
        other.get(Rules).add("courier.example/wanted", Action.RECORD)
        pictures = other.get(Rules).add("courier.example image/*", Action.SKIP)
        assert other.get(Rules).preview_erasing(pictures).is_empty
    assert "stops following 2 pages" in run(home, "rules", "add", pattern).err
    assert "loses 1 example" in run(home, "rules", "add", pattern, "--erase").out
    with opened(home) as other:
        left = other.get(Bookmarks).named("Headlines")
        assert not left.examples
        assert {site.url for site in left.sites} == {f"{COURIER}/wanted", f"{GAZETTE}/"}
    assert traces(home.path, "example/sport") == []


@pytest.mark.parametrize("start", ["/", "/moved"])
def test_a_redirect_to_a_page_without_the_part_keeps_the_last_good_copy(
    backtrail, bookmarks, start
):
    replies = [Reply(flat(1), "text/html")]
    routes = {"/": lambda _: replies[0], "/moved": lambda _: replies[1]}
    routes |= {"/maintenance": "<h1>Back soon</h1>", "/today": flat(2)}
    with Origin(routes, tls=False) as origin:
        url, site = origin.url(start), origin.url("/").removesuffix("/")
        replies.append(redirect("/"))
        bookmarks.unfollow("Headlines", COURIER)
        bookmarks.follow("Headlines", url)

        replies[:] = [redirect("/maintenance")] * 2
        assert "another page" in bookmarks.refresh()[url]
        (entry,) = bookmarks.digest("Headlines")
        assert list(entry.part.links) == links(site, 1, "top", 5)
        assert "another page" in entry.problem
        assert forget(backtrail, url=f"{site}/maintenance").notes == []
        assert traces(backtrail.home.path, "maintenance") == []

        replies[:] = [redirect("/today")] * 2
        assert bookmarks.refresh() == {url: ""}
        (entry,) = bookmarks.digest("Headlines")
        assert (list(entry.part.links), entry.problem) == (links(site, 2, "top", 5), "")
        if start == "/":
            assert forget(backtrail, url=f"{site}/today").notes == []
            assert [each.reached for each in bookmarks.named("Headlines").sites] == [url]


def test_a_correction_overrules_the_wrong_pick_of_an_earlier_day(backtrail):
    bookmarks = backtrail.get(Bookmarks)
    visits = read(backtrail, *(issue(COURIER, day) for day in range(4)))
    for wrong in ("nav", ".desk:nth-of-type(3)", "aside .box", "main"):
        bookmarks.add(wrong, visits[0], wrong)
        bookmarks.correct(wrong, visits[1], ".top-stories")
        for day, visit in enumerate(visits):
            assert list(bookmarks.get(wrong, visit).links) == links(COURIER, day, "top", 5)
        assert [e.selector for e in bookmarks.named(wrong).examples if not e.is_mistake] == [
            ".top-stories"
        ]
        bookmarks.delete(wrong)


def test_examples_that_agree_stay_and_a_change_of_mind_takes_back_a_mistake(backtrail, bookmarks):
    visits = read(backtrail, *(issue(COURIER, day) for day in range(1, 5)))
    bookmarks.add("Headlines", visits[0], ".top-stories")
    assert len(bookmarks.named("Headlines").examples) == 2
    bookmarks.correct("Headlines", visits[1], ".weather")
    bookmarks.correct("Headlines", visits[2], ".top-stories")
    assert list(bookmarks.get("Headlines", visits[3]).links) == links(COURIER, 4, "top", 5)
    examples = bookmarks.named("Headlines").examples
    assert [(each.visit, each.is_mistake) for each in examples] == [
        (visits[2].id, False),
        (visits[2].id, True),
    ]


def test_a_correction_on_one_page_of_a_site_decides_for_its_other_pages(backtrail):
    bookmarks = backtrail.get(Bookmarks)
    pages = (exchange(f"{COURIER}/{day}", classic(day), time=day) for day in range(3))
    first, second, third = read(backtrail, *pages)
    bookmarks.add("Headlines", first, "nav")
    bookmarks.correct("Headlines", second, ".top-stories")
    assert list(bookmarks.get("Headlines", third).links) == links(COURIER, 2, "top", 5)


def test_a_part_is_followed_through_changes_that_add_up(backtrail):
    def edition(day):
        """The box gets a new class and new words, and only later loses its old class."""
        classes = ["weather", "'weather outlook'", "outlook"][day]
        html = classic(day).replace("class=weather", f"class={classes}")
        html = html.replace("Cloudy, wind", "Sunny, breeze") if day else html
        return exchange(f"{COURIER}/", html, time=day * 86400)

    bookmarks = backtrail.get(Bookmarks)
    first, last = read(backtrail, edition(0), edition(2))
    bookmarks.add("Weather", first, ".weather")
    assert not bookmarks.get("Weather", last).found
    read(backtrail, edition(1))
    assert bookmarks.get("Weather", last).text == "Weather\n13°C Sunny, breeze 5 km/h"


def test_a_part_is_found_while_a_redesign_is_only_half_done(backtrail, bookmarks):
    utility = " ".join(f"u-{n}" for n in range(20))
    html = (
        classic(1)
        .replace("class=top-stories", "class=lead")
        .replace("class=teaser", f"class='{utility}'", 5)
    )
    (visit,) = read(backtrail, exchange(f"{COURIER}/", html, time=86400))
    assert list(bookmarks.get("Headlines", visit).links) == links(COURIER, 1, "top", 5)


def test_a_part_whose_markup_was_rewritten_is_a_guess_and_one_that_is_gone_is_not_found(backtrail):
    def edition(day, part, item):
        items = "".join(item.format(*story) for story in stories(day, "top", 5))
        template = f"<p class='{' '.join(f'u{n}' for n in range(60))}'>Small print</p>" * 30
        html = f"<nav><a href=/>Home</a></nav>{part.format(items)}<div>{ESSAY}</div>{template}"
        return exchange(f"{COURIER}/", html, time=day * 86400)

    first, rewritten, gone = read(
        backtrail,
        edition(0, "<ul class=top-stories>{}</ul>", "<li class=teaser><a href={}>{}</a>"),
        edition(1, "<div id=lead-stories>{}</div>", "<h3><a href=/read?p={}>{}</a></h3>"),
        edition(2, "", ""),
    )
    bookmarks = backtrail.get(Bookmarks)
    bookmarks.add("Headlines", first, ".top-stories")
    part = bookmarks.get("Headlines", rewritten)
    assert part.text.splitlines() == [text for _, text in stories(1, "top", 5)]
    assert part.is_guess
    assert not bookmarks.get("Headlines", gone).found


@pytest.mark.parametrize("hours", [1, 9, 40])
def test_the_last_copy_with_the_part_is_found_behind_any_outage(backtrail, bookmarks, hours):
    notices = (
        exchange(f"{COURIER}/", f"<h1>Back in {n} hours</h1>", time=(96 + n) * 3600)
        for n in range(hours)
    )
    *_, latest = read(backtrail, *(issue(COURIER, day) for day in (1, 2, 3)), *notices)
    (entry,) = bookmarks.digest("Headlines")
    assert (list(entry.part.links), entry.lacking) == (links(COURIER, 3, "top", 5), latest)


def test_an_address_may_be_typed_without_www(backtrail, bookmarks):
    (visit,) = read(backtrail, issue("https://www.gazette.test", 0, flat))
    assert bookmarks.visit(f"{GAZETTE}/", fetch=True) == visit


def test_stored_features_name_their_version_and_a_newer_one_is_refused(backtrail, bookmarks):
    stored = json.loads(backtrail.settings.value("SELECT sketch FROM bookmark_examples"))
    assert ExampleFeatures.from_json(json.dumps(stored)).to_json() == json.dumps(stored)
    with pytest.raises(NewerFormatError):
        ExampleFeatures.from_json(json.dumps(stored | {"version": 2}))
