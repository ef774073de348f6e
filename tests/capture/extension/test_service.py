"""What the extension's messages become in the archive and the index."""

import base64
import io
import json
import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydantic import TypeAdapter

from backtrail.capture.extension import inbox as extension_inbox
from backtrail.capture.extension.messages import Message
from backtrail.capture.extension.service import Extension
from backtrail.capture.importers.service import Importer
from backtrail.errors import LimitError
from backtrail.export.service import Exporter
from backtrail.forget.interface import Expiry
from backtrail.forget.service import Forgetting
from backtrail.ingest import snapshots as extension_snapshots
from backtrail.ingest.events import read_navigation
from backtrail.ingest.feeds import Feeds
from backtrail.ingest.privacy.rules import Action
from backtrail.page.dom import parse_dom
from backtrail.page.model import Block
from backtrail.replay.library import Library
from backtrail.replay.reader import Reader
from backtrail.rules.service import Rules
from backtrail.search.indexing.rendering import Rendering
from backtrail.search.indexing.stages import LayoutStage
from backtrail.search.service import Searcher
from backtrail.store.exchange import Source
from backtrail.store.selection import Selection
from backtrail.upkeep.service import Upkeep
from tests.support.exchanges import page, part
from tests.support.service import browse, eventually, found_urls, make_home, opened, traces

URL = "https://birds.example/list"
START = datetime.now(UTC) - timedelta(hours=1)
MESSAGE = TypeAdapter(Message)
BANK = """<title>Nordvik</title><nav><a href=/t>Transfers</a> <a href=/s>Statements</a>
    <a href=/a>Transactions</a> <a href=/n>Account number</a> <a href=/p>Payees</a>
    <a href=/logout>Log out</a></nav><h1>Account overview</h1><h2>Available balance</h2>"""


def at(seconds):
    return START + timedelta(seconds=seconds)


def view(url=URL, opened=0):
    return {"url": url, "time": at(opened)}


def send(backtrail, kind, view, after=1, **parts):
    message = {"kind": kind, "view": view, "time": view["time"] + timedelta(seconds=after), **parts}
    return backtrail.get(Extension).inbox.receive(MESSAGE.validate_python(message)).skipped


def snapshot(backtrail, view, *texts, after=1, **parts):
    html = "<title>Birds</title>" + "".join(f"<article><p>{text}</p></article>" for text in texts)
    return send(backtrail, "snapshot", view, after, html=html, **parts)


def read(backtrail, view, seconds, *texts, **parts):
    blocks = [{"path": "p", "text": text, "seconds": seconds} for text in texts]
    return send(
        backtrail, "reading", view, 5, spell={"seconds": seconds, "blocks": blocks, **parts}
    )


def screenshot(backtrail, view, colour, **parts):
    image = io.BytesIO()
    Image.new("RGB", (960, 540), colour).save(image, "WEBP", lossless=True)
    return send(backtrail, "screenshot", view, 2, image=base64.b64encode(image.getvalue()), **parts)


def proxied(url=URL, text="Loading", seconds=0.3):
    return replace(page(url, text, request={"Sec-Fetch-Dest": "document"}), time=at(seconds))


def colour_of(backtrail, visit):
    versions = backtrail.archive.versions
    thumbnail = versions.renditions.thumbnail(versions.version_of(visit.id))
    return thumbnail and tuple(
        round(c / 255) for c in Image.open(io.BytesIO(thumbnail)).getpixel((9, 9))
    )


def forget(backtrail, **selection):
    backtrail.get(Forgetting).forget(
        backtrail.get(Forgetting).preview(Selection(**selection)).token
    )
    backtrail.get(Searcher).settle()


def state(backtrail, query):
    backtrail.get(Searcher).settle()
    archive = backtrail.archive
    results = backtrail.get(Searcher).find(query).results
    return (
        [(result.visit_id, round(result.score, 5), result.versions) for result in results],
        {
            visit.id: (archive.versions.rendition_of(visit.id), colour_of(backtrail, visit))
            for visit in archive.catalog.all_visits()
        },
    )


def assert_rebuilds_alike(backtrail, query):
    before = state(backtrail, query)
    backtrail.get(Upkeep).start_over()
    assert state(backtrail, query) == before


