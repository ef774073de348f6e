"""How well a trail's text tells its need, and how pure template clusters are.

python -m benchmarks.trails DATA [needs] [templates]
"""

import json
import sys
import time
from collections import Counter, defaultdict
from contextlib import closing, contextmanager
from itertools import pairwise
from math import comb
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.preprocessing import normalize

from backtrail.app.features import open_home
from backtrail.capture.importers.service import Importer
from backtrail.errors import LimitError
from backtrail.page.parsed import ParsedPage, text_of
from backtrail.page.urls import host_of, page_key, site_of
from backtrail.store.bodies import decoded_text
from backtrail.store.config import Config
from backtrail.store.derived import DerivedStore
from backtrail.store.digests import short_hash
from backtrail.store.home import Home
from backtrail.trails.method.expansion import expand_link_text, related_runs
from backtrail.trails.method.link_analysis import compare_blocks, link_block
from backtrail.trails.method.tag_trees import tag_tree_of
from backtrail.trails.method.templates import Relations, Templates
from backtrail.trails.method.units import PageUnits
from backtrail.trails.schema import STEPS
from backtrail.trails.service import Trails
from benchmarks.measuring import exchanges

BASELINE = "whole pages"
THRESHOLD = Config().trail_threshold


def pages_in(path):
    for exchange in exchanges(path):
        if "html" in exchange.media_type:
            try:
                yield exchange, PageUnits(ParsedPage(exchange.url, decoded_text(exchange)))
            except LimitError:
                continue


@contextmanager
def bare_database():
    """For clusters and counts without an archive around them."""
    with (
        TemporaryDirectory() as folder,
        closing(DerivedStore(Path(folder, "db"), STEPS)) as database,
    ):
        database.execute("PRAGMA foreign_keys = OFF")
        yield database


def papers_methods(path):
    """For each method and day, pieces of text with their weights."""
    found = defaultdict(lambda: defaultdict(list))
    days = defaultdict(list)
    for exchange, page in pages_in(path):
        days[exchange.time.date().isoformat()].append((str(exchange.time), page))
    with bare_database() as database:
        templates, relations = Templates(database), Relations(database)
        for day, visits in days.items():
            found[BASELINE][day] = [(text_of(page.root), 1) for _, page in visits]
            for (left_id, left), (reached_id, reached) in pairwise(visits):
                link = next(iter(left.links_to([page_key(reached.url)])), None)
                parts = (link.anchor, reached.title, text_of(link.unit)) if link else ()
                link_text = "\n".join(parts) or reached.title
                expanded = expand_link_text(link_text, left, left.language, THRESHOLD)
                alike = related_runs(reached, expanded.text, left.language, THRESHOLD)
                clusters = (
                    templates.place(left_id, tag_tree_of(left.root)),
                    templates.place(reached_id, tag_tree_of(reached.root)),
                )
                block = link_block(left, link)
                relations.count(reached_id, clusters, block, compare_blocks(reached, alike))
                shares = relations.reliabilities(reached_id)
                found["anchor, title, context"][day].append((link_text, 1))
                found["section 3"][day].append((expanded.text, 1))
                found["sections 3 and 4"][day] += [(expanded.text, 1)] + [
                    (run.text, cosine * shares.get(short_hash(reached.block_names[run]), 0))
                    for run, cosine in alike.items()
                ]
    return found


def backtrails_method(path):
    with TemporaryDirectory() as folder:
        Path(folder, "config.toml").write_text("meaning = false\nlayout = false\n")
        home = Home.at(Path(folder))
        with home.lock(), closing(open_home(home)) as backtrail:
            backtrail.get(Importer).import_files([path])
            return backtrail.get(Trails).find(with_text=True)


def report_needs(data):
    lines = (data / "trails.needs.jsonl").read_text("utf-8").splitlines()
    labels = [json.loads(line) for line in lines]
    methods = papers_methods(data / "trails.warc.gz")
    trails = backtrails_method(data / "trails.warc.gz")
    by_day = {trail.start.date().isoformat(): trail for trail in trails}
    methods["Backtrail"] |= {day: [(trail.need.text, 1)] for day, trail in by_day.items()}
    paths = {day: [entry.visit.url for entry in trail.entries] for day, trail in by_day.items()}
    right = sum(paths.get(label["day"]) == label["pages"] for label in labels)
    print(f"{len(trails)} trails found; {right} of {len(labels)} have exactly the right pages")

    needs = [label["need"] for label in labels]
    tfidf = TfidfVectorizer(stop_words="english").fit(needs)
    everything = [text for pieces in methods[BASELINE].values() for text, _ in pieces]
    counter = CountVectorizer(stop_words="english").fit(needs + everything)
    known = [counter.vocabulary_[term] for term in tfidf.get_feature_names_out()]
    print(f"{'':24}  MRR  against whole pages  affinity  median words")
    ranks = {}
    for method, by_day in methods.items():
        pieces = [by_day[label["day"]] or [("", 1)] for label in labels]
        counts = np.array([weighted_counts(counter, each) for each in pieces])
        scores = (counts[:, known] * tfidf.idf_) @ tfidf.transform(needs).T
        ranks[method] = 1 / (scores >= scores.diagonal()[:, None]).sum(axis=1)
        gains = ranks[method] - ranks[BASELINE]
        error = gains.std(ddof=1) / len(gains) ** 0.5
        affinity = normalize(counter.transform(needs)).multiply(normalize(counts)).sum() / len(
            needs
        )
        words = np.median([sum(len(text.split()) for text, _ in each) for each in pieces])
        print(
            f"{method:24}{ranks[method].mean():.3f}  {gains.mean():+11.3f} ± {error:.3f}"
            f"{affinity:10.3f}{words:14,.0f}"
        )


def weighted_counts(counter, pieces):
    texts, weights = zip(*pieces, strict=True)
    return np.array(weights) @ counter.transform(texts)


def report_templates(data):
    print(f"{'':6}pages  sites  clusters  purity  of pages in company  same-site pairs  ms a page")
    for name in ("web", "news"):
        clusters, seconds = defaultdict(Counter), []
        with bare_database() as database:
            templates = Templates(database)
            for number, (exchange, page) in enumerate(pages_in(data / f"{name}.warc.gz")):
                started = time.thread_time()
                cluster = templates.place(str(number), tag_tree_of(page.root))
                seconds.append(time.thread_time() - started)
                clusters[cluster][site_of(host_of(exchange.url))] += 1
        sites = sum(clusters.values(), Counter())
        shared = [cluster for cluster in clusters.values() if cluster.total() > 1]
        joined = sum(comb(count, 2) for cluster in shared for count in cluster.values())
        first, _, last = (1000 * part.mean() for part in np.array_split(seconds, 3))
        print(
            f"{name:6}{sites.total():5}{len(sites):7}{len(clusters):10}"
            f"{purity(clusters.values()):8.3f}{purity(shared):21.3f}"
            f"{joined / sum(comb(count, 2) for count in sites.values()):17.3f}"
            f"  {first:.1f} in the first third, {last:.1f} in the last"
        )


def purity(clusters):
    """The share of pages that are from their cluster's commonest site."""
    return sum(max(each.values()) for each in clusters) / sum(each.total() for each in clusters)


if __name__ == "__main__":
    reports = {"needs": report_needs, "templates": report_templates}
    for chosen in sys.argv[2:] or reports:
        reports[chosen](Path(sys.argv[1]))
