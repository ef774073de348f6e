from datetime import UTC, datetime

import pytest

from backtrail.page.model import Block, Role
from backtrail.search import ranking


def padding(words, name="pad"):
    return " ".join(f"{name}{i}" for i in range(words))


def test_any_word_may_match_and_more_is_better(library):
    library.add("a.test/1", "An apple.")
    library.add("a.test/3", "An apple, a banana and a cherry.")
    library.add("a.test/2", "An apple and a banana.")
    library.add("a.test/0", "A turnip.")
    assert library.find("apple banana cherry") == ["a.test/3", "a.test/2", "a.test/1"]


def test_words_in_one_block_beat_scattered_words(library):
    library.add("a.test/one", "copper kettle", padding(50), padding(50, "x"), at="2026-01-01")
    library.add("a.test/two", f"copper {padding(50)}", f"kettle {padding(50, 'x')}")
    assert library.find("copper kettle") == ["a.test/one", "a.test/two"]


def test_nearer_words_rank_higher_within_a_long_block(library):
    for name, gap, at in (("near", 0, "01"), ("window", 90, "02"), ("far", 700, "03")):
        text = f"{padding(195)} copper {padding(gap)} kettle {padding(800 - gap)}"
        library.add(f"a.test/{name}", text, at=f"2026-01-{at}")
    assert library.find("copper kettle") == ["a.test/near", "a.test/window", "a.test/far"]


def test_title_and_address_count(library):
    library.add("a.test/1", "All about the kettle.", title="Kettle", at="2026-01-01")
    library.add("a.test/2", "All about the kettle.", title="Stove")
    library.add("a.test/samovar", "Tea.")
    assert library.find("kettle") == ["a.test/1", "a.test/2"]
    assert library.find("samovar") == ["a.test/samovar"]


def test_boilerplate_ranks_low_but_is_found(library):
    library.add("a.test/content", "Copper kettle", padding(300), at="2026-01-01")
    library.add("a.test/footer", Block("Copper kettle", Role.FOOTER), padding(30))
    assert library.find("copper kettle") == ["a.test/content", "a.test/footer"]


def test_attention_multiplies_a_block(library):
    for name, attention, at in (("read", 1.3, "01"), ("plain", 1, "02"), ("unseen", 0.7, "03")):
        library.add(
            f"a.test/{name}", Block("Copper kettle", attention=attention), at=f"2026-01-{at}"
        )
    assert library.find("kettle") == ["a.test/read", "a.test/plain", "a.test/unseen"]


def test_signals_multiply_and_a_page_takes_its_best_visit_in_the_filter(library):
    read = library.add("a.test/1", "kettle", at="2026-01-01", commit=False)
    library.engine.weigh("reading", {read.id: 1.5})
    library.add("a.test/1", "kettle", at="2026-02-01")
    library.add("a.test/2", "kettle", at="2026-03-01")
    library.reopen()
    first, second = library.search("kettle").results
    assert first.url == "https://a.test/1"
    assert first.score / second.score == pytest.approx(1.5, rel=1e-3)
    assert library.find("kettle", since=datetime(2026, 1, 15, tzinfo=UTC))[0] == "a.test/2"
    library.engine.weigh("spam", {read.id: 0.5})
    assert library.find("kettle") == library.find("") == ["a.test/2", "a.test/1"]


def test_words_that_led_to_a_page_find_it_below_pages_that_have_them(library):
    has = library.add("a.test/has", f"{padding(2000)} samovar", at="2026-01-01")
    led = library.add("a.test/led", "A Russian kettle.")
    library.engine.set_anchor_text(led.id, "antique samovars")
    library.engine.commit()
    assert library.find("samovar") == ["a.test/has", "a.test/led"]
    assert library.engine.visits_with_words("samovar") == {has.id}
    assert library.engine.visits_with_words("antique") == set()


