"""What only a cluster does. The other tests here run on it too, and show that it searches alike."""

import json
import logging
import random
import shutil
import socket
import threading
from contextlib import closing
from dataclasses import replace

import pytest

from backtrail.errors import UnavailableError
from backtrail.search.backend import Entry, Tokens
from backtrail.search.conditions import Has
from backtrail.search.opensearch import bulk
from backtrail.search.opensearch.connection import Connection
from backtrail.search.opensearch.location import IndexLocation
from backtrail.search.opensearch.questions import Frequency, ask
from backtrail.store.config import Cluster
from tests.support import opensearch
from tests.support.origin import Origin, Reply, write_origin_ca

SECRET = "hunter2secret"


def on_cluster(test):
    return pytest.mark.opensearch(pytest.mark.parametrize("backend", ["opensearch"])(test))


def as_json(body, status=200):
    return Reply(json.dumps(body), "application/json", status)


def entries(count, result=lambda number: number):
    tokens = Tokens(["kettle"], [], "en:kettl", b"")
    return [
        Entry(i, result(i), result(i) == i, tokens, [], "a.test", ["2026-03"], [i], i, -i)
        for i in range(1, count + 1)
    ]


class Bulk:
    """A node that answers each item with the next of its statuses, and then with 201."""

    def __init__(self, statuses):
        self.statuses, self.batches = statuses, []

    def __call__(self, request):
        lines = map(json.loads, request.body.splitlines())
        heads = [next(iter(line.items())) for line in lines if len(line) == 1]
        self.batches.append([head["_id"] for _, head in heads])
        return as_json({"items": [{action: self._outcome(head)} for action, head in heads]})

    def _outcome(self, head):
        status = (self.statuses.get(head["_id"]) or [201]).pop(0)
        error = {"error": {"type": "some_exception", "reason": SECRET}}
        return {"status": status} | (error if status not in (201, 404) else {})


def write_to(node, added, deleted=(), **settings):
    with (
        Origin({"/a/_bulk": node}, tls=False) as origin,
        closing(Connection(Cluster((origin.url(""),), **settings))) as connection,
    ):
        return bulk.write(connection, "a", added, deleted)


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(bulk, "sleep", taken.append)
    return taken


def test_only_the_items_that_were_turned_away_are_sent_again(pauses):
    node = Bulk({2: [429, 429], 1: [409], 3: [400], 4: [503], 9: [404]})
    assert write_to(node, entries(4), [9]) == 1
    assert node.batches == [[1, 2, 3, 4, 9], [2, 4], [2]]
    assert pauses == sorted(pauses)
    assert len(pauses) == 2


@pytest.mark.parametrize(("statuses", "attempts"), [([429] * 9, 6), ([403], 1), ([400], 1)])
def test_a_deletion_is_never_passed_over(pauses, statuses, attempts):
    node = Bulk({9: statuses})
    with pytest.raises(UnavailableError) as raised:
        write_to(node, [], [9])
    assert len(node.batches) == len(pauses) + 1 == attempts
    assert SECRET not in str(raised.value)


def test_a_request_that_is_turned_away_whole_is_sent_again(pauses):
    node, replies = Bulk({}), [as_json({}, 429)]
    write_to(lambda request: replies.pop() if replies else node(request), entries(2))
    assert (node.batches, len(pauses)) == ([[1, 2]], 1)


def test_a_large_write_is_split_over_writers_that_work_together(monkeypatch):
    monkeypatch.setattr(bulk, "REQUEST_BYTES", 1)
    together, request = threading.Barrier(3, timeout=60), Connection.request

    def in_step(*arguments, **options):
        together.wait()
        return request(*arguments, **options)

    monkeypatch.setattr(Connection, "request", in_step)
    node = Bulk({})
    write_to(node, entries(6), writers=3)
    assert sorted(node.batches) == [[i] for i in range(1, 7)]


