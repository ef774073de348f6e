"""Link F1 of semantic bookmarks, the share found, the digest's size, and speed.

python -m benchmarks.bookmarks DATA [speed] [savings] [accuracy] [captures]

`bookmarks.more.jsonl` adds model-labelled parts of the same pages: five more sites, and seven more
concepts. Its selectors only count elements, as those of the picker do.
"""

import json
import sys
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import combinations
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from backtrail.bookmarks.method.drift import find_after_drift
from backtrail.bookmarks.method.excerpts import cut_out, excerpt_of
from backtrail.bookmarks.method.learning import learn
from backtrail.bookmarks.method.matching import Concept, find
from backtrail.bookmarks.method.page_features import PageFeatures
from backtrail.bookmarks.method.resolution import resolve
from backtrail.bookmarks.method.tree import Tree, enclosing_span
from backtrail.page.parsed import ParsedPage
from backtrail.page.urls import resource_key
from backtrail.store.bodies import decoded_text
from benchmarks import bookmarks_paper as paper
from benchmarks.measuring import exchanges

FIRST, LATER, MUCH_LATER = "2022-02-01", "2022-06-01", "2026-03-01"


@dataclass(frozen=True, eq=False)
class Page:
    url: str
    day: str
    html: str


@dataclass(frozen=True, eq=False)
class Label:
    concept: str
    page: Page
    selector: str | None
    links: frozenset[str]


def read_pages(path):
    for exchange in exchanges(path):
        if exchange.media_type == "text/html":
            yield Page(exchange.url, f"{exchange.time:%F}", decoded_text(exchange))


def read_labels(data):
    """The data's own labels, and the further ones."""
    pages = {
        (resource_key(page.url), page.day): page
        for page in read_pages(data / "news.warc.gz")
        if page.day in (FIRST, LATER, MUCH_LATER)
    }

    def label(row):
        page, selector = pages[resource_key(row["url"]), row["at"][:10]], row["selector"]
        links = row.get("links", links_in(page, tree(page).select(selector) if selector else []))
        return Label(row["concept"], page, selector, frozenset(map(resource_key, links)))

    files = data / "news.concepts.jsonl", Path(__file__).with_name("bookmarks.more.jsonl")
    return [[label(json.loads(row)) for row in f.read_text("utf-8").splitlines()] for f in files]


def trials(labels, teachers):
    """Each test's name, examples and the label to find."""
    for label in labels:
        known = [e for e in teachers if e.concept == label.concept and e.page.day == FIRST]
        own = [e for e in known if e.selector and e.page.url == label.page.url]
        others = [e for e in known if e.selector and e.page.url != label.page.url]
        if own and label.page.day != FIRST:
            yield "four months" if label.page.day == LATER else "four years", own, label
        for pair in combinations(others, 2):
            yield "other sites", pair, label


def cut_trials(all_trials):
    """The trials of four months later again, with the part taken out, unless it has a twin."""
    for test, examples, label in all_trials:
        if test == "four months" and label.selector:
            whole = Tree(ParsedPage(label.page.url, label.page.html))
            for node in whole.select(label.selector):
                node.element.decompose()
            page = replace(label.page, html=whole.dom.html)
            if len(label.links & links_in(page, [tree(page).root])) <= len(label.links) / 2:
                yield "cut out", examples, Label(label.concept, page, None, frozenset())


@lru_cache(maxsize=64)
def tree(page):
    return Tree(ParsedPage(page.url, page.html))


@lru_cache(maxsize=64)
def features(page):
    return PageFeatures(tree(page))


@cache
def learned(label, *, typed=True):
    page = features(label.page)
    return learn(page, page.tree.select(label.selector), label.selector if typed else "")


@lru_cache(maxsize=64)
def weighted(page):
    return paper.WeightedTree(tree(page))


def links_in(page, nodes):
    return {resource_key(leaf.link) for leaf in tree(page).leaves(nodes) if leaf.link}


def by_selector(examples, page):
    return next(filter(None, (tree(page).select(each.selector) for each in examples)), [])


@cache
def papers_concept(*examples):
    labelled = [
        (
            weighted(e.page),
            weighted(e.page).nearest(enclosing_span(tree(e.page).select(e.selector))),
        )
        for e in examples
    ]
    return paper.Concept(labelled)


def by_paper(examples, page):
    span = resolve({0: papers_concept(*examples).candidates(weighted(page))}).get(0)
    return tree(page).members(span) if span else []


def by_backtrail(examples, page, *, typed=True):
    match = find(Concept([learned(each, typed=typed) for each in examples]), features(page))
    return match.nodes if match else []


def by_clicks(examples, page):
    return by_backtrail(examples, page, typed=False)


def beside_rivals(labels):
    """As when the user has bookmarked the other concepts on the examples' pages too."""

    def with_rivals(examples, page):
        rivals = defaultdict(list)
        for label in labels:
            is_other = label.selector and label.concept != examples[0].concept
            if is_other and any(label.page is each.page for each in examples):
                rivals[label.concept].append(learned(label))
        concept = Concept([*map(learned, examples)])
        match = find(concept, features(page), [*map(Concept, rivals.values())])
        return match.nodes if match else []

    return with_rivals


def f1(found, wanted):
    return 2 * len(found & wanted) / (len(found) + len(wanted)) if found or wanted else 1


