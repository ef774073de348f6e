from dataclasses import replace
from datetime import UTC, datetime

import pytest

from backtrail.capture.fetcher.service import Fetching
from backtrail.errors import BacktrailError, UsageError
from backtrail.forget.interface import Expiry
from backtrail.forget.service import Forgetting
from backtrail.ingest.events import Head
from backtrail.ingest.privacy.rules import Action
from backtrail.search.indexing.indexer import Indexer
from backtrail.spam.evidence import PARKED
from backtrail.spam.gate import MARKED, SUSPECTED, SpamGate
from backtrail.spam.samples import Sample
from backtrail.spam.service import Spam
from backtrail.spam.store import SpamStore
from backtrail.store.exchange import Source
from backtrail.store.selection import Selection
from backtrail.upkeep.service import Upkeep
from tests.support.exchanges import NOON, note, page
from tests.support.fetching import PUBLIC, RawServer, fetching_home, raw_reply, without_proxies
from tests.support.service import browse, found_urls, opened, run, run_json, traces
from tests.support.spam import (
    PARKER,
    gate_against,
    good_samples,
    head,
    ordinary,
    spam_samples,
    write_samples,
)

GOOD, SPAM = "https://good.example/", "https://www.zebrafinch.example/"


def forget(backtrail, **selection):
    preview = backtrail.get(Forgetting).preview(Selection(**selection))
    backtrail.get(Forgetting).forget(preview.token)
    return preview


def test_marks_and_lists_hide_at_once_and_after_a_rebuild(backtrail, tmp_path):
    def shown_and_hidden():
        return found_urls(backtrail, "ferry"), found_urls(backtrail, "ferry is:spam")

    browse(backtrail, page(SPAM, "ferry ferry times"), page(GOOD, "ferry times and fares", time=1))
    assert backtrail.get(Spam).mark(SPAM, True) == "zebrafinch.example"
    assert shown_and_hidden() == ([GOOD], [SPAM])
    backtrail.get(Spam).unmark("zebrafinch.example")
    assert shown_and_hidden() == ([SPAM, GOOD], [])

    (hosts := tmp_path / "hosts").write_text("0.0.0.0 zebrafinch.example\n")
    assert backtrail.get(Spam).add_blocklist(hosts) == (1, 0)
    assert shown_and_hidden() == ([GOOD], [SPAM])
    backtrail.get(Indexer).start_over()
    backtrail.get(Upkeep).index()
    assert shown_and_hidden() == ([GOOD], [SPAM])
    backtrail.get(Spam).remove("hosts")
    assert shown_and_hidden() == ([SPAM, GOOD], [])


def test_what_is_hidden_is_still_forgotten_by_its_words(backtrail, home):
    browse(backtrail, page(SPAM, "A qzxoffer for you"))
    backtrail.get(Spam).mark(SPAM, True)
    forget(backtrail, query="qzxoffer")
    assert traces(home.path, "qzxoffer", "zebrafinch") == []


def test_evidence_ranks_down_and_proposes_a_mark_but_never_blocks(backtrail):
    parked = page(SPAM, "This domain is for sale. ferry ferry ferry", title="ferry")
    browse(backtrail, parked, page(GOOD, "ferry times and fares", time=1))
    for _ in range(2):
        backtrail.get(Upkeep).index()
        assert found_urls(backtrail, "ferry") == [GOOD, SPAM]
        assert [(p.url, p.reason) for p in backtrail.get(Spam).overview().proposals] == [
            (SPAM, PARKED)
        ]
        backtrail.get(Indexer).start_over()
    backtrail.get(Upkeep).index()
    assert backtrail.get(Spam).check(SPAM, "", head({})) == ""
    backtrail.get(Spam).mark(SPAM, False)
    assert found_urls(backtrail, "ferry") == [SPAM, GOOD]
    assert backtrail.get(Spam).overview().proposals == []


def test_it_learns_step_by_step_flags_and_forgets(backtrail, home, tmp_path):
    spam, signed = backtrail.get(Spam), PARKER | {"X-Owner": "zebrafinch"}
    browse(
        backtrail,
        *(page(f"https://good{n}.example/", "Hello", headers=ordinary(n)) for n in range(8)),
        page(SPAM, "Buy", headers=signed),
        page("https://listed.example/", "Buy", headers=PARKER),
    )
    spam.mark(SPAM, True)
    (hosts := tmp_path / "hosts").write_text("listed.example\nunseen.example\n")
    spam.add_blocklist(hosts)
    assert spam.learn() is None
    assert "blocklist hosts" in spam.check("https://unseen.example/", "", head(PARKER))
    standing = spam.learn()
    assert (standing.spam_hosts, standing.own_sites, standing.blocks) == (3, 8, False)

    assert spam.check("https://new.example/", "", head(PARKER)) == ""
    browse(backtrail, page("https://new.example/", "Buy", headers=PARKER))
    backtrail.get(Upkeep).index("spam")
    assert [(p.host, p.reason) for p in spam.overview().flagged] == [("new.example", SUSPECTED)]

    assert "zebrafinch" in spam.gate().model.to_json()
    assert forget(backtrail, url=SPAM).notes == ["Your spam mark on zebrafinch.example goes too."]
    assert traces(home.path, "zebrafinch") == []


