import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.page.outline import runs_of
from backtrail.page.parsed import ParsedPage, text_of
from backtrail.trails.method.expansion import expand_link_text, related_runs
from backtrail.trails.method.terms import bag_of, cosine
from backtrail.trails.method.units import PageUnits


def units_of(html):
    return PageUnits(ParsedPage("https://site.test/", html))


def texts(runs):
    return [run.text for run in runs]


def test_units_that_pass_the_threshold_are_added():
    page = units_of("<p>heat pump noise<p>heat pumps<p>heat wave in summer<p>" + "football " * 9)
    assert (
        expand_link_text("heat pump", page, "en", 0.65).text
        == "heat pump\nheat pump noise\nheat pumps"
    )
    assert "heat wave" in expand_link_text("heat pump", page, "en", 0.4).text


def test_a_parent_can_pass_where_none_of_its_leaves_does():
    page = units_of(
        "<div><p>heat<p>pump<p>noise</div><p>football results, cricket scores and tables"
    )
    found = related_runs(page, "heat pump noise", "en", 0.65)
    assert texts(found) == ["heat", "pump", "noise"]
    assert list(found.values()) == pytest.approx([1, 1, 1])


def test_no_text_counts_twice():
    page = units_of("<div><div><p>quiet heat pump<p>heat pump sizes<p>heat pump sizes</div></div>")
    assert (
        expand_link_text("quiet heat pump", page, "en", 0.65).text
        == "quiet heat pump\nheat pump sizes"
    )


_WORDS = st.lists(st.sampled_from(["heat", "pump", "fan", "the", "coil"]), max_size=5).map(" ".join)
_TREES = st.recursive(
    _WORDS, lambda inner: st.lists(inner).map(lambda c: f"<div>{' '.join(c)}</div>")
)


@given(_TREES, _WORDS)
def test_agrees_with_comparing_every_unit_afresh(html, link_text):
    page = units_of(html)
    units = [page.root]
    for unit in units:
        units += unit.children
    passing = [
        u for u in units if cosine(bag_of(text_of(u), "en"), bag_of(link_text, "en")) > 0.6543
    ]
    assert set(related_runs(page, link_text, "en", 0.6543)) == set(runs_of(passing))
