from collections import Counter

from hypothesis import example, given
from hypothesis import strategies as st

from backtrail.search.layouts import Layouts, pack
from backtrail.search.sections import Kind, Section

# More than one byte can tell apart.
TERMS = [f"en:term{number}" for number in range(600)]
sections = st.lists(st.sampled_from(TERMS), min_size=1, max_size=30) | st.just(TERMS)


def layout_of(piece):
    sections = {
        bytes([key]): Section(Kind.TEXT, 10, 1, 0, terms, terms) for key, terms in enumerate(piece)
    }
    return pack(sections, Counter(term for terms in piece for term in terms))


@given(
    st.lists(st.lists(sections, max_size=4), min_size=1, max_size=4),
    st.lists(st.sampled_from([*TERMS, "en:absent"]), min_size=1, unique=True),
)
@example([[], [TERMS, TERMS[::2]]], TERMS)
def test_every_occurrence_of_a_term_is_found_and_nothing_else(pieces, wanted):
    layouts = Layouts([layout_of(piece) for piece in pieces])
    in_order = [term for piece in pieces for section in piece for term in section]
    found = zip(*(column.tolist() for column in layouts.find(wanted)), strict=True)
    assert [(position, wanted[which]) for position, which in found] == [
        (position, term) for position, term in enumerate(in_order) if term in wanted
    ]
    assert layouts.section_counts == [len(piece) for piece in pieces]
    assert layouts.sections["length"].tolist() == [len(s) for piece in pieces for s in piece]
