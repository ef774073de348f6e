import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from backtrail.bookmarks.service import Bookmarks
from backtrail.capture.importers.service import Importer
from backtrail.errors import BacktrailError
from backtrail.export.service import Exporter
from backtrail.forget.interface import Expiry
from backtrail.forget.service import Forgetting
from backtrail.ingest.annotations import Highlight
from backtrail.ingest.privacy.rules import Action
from backtrail.page.quotes import TextQuote
from backtrail.replay.library import Library
from backtrail.replay.matching import Matcher
from backtrail.rules.service import Rules
from backtrail.search.service import Searcher
from backtrail.spam.service import Spam
from backtrail.stars.service import Stars
from backtrail.store import encryption
from backtrail.store.digests import digest_of_request, short_hash
from backtrail.store.exchange import Headers
from backtrail.store.selection import Selection
from backtrail.sync import membership, sending
from tests.support.exchanges import NOON, exchange, note, page
from tests.support.service import found_urls, on_disk, traces
from tests.support.syncing import PASSPHRASE, settle

KEPT, GONE = "https://garden.test/compost", "https://garden.test/zqxsurprise"
in_a_folder = pytest.mark.parametrize("target", ["folder"], indirect=True)


def assert_no_trace(tmp_path, *computers, marker="zqxsurprise"):
    for each in computers:
        assert traces(each.home.path, marker) == [], each.home.path.name
    assert traces(computers[0].decrypted(tmp_path / "plain"), marker) == []


def segments(computer):
    return sorted(name for name in computer.files.files() if name.startswith("records/"))


def test_pages_and_all_that_was_authored_reach_the_other_device(computer, tmp_path):
    laptop, desktop = computer("laptop"), computer("desktop")
    visit = laptop.browse(KEPT, "Turn the heap every fortnight.")
    laptop.star(KEPT, tags=("Soil",), note="Try it", highlights=(Highlight(TextQuote("the heap")),))
    laptop.core.get(Rules).add("private.test", Action.SKIP)
    laptop.core.get(Rules).remove("paypal.com")
    laptop.core.get(Spam).mark("https://pills.test/", is_spam=True)
    laptop.core.get(Bookmarks).add("Advice", visit, "p")
    laptop.core.policy.pause()
    assert (laptop.sync().sent, desktop.sync().received) == (3, 3)

    desktop.assert_whole(KEPT, "Turn the heap every fortnight.")
    assert desktop.authored() == laptop.authored()
    desktop.core.get(Searcher).settle()
    assert found_urls(desktop.core, "fortnight tag:soil") == [KEPT]
    assert desktop.core.policy.why("https://private.test/").action is Action.SKIP
    assert desktop.core.get(Bookmarks).get("Advice", visit).found
    assert desktop.core.policy.paused_until is None
    assert [each.name for each in desktop.service.status().devices] == ["desktop", "laptop"]

    settle(laptop, desktop)
    before = laptop.files.files()
    settle(laptop, desktop)
    assert laptop.files.files() == before
    assert laptop.service.status().waiting == "Nothing"
    stored = b"".join(name.encode() + laptop.files.read(name) for name in before)
    assert not [
        word for word in (b"garden", b"heap", b"laptop", b"WARC", b"age1") if word in stored
    ]


@in_a_folder
def test_a_post_replays_on_another_device(computer):
    laptop, desktop = computer("laptop"), computer("desktop")
    visit = laptop.browse(KEPT, "Compost")
    for number, asked in enumerate((b"first", b"second"), 2):
        digest = digest_of_request(laptop.core.archive.key, asked)
        answer = exchange(
            KEPT + "/api", asked.upper(), type="text/plain", method="POST", request_digest=digest
        )
        headers = Headers([("Referer", KEPT), ("Sec-Fetch-Dest", "empty")])
        laptop.core.intake.admit(
            replace(answer, time=visit.time + timedelta(seconds=number), request_headers=headers)
        )
    settle(laptop, desktop)
    desktop.core.get(Searcher).settle()
    archive = desktop.core.archive
    for asked in (b"second", b"first"):
        found = Matcher(archive, visit).find("POST", KEPT + "/api", asked)
        assert archive.read(found.id).body == asked.upper()