@pytest.mark.parametrize("first", ["proxy", "extension"])
def test_a_visit_counts_once_whoever_reports_it_first(home, first):
    with opened(home) as backtrail:
        if first == "proxy":
            browse(backtrail, proxied())
        snapshot(backtrail, view(), "A qzxwryneck in the orchard")
        screenshot(backtrail, view(), "red")
        backtrail.get(Searcher).settle()
        browse(backtrail, proxied())
        read(backtrail, view(), 30)
        assert_rebuilds_alike(backtrail, "qzxwryneck")
        (visit,) = backtrail.archive.catalog.all_visits()
        assert (visit.time, colour_of(backtrail, visit)) == (at(0.3), (1, 0, 0))
        assert found_urls(backtrail, "qzxwryneck") == [URL]
        assert backtrail.get(Upkeep).check().faults == []
        before = state(backtrail, "qzxwryneck")
    shutil.rmtree(home.derived)
    with opened(home) as backtrail:
        assert state(backtrail, "qzxwryneck") == before
        forget(backtrail, visits=(visit.id,))
        assert backtrail.archive.catalog.count_captures() == 0
    assert traces(home.path, "qzxwryneck") == []


def test_what_was_read_ranks_first_and_what_was_not_sinks_below_an_import(backtrail):
    text = "The kingfisher nests in the bank of the stream"
    urls = {name: f"https://{name}.example/" for name in ("read", "imported", "popup", "unopened")}
    urls["glanced"] = "https://glanced.example/"
    browse(backtrail, page(urls["imported"], text, title="Birds", source=Source.IMPORTED))
    for name in ("read", "glanced", "popup", "unopened"):
        snapshot(backtrail, view(urls[name]), text)
    read(backtrail, view(urls["read"]), 60, text)
    read(backtrail, view(urls["glanced"]), 1, text)
    read(backtrail, view(urls["popup"]), 2, text, popup=True)
    assert_rebuilds_alike(backtrail, "kingfisher")
    order = ["read", "imported", "glanced", "popup", "unopened"]
    assert found_urls(backtrail, "kingfisher") == [urls[name] for name in order]


def test_a_block_that_was_read_beats_the_same_words_unread(backtrail):
    texts = [
        f"The {bird} sings before dawn, and goes on until the sun is high."
        for bird in ("robin", "wren")
    ]
    for name, text in zip("ab", texts, strict=True):
        snapshot(backtrail, view(f"https://{name}.example/"), *texts, name)
        read(backtrail, view(f"https://{name}.example/"), 10, text)
    backtrail.get(Searcher).settle()
    assert found_urls(backtrail, "robin")[0] == "https://a.example/"
    assert found_urls(backtrail, "wren")[0] == "https://b.example/"


def test_visits_that_saw_the_same_share_a_version_and_forgetting_one_takes_its_part(backtrail):
    text = "Swifts sleep on the wing"
    for opened_at, colour in ((0, "blue"), (600, "red")):
        snapshot(backtrail, view(opened=opened_at), text)
        screenshot(backtrail, view(opened=opened_at), colour)
    read(backtrail, view(opened=600), 10, text)
    assert_rebuilds_alike(backtrail, "swifts")
    first, second = backtrail.archive.catalog.visits_of(URL)
    assert backtrail.get(Searcher).search("swifts")["results"][0]["versions"] == 1
    assert (
        colour_of(backtrail, first),
        backtrail.get(Library).rendition(first).blocks[0].attention,
    ) == ((1, 0, 0), 1.2)

    forget(backtrail, visits=(second.id,))
    assert (
        colour_of(backtrail, first),
        backtrail.get(Library).rendition(first).blocks[0].attention,
    ) == ((0, 0, 1), 0.8)
    assert_rebuilds_alike(backtrail, "swifts")


def test_an_export_carries_snapshots_to_another_home(backtrail, tmp_path):
    browse(backtrail, proxied())
    snapshot(backtrail, view(), "Avocets sweep the mud")
    read(backtrail, view(), 30, "Avocets sweep the mud")
    before = state(backtrail, "avocets")
    backtrail.get(Exporter).export(Selection(url=URL), tmp_path / "birds.warc.gz", personal=True)
    with opened(make_home(tmp_path / "other")) as other:
        other.get(Importer).import_files([tmp_path / "birds.warc.gz"])
        assert state(other, "avocets") == before


