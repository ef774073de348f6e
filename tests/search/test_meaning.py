"""These use the real model, and download it if it is not in the cache yet."""

import pytest

from backtrail.search import meaning, models
from backtrail.search.engine import SearchEngine

PAGES = {
    "a.test/car": "How to repair a flat tyre on your car, and when to call a mechanic.",
    "a.test/dog": "Puppies need vaccinations, so take yours to the vet in its first months.",
    "a.test/tax": "The deadline for filing an income tax return is the end of January.",
}


def embed_all(library):
    while batch := library.engine.unembedded(2):
        library.engine.store_vectors(meaning.embed(batch))


@pytest.fixture
def visits(library):
    return {url: library.add(url, text) for url, text in PAGES.items()}


@pytest.mark.usefixtures("visits")
def test_a_paraphrase_is_found_once_pages_are_embedded(library):
    assert library.find("fixing automobile puncture") == []
    assert library.engine.count_unembedded() == 3
    embed_all(library)
    library.reopen()
    assert library.engine.count_unembedded() == 0
    assert library.find("fixing automobile puncture") == ["a.test/car"]
    assert library.find("immunising young dogs") == ["a.test/dog"]
    assert library.find("medieval Byzantine mosaics") == []


@pytest.mark.usefixtures("visits")
def test_filters_bind_meaning_too(library):
    embed_all(library)
    for limit in ("-mechanic", "site:b.test", "before:2020", '"tax return"'):
        assert "a.test/car" not in library.find(f"fixing automobile puncture {limit}")


@pytest.mark.usefixtures("visits")
def test_a_page_that_waits_for_the_model_keeps_its_rank(library):
    embed_all(library)
    library.add("a.test/new", "Repair a flat bicycle tyre.", title="Repair a flat bicycle tyre")
    assert library.find("repair flat bicycle tyre")[0] == "a.test/new"


@pytest.mark.usefixtures("visits")
def test_words_still_work_without_the_model_and_a_query_downloads_nothing(
    library, monkeypatch, tmp_path
):
    embed_all(library)
    monkeypatch.setenv("BACKTRAIL_MODELS", str(tmp_path))
    assert library.find("flat tyre") == ["a.test/car"]
    assert library.find("fixing automobile puncture") == []
    assert not models.ENGLISH.folder.exists()


def test_vectors_go_with_their_page_even_if_they_arrive_late(library, visits):
    def is_on_disk(embedded):
        files = (path for path in library.home.rglob("*") if path.is_file())
        return any(embedded.vectors[:64] in path.read_bytes() for path in files)

    batch = tax, dog, car = meaning.embed(library.engine.unembedded(3))
    library.engine.store_vectors([tax, car])
    assert is_on_disk(car)
    library.engine.erase([visits[url].id for url in ("a.test/car", "a.test/dog")], [])
    library.engine.store_vectors(batch)
    assert [is_on_disk(each) for each in (tax, dog, car)] == [True, False, False]
    assert library.find("fixing automobile puncture") == []


@pytest.mark.usefixtures("visits")
def test_a_new_index_keeps_the_vectors(library):
    embed_all(library)
    library.engine.clear()
    for url, text in PAGES.items():
        library.add(url, text)
    assert library.engine.unembedded(3) == []
    assert library.find("fixing automobile puncture") == ["a.test/car"]


@pytest.mark.usefixtures("visits")
@pytest.mark.parametrize("name", ["heads", "passages"])
@pytest.mark.parametrize("keep", [0, 0.5, 1])
def test_damaged_vectors_are_made_again(library, name, keep):
    embed_all(library)
    [path] = library.home.glob(f"vectors/{models.ENGLISH.name}.*/{name}")
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * keep)] if keep < 1 else data[::-1])
    library.reopen()
    library.find("car puppies tax")
    embed_all(library)
    assert library.find("fixing automobile puncture") == ["a.test/car"]


def test_the_converted_reranker_scores_as_its_model_card_says():
    models.RERANKER.download()
    question = "How many people live in Berlin?"
    answer = (
        "Berlin had a population of 3,520,031 registered inhabitants "
        "in an area of 891.82 square kilometers."
    )
    texts = answer, "Berlin is well known for its museums."
    odds = [models.RERANKER.relevance(question, text) for text in texts]
    assert odds == pytest.approx([8.6, -4.3], abs=0.4)


def test_reranking_decides_a_close_race_on_whichever_page_of_results(library):
    library.add(
        "a.test/answer", "Berlin has 3.5 million people who live there, many of them young."
    )
    words = library.add("a.test/words", "Many people would hate to live in a Berlin carriage.")
    embed_all(library)
    query = "how many people live in berlin"
    quick = library.search(query, rerank=False)
    assert quick.is_provisional
    answer, other = sorted(quick.results, key=lambda result: result.url)
    library.engine.weigh("reading", {words.id: 1.05 * answer.score / other.score})
    assert library.find(query, rerank=False) == ["a.test/words", "a.test/answer"]
    assert library.find(query) == ["a.test/answer", "a.test/words"]
    assert library.find(query, offset=1, limit=1) == ["a.test/words"]


@pytest.mark.usefixtures("visits")
def test_pages_that_only_share_words_are_left_out_but_offered(library):
    embed_all(library)
    query = "flat end of a trebuchet"
    library.add("a.test/mixed", "A village fair.", "Our flat is let.", "The end of term.")
    for narrowed in (query, f"{query} site:a.test/mixed"):
        found = library.search(narrowed)
        assert (found.total, found.unrelated) == (
            0,
            len(library.find(narrowed, with_unrelated=True)),
        )
        assert found.unrelated
    assert library.find("village flat term")[0] == "a.test/mixed"  # it has them all


def test_an_english_query_finds_a_german_page(new_library):
    models.MULTILINGUAL.download()
    library = new_library(None)
    library.add("a.test/reifen", "So wechseln Sie einen platten Reifen am Auto.", language="de")
    library.add("a.test/steuer", "Die Steuererklärung ist im Juli abzugeben.", language="de")
    library.add("a.test/dog", PAGES["a.test/dog"])
    embed_all(library)
    assert library.find("changing a flat tyre") == ["a.test/reifen"]
    assert library.find("deadline for the tax return") == ["a.test/steuer"]


def test_the_multilingual_model_is_not_fetched_for_a_stray_page(new_library, monkeypatch, tmp_path):
    monkeypatch.setenv("BACKTRAIL_MODELS", str(tmp_path))
    library = new_library(None)

    def add_german(url, number):
        library.add(url, f"Nachricht {number}", language="de", at=f"2026-03-{number + 1:02}")

    for number in range(12):
        add_german("a.test/one", number)
    assert (library.engine.count_unembedded(), library.engine.unembedded(1)) == (0, [])
    for number in range(9):
        add_german(f"a.test/other?id={number}", number)
    assert library.engine.count_unembedded() == 21
    assert library.engine.unembedded(1)[0].model == models.MULTILINGUAL


@pytest.mark.usefixtures("visits")
def test_with_meaning_turned_off_the_stored_vectors_are_not_used(library):
    embed_all(library)
    library.engine.close()
    library.engine = SearchEngine(
        library.folder, library.renditions, library.location, with_meaning=False
    )
    assert library.find("flat tyre") == ["a.test/car"]
    assert library.find("fixing automobile puncture") == []