def report_accuracy(name, all_trials, methods):
    print(f"\n{name}: link F1 (share of trials that return an altogether wrong part)")
    for method in methods:
        results = defaultdict(list)
        for test, examples, label in all_trials:
            found = links_in(label.page, method(examples, label.page))
            results[test].append((f1(found, label.links), bool(found) and not found & label.links))
        cells = (
            "{} {:.2f} ({:.2f}, n={})".format(test, *map(fmean, zip(*rows, strict=True)), len(rows))
            for test, rows in sorted(results.items())
        )
        print(f"  {method.__name__:13}", *cells, sep="  ", flush=True)


def report_savings(labels):
    """The paper's Table 4, without pictures, which the data lacks."""
    savings = defaultdict(list)
    for test, examples, label in trials(labels, labels):
        if test != "other sites" and (nodes := by_backtrail(examples, label.page)):
            excerpt = excerpt_of(cut_out(nodes), tree(label.page).base_url, lambda _: None)
            savings[label.concept].append(1 - len(excerpt.html.encode()) / size_of(label.page))
    print("\nSmaller than the page's HTML by")
    for concept, shares in savings.items():
        print(f"  {concept:10} {fmean(shares):.1%} on average, {min(shares):.1%} at least")


def size_of(page):
    return len(page.html.encode())


def seconds_to_find(concept, url, html):
    start = time.process_time()
    page = PageFeatures(Tree(ParsedPage(url, html)))
    if match := find(concept, page):
        excerpt_of(cut_out(match.nodes), url, lambda _: None)
    return time.process_time() - start


def report_speed(labels):
    examples = {e.page.url: e for e in labels if e.concept == "headlines" and e.page.day == FIRST}
    large = {label.page for label in labels if 0.9e6 < size_of(label.page) < 1.4e6}
    times = [seconds_to_find(Concept([learned(examples[p.url])]), p.url, p.html) for p in large]
    print(f"\nPages of about 1 MB: median {median(times):.2f} s, at most {max(times):.2f} s of CPU")

    def listing(length):
        items = (f"<li><a href=/story/{i}>Story {i}</a> by someone" for i in range(length))
        return f"<nav><a href=/>Home</a></nav><ul class=stories>{''.join(items)}</ul>"

    url = "https://list.example/"
    short = PageFeatures(Tree(ParsedPage(url, listing(20))))
    concept = Concept([learn(short, short.tree.select("ul"))])
    for length in (1_000, 4_000, 16_000):
        print(f"A list of {length:6,}: {seconds_to_find(concept, url, listing(length)):.2f} s")


class Scored(NamedTuple):
    confidence: float
    links: frozenset[str]
    features: object


def follow(example, pages):
    """What a picked example finds on each of its site's later pages: alone, and with drift."""
    picked, known = learned(example, typed=False), {}

    def find_in(page, match):
        if (key := (page, id(match))) not in known:
            found = find(Concept([match.features if match else picked]), features(page))
            links = found and frozenset(links_in(page, found.nodes))
            known[key] = found and Scored(
                found.confidence, links, learn(features(page), found.nodes)
            )
        return known[key]

    for number, page in enumerate(pages):
        alone = find_in(page, None)
        earlier = [each for each in pages[:number] if each.day > FIRST or page.day < FIRST]
        yield page, alone, alone or find_after_drift(page, earlier, find_in)


def report_captures(data, given, more):
    """Most captures have no label, so a match there may be wrong, and a part may be gone."""
    by_site = defaultdict(list)
    for page in sorted(read_pages(data / "news.warc.gz"), key=lambda page: page.day):
        by_site[resource_key(page.url)].append(page)
    wanted = {(e.concept, resource_key(e.page.url), e.page.day): e.links for e in given + more}
    found, scores = defaultdict(list), defaultdict(list)
    examples = [e for e in given + more if e.selector and e.page.day == FIRST]
    for example in sorted(examples, key=lambda example: example.page.url):
        site = resource_key(example.page.url)
        name = "news" if example in given else "further labels"
        pages = [page for page in by_site[site] if page.day != FIRST]
        for page, alone, with_drift in follow(example, pages):
            selected = by_selector([example], page)
            answers = {
                "selector": links_in(page, selected) if selected else None,
                "examples alone": alone and alone.links,
                "with drift": with_drift and with_drift.links,
            }
            for method, links in answers.items():
                found[name, method].append(links is not None)
                if (label := wanted.get((example.concept, site, page.day))) is not None:
                    scores[name, method].append(f1(links or set(), label))
    print("\nEvery other capture of an example's page: share found, and link F1 where labelled")
    for key, shares in found.items():
        labelled = f"{fmean(scores[key]):.2f} (n={len(scores[key])})"
        print(f"  {key[0]:15} {key[1]:15} {fmean(shares):.1%} (n={len(shares)})  {labelled}")


def report_labelled(given, more):
    methods = by_selector, by_paper, by_backtrail, by_clicks, beside_rivals(given)
    every = list(trials(given, given))
    report_accuracy("news", [*every, *cut_trials(every)], methods)
    # One pair of examples in ten, of the thousands that there are.
    every = list(trials(more, given + more))
    some = [trial for i, trial in enumerate(every) if trial[0] != "other sites" or i % 10 == 0]
    report_accuracy("More sites and concepts", [*some, *cut_trials(some)], methods[:3])


def main(data, chosen):
    given, more = read_labels(data)
    reports = {
        "speed": lambda: report_speed(given),
        "savings": lambda: report_savings(given),
        "accuracy": lambda: report_labelled(given, more),
        "captures": lambda: report_captures(data, given, more),
    }
    for name in chosen or reports:
        reports[name]()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