def test_browsing_alone_teaches_the_model_what_is_legitimate(backtrail, tmp_path):
    backtrail.get(Spam).add_samples(
        write_samples(tmp_path / "rows", spam_samples() + good_samples())
    )
    assert backtrail.get(Spam).learn().own_sites == 0
    soon = (datetime.now(UTC) - NOON).total_seconds() + 60
    urls = (f"https://mine{n}.example/" for n in range(10))
    browse(backtrail, *(page(url, "Hello", headers=PARKER, time=soon) for url in urls))
    backtrail.get(Upkeep).index()
    assert len(backtrail.get(Spam).overview().flagged) == 10
    assert backtrail.get(Spam).learn().own_sites == 10
    assert not backtrail.get(Spam).gate().suspects("", head(PARKER))


def test_snapshots_teach_the_model_by_the_headers_that_came_with_them(backtrail, tmp_path):
    spam = backtrail.get(Spam)
    spam.add_samples(write_samples(tmp_path / "rows", spam_samples() + good_samples()))
    for name, count, fields in (("mine", 3, ordinary(0)), ("marked", 2, PARKER), ("route", 1, {})):
        for url in (f"https://{name}{n}.example/" for n in range(count)):
            (visit,) = browse(backtrail, note(url, "<p>Hello", "snapshot", type="text/html"))
            if fields:
                body = Head(headers=list(head(fields))).model_dump_json()
                browse(backtrail, note(url, body, "head", visit.id))
    assert spam.learn().own_sites == 5
    spam.mark("marked0.example", True)
    assert (spam.learn().own_sites, spam.learn().spam_hosts) == (4, 21)


def test_only_browsed_sites_can_prove_a_model(backtrail, tmp_path):
    def admit(source):
        for n in range(1050):
            url = f"https://{source}{n}.example/"
            backtrail.archive.add(page(url, "Hello", headers=ordinary(n), source=source))
        backtrail.archive.tasks.finish("words", backtrail.archive.tasks.next("words", 2000))
        backtrail.get(Spam).add_samples(labelled)
        return backtrail.get(Spam).learn()

    labelled = write_samples(tmp_path / "rows.jsonl", spam_samples() + good_samples())
    assert admit(Source.IMPORTED).own_sites == 0
    assert backtrail.get(Spam).check(SPAM, "", head(PARKER)) == ""
    assert admit(Source.BROWSED).blocks
    assert backtrail.get(Spam).check(SPAM, "", head(PARKER)) == SUSPECTED
    assert backtrail.get(Spam).check(GOOD, "", head(ordinary(1))) == ""


@pytest.mark.parametrize("selection", [{"site": "zebrafinch.example"}, {"url": f"{SPAM}offer"}])
def test_forgetting_reaches_what_was_blocked(backtrail, home, tmp_path, selection):
    rows = write_samples(tmp_path / "rows", [Sample("www.zebrafinch.example", "", (), True)])
    backtrail.get(Spam).add_samples(rows)
    backtrail.get(Spam).mark(SPAM, True)
    assert backtrail.get(Spam).check(f"{SPAM}offer", "", head({"Content-Length": "5000"})) == MARKED
    overview = backtrail.get(Spam).overview()
    assert (overview.pages_blocked, overview.bytes_saved) == (1, 5000)
    assert backtrail.get(Upkeep).status().visits == 0
    assert "The spam model loses 1 training row." in forget(backtrail, **selection).notes
    assert backtrail.get(Spam).overview().pages_blocked == 0
    assert traces(home.path, "zebrafinch") == []


def test_a_mark_stays_while_a_page_does_and_goes_with_its_site(backtrail, home):
    browse(backtrail, page(SPAM, "One"), page("https://shop.zebrafinch.example/", "Two"))
    backtrail.get(Spam).mark_all([SPAM, "never-visited.example"], True)
    forget(backtrail, url=SPAM)
    forget(backtrail, site="never-visited.example")
    assert backtrail.get(Spam).overview().marks == {"zebrafinch.example": True}
    assert traces(home.path, "never-visited") == []