@in_a_folder
def test_edits_made_apart_merge_and_lose_no_text(computer):
    laptop, desktop = computer("laptop"), computer("desktop")
    visit = laptop.browse(KEPT, "Compost")
    laptop.star(KEPT, tags=("soil", "old"), note="Shared line")
    laptop.core.get(Bookmarks).add("Advice", visit, "p")
    settle(laptop, desktop)
    feed = desktop.core.get(Bookmarks).named("Advice").feed_secret

    laptop.star(KEPT, note="From the laptop")
    laptop.core.get(Stars).remove_parts(KEPT, None, ["old"], [], False)
    laptop.core.get(Bookmarks).rename("Advice", "Tips")
    desktop.star(KEPT, tags=("new",), note="From the desktop")
    laptop.core.get(Rules).add("a.test", Action.KEEP)
    desktop.core.get(Rules).add("a.test", Action.SKIP)
    settle(laptop, desktop)

    assert laptop.authored() == desktop.authored()
    (star,) = laptop.core.get(Stars).listed()
    assert star.tags == ("new", "soil")
    assert sorted(filter(None, star.note.split("\n"))) == [
        "From the desktop",
        "From the laptop",
        "Shared line",
    ]
    assert laptop.core.policy.why("https://a.test/").action is Action.SKIP
    assert desktop.core.get(Bookmarks).named("Tips").feed_secret == feed

    laptop.core.get(Stars).unstar(KEPT)
    desktop.star(KEPT, note="Written meanwhile")
    settle(laptop, desktop)
    (star,) = laptop.core.get(Stars).listed()
    assert star.note.endswith("Written meanwhile") and star.tags == ()


def test_a_forget_takes_the_bytes_of_a_device_that_never_returns(computer, tmp_path):
    lost, laptop, away = computer("lost"), computer("laptop"), computer("away")
    lost.browse(GONE, "A zqxsurprise party")
    lost.browse(KEPT, "Compost", referrer=GONE)
    lost.star(GONE, note="zqxsurprise for Saturday")
    settle(lost, laptop, away)
    old_files = {name: lost.files.read(name) for name in lost.files.files()}

    preview = laptop.forget(url=GONE)
    assert any("away, lost" in note for note in preview.notes)
    laptop.sync()
    assert_no_trace(tmp_path, laptop)

    away.star(GONE, note="More about the zqxsurprise")
    for name, data in old_files.items():  # as from an old backup of the target
        laptop.files.write(name, data)
    newcomer = computer("newcomer")
    settle(away, laptop, newcomer)
    assert_no_trace(tmp_path, laptop, away, newcomer)
    for each in (laptop, away, newcomer):
        assert each.urls() == [KEPT]
        each.assert_whole(KEPT, "Compost")


@in_a_folder
@pytest.mark.parametrize(
    "selectors", [{"url": GONE}, {"site": "shop.test"}, {"query": "zqxsurprise party"}], ids=str
)
def test_a_forget_reaches_visits_that_only_another_device_had(computer, tmp_path, selectors):
    laptop, away = computer("laptop"), computer("away")
    url = selectors.get("url", "https://www.shop.test/present")
    away.browse(url, "A zqxsurprise party")
    away.browse(KEPT, "A party on the compost heap", referrer=url)
    laptop.forget(**selectors)
    laptop.sync()
    away.sync()
    assert away.urls() == [KEPT]
    settle(laptop, away)
    assert_no_trace(tmp_path, laptop, away)

    # Opened again once the forget is known, it is a new visit, however slow this clock is.
    away.browse(url, "A zqxsurprise party")
    settle(away, laptop)
    assert laptop.urls() == away.urls() == sorted([KEPT, url])