def test_a_seen_visit_is_not_rendered(tmp_path, monkeypatch):
    monkeypatch.setenv("BACKTRAIL_CHROMIUM", str(tmp_path / "missing"))
    monkeypatch.setattr(extension_snapshots, "_SNAPSHOT_DELAY", timedelta(hours=1))
    with opened(make_home(tmp_path / "home", layout=True)) as backtrail:
        backtrail.get(Extension).recording_state()
        now = datetime.now(UTC)
        browse(backtrail, replace(proxied(), time=now))
        stage = LayoutStage(backtrail, backtrail.get(Rendering))
        assert stage.step(worker=None)  # it waits, where a render would fail
        snapshot(backtrail, {"url": URL, "time": now}, "Short")
        monkeypatch.setattr(extension_snapshots, "_SNAPSHOT_DELAY", timedelta())
        assert backtrail.get(Upkeep).index("layout") == []


def test_a_tab_without_a_screenshot_gets_a_thumbnail_and_keeps_its_snapshot(tmp_path):
    with opened(make_home(tmp_path, layout=True)) as backtrail:
        (capture,) = browse(backtrail, proxied())
        text, box = "Godwits fly for eleven days without landing", [300, 0, 100, 20]
        nodes = [[-1, "body", 1, "", "", "", "block", box, 0], [0, text, box]]
        narrow = {"title": "", "width": 400, "height": 20, "looks": [[16, False, 0, 0, 0]]}
        snapshot(backtrail, view(), text, layout=json.dumps(narrow | {"nodes": nodes}))
        assert backtrail.get(Upkeep).index("layout") == []
        versions = backtrail.archive.versions
        assert versions.renditions.thumbnail(versions.version_of(capture.id))[8:12] == b"WEBP"
        visit = backtrail.archive.catalog.visit(capture.id)
        assert versions.rendition_of(capture.id).blocks[0].box.x == 300
        assert backtrail.get(Rendering).as_pictured(visit).blocks[0].box.x == 8
        assert versions.rendition_of(capture.id).kind == "seen"


def test_the_reader_view_of_a_page_that_scripts_drew_shows_its_snapshot(backtrail):
    (capture,) = browse(backtrail, proxied())
    snapshot(backtrail, view(), "Godwits fly for eleven days without landing")
    assert b"Godwits" in Reader(backtrail.archive).page(capture.id).body


@given(st.lists(st.text("ab <&é", min_size=1, max_size=90).filter(str.strip), min_size=1))
def test_dividing_a_feed_loses_no_text(items):
    html = "".join(f"<article>{escape(item)}</article>" for item in items)
    blocks = Feeds().divide(parse_dom(html), [Block("\n".join(items))])
    assert "\n".join(block.text for block in blocks) == "\n".join(items)


def test_a_bad_snapshot_or_layout_costs_only_itself(backtrail):
    snapshot(backtrail, view(), "Dunlins wheel over the shore", layout="{not json")
    send(backtrail, "snapshot", view(), 3, html="<div>" * 5000)
    send(backtrail, "screenshot", view(), image=base64.b64encode(b"RIFF....WEBPbroken"))
    backtrail.get(Searcher).settle()
    assert found_urls(backtrail, "dunlins") == [URL]


def test_a_message_sent_twice_is_stored_once(backtrail):
    for _ in range(2):
        snapshot(backtrail, view(), "Rooks")
        read(backtrail, view(), 5)
    assert backtrail.archive.catalog.count_captures() == 2


def test_a_restarted_extension_does_not_change_how_a_page_was_reached(backtrail):
    snapshot(backtrail, view(), "Rooks", navigation={"transition": "typed"})
    snapshot(backtrail, view(), "More rooks", after=60, navigation={"transition": "other"})
    (visit,) = backtrail.archive.catalog.all_visits()
    assert len(backtrail.archive.catalog.events(visit.id, "navigation")) == 1
    assert read_navigation(backtrail.archive, visit.id).transition == "typed"


