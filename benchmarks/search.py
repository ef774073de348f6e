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
from backtrail.page.urls import host_of, page_key, site_of
from backtrail.page.vips import segment_layout
from backtrail.replay.renderer import Renderer
from backtrail.search import models
from backtrail.search.documents import prepare
from backtrail.search.engine import SearchEngine
from backtrail.search.meaning import Embedded
from backtrail.search.months import month_of, month_range
from backtrail.search.searching import Request
from backtrail.search.vectors import quantise
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_body
from backtrail.store.derived import DerivedStore
from backtrail.store.entries import Visit
from backtrail.store.renditions import Renditions
from backtrail.store.schema import CATALOG
from backtrail.store.sql import from_micros, to_micros
from backtrail.store.versions import version_id
from benchmarks import search_baselines as baselines
from benchmarks.measuring import exchanges, spread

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
    renditions = Renditions(DerivedStore(folder / "renditions.sqlite", CATALOG))
    versions = [version_id(visit.page, *baselines.blocks(page)) for visit, page in pages]
    for version, (_, rendition) in zip(versions, pages, strict=True):
        renditions.put_all({version: rendition})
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
    with closing(sqlite3.connect(cache_path or ":memory:", isolation_level=None)) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS embedded (key TEXT PRIMARY KEY, vector BLOB)")

        def vector_of(model, text):
            key = f"{model.name} {text}"
            row = cache.execute("SELECT vector FROM embedded WHERE key = ?", [key]).fetchone()
            if row is None:
                model.download()
                row = [model.embed([text]).tobytes()]
                cache.execute("INSERT INTO embedded VALUES (?, ?)", [key, *row])
            return np.frombuffer(row[0], np.float32)

        def embedded(each):
            vectors = [vector_of(each.model, text) for text in each.texts]
            return Embedded(each.version, each.model, quantise(np.array(vectors)))

        while batch := engine.unembedded(100):
            engine.store_vectors(map(embedded, batch))


def report(name, search, queries):
    ranks, times, waits = defaultdict(list), [], []
    for query in queries:
        start, began = time.process_time(), time.perf_counter()
        found = search(query["query"])
        times.append(time.process_time() - start)
        waits.append((time.perf_counter() - began) * 1000)
        wanted = page_key(query["url"])
        ranks[query.get("kind")].append(1 / (found.index(wanted) + 1) if wanted in found else 0)
    mean = statistics.mean(rank for kind in ranks.values() for rank in kind)
    kinds = " ".join(f"{kind} {statistics.mean(own):.2f}" for kind, own in ranks.items() if kind)
    cost = f"{statistics.median(times) * 1000:5.1f} ms of CPU ({spread(waits)} by the clock)"
    print(f"  {name:<24} {mean:.3f}  {cost}  {kinds}", flush=True)


def searching(engine, **options):
    request = Request(**options)
    return lambda query: [page_key(each.url) for each in engine.search(query, request).results]


def report_off_topic(engine):
    queries = Path(__file__).with_name("search_off_topic.txt").read_text().splitlines()
    listed = sum(bool(engine.search(query).total) for query in queries)
    print(f"  {listed} of {len(queries)} off-topic queries list pages", flush=True)


def check_narrowing(engine, queries):
    """Narrow each search to the site, and to the month, of each of its first five results."""
    searches = lost = miscounted = 0
    for query in (each["query"] for each in queries):
        found = engine.search(query, Request(limit=5, with_counts=True))
        for result in found.results:
            site, month = site_of(host_of(result.url)), month_of(to_micros(result.visited))
            since, until = map(from_micros, month_range(month))
            for count, options in (
                (dict(found.sites).get(site), {"site": site}),
                (dict(found.months)[month], {"since": since, "until": until}),
            ):
                narrow = engine.search(query, Request(**options))
                searches += 1
                lost += result.url not in [each.url for each in narrow.results]
                miscounted += count not in (None, narrow.total)
    print(f"  of {searches} narrowed searches, {lost} lose the result and {miscounted} miscount")


def across_languages(pages, queries, options, folder):
    """The English questions, against the same articles in one other language."""
    english = [query for query in queries if query["kind"] == "en"]
    for language in ("de", "es", "zh"):
        asked = [
            {"query": each["query"], "url": each["url"].replace("//en.", f"//{language}.")}
            for each in english
        ]
        wanted = {page_key(each["url"]) for each in queries if each["kind"] == language}
        own = [page for page in pages if page[0].page in wanted]
        with closing(index(own, folder / language)) as engine:
            report(f"English on {language}, words", searching(engine), asked)
            embed(engine, options.vectors)
            report(f"English on {language}, meaning", searching(engine), asked)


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
    listings = [
        [page_key(r.url) for r in engine.search(q, Request(limit=50)).results] for q in queries
    ]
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
        if name == "web":
            report_off_topic(engine)
            check_narrowing(engine, queries)
        if name == "web" and not options.words_only:
            embed(engine, options.vectors)
            models.RERANKER.download()
            report("Backtrail, with meaning", searching(engine, rerank=False), queries)
            report("Backtrail, reranked", searching(engine), queries)
            report_off_topic(engine)
    if name == "languages" and not options.words_only:
        across_languages(pages, queries, options, folder)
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
