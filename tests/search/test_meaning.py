"""These use the real model, and download it if it is not in the cache yet."""

import pytest

from backtrail.search import meaning, models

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