def test_portals_rank_below_the_article(library):
    headline = "Glacier collapse buries alpine village"
    story = f"{headline}\nThe village was evacuated before the glacier gave way. {padding(600)}"
    links = [Block(f"{text}", link_share=1) for text in (headline, padding(40))]
    library.add("news.test/story", story, title=headline, at="2026-01-01")
    library.add("news.test/", *links, title="News")
    library.add("find.test/search?q=glacier+collapse", headline, headline + ".", title=headline)
    assert library.find("glacier collapse")[0] == "news.test/story"
    assert len(library.find("glacier collapse")) == 3


@pytest.mark.parametrize(
    ("language", "text", "query"),
    [
        ("en", "She was running studies", "study runs"),
        ("de", "Die alten Häuser", "haus"),
        ("", "Die alten Häuser sind nicht mit dem Auto zu erreichen", "HAUSES"),
        ("fr", "Les chevaux de l’été", "cheval ete"),
        ("", "Книги лежат на столе", "книгами"),
        ("hi", "लड़कियों की किताबें", "किताबों"),
        ("th", "กรุงเทพมหานครเป็นเมืองหลวงของประเทศไทย", "เมืองหลวง"),
        ("ja", "東京タワーに登りました", "タワー"),
        ("zh", "我家的猫很可爱", "猫"),
        ("ko", "서울에서 만나요", "서울"),
    ],
)
def test_languages(library, language, text, query):
    library.add("a.test/wanted", text, language=language)
    library.add("a.test/other", "Nothing of note, 这里没有, ไม่มีอะไร", language="en")
    assert library.find(f"{query} ") == ["a.test/wanted"]
    assert library.first(query).snippet.highlights


@pytest.mark.parametrize(
    "query",
    [
        *("sourdoguh", "sordough", "osurdough", "zourdough", "sour dough", "sourd"),
        *("highschool", "color", "7"),
    ],
)
def test_sloppy_words(library, query):
    library.add("a.test/bread", "Seven high school friends judge sourdough by its colour.")
    library.add("a.test/other", "Nothing of note.")
    assert library.find(query) == ["a.test/bread"]


def test_a_word_as_typed_beats_a_guess_and_guesses_are_told(library):
    library.add("a.test/cart", "A cart.", at="2026-01-01")
    library.add("a.test/cartography", "On cartography.")
    assert library.find("cart") == ["a.test/cart", "a.test/cartography"]
    assert library.find("cart ") == ["a.test/cart"]
    assert library.search("cartografy").corrections == (("cartografy", "cartography"),)


def test_a_query_about_nothing_here_finds_nothing(library):
    library.add("a.test/1", "This is the history of a kettle, and how it was made.")
    assert library.find("how is the zeppelin of Patagonia") == []
    assert library.find("history of Byzantine falconry gloves") == []
    assert library.find("kettle zeppelin") == ["a.test/1"]


def test_a_large_archive_asks_for_more_of_the_query(library):
    library.add("a.test/1", "copper")
    library.add("a.test/2", "kettle")
    library.add("a.test/3", "whistle")
    assert len(library.find("copper kettle whistle")) == 3
    for i in range(200):
        library.add(f"b.test/{i}", "turnip", commit=i == 199)
    assert library.find("copper kettle whistle") == []
    assert len(library.find("copper kettle")) == 2
    assert library.find("copper zeppelin") == ["a.test/1"]


def test_a_query_of_fillers_alone_finds_them_in_every_language(library):
    library.add("a.test/en", "The Who")
    library.add("a.test/en2", "The band, who played")
    library.add("a.test/fr", "Le groupe The Who", language="fr")
    assert len(library.find("the who")) == 3


