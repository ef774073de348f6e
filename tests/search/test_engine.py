import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import tantivy

from backtrail.errors import BacktrailError
from backtrail.search import tantivy_backend
from backtrail.search.enrichments import Enrichment
from backtrail.search.tantivy_backend import TantivyBackend
from backtrail.search.tantivy_part import Part
from backtrail.search.tantivy_queries import SCHEMA
from backtrail.store.derived import DerivedStore
from backtrail.store.digests import short_hash
from backtrail.store.large_database import LargeDatabase
from tests.support.opensearch import aliases, cluster_traces

MARKER = "qzxmarkerjv"


@pytest.fixture(params=["inbox", "parts", pytest.param("opensearch", marks=pytest.mark.opensearch)])
def backend(request, monkeypatch):
    if request.param == "parts":
        monkeypatch.setattr(tantivy_backend, "INBOX_SIZE", 3)
        monkeypatch.setattr(tantivy_backend, "PART_SIZE", 8)
    return request.param


def traces(library):
    """The files and term dictionaries, which are compressed, that have the marker."""
    found = [
        path
        for path in library.folder.rglob("*")
        if path.is_file() and MARKER.encode() in path.read_bytes()
    ]
    for meta in library.folder.rglob("meta.json"):
        searcher = tantivy.Index(SCHEMA, str(meta.parent)).searcher()
        for field in ("words", "title", "terms", "keys", "site"):
            found += [term for term, _ in searcher.terms_with_prefix(field, "") if MARKER in term]
    for alias in aliases(library.home):
        found += cluster_traces(alias, MARKER)
    return found


def add_bystanders(library, count=4):
    for i in range(count):
        library.add(f"kept.test/{i}", f"kettle number{i}", commit=i == count - 1)


def test_erasing_leaves_no_trace(library):
    secret = library.add(f"{MARKER}.test/{MARKER}", f"kettle {MARKER}", title=MARKER, commit=False)
    add_bystanders(library, 12)
    library.engine.remove([secret.id])
    assert library.find(MARKER) == []
    assert traces(library)
    for _ in range(2):
        library.erase([secret.id, "unknown"], [secret.page])
        assert traces(library) == []
    assert library.search("kettle").total == 12


def test_erasing_one_version_keeps_the_blocks_that_another_shares(library):
    secret = library.add("a.test/", "Masthead", MARKER, at="2026-01-01", commit=False)
    add_bystanders(library)
    kept = library.add("a.test/", "Masthead", "Weather", at="2026-01-02")
    library.erase([secret.id], [secret.page])
    assert traces(library) == []
    assert library.first("masthead").visit_id == kept.id
    assert len(library.first("masthead").versions) == 1


def test_erasing_covers_documents_that_were_replaced(library):
    library.add("a.test/", f"parsed {MARKER}", version="v", commit=False)
    add_bystanders(library)
    visit = library.add("a.test/", "rendered", version="v")
    assert (library.find("parsed"), library.find("rendered")) == ([], ["a.test/"])
    library.erase([visit.id], [visit.page])
    assert traces(library) == []


def test_erasing_covers_words_that_once_led_to_a_kept_page(library):
    visit = library.add("a.test/", "kettle")
    library.engine.set_anchor_text(visit.id, MARKER)
    library.engine.commit()
    assert library.find(MARKER) == ["a.test/"]
    library.engine.set_anchor_text(visit.id, "")
    library.erase([], [visit.page])
    assert traces(library) == []
    assert library.find("kettle") == ["a.test/"]


def test_rarity_falls_with_the_number_of_pages_that_have_a_term(library):
    add_bystanders(library)
    common, rare, absent = library.engine.rarity(["en:kettl", "en:number1", "en:zeppelin"])
    assert 0 < common < rare < absent


def test_a_visit_moves_to_its_new_version(library):
    library.add("a.test/", "loading")
    library.add("a.test/", "finished")
    assert library.find("loading") == []
    assert len(library.first("finished").versions) == 1


def test_a_known_version_needs_no_document(library):
    visit = library.add("a.test/", "kettle", version="v")
    library.engine.put(visit, "v", None)
    library.engine.commit()
    assert library.first("kettle").visit_id == visit.id


def test_forgetting_by_query_takes_every_word_literally(library):
    both = library.add("a.test/1", "Copper kettles", "from Cornwall")
    library.add("a.test/1", "Copper kettles", "from Devon", at="2026-04-01")
    library.add("a.test/2", "Copper kettle from Cornwall")
    with_words = library.engine.visits_with_words
    assert with_words("cornwall KETTLES") == {both.id}
    assert with_words("kettles before:2026-03-15") == {both.id}
    assert with_words("cornwal") == with_words("") == with_words("-devon") == set()


@pytest.mark.parametrize("seed", range(2))
def test_results_do_not_depend_on_the_order_of_changes(new_library, seed):
    chance = random.Random(seed)
    words = [f"{a}{b}" for a in ("tea", "pot", "cup") for b in ("bag", "lid", "leaf", "set")]
    blocks = [" ".join(chance.choices(words, k=chance.randint(1, 9))) for _ in range(9)]
    visits = [
        (f"s{i % 2}.test/{i % 6}", chance.sample(blocks, 3), f"2026-01-{1 + i // 6:02}")
        for i in range(24)
    ]
    kept, dropped = visits[:16], visits[16:]
    tidy, untidy = new_library(), new_library()
    for url, texts, at in kept:
        tidy.add(url, *texts, at=at, commit=False)
    tidy.engine.commit()
    added = {
        (url, at): untidy.add(url, *texts, at=at, commit=chance.random() < 0.4)
        for url, texts, at in chance.sample(visits, len(visits))
    }
    untidy.engine.remove([added[url, at].id for url, _, at in dropped])
    untidy.engine.commit()
    for query in ["", "tea", "potlif", *words, *blocks, f'"{blocks[0]}"']:
        assert untidy.search(query) == tidy.search(query)