def test_expiry_leaves_marks_and_training_rows(backtrail, tmp_path):
    spam, forgetting = backtrail.get(Spam), backtrail.get(Forgetting)
    browse(backtrail, page(SPAM, "Buy"))
    spam.mark(SPAM, True)
    rows = [Sample("www.zebrafinch.example", "", (), True)]
    spam.add_samples(write_samples(tmp_path / "rows", rows))
    forgetting.set_expiry(Expiry(days=1))
    forgetting.expire()
    assert backtrail.archive.catalog.count_visits() == 0
    assert spam.overview().files == {"rows": 1}
    assert spam.check(SPAM, "", head({})) == MARKED


def test_a_block_of_a_page_that_rules_skip_is_not_logged(backtrail):
    backtrail.policy.add("zebrafinch.example/private", Action.SKIP)
    backtrail.get(Spam).mark(SPAM, True)
    assert backtrail.get(Spam).check(f"{SPAM}private", "", head({})) == MARKED
    assert backtrail.get(Spam).overview().blocked == []


def test_a_fault_in_the_gate_lets_the_page_through(backtrail, monkeypatch):
    broken = SpamGate(model=replace(gate_against().model, threshold=None))
    monkeypatch.setattr(backtrail.get(Spam), "gate", lambda: broken)
    assert backtrail.get(Spam).check(SPAM, "", head(PARKER)) == ""


def test_the_fetcher_refuses_spam_until_it_is_let_through(tmp_path, monkeypatch):
    without_proxies(monkeypatch)
    with fetching_home(tmp_path) as backtrail, RawServer({"/": raw_reply("<p>Buy</p>")}) as server:
        url = f"http://{PUBLIC}:{server.server_address[1]}/"
        backtrail.get(Spam).mark(url, True)
        with pytest.raises(BacktrailError, match=f"refused as spam: {MARKED}"):
            backtrail.get(Fetching).fetch_page(url)
        backtrail.get(Spam).mark(url, False)
        assert backtrail.get(Fetching).fetch_page(url).url == url
        assert [(s.count, s.is_open) for s in backtrail.get(Spam).overview().blocked] == [(1, True)]


def test_the_commands(home, tmp_path):
    labelled = write_samples(tmp_path / "rows.jsonl", spam_samples() + good_samples())
    answer = run_json(home, "spam", "eval", labelled)
    assert len(answer["classifiers"]) == 6
    perfect = {"tp": 1, "fp": 0, "f1": 1, "accuracy": 1, "tp_at_fp_0_4": 1}
    assert answer["classifiers"][0] == {"name": "Logistic regression", **perfect}
    assert {"feature": "server: parker/2", "gain": 1} in answer["features"]
    assert "Read 40 rows" in (said := run(home, "spam", "train", labelled).out)
    assert "It only flags" in said

    labelled.write_text(labelled.read_text().replace("spam1", "more1") + "{oops\n")
    assert "line 41" in run(home, "spam", "train", labelled, status=1).err
    with opened(home) as backtrail:
        assert backtrail.get(Spam).overview().files == {"rows.jsonl": 40}
        assert backtrail.get(Spam).gate().suspects("", head(PARKER))


def test_a_row_in_two_files_counts_once_and_stays_until_both_are_gone(backtrail, tmp_path):
    for name in ("first", "second"):
        backtrail.get(Spam).add_samples(write_samples(tmp_path / name, spam_samples(2)))
    store = SpamStore(backtrail.settings)
    assert (len(store.samples()), store.count_samples(["spam0.example"])) == (2, 1)
    backtrail.get(Spam).remove("second")
    assert (len(store.samples()), store.files()) == (2, {"first": 2})


def test_a_mark_is_read_as_a_blocklist_would_read_it(backtrail):
    for typed in ("*.daily.example", ".daily.example", "https://*.daily.example/"):
        assert backtrail.get(Spam).mark(typed, is_spam=True) == "daily.example"
    for typed in ("*.co.uk", "daily*.example", "*", "com", "co.uk", "https://github.io/"):
        with pytest.raises(UsageError, match="many sites"):
            backtrail.get(Spam).mark(typed, is_spam=True)


def test_a_bare_name_can_be_marked_if_it_is_a_site(backtrail):
    browse(backtrail, page("https://s3.amazonaws.com/offers/1", "Buy"))
    for host in ("intranet", "s3.amazonaws.com"):
        assert backtrail.get(Spam).mark(host, is_spam=True) == host
