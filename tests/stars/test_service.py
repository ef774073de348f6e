from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.api import open_archive
from backtrail.errors import BacktrailError, LimitError
from backtrail.forget.service import Forgetting
from backtrail.ingest.annotations import Annotation, Highlight, StarKeeper
from backtrail.page.quotes import TextQuote
from backtrail.stars.merging import merged
from backtrail.stars.service import Stars
from backtrail.store.exchange import Source
from backtrail.store.selection import Selection
from tests.support.exchanges import at, note, page
from tests.support.service import browse, found_urls, opened, run, run_json, traces

URL = "https://example.com/pumps"
TEXT = "A heat pump is quiet by day. At night its fan slows down to a whisper."


def quoting(text):
    return Annotation(highlights=(Highlight(TextQuote(text)),))


def test_commands_add_to_a_star_that_outlasts_a_rebuild(home):
    with opened(home) as backtrail:
        browse(backtrail, page(URL, TEXT), page(URL, "Sold out.", time=9000))
    first = ["--at", "2026-03-01T12:00Z"]
    run(home, "star", URL, *first, "--tag", "House", "--note", "Ask Kim.")
    run(home, "star", URL, *first, "--tag", "house, #noise", "--quote", "its FAN  slows down")
    run(home, "index", "--rebuild")
    (star,) = run_json(home, "stars")["stars"]
    assert {key: star[key] for key in ("url", "visited", "tags", "note", "quotes")} == {
        "url": URL,
        "visited": "2026-03-01T12:00:00Z",
        "tags": ["House", "noise"],
        "note": "Ask Kim.",
        "quotes": ["its fan slows down"],
    }
    assert len(run_json(home, "search", "tag:noise", "Kim")["results"]) == 1
    with open_archive(home.path) as archive:
        assert [(s.url, s.note, s.quotes) for s in archive.stars("NOISE")] == [
            (URL, "Ask Kim.", star["quotes"])
        ]
        assert archive.link(URL, at(0), "its fan").endswith(
            f"/20260301120000/{URL}#:~:text=its%20fan"
        )
    assert "Ask Kim." in run(home, "unstar", URL).out
    assert run_json(home, "stars") == {"stars": []}


def test_a_quote_that_is_not_on_the_page_changes_nothing(backtrail):
    browse(backtrail, page(URL, TEXT))
    stars = backtrail.get(Stars)
    with pytest.raises(BacktrailError, match="nearest is “At night its fan slows down"):
        stars.star(URL, None, quoting("At night its fun slows down"))
    with pytest.raises(LimitError):
        stars.star(URL, None, Annotation(note="x" * 100_001))
    assert stars.listed() == []


def test_parts_can_be_taken_off(backtrail):
    browse(backtrail, page(URL, TEXT))
    stars = backtrail.get(Stars)
    stars.star(URL, None, replace(quoting("a whisper"), tags=("a", "b"), note="Hm."))
    (left,) = stars.remove_parts(URL, None, ["A"], ["A whisper"], note=False)
    assert (left.tags, left.note, left.quotes) == (("b",), "Hm.", [])


def test_a_line_of_history_is_annotated_once(backtrail):
    (line,) = browse(backtrail, note(URL, '{"title": "Pumps"}', "history", source=Source.HISTORY))
    visit, keeper = backtrail.archive.catalog.visit(line.id), backtrail.get(StarKeeper)
    added = replace(quoting("never copied"), tags=("old",), note="From elsewhere.")
    assert [keeper.annotate(visit, added, at(5)) for _ in range(2)] == [True, False]
    star = backtrail.get(Stars).star(URL, None, Annotation(note="More."))
    assert (star.title, star.starred, star.has_copy) == ("Pumps", at(5), False)
    assert star.note == "From elsewhere.\n\nMore."


def test_forget_says_so_and_leaves_no_trace(home):
    with opened(home) as backtrail:
        browse(backtrail, page(URL, TEXT), page("https://other.test/", "Bees."))
        stars, forgetting = backtrail.get(Stars), backtrail.get(Forgetting)
        stars.star(URL, None, replace(quoting("a whisper"), tags=("zebratag",), note="zebranote"))
        stars.store.put(replace(stars.stars()[0], visit_id="0" * 32))  # its visit has not arrived
        stars.star("https://other.test/", None, Annotation())
        preview = forgetting.preview(Selection(url=URL))
        assert "This also erases 2 stars (1 tag, 2 notes, 2 highlights)." in preview.notes
        forgetting.forget(preview.token)
        assert [star.url for star in stars.listed()] == ["https://other.test/"]
    assert traces(home.path, "zebratag", "zebranote", "whisper") == []


texts = st.text("aB ,#\r\n\x00é\ud800", max_size=8)
highlights = st.builds(Highlight, st.builds(TextQuote, texts, texts, texts), texts)
annotations = st.builds(
    Annotation, st.tuples(texts, texts), texts, st.tuples(highlights, highlights)
)


@given(annotations, annotations)
def test_adding_again_changes_nothing(first, second):
    both = merged(merged(Annotation(), first), second)
    assert merged(merged(both, first), second) == both


def test_stars_are_searched_and_rank_higher(backtrail):
    urls = [f"https://{name}.test/" for name in "abc"]
    browse(backtrail, *(page(url, f"{TEXT} {url}", time=-n) for n, url in enumerate(urls)))
    stars, last = backtrail.get(Stars), found_urls(backtrail, "pump")[-1]
    stars.star(last, None, Annotation(("To read",), "For the xylophone room"))
    assert found_urls(backtrail, "pump")[0] == last
    for query in ("xylophone", 'tag:"to read"', "is:starred pump"):
        assert found_urls(backtrail, query) == [last]
    stars.unstar(last)
    assert found_urls(backtrail, "xylophone") == found_urls(backtrail, "is:starred") == []
