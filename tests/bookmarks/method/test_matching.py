import re
from dataclasses import replace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from backtrail.bookmarks.method.learning import learn
from backtrail.bookmarks.method.matching import Concept, find
from backtrail.bookmarks.method.page_features import PageFeatures
from backtrail.bookmarks.method.tree import Tree, selector_of
from backtrail.page.parsed import ParsedPage
from tests.support.newspapers import ESSAY, SECTIONS, classic, flat, generated, links, links_within

HOME, AWAY = "https://courier.example", "https://gazette.test"
HEADLINES, MENU = ".top-stories", "nav"
MOST_READ, SPORT = ".weather + .box", "main > :nth-child(4)"


def features(html, site=HOME):
    return PageFeatures(Tree(ParsedPage(f"{site}/", html)))


def clicked(html, selector, site=HOME):
    """An example as the picker makes it, with no selector to lean on."""
    page = features(html, site)
    return learn(page, page.tree.select(selector))


def found(concept, html, site=HOME, rivals=()):
    page = features(html, site)
    match = find(concept, page, rivals)
    return match and links_within(page.tree, match.nodes)


def text_found(concept, html):
    page = features(html)
    match = find(concept, page)
    return match and " ".join(leaf.text for leaf in page.tree.leaves(match.nodes))


def taught(selector):
    return Concept([clicked(classic(0), selector)])


@pytest.mark.parametrize(
    ("design", "site"), [(classic, HOME), (generated, HOME), (generated, AWAY), (flat, AWAY)]
)
def test_parts_are_found_on_another_day_after_a_redesign_and_on_other_sites(design, site):
    html = design(1)
    assert found(taught(HEADLINES), html, site) == links(site, 1, "top", 5)
    assert found(taught(SPORT), html, site) == links(site, 1, "Sport", 3)
    assert found(taught(MENU), html, site) == [f"{site}/{name.lower()}/" for name in SECTIONS]
    popular = None if design is flat else links(site, 1, "popular", 4)
    assert found(taught(MOST_READ), html, site) == popular


@pytest.mark.parametrize("site", [HOME, AWAY])
@pytest.mark.parametrize("design", [classic, generated])
def test_a_part_that_has_gone_is_not_replaced_by_its_lookalike(design, site):
    assert found(taught(MOST_READ), design(1, most_read=False), site) is None


def test_what_moves_up_is_not_taken_for_a_part_that_has_gone():
    without_top = re.sub("<section class=top-stories>.*?</section>", "", classic(1))
    assert found(taught(HEADLINES), without_top) is None
    assert found(taught(SPORT), classic(1).replace("Sport", "Travel")) is None


def test_a_selector_that_now_names_another_part_is_overruled():
    page = features(classic(0))
    concept = Concept([learn(page, page.tree.select(MOST_READ), MOST_READ)])
    assert found(concept, classic(1, most_read=False)) is None


@pytest.mark.parametrize("selector", [HEADLINES, MENU, MOST_READ, SPORT, ".weather", "footer"])
@pytest.mark.parametrize("html", [ESSAY, "", "<p>Please turn on <a href=/js>JavaScript</a>.</p>"])
@pytest.mark.parametrize("site", [HOME, AWAY])
def test_nothing_is_found_on_a_page_of_another_kind(selector, html, site):
    assert find(taught(selector), features(html, site)) is None


def test_parts_without_links_are_found():
    assert text_found(taught(".weather"), classic(4)) == "Weather 15°C Cloudy, wind 7 km/h"
    assert text_found(taught(".weather b"), classic(4)) == "15°C"


def test_a_part_under_a_new_title_is_only_a_guess():
    page = features(classic(1).replace("Weather", "Outlook"))
    match = find(taught(".weather"), page)
    assert match.nodes == page.tree.select(".weather")
    assert match.confidence <= 0.5


def test_a_run_of_siblings_is_found_in_a_page_without_wrappers():
    concept = Concept([clicked(flat(0), "#content > :nth-child(n+14):nth-child(-n+17)")])
    assert found(concept, flat(1)) == links(HOME, 1, "Sport", 3)


def test_what_the_example_skipped_is_skipped_again():
    def with_advert(day):
        advert = "</article><div class=promotion><a href=/offer>Half price this week</a></div>"
        return classic(day).replace("</article>", advert, 1)

    concept = Concept([clicked(with_advert(0), ".top-stories article")])
    assert found(concept, with_advert(1)) == links(HOME, 1, "top", 5)


def test_a_match_called_wrong_is_not_made_again():
    mistake = clicked(generated(1), ".css-4aa6", AWAY)
    concept = Concept(taught(HEADLINES).examples, [mistake])
    assert not set(found(concept, generated(2), AWAY) or ()) & set(links(AWAY, 2, "top", 5))
    assert found(concept, classic(2)) == links(HOME, 2, "top", 5)


def test_a_part_that_is_clearly_a_rivals_goes_to_it():
    only_sport = re.sub("<section[^>]*>(?!<h2>Sport).*?</section>", "", classic(1))
    headlines, sport = Concept([clicked(generated(0), ".css-4aa6", AWAY)]), taught(SPORT)
    headlines = Concept([replace(headlines.examples[0], other_titles=[])])
    stories = links(HOME, 1, "Sport", 3)
    assert found(headlines, only_sport) == stories
    assert found(headlines, only_sport, rivals=[sport]) != stories
    assert found(sport, only_sport, rivals=[headlines]) == stories


def test_candidates_grow_linearly_with_a_list():
    def count(length):
        items = (f"<dt class=k{i % 5}>Term<dd><a href=/{i}>Story {i}</a>" for i in range(length))
        return len(features(f"<dl>{''.join(items)}</dl>").candidates().starts)

    assert count(800) < 4.2 * count(200)


def test_a_list_is_found_whole_however_it_has_grown():
    def listing(length):
        items = "".join(f"<li><a href=/story/{i}>Story {i}</a> by someone" for i in range(length))
        return f"<nav><a href=/>Home</a><a href=/about>About</a></nav><ul>{items}</ul><p>The end"

    assert len(found(Concept([clicked(listing(10), "ul")]), listing(2000))) == 2000


_PIECES = "<div> </div> <ul> <li> <h2> </h2> <a_href=/x> <a_href=/y> </a> <img> <td> word 12 <b>"


@given(st.lists(st.sampled_from(_PIECES.split()), max_size=40), st.integers(0, 99))
def test_any_node_of_any_page_can_be_an_example(pieces, number):
    page = features(" ".join(pieces).replace("_", " "))
    assume(not page.tree.is_blank)
    nodes = page.tree.select(selector_of([page.tree.nodes[number % len(page.tree.nodes)]]))
    match = find(Concept([learn(page, nodes)]), page)
    assert match is None or (match.nodes and 0 < match.confidence <= 1.0001)
