from datetime import UTC, datetime
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.errors import UsageError
from backtrail.store.exchange import Source

OTTERS, BADGERS, RIVERS = "www.zoo.example/animals/otters", "blog.zoo.example/b", "maps.test/rivers"


@pytest.fixture
def library(library):
    add = partial(library.add, commit=False)
    add(OTTERS, "Sea otters hold hands in the river.", title="Otters", at="2026-01-10")
    add(BADGERS, "Badgers hold the river bank.", "Hands off.", title="Digs", at="2026-02-10")
    add(RIVERS, "The river runs to the sea. 毛泽东游过长江", title="Maps", at="2026-03-10")
    library.engine.commit()
    return library


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ('"hold hands"', [OTTERS]),
        ("“HOLD hands”", [OTTERS]),
        ('"hands hold"', []),
        ('"bank hands"', []),
        ('"hold hand"', []),
        ('"to the"', [RIVERS]),
        ('"hold hands" zeppelin', [OTTERS]),
        ("river -otter", [BADGERS, RIVERS]),
        ('river -"river bank"', [OTTERS, RIVERS]),
        ("-sea", [BADGERS]),
        ("river-bank", [OTTERS, BADGERS, RIVERS]),
        ("river site:zoo.example", [OTTERS, BADGERS]),
        ("SITE:https://Blog.Zoo.example/", [BADGERS]),
        ("site: maps.test", [RIVERS]),
        ("site:zoo", [OTTERS, BADGERS]),
        ("site:oo.example", []),
        ("site:zoo.example/animals", [OTTERS]),
        ("site:maps.test site:blog.zoo.example", [BADGERS, RIVERS]),
        ("river -site:zoo.example", [RIVERS]),
        ("title:otter", [OTTERS]),
        ("title:river", []),
        ("river -title:maps", [OTTERS, BADGERS]),
        ("river after:2026-02-01 before:2026-03", [BADGERS]),
        ('after:"1 March 2026"', [RIVERS]),
        ("badgers site:", [BADGERS]),
        ('"badgers', [BADGERS]),
        ("毛泽东", [RIVERS]),
        ('"毛泽东"', [RIVERS]),
        ('"毛东泽"', []),
        ("???", []),
    ],
)
def test_operators(library, query, expected):
    assert sorted(library.find(query)) == sorted(expected)


def test_an_empty_query_lists_recent_pages(library):
    library.add(OTTERS, "Sea otters hold hands in the river.", title="Otters", at="2026-02-20")
    assert library.find("  ") == [RIVERS, OTTERS, BADGERS]
    assert library.find("", until=datetime(2026, 2, 15, tzinfo=UTC)) == [BADGERS, OTTERS]


def test_an_unreadable_time_is_ignored_aloud(library):
    results = library.search("badgers after:soon")
    assert results.total == 1
    assert "'soon'" in results.notes[0]
    with pytest.raises(UsageError, match="soon"):
        library.engine.visits_with_words("badgers after:soon")


def test_no_text_is_an_error(library):
    syntax = [
        '"',
        "-",
        " ",
        "site:",
        "title:",
        "after:",
        *("is:", "tag:", "like:", "filetype:", "3.1", "aB", "&"),
        "before:",
        "0001",
        "(",
        "*",
        "river",
        "\0",
    ]

    @given(st.lists(st.sampled_from([*syntax, "\ud800", "[", "长"]) | st.text(max_size=5)))
    def check(parts):
        assert set(library.find("".join(parts))) <= {OTTERS, BADGERS, RIVERS}

    check()
    assert library.find("badgers " * 100_000) == [BADGERS]


def test_an_empty_index_answers(new_library):
    engine = new_library().engine
    assert [engine.search(query).total for query in ("", "otter", '"a b" -c site:d')] == [0, 0, 0]


def test_filetypes(library):
    library.add("a.test/report", "The river survey", media_type="application/pdf")
    library.add("a.test/old.PDF", title="River", source=Source.HISTORY)
    assert sorted(library.find("river filetype:PDF")) == ["a.test/old.PDF", "a.test/report"]
    assert sorted(library.find("river -filetype:.pdf")) == sorted([OTTERS, BADGERS, RIVERS])
    assert library.find("filetype:json") == []
    assert "'exe'" in library.search("filetype:exe").notes[0]