def test_nothing_follows_a_snapshot_that_was_skipped_for_its_content(backtrail):
    browse(backtrail, proxied())
    html = "<title>Sign in</title><h1>Sign in</h1><input name=user><input type=password>"
    assert send(backtrail, "snapshot", view(), html=html) == "sign-in page"
    assert screenshot(backtrail, view(), "red") == read(backtrail, view(), 9) == "sign-in page"
    assert backtrail.archive.catalog.count_captures() == 1


def served(backtrail, view, text, tab="1", **parts):
    """The page as a browser that records scripts reports it."""
    body = base64.b64encode(f"<title>Birds</title><p>{text}</p>".encode())
    head = {"destination": "document", "response_headers": [["Content-Type", "text/html"]]}
    exchange = view | head | {"body": body}
    parts |= {"version": 2, "exchange": exchange, "navigation": {"tab": tab}}
    return send(backtrail, "document", view, **parts)


@pytest.mark.parametrize("first", ["proxy", "extension"])
def test_a_page_that_both_recorded_as_served_is_one_visit(backtrail, first):
    if first == "proxy":
        browse(backtrail, proxied())
    served(backtrail, view(), "Loading")
    browse(backtrail, proxied())
    snapshot(backtrail, view(), "A qzxwryneck in the orchard")
    assert_rebuilds_alike(backtrail, "qzxwryneck")
    (visit,) = backtrail.archive.catalog.all_visits()
    assert read_navigation(backtrail.archive, visit.id).tab == "1"
    forget(backtrail, visits=(visit.id,))
    assert backtrail.archive.catalog.count_captures() == 0


def test_two_tabs_that_open_a_page_at_once_are_two_visits(backtrail):
    served(backtrail, view(), "Terns", tab="1")
    snapshot(backtrail, view(opened=0.2), "Terns", navigation={"tab": "2"})
    served(backtrail, view(opened=0.4), "Terns", tab="3")
    assert_rebuilds_alike(backtrail, "terns")
    visits = backtrail.archive.catalog.visits_of(URL)
    assert [read_navigation(backtrail.archive, each.id).tab for each in visits] == ["1", "2", "3"]


def test_a_page_loses_the_cookies_and_passwords_that_it_repeats(backtrail):
    cookie, password = "qzx7Kp2mVb9Lw4Rt8Nc1", "qzx-horse-9"
    secrets = {"headers": [["Cookie", f"session={cookie}"]], "typed": [password]}
    snapshot(backtrail, view(), f"Gulls know {cookie} and {password}", secrets=secrets)
    backtrail.get(Searcher).settle()
    assert found_urls(backtrail, "gulls") == [URL]
    assert traces(backtrail.home.path, cookie, password) == []


def test_a_forget_by_words_takes_a_waiting_page_whose_scripts_drew_them(backtrail):
    forget(backtrail, query="qzxowls")
    assert served(backtrail, view(), "Loading") == ""
    assert snapshot(backtrail, view(), "qzxowls") == "forgotten earlier"
    assert backtrail.archive.catalog.count_captures() == 0


def test_a_page_that_was_open_during_a_pause_stays_out(backtrail):
    def opened_now(url):
        return {"url": url, "time": datetime.now(UTC)}

    backtrail.policy.pause()
    during = opened_now(URL)
    backtrail.policy.resume()
    assert snapshot(backtrail, during, "Owls") == "paused"
    assert snapshot(backtrail, opened_now(URL + "2"), "Larks") == ""
    assert snapshot(backtrail, view(URL + "3"), "From before the pause") == ""


@pytest.mark.parametrize(
    "selection",
    [{"url": URL}, {"site": "example"}, {"since": at(-60), "until": at(60)}, {"query": "owls"}],
)
def test_a_forget_covers_what_had_not_arrived(backtrail, selection):
    forget(backtrail, **selection)
    assert snapshot(backtrail, view(), "Owls") == "forgotten earlier"
    assert snapshot(backtrail, {"url": URL, "time": datetime.now(UTC)}, "Owls") == ""


def test_a_forget_by_words_spares_waiting_pages_without_them(backtrail):
    forget(backtrail, query="somethingelse")
    assert snapshot(backtrail, view(), "Owls") == ""


