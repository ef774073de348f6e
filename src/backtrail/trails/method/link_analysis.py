"""Reads the two pages of a followed link for the text that belongs to the reader's need."""

import re
from collections import defaultdict
from typing import NamedTuple

from backtrail.ingest.events import Attention, Click
from backtrail.page.model import Role
from backtrail.page.outline import Part, runs_of, tidy
from backtrail.page.parsed import text_of
from backtrail.page.urls import host_of, site_of
from backtrail.page.words import words_of
from backtrail.search.series import article_of, without_page_number
from backtrail.store.digests import short_hash
from backtrail.trails.method.evidence import Evidence, Passage
from backtrail.trails.method.expansion import expand_link_text, related_runs
from backtrail.trails.method.queries import typed_query
from backtrail.trails.method.sentences import anchor_context
from backtrail.trails.method.templates import Comparisons
from backtrail.trails.method.terms import Bag, bag_of, cosine
from backtrail.trails.method.topic import on_topic, topic_of
from backtrail.trails.method.units import Link, PageUnits

_TITLE_PARTS = re.compile(r"\s+[|·•–—:»-]+\s+")
_ANCHOR_LENGTH = 300
_CONTEXT_LENGTH = 4000
_TEASER_LENGTH = 600
_OWN_WORDS = 30  # characters beside its links, with which a unit is context enough
_READ_SECONDS = 5
_MAX_BLOCKS = 200
_PASSAGE_LENGTH = 3000
_LEFT_LENGTH, _REACHED_LENGTH = 20_000, 40_000  # characters kept of each page


class TitledPage(NamedTuple):
    url: str
    title: str


class LinkAnalysis(NamedTuple):
    evidence: Evidence
    link_block: int
    comparisons: Comparisons


def analyse_link(
    left: PageUnits,
    reached: PageUnits,
    links: list[Link],
    click: Click,
    attention: Attention,
    threshold: float,
) -> LinkAnalysis:
    """Find the followed link, and the passages of both pages that are on its topic."""
    language = (reached if reached.runs else left).language
    title, queries, is_next_page = _read_titles(left, reached)
    if is_next_page:  # which tells nothing of a need
        links, click = [], Click(new_tab=click.new_tab)
    link = _followed(links, click, bag_of(title, language), language)
    anchor = tidy(click.text or (link.anchor if link else ""))[:_ANCHOR_LENGTH]
    context = _context(link, links, click, anchor)
    nearby = anchor_context(anchor, context)

    expanded = expand_link_text(f"{anchor}\n{title}\n{context}", left, language, threshold)
    close = related_runs(reached, expanded.text, language, threshold).keys() | expanded.runs

    # A unit can pass with a menu or a second topic inside it, and much that belongs never passes.
    cue = bag_of("\n".join([*queries, anchor, title, nearby]), language)
    topic = topic_of(cue, reached, language)
    fits = on_topic(left, topic, language) | on_topic(reached, topic, language)
    for run in reached.content:
        if attention.on(run.text) >= _READ_SECONDS:
            fits[run] = 1.0

    def passages(page: PageUnits, length: int) -> tuple[Passage, ...]:
        return tuple(
            Passage(
                run.text[:_PASSAGE_LENGTH],
                short_hash(page.block_names[run]),
                run in close,
                attention.on(run.text) if page is reached else 0,
            )
            for run in _best(page, fits, length)
        )

    evidence = Evidence(
        language,
        queries,
        anchor,
        nearby,
        title,
        click.new_tab,
        attention.seconds,
        left=passages(left, _LEFT_LENGTH),
        reached=passages(reached, _REACHED_LENGTH),
    )
    return LinkAnalysis(evidence, link_block(left, link), compare_blocks(reached, fits))


def analyse_titles(left: TitledPage, reached: TitledPage, seconds: float | None) -> LinkAnalysis:
    """Analyse a link from the two pages' addresses and titles alone."""
    title, queries, _ = _read_titles(left, reached)
    return LinkAnalysis(Evidence("en", queries, "", "", title, False, seconds, (), ()), 0, {})


