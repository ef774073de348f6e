import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.page.languages import language_of
from backtrail.page.words import WORD, located_words, terms_of, words_of


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Crème BRÛLÉE, Straße", "creme brulee strasse"),
        ("İstanbul ışık Łódź", "istanbul isik lodz"),
        ("ＡＢＣ１２ ﬁne", "abc12 fine"),
        ("Donau\u00addampf\u00adschiff", "donaudampfschiff"),
        ("it’s well—known snake_case", "it s well known snake case"),
        ("C++, C# and page#top", "c++ c# and page top"),
        ("v3.11.4, python3.12. 5. 6", "v 3.11.4 python 3.12 5 6"),
        ("Up🌋 👍🏽 ❤️ 🇩🇪 • →", "up 🌋 👍 ❤ 🇩🇪"),
        ("Acme™ rocket", "acme rocket"),
        ("ΟΔΌΣ οδός", "οδοσ οδοσ"),
        ("Ёлка мой", "елка мой"),
        ("हिन्दी भाषा।", "हिन्दी भाषा"),
        ("كِتَاب أحمد", "كتاب احمد"),
        ("東京のiPhone", "東 京 の iphone"),
        ("ที่นี่", "ที่ นี่"),
    ],
)
def test_words(text, words):
    assert words_of(text) == words.split()


@given(st.text())
def test_composed_and_decomposed_text_have_the_same_words(text):
    words = words_of(unicodedata.normalize("NFC", text))
    assert words == words_of(unicodedata.normalize("NFD", text))
    assert " ".join(words).split() == words


def test_terms_are_stems_or_runs_of_characters():
    assert terms_of(words_of("running 北京"), "xx") == ["xx:run", "xx:北", "xx:北京", "xx:京"]


@pytest.mark.parametrize(
    ("declared", "text", "language"),
    [
        ("de", "the text does not matter", "de"),
        ("nb", "", "no"),
        ("ja", "", "xx"),
        ("", "Die Häuser sind nicht mit dem Auto zu erreichen", "de"),
        ("en", "Die Häuser sind nicht mit dem Auto zu erreichen", "de"),
        ("en", "Die Hard, La La Land, Das Boot", "en"),
        ("", "Les chevaux sont dans le pré", "fr"),
        ("", "Книги лежат на столе", "ru"),
        ("", "kettle", "en"),
    ],
)
def test_language(declared, text, language):
    assert language_of(declared, words_of(text)) == language


@given(st.text("aZ9_ +#.\n") | st.text(st.characters(max_codepoint=127)) | st.just("a" * 130))
def test_the_shortcut_for_ascii_splits_like_the_full_rule(text):
    assert words_of(text) == WORD.findall(text.lower())


@given(st.text("aZ9_ +#.é語\n") | st.text(st.characters(max_codepoint=127)) | st.just("a" * 130))
def test_words_are_located_as_by_the_full_rule(text):
    words, edges = located_words(text, 5)
    matches = list(WORD.finditer(text))
    assert edges[: 2 * len(words)] == [5 + edge for match in matches for edge in match.span()]
    assert words == ["".join(words_of(match[0])) for match in matches]