def test_a_click_holds_nothing_of_a_skipped_page(backtrail):
    left, link = view("https://left.example/"), {"href": URL, "text": "qzxanchor"}
    for each in (left, view(), view(URL + "2")):
        snapshot(backtrail, each, "Text")
    send(backtrail, "click", view(), left=left, link=link | {"href": "https://paypal.com/qzxpay"})
    backtrail.get(Rules).add("left.example", Action.SKIP)
    send(backtrail, "click", view(URL + "2"), left=left, link=link)
    catalog = backtrail.archive.catalog
    (note,) = (n for visit in catalog.all_visits() for n in catalog.events(visit.id, "click"))
    assert json.loads(backtrail.archive.read(note.id).body)["href"] == ""
    assert traces(backtrail.home.path, "qzxanchor", "qzxpay") == []


def test_an_address_that_scripts_gave_a_page_names_that_visit_alone(backtrail):
    for opened_at, name in ((0, "qzxowls"), (300, "qzxlarks"), (600, "rooks")):
        snapshot(backtrail, view(opened=opened_at), "Birds of the field")
        send(backtrail, "move", view(opened=opened_at), address=f"{URL}/all?only={name}#top")
    for elsewhere in ("https://other.example/qzxaway", "https://birds.example/login?qzxaway"):
        send(backtrail, "move", view(opened=600), address=elsewhere)
    owls, larks, rooks = backtrail.archive.catalog.visits_of(URL)
    backtrail.get(Upkeep).start_over()
    assert backtrail.get(Library).visit(f"{URL}/all?utm_source=x&only=qzxowls", None) == owls
    forget(backtrail, url=f"{URL}/all?only=qzxowls")
    forget(backtrail, query="qzxlarks")
    assert backtrail.archive.catalog.visits_of(URL) == [larks, rooks]
    assert traces(backtrail.home.path, "qzxowls", "qzxlarks", "qzxaway") == []
    assert backtrail.get(Upkeep).check().faults == []


def test_a_forget_by_such_an_address_covers_a_visit_that_had_not_arrived(backtrail):
    forget(backtrail, url=f"{URL}/42")
    snapshot(backtrail, view(), "Owls")
    assert send(backtrail, "move", view(), address=f"{URL}/42") == "forgotten earlier"
    assert backtrail.archive.catalog.count_captures() == 0


def test_limits_of_size_and_rate(home, monkeypatch):
    monkeypatch.setattr(extension_inbox, "MAX_MESSAGES_A_MINUTE", 3)
    monkeypatch.setattr(extension_inbox, "MAX_BYTES_A_VISIT", 100)
    with opened(home) as backtrail:
        snapshot(backtrail, view(), "First")
        snapshot(backtrail, view(), "Second " * 20, after=2)
        with pytest.raises(LimitError):
            snapshot(backtrail, view(), "Third", after=3)
        with pytest.raises(extension_inbox.RateLimitError):
            snapshot(backtrail, view(URL + "2"), "Fourth")


def route(url, opened, of):
    return view(url, opened) | {"route_of": of}


def fetched(url, text, referrer, seconds):
    data = part(url, f'["{text}"]', referrer, type="application/json", destination="empty")
    return replace(data, time=at(seconds))


def stored_urls(backtrail):
    return sorted(url for _, url, _ in backtrail.archive.catalog.addresses())


def test_a_route_of_a_document_that_was_open_during_a_pause_stays_out(backtrail):
    backtrail.policy.pause()
    backtrail.policy.resume()
    later = {"url": URL + "/2", "time": datetime.now(UTC), "route_of": view()}
    assert snapshot(backtrail, later, "Owls") == "paused"


@pytest.mark.parametrize("shown", [view(), route(URL + "/accounts", 3, view())])
def test_a_bank_that_scripts_drew_is_taken_back(home, shown):
    other, api = "https://birds.example/about", "https://birds.example/api"
    with opened(home) as backtrail:
        browse(
            backtrail,
            proxied(seconds=-600),
            fetched(f"{api}/earlier", "kept", URL, -599),
            proxied(other, seconds=-1),
            proxied(),
            fetched(f"{api}/other", "also kept", other, 1),
            fetched(f"{api}/accounts", "qzxpayee", URL, 2),
            fetched(f"{api}/cards", "qzxpayee too", shown["url"], 3.5),
        )
        assert send(backtrail, "snapshot", shown, html=BANK) == "banking or payment"
    assert traces(home.path, "qzxpayee") == []
    with opened(home) as backtrail:
        shells = [URL, URL] if "route_of" in shown else [URL]
        assert stored_urls(backtrail) == [other, f"{api}/earlier", f"{api}/other", *shells]


