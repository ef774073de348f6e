from hypothesis import given
from hypothesis import strategies as st

from backtrail.page.quotes import PageText, TextQuote, folded

TEXT = "The pump is quiet by day.\nThe owner’s “new”  pump is quiet at night, in the Straße too."


def found(quote, text=TEXT):
    match = PageText(text).find(quote)
    return match and (text[match.start : match.end], match.is_changed)


def test_spacing_case_and_quotation_marks_do_not_matter():
    assert found(TextQuote('day. the owner\'s "new" pump')) == (
        "day.\nThe owner’s “new”  pump",
        False,
    )
    assert found(TextQuote("STRASSE")) == ("Straße", False)


def test_the_surroundings_choose_among_repetitions():
    text = PageText(TEXT)
    assert text.find(TextQuote("is quiet")).start == TEXT.index("is quiet")
    assert text.find(TextQuote("is quiet", suffix=" at night")).start == TEXT.rindex("is quiet")
    assert text.find(TextQuote("is quiet", "“new” pump ")).start == TEXT.rindex("is quiet")


def test_an_edited_passage_is_changed_and_an_unrelated_one_is_gone():
    assert found(TextQuote("pump is noisy at night, in the Straße")) == (
        "pump is quiet at night, in the Straße",
        True,
    )
    assert found(TextQuote("Bees swarm in May and settle on a branch")) is None
    assert found(TextQuote("pump is loud")) is None
    assert found(TextQuote("The pump is quiet by day, they say"), "The") is None


def test_a_long_passage_is_found_by_its_ends():
    long = " ".join(f"w{number * 7919 % 1009}" for number in range(300))
    edited = long.replace(long[600:640], "something else entirely")
    assert found(TextQuote(long), f"Before. {edited} After.") == (edited, True)


@given(st.text("ab ßé’\nİ日", min_size=1, max_size=60), st.data())
def test_any_part_of_a_text_is_found_in_it(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    exact = text[start : data.draw(st.integers(start + 1, len(text)))]
    result = found(TextQuote(exact), text)
    if folded(exact):
        assert folded(exact) in folded(result[0]) and not result[1]
    else:
        assert result is None


def test_a_changed_passage_does_not_spill_into_the_next():
    passage = "Silver spreads the heat evenly over the pan."
    for text in (f"It is so.\n{passage}\nNothing more.", passage):
        assert found(TextQuote(passage.replace("Silver", "Copper")), text)[0].endswith("the pan.")