@in_a_folder
@pytest.mark.parametrize("shares", [True, False])
def test_a_forget_from_before_joining_takes_the_others_copies_and_no_more(
    computer, tmp_path, shares
):
    desktop, laptop = computer("desktop"), computer("laptop", joins=False)
    desktop.browse(GONE, "A zqxsurprise party")
    desktop.core.get(Exporter).export(Selection(), tmp_path / "copy.warc.gz")
    laptop.core.get(Importer).import_files([tmp_path / "copy.warc.gz"])
    desktop.browse(KEPT, "Compost", referrer=GONE)
    desktop.sync()
    laptop.forget(site="garden.test")
    assert laptop.service.status().forgotten_visits == 1

    laptop.join(share_forgets=shares)
    settle(desktop, laptop)
    assert laptop.urls() == [KEPT]
    assert desktop.urls() == ([KEPT] if shares else [KEPT, GONE])
    desktop.assert_whole(KEPT, "Compost")
    if shares:
        assert_no_trace(tmp_path, desktop, laptop)


@in_a_folder
def test_forgets_that_the_target_missed_travel_when_a_device_joins_again(computer, tmp_path):
    laptop, desktop = computer("laptop"), computer("desktop")
    for url in (GONE, f"{GONE}/2"):
        laptop.browse(url, "A zqxsurprise party")
    settle(laptop, desktop)
    laptop.forget(url=GONE)
    (tmp_path / "target").rename(tmp_path / "unplugged")
    laptop.service.leave()
    (tmp_path / "unplugged").rename(tmp_path / "target")
    laptop.forget(url=f"{GONE}/2")
    laptop.join()
    settle(desktop, laptop)
    assert_no_trace(tmp_path, desktop, laptop)


@in_a_folder
@pytest.mark.parametrize("has_left", [False, True])
def test_a_forget_takes_its_payloads_hashes_out_of_each_devices_index(computer, has_left):
    def holding(digest):
        needle = short_hash(digest).to_bytes(8, signed=True)  # as SQLite writes it
        return {
            each.home.path.name
            for each in (laptop, desktop)
            for path in each.home.derived.glob("sync.sqlite*")
            if needle in on_disk(path)
        }

    laptop, desktop = computer("laptop"), computer("desktop")
    visits = laptop.browse(GONE, "Party"), laptop.browse(KEPT, "Compost")
    gone, kept = (laptop.core.archive.catalog.capture(visit.id).digest for visit in visits)
    settle(laptop, desktop)
    assert holding(gone) == {"laptop", "desktop"}
    if has_left:
        laptop.service.leave()
        laptop.forget(url=GONE)
        assert holding(gone) == {"desktop"}
    else:
        laptop.forget(url=GONE)
        laptop.sync()
        desktop.sync()
        assert (holding(gone), holding(kept)) == (set(), {"laptop", "desktop"})


@in_a_folder
def test_the_next_round_scrubs_the_index_if_a_purge_was_cut_off(computer, monkeypatch):
    def holds_hash():
        return any(needle in on_disk(path) for path in laptop.home.derived.glob("sync.sqlite*"))

    def interrupt():
        raise KeyboardInterrupt

    laptop = computer("laptop")
    digest = laptop.core.archive.catalog.capture(laptop.browse(GONE, "Party").id).digest
    needle = short_hash(digest).to_bytes(8, signed=True)
    laptop.sync()
    laptop.forget(url=GONE)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(laptop.service.index.database, "scrub", interrupt)
        laptop.sync()
    assert holds_hash()  # in the log, which a kill leaves but a restart here would empty
    laptop.sync()
    assert not holds_hash()


@in_a_folder
def test_no_import_brings_back_what_another_device_forgot(computer, tmp_path):
    laptop, desktop = computer("laptop"), computer("desktop")
    laptop.browse(GONE, "A zqxsurprise party")
    laptop.core.get(Exporter).export(Selection(), tmp_path / "before.warc.gz")
    laptop.forget(url=GONE)
    settle(laptop, desktop)
    desktop.restart()
    assert desktop.core.get(Importer).import_files([tmp_path / "before.warc.gz"]).records == 0