def test_a_bank_is_taken_back_off_the_requests_path_and_keeps_its_mark(home):
    with opened(home) as backtrail:
        browse(backtrail, proxied())
        with backtrail.eraser.lock:
            assert send(backtrail, "snapshot", view(), html=BANK)
        eventually(lambda: not stored_urls(backtrail))
        with backtrail.eraser.lock:  # until the erasure has ended
            pass
    with opened(home) as backtrail:
        assert backtrail.policy.why(URL).action is Action.SKIP


def test_a_page_cannot_have_another_erased_by_taking_its_address(home):
    hostile, data = "https://birds.example/hostile", "https://birds.example/list.json"
    with opened(home) as backtrail:
        browse(backtrail, proxied(hostile, seconds=-9), proxied(), fetched(data, "kept", URL, 1))
        assert send(backtrail, "snapshot", route(URL, 0, view(hostile, -9)), html=BANK)
    with opened(home) as backtrail:
        assert stored_urls(backtrail) == [hostile, URL, data]


def test_a_route_that_is_shown_anew_after_a_pause_is_recorded_with_its_data(backtrail):
    backtrail.policy.pause()
    browse(backtrail, proxied())
    backtrail.policy.resume()
    assert browse(backtrail, fetched(URL + ".json", "late", URL, 1)) == [None]
    assert snapshot(backtrail, {"url": URL, "time": datetime.now(UTC)}, "Larks") == ""
    assert browse(backtrail, fetched(URL + ".json", "fresh", URL, 2)) != [None]


def test_a_forgotten_tab_stays_out_after_a_restart(home):
    with opened(home) as backtrail:
        browse(backtrail, proxied())
        forget(backtrail, url=URL)
    with opened(home) as backtrail:
        assert browse(backtrail, fetched(URL + ".json", "late", URL, 600)) == [None]


def test_forgetting_an_earlier_visit_leaves_the_open_one_recorded(backtrail):
    earlier, _ = browse(backtrail, proxied(seconds=-60), proxied())
    forget(backtrail, visits=(earlier.id,))
    assert browse(backtrail, fetched(URL + ".json", "late", URL, 600)) != [None]


def test_the_route_after_a_sign_in_form_keeps_its_data(backtrail):
    form = "<title>Sign in</title><form><input name=user><input type=password></form>"
    api, root = "https://api.example", "https://birds.example/"
    browse(backtrail, proxied())
    assert send(backtrail, "snapshot", view(), html=form) == "sign-in page"
    for referrer in (URL, f"{URL}?step=2", root):
        assert browse(backtrail, fetched(f"{api}/who", "me", referrer, 5)) == [None]
    feed = fetched(f"{root}feed.json", "news", f"{root}feed", 6)
    assert all(browse(backtrail, feed, fetched(f"{api}/more", "news", root, 7)))


def story_that_names_an_older_page(backtrail):
    old, text = "https://birds.example/old", "Larks rise over the northern field at dawn"
    data = fetched(f"{URL}.json?from=/old", text, URL, 1)
    browse(backtrail, proxied(old, seconds=-3 * 86400), proxied(), data)
    snapshot(backtrail, view(), text)
    return old, data.url


def test_the_preview_names_a_kept_page_that_loses_its_data(backtrail):
    old, _ = story_that_names_an_older_page(backtrail)
    [note] = backtrail.get(Forgetting).preview(Selection(url=old)).notes
    assert note.startswith(f"You keep {URL} but")


def test_expiry_spares_the_data_of_a_newer_page(backtrail):
    old, data = story_that_names_an_older_page(backtrail)
    assert backtrail.get(Forgetting).preview_expiry(Expiry(days=1)).records == 1
    backtrail.get(Forgetting).set_expiry(Expiry(days=1))
    backtrail.get(Forgetting).expire()
    assert list(map(backtrail.archive.catalog.holds, [old, data])) == [False, True]