def test_paging_and_counts_cover_all_results(library):
    for i in range(70):
        site, month = ("www.a.test", "01") if i % 7 else ("b.test", "02")
        text = f"kettle {padding(i * 5)}"
        library.add(f"{site}/{i}", text, at=f"2026-{month}-15", commit=False)
    library.add("c.test/", "turnip")
    pages = [library.find("kettle", limit=30, offset=offset) for offset in (0, 30, 60, 90)]
    assert [len(page) for page in pages] == [30, 30, 10, 0]
    assert [url for page in pages for url in page] == library.find("kettle", limit=100)
    results = library.search("kettle", offset=65, with_counts=True)
    assert results.total == 70
    assert results.sites == (("a.test", 60), ("b.test", 10))
    assert results.months == (("2026-02", 10), ("2026-01", 60))
    assert all(result.snippet.highlights for result in results.results)


@pytest.mark.parametrize(
    ("query", "wanted", "other", "highlights"),
    [
        ("elements by class name", "Call getElementsByClassName.", "A class.", "ElementsClassName"),
        ("className", "Call getElementsByClassName.", "A name.", "ClassName"),
        ("java", "On Java.", "On JavaScript.", "Java"),
        ("3.11.4", "Get v3.11.4 now.", "Get 4.11.3 now.", "3.11.4"),
        ('"3.11.4"', "Get v3.11.4 now.", "Get 3 11 4 now.", "3.11.4"),
        ("v3.11", "Get 3.11.4 now.", "Get 11.3 now.", "3.11"),
        (".NET", "Built on .NET today.", "A net, a net.", ".NET"),
        ("at&t", "Call AT&T.", "At t = 0.", "AT&T"),
        ("🌋", "The mountain 🌋 woke.", "The sea 🌊 slept.", "🌋"),
        ("חיפה", "גרנו בחיפה שנה", "גרנו בעכו שנה", "בחיפה"),
        ("ובחיפה", "חיפה היא עיר", "עכו היא עיר", "חיפה"),
        ("مكتبة", "جلسنا وبالمكتبة كتب", "جلسنا في البيت", "وبالمكتبة"),
    ],
)
def test_words_as_people_type_them(library, query, wanted, other, highlights):
    library.add("a.test/wanted", wanted, at="2026-01-01", commit=False)
    library.add("a.test/other", other)
    first = library.first(f"{query} ")
    assert first.url == "https://a.test/wanted"
    assert "".join(first.snippet.text[a:b] for a, b in first.snippet.highlights) == highlights


def test_a_page_with_many_versions_does_not_crowd_out_others(library):
    for number in range(200):
        at = f"2026-01-01T{number // 60:02}:{number % 60:02}"
        library.add("news.test/", f"kettle kettle story{number}", at=at, commit=False)
    library.add("a.test/", f"kettle {padding(500)}")
    assert library.find("kettle") == ["news.test/", "a.test/"]
    assert "story199" in library.first("kettle").snippet.text


def test_more_like_this(library):
    example = library.add("a.test/1", "Herons stalk eels in the estuary mud.", title="Herons")
    library.add("a.test/2", "A heron ate eels by the estuary.")
    library.add("a.test/3", "The tax is due in January.")
    found = library.search(f"like:{example.id}")
    assert ([each.url for each in found.results], found.like) == (["https://a.test/2"], "Herons")
    assert "not in the archive" in library.search("like:gone").notes[0]
    assert library.find("like:gone") == []


def test_the_fillers_of_a_query_count_for_nothing_in_a_page_of_another_language(library):
    for number in range(3):
        library.add(f"a.test/{number}", "What is the use of a kettle? The limit is two litres.")
    library.add("b.test/", "Le titre est What is the use of it", language="fr")
    assert "b.test/" not in library.find("what is the limit of a kettle")


def test_a_page_far_down_by_bm25_still_wins_while_it_is_close_to_the_first(library):
    for number in range(2 * ranking.FEWEST_RESCORED):
        library.add(f"a.test/{number}", f"copper {padding(30)}", f"kettle {padding(30, number)}")
    library.add("a.test/together", "copper kettle", padding(40), padding(40, "x"))
    assert library.find("copper kettle")[0] == "a.test/together"