def link_block(page: PageUnits, link: Link | None) -> int:
    """The hash of the template block that holds a link; 0 if there is none."""
    runs = runs_of([link.unit]) if link else []
    return short_hash(page.block_names[runs[0]]) if runs else 0


def compare_blocks(page: PageUnits, alike: dict[Part, float]) -> Comparisons:
    """For each template block of a page, how many of its runs are in `alike`, and of how many."""
    outcomes = defaultdict(list)
    for run in page.content:
        outcomes[page.block_names[run]].append(run in alike)
    return {
        short_hash(name): (sum(found), len(found))
        for name, found in list(outcomes.items())[:_MAX_BLOCKS]
    }


def _read_titles(
    left: TitledPage | PageUnits, reached: TitledPage | PageUnits
) -> tuple[str, tuple[str, ...], bool]:
    """What the page reached is about, the queries, and whether both are parts of one article."""
    typed = typed_query(left.url, left.title), typed_query(reached.url, reached.title)
    is_next_page = article_of(left.url, left.title) == article_of(reached.url, reached.title)
    if is_next_page:  # what the two titles share is then not the site's name
        title = _without_site(reached.url, without_page_number(reached.title), "")
    else:  # a page of results is about its query, whatever it calls itself
        title = typed[1] or _without_site(reached.url, reached.title, left.title)
    return title, tuple(dict.fromkeys(filter(None, typed))), is_next_page


def _without_site(url: str, title: str, other_title: str) -> str:
    """A title without its site's name: a part that the other title has, or the domain."""
    shared = _TITLE_PARTS.split(other_title)
    domain = site_of(host_of(url))
    names = {domain.replace(".", ""), name := domain.partition(".")[0], f"the{name}"}
    parts = filter(None, _TITLE_PARTS.split(title))
    own = [part for part in parts if part not in shared and "".join(words_of(part)) not in names]
    return " - ".join(own) or title


def _followed(links: list[Link], click: Click, title: Bag, language: str) -> Link | None:
    """Pick the link that was followed: the one clicked, else the most telling in the content."""

    def likelihood(link: Link) -> tuple[bool, bool, bool, bool, float]:
        return (
            link.is_clicked,
            bool(click.text) and link.anchor == tidy(click.text),
            link.unit.role is Role.CONTENT,
            bool(link.anchor),
            cosine(bag_of(link.anchor, language), title),
        )

    return max(links, key=likelihood, default=None)


def _context(link: Link | None, links: list[Link], click: Click, anchor: str) -> str:
    """The text around a link: its unit, a headline's teaser, or in a menu just the anchor."""
    if link is None:  # a script made it, or the page came with no copy
        return tidy(click.context)[:_CONTEXT_LENGTH] if anchor in tidy(click.context) else anchor
    unit = link.unit
    if unit.role in (Role.NAVIGATION, Role.HEADER, Role.FOOTER):
        return anchor
    if unit.text and unit.size - unit.linked >= _OWN_WORDS:
        start = max(unit.text.find(anchor) - _CONTEXT_LENGTH // 2, 0)
        return unit.text[start : start + _CONTEXT_LENGTH]
    context, own_links = anchor, sum(len(each.anchor) for each in links)
    for wider in link.units:
        is_teaser = wider.size <= _TEASER_LENGTH and wider.tag != "body" and not wider.mixed
        if not is_teaser or wider.linked > own_links:
            break
        context = text_of(wider) or anchor
        if wider.size - wider.linked >= _OWN_WORDS:
            break
    return context if anchor in tidy(context) else anchor  # a link can span several units


def _best(page: PageUnits, fits: dict[Part, float], length: int) -> list[Part]:
    """The best-fitting runs within `length` characters, in reading order and each text once."""
    runs = list({run.text: run for run in page.runs if run in fits}.values())
    kept = set()
    for run in sorted(runs, key=lambda run: -fits[run]):
        if (length := length - min(run.size, _PASSAGE_LENGTH)) >= 0:
            kept.add(run)
    return [run for run in runs if run in kept]