@pytest.mark.parametrize(
    ("reply", "trusts", "message"),
    [
        (as_json({}), False, "certificate .* is not trusted.* opensearch_ca"),
        (Reply(SECRET, status=401), True, "did not accept the credentials"),
        (as_json({"error": {"type": "security_exception", "reason": SECRET}}, 403), True, "allow"),
        (as_json({"error": {"type": "index_not_found_exception"}}, 404), True, "index --rebuild"),
        (Reply(SECRET, status=503), True, r"cannot answer just now \(503\)"),
        (Reply(f"<html>{SECRET}"), True, "What answered is not OpenSearch"),
        (
            as_json(
                {"responses": [{"timed_out": False, "_shards": {"successful": 1, "total": 2}}]}
            ),
            True,
            "A part of the index .* is out of reach",
        ),
    ],
)
def test_a_failure_is_one_line_without_secrets(tmp_path, caplog, reply, trusts, message):
    caplog.set_level(logging.INFO)
    with Origin({"/a/_msearch": reply}, http2=False) as origin:
        ca = str(write_origin_ca(tmp_path)) if trusts else ""
        cluster = Cluster((origin.url(""),), f"user{SECRET}", SECRET, ca)
        with (
            closing(Connection(cluster)) as connection,
            pytest.raises(UnavailableError, match=message) as raised,
        ):
            ask(connection, "a", [Frequency("words", SECRET)])
    assert "\n" not in str(raised.value)
    assert SECRET not in f"{raised.value} {cluster!r} {caplog.text}"
    assert bool(origin.requests) == trusts


def test_another_node_answers_for_one_that_is_down():
    with socket.socket() as dead, Origin({"/": as_json({"a": 1})}, tls=False) as origin:
        dead.bind(("127.0.0.1", 0))
        urls = (f"http://127.0.0.1:{dead.getsockname()[1]}", origin.url(""))
        with closing(Connection(Cluster(urls))) as connection:
            assert [connection.request("GET", "/") for _ in range(3)] == [{"a": 1}] * 3


def test_a_moved_home_keeps_its_index_and_a_copy_does_not(tmp_path):
    def has_index(home):
        return IndexLocation(home / "opensearch", None).has_index(home / "words")

    first, copy, moved = (tmp_path / name for name in ("first", "copy", "moved"))
    IndexLocation(first / "opensearch", Cluster(("http://127.0.0.1:1",))).open(first / "words")
    shutil.copytree(first, copy)
    assert (has_index(first), has_index(copy), opensearch.aliases(copy)) == (True, False, [])
    first.rename(moved)
    assert has_index(moved)


@on_cluster
def test_both_back_ends_give_the_very_same_results(new_library):
    chance = random.Random(9)
    syllables = ["ka", "lo", "mi", "ne", "su", "tar", "vel", "жи", "ço"]
    words = ["".join(chance.choices(syllables, k=chance.randint(1, 4))) for _ in range(300)]
    words += ["c++", "c#", "毛泽东", "the", "x" * 64 + ("\u0941" + "y" * 64) * 5]
    libraries = new_library(), new_library(None)
    for i in range(120):
        blocks = [" ".join(chance.choices(words, k=chance.randint(3, 30))) for _ in range(3)]
        page = {
            "title": chance.choice(words),
            "at": f"2026-0{1 + i // 40}-01",
            "commit": i % 30 == 29,
        }
        for library in libraries:
            library.add(f"s{i % 5}.test/{i % 50}", *blocks, **page)
    queries = [" ".join(chance.choices(words, k=chance.choice([1, 2, 5, 30]))) for _ in range(12)]
    queries += [f"{word[:-1]}q" for word in words[:6]] + [word[:3] for word in words[6:12]]
    queries += [*words[-5:], f'"{blocks[0][:30]}"', f"{words[0]} -{words[1]} after:2026-02"]
    for query in queries:
        assert libraries[0].search(query) == libraries[1].search(query)