@pytest.mark.parametrize("backend", ["inbox", "parts"], indirect=True)
@pytest.mark.parametrize("restart", [True, False])
@pytest.mark.parametrize("writes_that_succeed", range(3))
def test_a_commit_that_is_cut_short_is_finished_later(
    library, monkeypatch, writes_that_succeed, restart
):
    library.add("a.test/", "Masthead", MARKER, at="2026-01-01")
    calls = []

    def failing(write):
        def wrapped(*arguments):
            write(*arguments)
            calls.append(write)
            if len(calls) > writes_that_succeed or isinstance(arguments[0], TantivyBackend):
                raise BacktrailError("The disk is full.")

        return wrapped

    with monkeypatch.context() as patch:
        patch.setattr(Part, "write", failing(Part.write))
        patch.setattr(TantivyBackend, "write", failing(TantivyBackend.write))
        with pytest.raises(BacktrailError):
            library.add("a.test/", "Masthead", "Weather", at="2026-01-02")
    if restart:
        library.reopen()
    else:
        library.engine.commit()
    assert library.find("weather") == library.find(MARKER) == ["a.test/"]
    assert library.engine._backend.frequencies("words", ["masthead"]) == [2]
    library.erase([library.first(MARKER).visit_id], ["a.test/"])
    assert traces(library) == []


def test_clearing_and_losing_files_both_leave_an_empty_index(library):
    library.add("a.test/", MARKER)
    library.engine.clear()
    assert library.engine.is_empty()
    library.location.delete_former()
    library.add("a.test/", "kettle")
    assert traces(library) == []
    assert not library.engine.is_empty()
    library.engine.close()
    shutil.rmtree(library.folder / "words")
    library.reopen()
    assert library.engine.is_empty()


def test_a_page_stays_findable_while_it_changes(library):
    library.add("a.test/", "Masthead", "story0")

    def change():
        for i in range(1, 10):
            library.add("a.test/", "Masthead", f"story{i}", at=f"2026-04-0{i}")

    with ThreadPoolExecutor() as pool:
        changing = pool.submit(change)
        while not changing.done():
            assert library.find("masthead") == ["a.test/"]
        changing.result()


def test_each_of_many_words_counts(library):
    words = [f"word{letter * 3}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    for count in range(12, len(words) + 1):
        library.add(f"a.test/{count}", " ".join(["filler"] * (len(words) - count) + words[:count]))
    assert library.find(" ".join(words), limit=3) == ["a.test/26", "a.test/25", "a.test/24"]


@pytest.mark.parametrize("backend", ["parts"], indirect=True)
def test_a_full_part_is_merged_into_one_segment(library):
    for number in range(12):
        library.add(f"a.test/{number}", "kettle")
    assert Part(library.folder / "words" / "0").searcher.num_segments == 1
    assert library.search("kettle").total == 12


def test_compacting_changes_no_result_and_hides_nothing_from_erasing(library):
    secret = library.add("secret.test/", f"kettle {MARKER}")
    for i in range(5):
        library.add(f"kept.test/{i}", f"kettle number{i} " * (i + 1))
    before = library.search("kettle number3")

    library.engine.compact()

    assert library.search("kettle number3") == before
    for meta in library.folder.glob("words/[0-9]*/meta.json"):
        assert tantivy.Index(SCHEMA, str(meta.parent)).searcher().num_segments == 1
    library.erase([secret.id], [secret.page])
    assert traces(library) == []
    library.reopen()
    assert library.search("kettle").total == 5


@pytest.mark.parametrize("has_crashed", [False, True])
def test_the_ledger_is_scrubbed_of_all_that_its_rows_lost(new_library, monkeypatch, has_crashed):
    library, scrubs = new_library(None), []
    visit = library.add("a.test/secret", "kettle")
    for note in ("first note", "second note"):
        library.engine.enrich({visit.id: Enrichment(["tag:tea"], note)})
    library.engine.remove([visit.id])
    if has_crashed:
        with monkeypatch.context() as patch:
            patch.setattr(DerivedStore, "scrub", lambda _: None)
            library.reopen()
    monkeypatch.setattr(LargeDatabase, "scrub", lambda _, erased: scrubs.append(erased))
    for _ in range(2):
        library.erase([visit.id], [visit.page])
    lost = {visit.url, short_hash(visit.page), "first note", "second note", "tag:tea"}
    first, second = scrubs
    assert first is None if has_crashed else lost <= first
    assert second == set()


def test_many_parts_answer_as_one(new_library, monkeypatch):
    def answers():
        library = new_library(None)
        for number in range(40):
            text = "kettle " * (number % 7 + 1) + "copper " * (number % 3)
            url, at = f"s{number % 4}.test/{number % 30}", f"2026-0{number % 9 + 1}-01"
            library.add(url, text, at=at, commit=False)
        library.engine.commit()
        library.engine.compact()
        return library.search("copper kettle", limit=50, with_counts=True)

    whole = answers()
    monkeypatch.setattr(tantivy_backend, "PART_SIZE", 8)
    monkeypatch.setattr(tantivy_backend, "_FEWEST_PARTS_A_THREAD", 1)
    assert answers() == whole
    assert whole.total == 40
