import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from backtrail.errors import BacktrailError, UsageError
from backtrail.ingest.privacy import schema as rules_schema
from backtrail.ingest.privacy.pause import UNTIL_RESUMED
from backtrail.ingest.privacy.policy import Policy
from backtrail.ingest.privacy.rules import Action
from backtrail.ingest.privacy.skips import MAX_HOSTS
from backtrail.store.exchange import Reference, Source
from backtrail.store.exclusions import LIFE, Exclusions
from backtrail.store.inference.left_out import LeftOut
from backtrail.store.settings import open_settings
from tests.support.exchanges import exchange, page, part

BANK = "https://www.northgate.example"
ARTICLE = (
    "Rates rose again this spring, and savers were the last to hear about it from anyone. " * 6
)
BOX = "<form><input name=user><input type=password></form>"


@pytest.fixture
def settings(tmp_path):
    database = open_settings(tmp_path / "settings.sqlite", [rules_schema.SCHEMA])
    yield database
    database.close()


@pytest.fixture
def policy(settings):
    return Policy(settings)


def stores(policy, item):
    return policy.judge(item).action is not Action.SKIP


def bank_sign_in(origin=BANK):
    return page(f"{origin}/start", "", title="Northgate Online Banking", markup=BOX)


def test_rules_survive_a_restart_and_are_announced(policy, settings):
    changes = []
    policy.on_change(lambda: changes.append(policy.why("https://a.com/").action))
    policy.add("a.com", Action.SKIP)
    rule = policy.add("https://www.A.com/", Action.KEEP)
    restarted = Policy(settings)
    assert restarted.rules.deciding("https://a.com/x", "text/html") == rule
    assert not restarted.indexes("https://a.com/x", "text/html")
    assert restarted.indexes("https://b.com/x", "text/html")
    assert policy.remove("*.a.com") == rule
    assert changes == ["skip", "keep", "record"]
    with pytest.raises(UsageError, match=r"no rule for a\.com"):
        policy.remove("a.com")


def test_defaults_can_be_removed_and_restored(policy, settings):
    policy.remove("paypal.com")
    policy.remove("sign:sign-in")
    sign_in = page("https://a.com/login", "", title="Log in", markup=BOX)
    assert stores(Policy(settings), page("https://paypal.com/", "x"))
    assert stores(policy, sign_in)
    assert policy.add("sign:sign-in", Action.SKIP).is_default
    assert not stores(policy, sign_in)
    policy.restore_defaults()
    assert policy.why("https://paypal.com/").reason == "banking or payment"
    with pytest.raises(UsageError, match="sign:banking"):
        policy.add("sign:bnaking", Action.SKIP)


def test_pause(policy, settings):
    policy.pause()
    assert Policy(settings).paused_until == UNTIL_RESUMED
    assert policy.judge(page("https://a.com/", "x")).reason == "paused"
    assert stores(policy, page("https://b.com/", "x", source=Source.IMPORTED))
    assert stores(policy, page("https://b.com/exported", "x", id="1" * 32))
    assert policy.skips.recent() == []
    policy.resume()
    assert Policy(settings).paused_until is None
    assert not stores(policy, part("https://a.com/late.png", "x", "https://a.com/"))
    assert stores(policy, page("https://a.com/", "x"))


def test_a_pause_that_cannot_be_saved_holds_and_is_announced(policy, settings):
    changes = []
    policy.on_change(lambda: changes.append(policy.paused_until))
    settings.execute("PRAGMA query_only = ON")
    for change in (policy.pause, policy.resume):
        with pytest.raises(BacktrailError):
            change()
    assert changes == [UNTIL_RESUMED, None]


def test_a_pause_ends_by_itself(policy, settings):
    later = datetime.now(UTC) + timedelta(hours=1)
    policy.pause(later)
    assert Policy(settings).paused_until == later
    policy.pause(later - timedelta(hours=2))
    assert policy.paused_until is None


