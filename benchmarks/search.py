"""Search quality beside its baselines: python -m benchmarks.search DATA [SET...]

The measure is the mean reciprocal rank of the labelled page in the top 10.
"""

import argparse
import json
import sqlite3
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np

from backtrail.errors import BacktrailError
from backtrail.page.parse import parse_page
from backtrail.page.urls import page_key
from backtrail.page.vips import segment_layout
from backtrail.replay.renderer import Renderer
from backtrail.search import model
from backtrail.search.documents import prepare
from backtrail.search.engine import SearchEngine
from backtrail.search.meaning import Embedded
from backtrail.search.vectors import quantise
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_body
from backtrail.store.derived import open_derived
from backtrail.store.entries import Visit
from backtrail.store.renditions import Renditions
from backtrail.store.schema import CATALOG
from backtrail.store.versions import version_id
from benchmarks import search_baselines as baselines
from benchmarks.measuring import exchanges

KEY = b"benchmark"


def read_pages(path):
    pages = []
    for number, exchange in enumerate(exchanges(path)):
        url, content_type = exchange.url, exchange.response_headers.get("content-type")
        visit = Visit(f"{number:032x}", url, page_key(url), exchange.time, exchange.source)
        try:
            pages.append((visit, parse_page(url, content_type, decoded_body(exchange))))
        except BacktrailError as error:
            print(f"  left out: {error}")
    return pages


def index(pages, folder):
    renditions = Renditions(open_derived(folder / "renditions.sqlite", CATALOG))
    versions = [version_id(visit.page, *baselines.blocks(page)) for visit, page in pages]
    for version, (_, rendition) in zip(versions, pages, strict=True):
        renditions.put(version, rendition)
    engine = SearchEngine(folder / "search", renditions)
    start = time.process_time()
    for version, (visit, rendition) in zip(versions, pages, strict=True):
        engine.put(visit, version, prepare(visit.url, rendition))
    engine.commit()
    cost = (time.process_time() - start) / len(pages) * 1000
    size = sum(path.stat().st_size for path in (folder / "search").rglob("*") if path.is_file())
    print(f"  {len(pages)} pages, indexed in {cost:.1f} ms of CPU each, into {size / 1e6:.0f} MB")
    return engine


def embed(engine, cache_path):
    model.download()
    sentences = model.SentenceModel()
    with closing(sqlite3.connect(cache_path, isolation_level=None)) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB)")

        def vector_of(text):
            row = cache.execute("SELECT vector FROM vectors WHERE text = ?", [text]).fetchone()
            if row is None:
                row = [sentences.embed([text]).tobytes()]
                cache.execute("INSERT OR IGNORE INTO vectors VALUES (?, ?)", [text, *row])
            return np.frombuffer(row[0], np.float32)

        while batch := engine.unembedded(100):
            vectors = [quantise(np.array([*map(vector_of, each.texts)])) for each in batch]
            engine.store_vectors(
                Embedded(each.number, each.version, stored)
                for each, stored in zip(batch, vectors, strict=True)
            )


def report(name, search, queries):
    ranks, times = defaultdict(list), []
    for query in queries:
        start = time.process_time()
        found = search(query["query"])
        times.append(time.process_time() - start)
        wanted = page_key(query["url"])
        ranks[query.get("kind")].append(1 / (found.index(wanted) + 1) if wanted in found else 0)
    mean = statistics.mean(rank for kind in ranks.values() for rank in kind)
    kinds = " ".join(f"{kind} {statistics.mean(own):.2f}" for kind, own in ranks.items() if kind)
    print(
        f"  {name:<24} {mean:.3f}  {statistics.median(times) * 1000:5.1f} ms  {kinds}", flush=True
    )


def searching(engine):
    return lambda query: [page_key(result.url) for result in engine.search(query).results]


def compare_segmentations(parsed, segmented, queries):
    for name, pages, cut in (
        ("whole page", parsed, baselines.whole_page),
        ("DomPS", parsed, baselines.paragraphs),
        ("FixedPS", parsed, baselines.fixed_windows),
        ("VIPS", segmented, baselines.blocks),
        ("CombPS", segmented, baselines.windows_of_blocks),
    ):
        report(name, baselines.Bm25(pages, cut, stemmed=True).any_word, queries)


def render(path, pages, folder):
    """Those of `pages` that render, as parsed and as rendered."""
    archive, urls = Archive(folder, KEY, writable=True), {visit.url for visit, _ in pages}
    for exchange in exchanges(path):
        if exchange.url in urls:
            archive.add(exchange)
    parsed, rendered = [], []
    with closing(archive), Renderer(archive) as renderer:
        for visit, rendition in pages:
            try:
                layout = renderer.render(archive.catalog.nearest_visit(visit.url, None)).layout
            except BacktrailError as error:
                print(f"  left out: {error}")
            else:
                parsed.append((visit, rendition))
                rendered.append((visit, segment_layout(layout, rendition)))
    return parsed, rendered


def check_front_pages(engine, pages):
    lines = [line for _, page in pages for line in baselines.paragraphs(page)[::100]]
    queries = ["", *(" ".join(line.split()[:3]) for line in lines)]
    listings = [[page_key(r.url) for r in engine.search(q, limit=50).results] for q in queries]
    twice = sum(len(set(listing)) < len(listing) for listing in listings)
    print(f"  {twice} of {len(queries)} searches list one of {len(listings[0])} front pages twice")


def measure(name, options, folder):
    path = options.data / f"{name}.warc.gz"
    pages = read_pages(path)
    with closing(index(pages, folder)) as engine:
        if name == "news" and not options.queries:
            check_front_pages(engine, pages)
            return
        lines = (options.queries or options.data / f"{name}.queries.jsonl").read_text("utf-8-sig")
        queries = [json.loads(line) for line in lines.split("\n") if line.strip()]
        report("WASP", baselines.Bm25(pages, baselines.whole_page, stemmed=False).wasp, queries)
        whole = baselines.Bm25(pages, baselines.whole_page, stemmed=name != "languages")
        report("page BM25", whole.any_word, queries)
        report("Backtrail, words", searching(engine), queries)
        if name == "web" and not options.words_only:
            embed(engine, options.vectors or ":memory:")
            report("Backtrail, with meaning", searching(engine), queries)
    if name == "web":
        print("  BM25 of the best part; nothing rendered, so DOM blocks stand in for VIPS's:")
        compare_segmentations(pages, pages, queries)
    if options.render:
        chosen = {page_key(query["url"]) for query in queries}
        chosen.update(*(whole.any_word(query["query"])[: options.render] for query in queries))
        parsed, rendered = render(path, [p for p in pages if p[0].page in chosen], folder / "home")
        print(f"  The same among {len(parsed)} pages, all rendered:")
        compare_segmentations(parsed, rendered, queries)
        for kind, own in (("parsed", parsed), ("rendered", rendered)):
            with closing(index(own, folder / kind)) as engine:
                report(f"Backtrail, {kind}", searching(engine), queries)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=["web", "docs", "languages", "news"])
    parser.add_argument("--queries", type=Path, help="other {query, url} lines for the set")
    parser.add_argument("--words-only", action="store_true", help="skip embedding, which is slow")
    parser.add_argument("--vectors", type=Path, help="a file that keeps embeddings between runs")
    parser.add_argument(
        "--render", type=int, metavar="N", help="render each query's page and BM25's top N"
    )
    options = parser.parse_args()
    for name in options.sets:
        print(name, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            measure(name, options, Path(folder))


if __name__ == "__main__":
    main()