@on_cluster
def test_no_answer_grows_with_the_number_of_hits(library, monkeypatch):
    backend, sizes, request = library.engine._backend, [], Connection.request
    backend.write(entries(10_050, lambda number: -(number // 2) if number > 8001 else number), [7])
    backend.publish()

    def measured(*arguments, **options):
        sizes.append(len(json.dumps(reply := request(*arguments, **options))))
        return reply

    monkeypatch.setattr(Connection, "request", measured)
    kettle, weights = Has("words", ("kettle",)), ((("en:kettl", 1.0),),)
    assert backend.frequencies("words", ["kettle", "pot"]) == [10_049, 0]
    assert backend.words_from("ke") == {"kettle": 10_049}
    assert backend.count(kettle) == 8000 + 1025
    assert backend.count_by(kettle, "site", 5) == {"a.test": 8000 + 1025}
    assert len(backend.best(kettle, weights, 10)) == 10
    assert (backend.reaches(weights, 0.9), backend.reaches(weights, 1.1)) == (True, False)
    assert [hit.id for hit in backend.highest(kettle, "newest", 2)] == [10_050, 10_049]
    assert max(sizes) < 3000


@on_cluster
def test_a_search_takes_few_round_trips(new_library, tmp_path):
    gate = opensearch.Gate()
    ca = str(write_origin_ca(tmp_path))
    library = new_library(Cluster((gate.url,), gate.USER, gate.PASSWORD, ca))
    library.add("a.test/", "A copper kettle from Cornwall boils slowly on the hearth.")
    gate.requests.clear()
    assert library.find('coper kettle "from cornwall" boilsslowly on the hear -zinc') == ["a.test/"]
    assert len(gate.requests) <= 5
    gate.stop()


@on_cluster
def test_two_homes_on_one_cluster_keep_apart(new_library):
    first, second = new_library(), new_library()
    first.add("a.test/", "kettle")
    second.add("b.test/", "teapot")
    assert (first.find("teapot"), first.find("kettle")) == ([], ["a.test/"])
    first.engine.clear()
    assert first.location.delete_former()
    assert second.find("teapot") == ["b.test/"]


@on_cluster
def test_shards_are_as_set_and_replicas_as_far_as_there_are_nodes(new_library, library):
    sharded = new_library(replace(library.cluster, shards=3, replicas=2))
    sharded.add("a.test/", "kettle")
    [index] = opensearch.ask("GET", f"/{opensearch.aliases(sharded.home)[0]}/_settings").values()
    settings = index["settings"]["index"]
    assert (settings["number_of_shards"], settings["number_of_replicas"]) == ("3", "0")


@on_cluster
def test_erasing_is_not_finished_while_a_replica_is_away(library):
    visit = library.add("a.test/", "kettle")
    [alias] = opensearch.aliases(library.home)
    opensearch.ask("PUT", f"/{alias}/_settings", {"number_of_replicas": 1})
    with pytest.raises(UnavailableError, match="with a copy is away"):
        library.erase([visit.id], [visit.page])
    assert library.engine.count_erasing() == 1


@on_cluster
def test_an_index_that_has_gone_is_missed_and_not_made_anew(library):
    library.add("a.test/", "kettle")
    [alias] = opensearch.aliases(library.home)
    opensearch.ask("DELETE", f"/{alias}-words")
    library.add("b.test/", "kettle")
    with pytest.raises(UnavailableError, match="does not have this archive's index"):
        library.find("kettle")
    assert opensearch.ask("GET", f"/{alias}*") == {}


@on_cluster
@pytest.mark.parametrize("restart", [True, False])
def test_a_write_whose_answer_was_lost_is_not_doubled(library, monkeypatch, restart):
    def unanswered(*arguments, write=bulk.write):
        write(*arguments)
        raise UnavailableError("No answer.")

    library.add("a.test/", "Masthead", "Volcano", at="2026-01-01")
    with monkeypatch.context() as patch:
        patch.setattr(bulk, "write", unanswered)
        library.add("a.test/", "Masthead", "Weather", at="2026-01-02")
    assert library.search("").notes == ("Some pages are not searchable yet. No answer.",)
    if restart:
        library.reopen()
    assert library.engine.count_backlog() == 1
    assert library.engine.catch_up()
    assert library.find("weather") == library.find("volcano") == ["a.test/"]
    assert library.engine._backend.frequencies("words", ["masthead"]) == [2]
    assert library.search("").notes == ()
