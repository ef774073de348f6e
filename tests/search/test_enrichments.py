import pytest

from backtrail.search.enrichments import Enricher, Enrichment
from backtrail.search.indexing.indexer import Indexer
from backtrail.search.service import Searcher
from backtrail.upkeep.interface import UpkeepInterface
from tests.support.exchanges import page
from tests.support.service import browse, found_urls

TEA, JUNK = "https://a.example/tea", "https://junk.example/"


class Notes(Enricher):
    hidden_labels = ("is:junk",)

    def __init__(self):
        self.known = {}

    def enrichments(self, visits):
        return {visit.id: self.known[visit.id] for visit in visits if visit.id in self.known}


def enriched(backtrail):
    notes = backtrail.add(Notes())
    first, _, junk = browse(
        backtrail, page(TEA, "Kettle"), page(TEA, "Kettle", time=60), page(JUNK, "Kettle")
    )
    notes.known[first.id] = Enrichment(["is:kept", "tag:To Read"], "For grandmother")
    notes.known[junk.id] = Enrichment(["is:junk"])
    backtrail.get(Indexer).enrich([first.id, junk.id])
    return notes, first


@pytest.mark.parametrize("rebuild", [False, True])
def test_labels_filter_and_text_is_found(backtrail, rebuild):
    _, first = enriched(backtrail)
    searcher = backtrail.get(Searcher)
    if rebuild:
        backtrail.get(UpkeepInterface).start_over()
        searcher.settle()
    for query in ("is:kept", 'kettle TAG:"to read"', "grandmother", '"for grandmother"'):
        assert found_urls(backtrail, query) == [TEA]
    assert searcher.search("is:kept")["results"][0]["visit"] == first.id
    assert searcher.search("-is:kept")["results"][0]["visit"] != first.id
    assert found_urls(backtrail, "tag:other") == found_urls(backtrail, "is:kept is:junk") == []
    assert (found_urls(backtrail, "kettle"), found_urls(backtrail, "is:junk")) == ([TEA], [JUNK])
    assert searcher.search("kettle")["hidden"] == {"is:junk": 1}
    assert searcher.search("grandmother")["hidden"] == searcher.search("is:junk")["hidden"] == {}


def test_an_enrichment_can_be_taken_back(backtrail):
    notes, first = enriched(backtrail)
    del notes.known[first.id]
    backtrail.get(Indexer).enrich([first.id])
    assert found_urls(backtrail, "grandmother") == found_urls(backtrail, "is:kept") == []


def test_the_page_says_what_is_hidden_and_links_to_it(new_app):
    enriched(new_app.backtrail)
    line = new_app.page("/", q="kettle").css_first(".hidden-results")
    assert line.text() == "1 page hidden as junk. Show it"
    shown = new_app.page(line.css_first("a").attributes["href"])
    assert [node.text() for node in shown.css(".visit-row .address")] == ["junk.example"]
