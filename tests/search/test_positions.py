from hypothesis import example, given
from hypothesis import strategies as st

from backtrail.search.positions import Positions, pack
from backtrail.search.sections import Kind, Section

# More than one byte can tell apart.
TERMS = [f"en:term{number}" for number in range(600)]
sections = st.lists(st.sampled_from(TERMS), min_size=1, max_size=30) | st.just(TERMS)


def packed(entry):
    return pack([Section(Kind.TEXT, 10, 1, 0, terms, terms) for terms in entry])


@given(
    st.lists(st.lists(sections, max_size=4), min_size=1, max_size=4),
    st.lists(st.sampled_from([*TERMS, "en:absent"]), min_size=1, unique=True),
)
@example([[], [TERMS, TERMS[::2]]], TERMS)
def test_every_occurrence_of_a_term_is_found_and_nothing_else(entries, wanted):
    positions = Positions([packed(entry) for entry in entries])
    in_order = [term for entry in entries for section in entry for term in section]
    found = zip(*(column.tolist() for column in positions.find(wanted)), strict=True)
    assert [(position, wanted[which]) for position, which in found] == [
        (position, term) for position, term in enumerate(in_order) if term in wanted
    ]
    assert positions.section_counts == [len(entry) for entry in entries]
    assert positions.sections["length"].tolist() == [len(s) for entry in entries for s in entry]