@in_a_folder
def test_a_resource_that_another_devices_page_needs_outlives_a_forget(computer, tmp_path):
    laptop, desktop = computer("laptop"), computer("desktop")
    laptop.browse(GONE, "A zqxsurprise party", time=0)
    settle(laptop, desktop)
    markup = '<link rel=stylesheet href="/site.css">'  # from the browser's cache
    desktop.core.intake.admit(page(KEPT, "Compost", markup=markup, time=30))
    laptop.forget(url=GONE)
    settle(laptop, desktop)
    for each in (laptop, desktop, computer("newcomer")):
        assert b"teal" in each.core.get(Library).body("https://garden.test/site.css")[0]
    assert_no_trace(tmp_path, laptop, desktop)


@in_a_folder
def test_expiry_stays_with_its_device_and_nothing_expired_is_fetched_again(computer, monkeypatch):
    laptop, desktop = computer("laptop"), computer("desktop")
    old = desktop.browse(GONE, "Old news")
    desktop.core.get(Bookmarks).add("News", old, "p")
    settle(desktop, laptop)
    forgetting = laptop.core.get(Forgetting)
    forgetting.set_expiry(Expiry(days=1))
    forgetting.expire()
    assert laptop.urls() == []

    # The new page's style sheet is a revisit of one that the laptop has let go.
    desktop.browse(KEPT, "Compost", time=(datetime.now(UTC) - NOON).total_seconds() - 60)
    monkeypatch.setattr(sending, "_FAN_IN", 2)
    settle(laptop, desktop)
    laptop.close()
    shutil.rmtree(laptop.home.derived)
    laptop.restart()
    settle(laptop, desktop)
    assert (laptop.urls(), desktop.urls()) == ([KEPT], [KEPT, GONE])
    laptop.assert_whole(KEPT, "Compost")
    assert desktop.core.get(Bookmarks).named("News").has_example

    laptop.core.get(Forgetting).set_expiry(Expiry())
    laptop.sync(reread=True)
    laptop.assert_whole(GONE, "Old news")


@in_a_folder
def test_a_newcomer_gets_the_newest_pages_first_and_every_click(computer):
    laptop = computer("laptop")
    first = laptop.browse(KEPT, "Compost")
    laptop.sync()
    second = laptop.browse(GONE, "Party")
    click = note(
        GONE, "{}", "click", second.id, first.id, time=(second.time - NOON).total_seconds()
    )
    laptop.core.intake.admit(click)
    laptop.sync()

    newcomer, seen = computer("newcomer", joins=False), []
    newcomer.service.join(newcomer.target, newcomer.access, PASSPHRASE)
    newcomer.service.sync(lambda _: seen.append(newcomer.urls()))
    assert seen[:3] == [[], [GONE], [KEPT, GONE]]
    assert newcomer.core.archive.catalog.events(second.id, "click")
    newcomer.assert_whole(GONE, "Party")


@in_a_folder
def test_small_files_are_joined(computer):
    laptop = computer("laptop")
    for number in range(40):
        laptop.browse(f"{KEPT}/{number}", f"Heap {number}")
        laptop.sync()
    assert len(laptop.files.files()) < 25
    assert len(computer("newcomer").urls()) == 40


@pytest.mark.parametrize("folder", ["records/", "state/"])
@pytest.mark.parametrize("harm", ["deleted", "altered", "forged", "swapped"])
def test_a_harmed_file_is_reported_erases_nothing_and_is_mended(computer, folder, harm):
    laptop = computer("laptop")
    for url in (KEPT, GONE):
        laptop.browse(url, "Compost")
        laptop.star(url, note="Mine")
        laptop.sync()
    files = laptop.files
    name, other, *_ = sorted(each for each in files.files() if each.startswith(folder))
    data = files.read(name)
    if harm == "deleted":
        files.delete(name)
    else:
        forged = encryption.encrypt(b"anything", encryption.new_key())
        files.write(
            name,
            {"altered": data[:-9] + bytes(9), "forged": forged, "swapped": files.read(other)}[harm],
        )

    assert [name in problem for problem in laptop.sync().problems] == [True]
    settle(laptop)
    newcomer = computer("newcomer")
    assert newcomer.urls() == laptop.urls() == [KEPT, GONE]
    assert newcomer.authored() == laptop.authored()
    newcomer.assert_whole(GONE, "Compost")