def test_a_bank_that_has_shown_itself_stays_skipped(policy, settings):
    assert not stores(policy, bank_sign_in())
    policy = Policy(settings)
    assert policy.why(f"{BANK}/x").reason == "banking or payment"
    assert not stores(policy, page(f"{BANK}/x", "Rent 900"))
    assert not stores(policy, page(f"{BANK}/letter", ARTICLE, markup="<a href=/x>Log out</a>"))
    assert not stores(policy, exchange(f"{BANK}/api", "[900]", type="application/json"))
    assert not stores(policy, exchange(f"{BANK}/may.pdf", "%PDF", type="application/pdf"))
    assert not stores(policy, part("https://ads.example/p", "x", f"{BANK}/"))
    assert stores(policy, page(f"{BANK}/news", ARTICLE))
    assert stores(policy, part(f"{BANK}/chart.png", "x", f"{BANK}/news"))


@pytest.mark.parametrize("undo", [lambda p, h: p.remove(h), lambda p, h: p.add(h, Action.RECORD)])
def test_the_user_can_overrule_that(policy, undo):
    policy.judge(bank_sign_in())
    undo(policy, "www.northgate.example")
    assert stores(policy, page(f"{BANK}/x", "Opening hours"))


def test_one_program_on_loopback_does_not_condemn_the_others(policy):
    assert not stores(policy, bank_sign_in("http://localhost:81"))
    assert stores(policy, page("http://localhost:81/notes", "Short notes"))


def test_everything_that_a_skipped_page_loads_is_skipped(policy):
    policy.add("a.com/private", Action.SKIP)
    css = {"type": "text/css", "destination": "style"}
    frame = {"type": "text/html", "destination": "iframe"}
    for item in (
        page("https://a.com/private/1", "x"),
        part("https://a.com/own.png", "x", "https://a.com/private/1"),
        part("https://a.com/origin-policy.png", "x", "https://a.com/"),
        part("https://cdn.com/third-party.png", "x", "https://a.com/"),
        part("https://cdn.com/a.css", "x", "https://a.com/", **css),
        part("https://cdn.com/a.woff", "x", "https://cdn.com/a.css"),
        part("https://fonts.com/b.woff", "x", "https://cdn.com/"),
        part("https://maps.com/frame", "x", "https://a.com/", **frame),
        part("https://tiles.com/1.png", "x", "https://maps.com/"),
        exchange(
            "https://api.com/", request={"Origin": "https://a.com", "Sec-Fetch-Dest": "empty"}
        ),
        exchange(
            "https://cdn.com/no-referrer.png",
            request={"Sec-Fetch-Dest": "image", "Sec-Fetch-Site": "cross-site"},
        ),
    ):
        assert not stores(policy, item), item.url
    assert [skip.host for skip in policy.skips.recent()] == ["a.com"]
    for item in (
        page("https://a.com/public", "x", markup="<link rel=stylesheet href=//cdn.com/a.css>"),
        part("https://cdn.com/a.css", "x", "https://a.com/", **css),
        part("https://cdn.com/a.woff", "x", "https://cdn.com/a.css"),
        part("https://fonts.com/b.woff", "x", "https://cdn.com/"),
    ):
        assert stores(policy, item), item.url
    assert not stores(policy, part("https://a.com/poll", "x", "https://a.com/private/1"))


@pytest.mark.parametrize(
    "origin", [{"source": Source.IMPORTED}, {"source": Source.FETCHED}, {"id": "1" * 32}]
)
def test_a_page_that_comes_in_another_way_does_not_pass_for_the_one_being_read(policy, origin):
    policy.add("a.com/private", Action.SKIP)
    policy.judge(page("https://a.com/private", "x"))
    assert stores(policy, page("https://a.com/public", "x", **origin))
    assert not stores(policy, part("https://cdn.com/1.png", "x", "https://a.com/"))


def test_a_new_rule_reaches_a_page_that_is_already_open(policy):
    policy.judge(page("https://a.com/diary", "x"))
    policy.add("a.com/diary", Action.SKIP)
    assert not stores(policy, part("https://cdn.com/1.png", "x", "https://a.com/"))


def test_a_sign_in_frame_does_not_cost_the_article_its_images(policy):
    assert stores(policy, page("https://a.com/story", ARTICLE, markup="<img src=//cdn.com/1.png>"))
    frame = {"type": "text/html", "destination": "iframe"}
    assert not stores(policy, part("https://a.com/box", BOX, "https://a.com/story", **frame))
    assert stores(policy, part("https://cdn.com/1.png", "x", "https://a.com/"))
    assert not stores(policy, part("https://cdn.com/captcha.png", "x", "https://a.com/"))


