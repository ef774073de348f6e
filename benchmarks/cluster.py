"""An import that loses one of two OpenSearch nodes, beside one into tantivy.

Usage: python -m benchmarks.cluster DATA

It fails unless every page is found, search quality is within 0.02 of tantivy's, and a page that was
forgotten while the node was away is off both nodes' disks once it is back.
"""

import json
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from backtrail.capture.importers.service import Importer
from backtrail.errors import BacktrailError
from backtrail.forget.service import Forgetting
from backtrail.page.urls import page_key
from backtrail.page.words import words_of
from backtrail.search.engine import SearchEngine
from backtrail.search.service import Searcher
from backtrail.store.selection import Selection
from benchmarks.measuring import run_on_data
from tests.support import opensearch
from tests.support.exchanges import page
from tests.support.service import browse, eventually, make_home, opened

MARKER = "qzxmarkerjv"
SECRET = "https://forgotten.test/"


def count_found(backtrail):
    """How many pages are found by a phrase of their own, and how many have text."""
    found = []
    for visit in backtrail.archive.catalog.visits(
        backtrail.archive.database.column("SELECT id FROM visits")
    ):
        rendition = backtrail.archive.versions.rendition_of(visit.id)
        texts = rendition.texts if rendition else []
        if visit.url != SECRET and (words := words_of(max(texts, key=len, default=""))[:6]):
            found.append(
                visit.id in backtrail.get(SearchEngine).visits_with_words(f'"{" ".join(words)}"')
            )
    return sum(found), len(found)


def report(name, backtrail, seconds, queries):
    found, pages = count_found(backtrail)
    ranks, times = [], []
    for query in queries:
        start = time.perf_counter()
        urls = [
            page_key(result.url) for result in backtrail.get(Searcher).find(query["query"]).results
        ]
        times.append(time.perf_counter() - start)
        wanted = page_key(query["url"])
        ranks.append(1 / (urls.index(wanted) + 1) if wanted in urls else 0)
    quality = statistics.mean(ranks)
    print(
        f"{name:<11} import {seconds:.0f} s, {found} of {pages} pages found, MRR@10 {quality:.3f}, "
        f"median search {statistics.median(times) * 1000:.0f} ms",
        flush=True,
    )
    return found, pages, quality


def timed_import(backtrail, path):
    start = time.perf_counter()
    backtrail.get(Importer).import_files([path])
    return time.perf_counter() - start


def import_losing(backtrail, path, kept, lost, pages):
    """Kills a node once a third of the pages are on the cluster."""
    [alias] = opensearch.aliases(backtrail.home.path)

    def indexed():
        return opensearch.ask("GET", f"/{alias}/_count", url=kept.url)["count"]

    with ThreadPoolExecutor() as pool:
        importing = pool.submit(timed_import, backtrail, path)
        while indexed() < pages / 3 and not importing.done():
            time.sleep(0.5)
        lost.kill()
        print(f"Killed a node with {indexed()} pages on the cluster.", flush=True)
        assert not importing.done(), "The import ended before the node was lost."
        return importing.result()


def forgets_on_both(backtrail, nodes):
    def nodes_with_text():
        return sum(bool(opensearch.files_with(node.data, MARKER)) for node in nodes)

    before = nodes_with_text()
    with suppress(BacktrailError):  # it says that a node is away
        backtrail.get(Forgetting).forget(
            backtrail.get(Forgetting).preview(Selection(url=SECRET)).token
        )
    was_pending = backtrail.get(SearchEngine).count_erasing()
    nodes[1].start()
    eventually(lambda: not backtrail.get(SearchEngine).count_erasing(), seconds=600)
    after = nodes_with_text()
    print(f"A page forgotten while the node was away was on {before} disks, and is on {after}.")
    return (before, was_pending, after) == (2, 1, 0)


def measure(data, folder):
    path = data / "web.warc.gz"
    lines = (data / "web.queries.jsonl").read_text("utf-8-sig").split("\n")
    queries = [json.loads(line) for line in lines if line.strip()]
    with opened(make_home(folder / "tantivy")) as backtrail:
        browse(backtrail, page(SECRET, MARKER))
        _, pages, expected = report("tantivy", backtrail, timed_import(backtrail, path), queries)
    with opensearch.cluster(2) as nodes:
        home = make_home(folder / "opensearch", opensearch=[node.url for node in nodes])
        with opened(home) as backtrail:
            browse(backtrail, page(SECRET, MARKER))
            opensearch.ask("GET", "/_cluster/health?wait_for_status=green", url=nodes[0].url)
            seconds = import_losing(backtrail, path, *nodes, pages)
            found, _, quality = report("OpenSearch", backtrail, seconds, queries)
            is_forgotten = forgets_on_both(backtrail, nodes)
    return found == pages and abs(quality - expected) <= 0.02 and is_forgotten


if __name__ == "__main__":
    sys.exit(0 if run_on_data(measure, __doc__) else "A target was missed.")