@in_a_folder
def test_a_newcomer_is_told_of_files_that_nobody_can_mend(computer):
    laptop = computer("laptop")
    laptop.browse(KEPT, "Compost")
    laptop.sync()
    (name,) = segments(laptop)
    laptop.files.delete(name)
    newcomer = computer("newcomer")
    assert newcomer.sync().problems == [f"{name} is missing, or has yet to arrive."]
    assert newcomer.service.status().to_fetch == 1


@in_a_folder
def test_an_unplugged_full_or_emptied_target_loses_nothing(computer, tmp_path, monkeypatch):
    laptop, desktop, folder = computer("laptop"), computer("desktop"), tmp_path / "target"
    laptop.browse(KEPT, "Compost")
    settle(laptop, desktop)
    desktop.browse(GONE, "Party")
    with monkeypatch.context() as patch:

        def full(*_):
            raise OSError(28, "No space left on device")

        patch.setattr("backtrail.sync.targets.write_atomically", full)
        with pytest.raises(BacktrailError, match="No space left"):
            desktop.sync()
    assert "No space left" in desktop.service.status().last.error

    shutil.rmtree(folder)
    for is_there in (False, True):
        if is_there:
            folder.mkdir()
        with pytest.raises(BacktrailError, match="empty or not there"):
            desktop.sync()
        assert folder.exists() == is_there and not list(folder.glob("*"))
    desktop.join()
    with pytest.raises(BacktrailError, match="Join again"):
        laptop.sync()
    laptop.join()
    assert laptop.urls() == desktop.urls() == computer("newcomer").urls() == [KEPT, GONE]


@in_a_folder
def test_a_copied_home_is_another_device(computer, tmp_path):
    laptop = computer("laptop")
    laptop.browse(KEPT, "Compost")
    laptop.star(KEPT, note="Before")
    laptop.sync()
    laptop.close()
    shutil.copytree(laptop.home.path, tmp_path / "clone")
    laptop.restart()
    clone = computer("clone", joins=False)
    for each, url in ((laptop, GONE), (clone, KEPT + "/2")):
        each.browse(url, "More")
        each.star(KEPT, note=f"On {each.home.path.name}")
    settle(laptop, clone)
    assert len(laptop.urls()) == 3 and laptop.urls() == clone.urls()
    (star,) = clone.core.get(Stars).listed()
    assert "On laptop" in star.note and "On clone" in star.note
    assert [each.name for each in laptop.service.devices()] == ["laptop", "Copy of laptop"]


def test_a_removed_device_stops_and_a_new_key_locks_it_out(computer, tmp_path):
    laptop, desktop, sold = computer("laptop"), computer("desktop"), computer("sold")
    laptop.browse(KEPT, "Compost")
    settle(laptop, desktop, sold)
    (old_key,) = membership.load(sold.core.settings).keys
    laptop.service.remove_device("Sold")
    laptop.sync()
    with pytest.raises(BacktrailError, match="has removed this one"):
        sold.sync()
    assert (sold.service.status().target, sold.urls()) == (None, [KEPT])

    def interrupt(step):
        if step.activity == "Changing the key" and step.done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        laptop.service.change_key("another long passphrase", interrupt)
    desktop.browse(GONE, "Party")
    with pytest.raises(BacktrailError, match="Join again"):
        desktop.sync()
    laptop.restart()
    assert laptop.sync().problems == []
    for name in laptop.files.files():
        with pytest.raises(BacktrailError):
            encryption.decrypt(laptop.files.read(name), [old_key])
    with pytest.raises(BacktrailError, match="passphrase is wrong"):
        desktop.join()
    desktop.join("another long passphrase")
    settle(desktop, laptop)
    assert laptop.urls() == [KEPT, GONE]
    assert [each.name for each in laptop.service.devices()] == ["laptop", "desktop"]

    desktop.service.leave()
    laptop.sync()
    assert [each.name for each in laptop.service.devices()] == ["laptop"]


@in_a_folder
def test_a_newer_format_is_refused(computer):
    laptop = computer("laptop")
    laptop.files.write("format", b"2\n")
    for attempt in (laptop.sync, laptop.join):
        with pytest.raises(BacktrailError, match="format 2, from a newer Backtrail"):
            attempt()
