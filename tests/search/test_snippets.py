from hypothesis import given, settings
from hypothesis import strategies as st

from backtrail.page.model import Block, Role

FILLER = "Überall liegt 🍂 Laub herum. " * 300


def highlighted(snippet):
    return [snippet.text[start:end] for start, end in snippet.highlights]


def test_the_snippet_is_from_the_block_that_matched(library):
    wanted = "Her CAFÉ boiled <b>copper</b> kettles daily."
    library.add(
        "a.test/", Block("Copper", Role.NAVIGATION), "A kettle.", f"{FILLER}{wanted}\n{FILLER}"
    )
    snippet = library.first("cafe copper kettle").snippet
    assert snippet.text.startswith(wanted)
    assert len(snippet.text) < 260
    assert highlighted(snippet) == ["CAFÉ", "copper", "kettles"]
    assert "CAFÉ boiled <b>copper</b> kettles" in snippet.passage


def test_overlapping_characters_are_one_highlight(library):
    library.add("a.test/", "很久以前。" * 200 + "诸葛亮写了出师表。", language="zh")
    assert highlighted(library.first("诸葛亮").snippet) == ["诸葛亮"]


def test_a_phrase_is_shown_where_it_stands(library):
    library.add("a.test/", f"The end, it is near. {FILLER} Here it is the end of all.")
    assert "it is the end" in library.first('"it is the end"').snippet.text


def test_a_match_in_the_title_alone_shows_the_opening(library):
    library.add("a.test/", Block("Menu", Role.NAVIGATION), "It begins here.", title="Kettle")
    assert library.first("kettle").snippet.text == "It begins here."


def test_highlights_and_passage_fit_any_surroundings(library):
    @settings(max_examples=25)
    @given(st.text(max_size=400), st.text(max_size=400))
    def check(before, after):
        text = f"{before} Zeppelin {after}"
        library.add("a.test/", text)
        snippet = library.first("zeppelin").snippet
        assert highlighted(snippet) == ["Zeppelin"]
        assert "Zeppelin" in snippet.passage
        assert snippet.passage in text
        assert "\n" not in snippet.passage

    check()