@pytest.mark.parametrize("request_headers", [{}, {"Sec-Fetch-Dest": "document"}])
@pytest.mark.parametrize(
    ("referrer", "kept"),
    [("https://mail.google.com/", ""), (f"{BANK}/start", ""), ("https://b.com/", "https://b.com/")],
)
def test_a_link_from_a_skipped_page_is_stored_without_it(policy, request_headers, referrer, kept):
    policy.judge(bank_sign_in())
    request = request_headers | {"Referer": referrer, "Cookie": "a=1"}
    followed = page("https://news.example/", "x", request=request)
    verdict = pickle.loads(pickle.dumps(policy.judge(followed)))
    stored = verdict.cleaned(followed).request_headers
    assert (verdict.action, stored.get("referer"), stored.get("cookie")) == ("record", kept, "")


def test_a_skipped_address_is_not_stored_by_way_of_a_redirect_or_a_revisit(policy):
    moved = exchange("https://t.co/1", status=302, headers={"Location": "https://chase.com/a"})
    assert not stores(policy, moved)
    policy.judge(page("https://a.com/in", "", title="Log in", markup=BOX))
    assert not stores(policy, exchange("https://a.com/in", revisit_of=Reference("sha1:A")))


def test_the_skip_log_holds_hosts_only_and_can_be_erased(policy, settings):
    policy.add("diary.example/entries", Action.SKIP)
    policy.judge(page("https://diary.example/entries/monday", "x"))
    policy.judge(bank_sign_in())
    assert {(skip.host, skip.reason) for skip in Policy(settings).skips.recent()} == {
        ("diary.example", "your rule"),
        ("www.northgate.example", "banking or payment"),
    }
    policy.skips.erase(["www.northgate.example"])
    settings.scrub()
    on_disk = b"".join(file.read_bytes() for file in settings.path.parent.iterdir())
    assert b"northgate" not in on_disk
    assert b"monday" not in on_disk


def test_the_skip_log_is_bounded_under_many_threads_and_keeps_the_bank(policy, settings):
    policy.judge(bank_sign_in())
    pages = [page(f"https://login.site{number}.com/", "x") for number in range(MAX_HOSTS + 50)]
    with ThreadPoolExecutor(4) as pool:
        assert {verdict.reason for verdict in pool.map(policy.judge, pages)} == {"sign-in page"}
    restarted = Policy(settings)
    assert len(restarted.skips.recent()) == MAX_HOSTS
    assert restarted.why(BANK).action is Action.SKIP


def test_a_tab_from_a_pause_is_not_remembered_for_ever(settings):
    policy, now = Policy(settings, LeftOut(Exclusions(settings, b"key"))), datetime.now(UTC)
    for host, time in (("recent", now), ("old", now - LIFE)):
        policy.note_paused(replace(page(f"https://{host}.com/a", "x"), time=time))
    restarted = Policy(settings, LeftOut(Exclusions(settings, b"key")))
    assert not stores(restarted, part("https://cdn.com/1.png", "x", "https://recent.com/"))
    assert stores(restarted, part("https://cdn.com/2.png", "x", "https://old.com/"))
    assert len(settings.rows("SELECT * FROM exclusions")) == 1


def test_after_a_restart_a_paused_front_page_claims_only_what_may_be_its_own(settings):
    def judged(policy, url, purpose, headers=(), **request):
        request = {"Sec-Fetch-Dest": purpose, **request}
        sent = exchange(url, "<link rel=stylesheet href=a.css>", request=request, headers=headers)
        return policy.judge(replace(sent, time=datetime.now(UTC))).action

    before = Policy(settings, LeftOut(Exclusions(settings, b"key")))
    before.pause()
    judged(before, "https://a.com/", "document")
    before.resume()
    after = Policy(settings, LeftOut(Exclusions(settings, b"key")))
    judged(after, "https://a.com/article", "document", {"Referrer-Policy": "origin"})
    assert judged(after, "https://a.com/data", "empty", Referer="https://a.com/") is Action.SKIP
    assert judged(after, "https://a.com/a.css", "style", Referer="https://a.com/") is Action.RECORD
