"""Estimates the weights in bookmarks/method/matching.py.

python -m benchmarks.bookmarks_weights DATA

They maximise the expected F1 over all labels, over pages from which the part has been cut or that
never had it, and over pairs of pages from `web`. To show how they carry over, they are then
estimated three more times, each without a third of the sites, and measured on that third.
"""

import random
import sys
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy.optimize import minimize

from backtrail.bookmarks.method.matching import WEIGHTS, choose, extents
from backtrail.bookmarks.method.similarity import compare
from backtrail.bookmarks.method.tree import enclosing_span
from backtrail.page.urls import host_of, resource_key
from benchmarks.bookmarks import (
    Label,
    cut_trials,
    f1,
    features,
    learned,
    read_labels,
    read_pages,
    tree,
    trials,
)

CONTENDERS = 400
PENALTY = 0.03  # on the squares of the weights
# The labels could nearly do without these, which small pages and meaningless class names cannot.
LEAST = {
    "selector": 8,
    "names": 4,
    "title of another": 12,
    "no sign": 12,
    "more links": 1,
    "threshold": None,
}


@dataclass
class Task:
    test: str
    site: str
    similarities: np.ndarray  # a row for each span
    bounds: np.ndarray
    gains: np.ndarray  # the F1 of each span; all 0 if the part is absent

    def gain(self, weights):
        chosen = choose(self.similarities @ weights, *self.bounds)
        return self.gains[chosen[0]] if chosen else float(not self.gains.any())


def task(test, examples, label, *, typed=True):
    page = features(label.page)
    wanted = page.tree.select(label.selector) if label.selector else []
    spans = page.candidates([enclosing_span(wanted)] if wanted else [])
    similarities = compare([learned(each, typed=typed) for each in examples], page, spans)
    rows = np.column_stack([similarities[name] for name in WEIGHTS])
    scores = rows @ list(WEIGHTS.values())
    start, end = enclosing_span(wanted) if wanted else (0, 0)
    shared = np.minimum(spans.ends, end) - np.maximum(spans.starts, start)
    scores[(spans.starts == start) & (spans.ends == end)] = np.inf
    best = np.argsort(-scores)[:CONTENDERS]

    def gain(number):
        nodes = page.tree.nodes[spans.starts[number] : spans.ends[number]]
        if shared[number] <= 0:
            return 0
        if not label.links:
            return 2 * shared[number] / (len(nodes) + end - start)
        if (spans.starts[number], spans.ends[number]) == (start, end):
            return 1
        return f1({keys[node.link] for node in nodes if node.link}, label.links)

    keys = {node.link: resource_key(node.link) for node in page.tree.nodes if node.link}
    bounds = extents(page)[[spans.starts[best], spans.ends[best]]]
    gains = np.array([gain(number) for number in best])
    return Task(test, host_of(label.page.url), rows[best].astype("f4"), bounds, gains)


def news_tasks(given, more):
    for name, labels, teachers, share in (
        ("", given, given, 0.5),
        ("more: ", more, given + more, 0.05),
    ):
        for test, examples, label in trials(labels, teachers):
            if test == "other sites" and random.random() > share:
                continue
            yield task(name + test, examples, label)
            if test != "other sites" and not name:
                yield task(f"clicked: {test}", examples, label, typed=False)
            if test == "other sites" and random.random() < 0.3:
                yield task("one example", examples[:1], label)
        for test, examples, label in cut_trials(trials(labels, teachers)):
            yield task(test, examples, label)
            strangers = [e for e in given + more if e.concept == label.concept and e.selector]
            strangers = [e for e in strangers if e.page.url != label.page.url]
            if learned(examples[0]).title:
                yield task("cut out, other sites", random.sample(strangers, 2), label)


def stranger_tasks(data, labels):
    """Pages of a manual have none of the concepts."""
    pages = list(islice(read_pages(data / "docs.warc.gz"), 0, 2000, 50))
    for example in [label for label in labels if label.selector][::3]:
        yield task("strangers", [example], Label("", random.choice(pages), None, frozenset()))


def web_tasks(data):
    """On two pages of a site, an element whose class nothing else has is the same part."""
    by_host = defaultdict(list)
    for page in read_pages(data / "web.warc.gz"):
        by_host[host_of(page.url)].append(page)
    for one, other, *_ in (pages for pages in by_host.values() if len(pages) > 1):
        if len(one.html) + len(other.html) > 800_000:
            continue
        shared = sorted(single_classes(one) & single_classes(other))
        for name in random.sample(shared, min(len(shared), 1)):
            example = Label("", one, f"[class~='{name[1:]}']", frozenset())
            yield task("other pages", [example], replace(example, page=other), typed=False)


def single_classes(page):
    names, nodes = features(page).indexes["names"], tree(page).nodes
    return {
        name
        for name, (number, *others) in names.items()
        if name[0] == "." and name[1:].replace("-", "").isalpha() and not others
        if 3 < nodes[number].end - number < len(nodes) / 2
    }


def estimate(tasks):
    absent = np.zeros((1, len(WEIGHTS)), "f4")
    rows = np.concatenate([part for task in tasks for part in (task.similarities, absent)])
    # Close misses count for less than their F1, and "not found" for more than a wrong part.
    gains = np.concatenate([[*t.gains**2, 0.02 if t.gains.any() else 1] for t in tasks]) + 0.1
    sizes = np.array([len(task.gains) + 1 for task in tasks])
    firsts = np.cumsum(sizes) - sizes

    def removal(weights):
        scores = (rows @ weights.astype("f4")).astype(float)
        odds = np.exp(scores - np.repeat(np.maximum.reduceat(scores, firsts), sizes))
        total, gained = np.add.reduceat(odds, firsts), np.add.reduceat(odds * gains, firsts)
        slopes = odds / np.repeat(total, sizes) - odds * gains / np.repeat(gained, sizes)
        return (
            np.log(total / gained).sum() + PENALTY * weights @ weights,
            slopes.astype("f4") @ rows + 2 * PENALTY * weights,
        )

    bounds = [(LEAST.get(name, 0), None) for name in WEIGHTS]
    return minimize(removal, np.ones(len(WEIGHTS)), jac=True, bounds=bounds).x


def report(name, gains):
    by_test = defaultdict(list)
    for task, gain in gains:
        by_test[task.test].append(gain)
    print(name)
    for test, values in sorted(by_test.items()):
        print(f"  {test:22} {fmean(values):.2f}  n={len(values)}")


def main(data):
    random.seed(0)
    given, more = read_labels(data)
    tasks = [*news_tasks(given, more), *stranger_tasks(data, given + more), *web_tasks(data)]
    weights = estimate(tasks)
    print({name: round(float(weight), 1) for name, weight in zip(WEIGHTS, weights, strict=True)})
    report("On all sites", [(task, task.gain(weights)) for task in tasks])
    sites = list(dict.fromkeys(task.site for task in tasks))
    unseen = []
    for third in range(3):
        is_held = [task.site in sites[third::3] for task in tasks]
        weights = estimate([task for task, held in zip(tasks, is_held, strict=True) if not held])
        unseen += [(t, t.gain(weights)) for t, held in zip(tasks, is_held, strict=True) if held]
    report("On sites left out of the estimate", unseen)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
