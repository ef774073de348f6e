"""A decade of browsing: python -m benchmarks.scale DATA [STEP...]

It imports 100,000 made-up pages, the first tenth apart, and then works with that archive.
"""

import argparse
import random
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from backtrail.search import models
from backtrail.search.engine import SearchEngine
from backtrail.search.meaning import Embedded
from backtrail.search.vectors import quantise
from benchmarks import made_up
from benchmarks.measuring import (
    api_client,
    await_idleness,
    cost_of,
    megabytes,
    milliseconds,
    queries,
    say,
    size_of,
    spread,
)
from tests.support.service import Service, command, make_home, opened, run

FORGETS = 9
PASSAGES = 12  # the most that a page has


def build(home, data, pages):
    topics = made_up.topics_in(data / "web.warc.gz")
    for numbers in (range(pages // 10), range(pages // 10, pages)):
        path = home.path / "made-up.warc"
        made_up.write_pages(path, topics, numbers)
        cost = cost_of(command(home, "import", path))
        path.unlink()
        say(
            f"up to {numbers.stop} pages: {cost.cpu / len(numbers) * 1000:.2f} ms of CPU and "
            f"{cost.seconds / len(numbers) * 1000:.2f} ms a page, {cost.megabytes:.0f} MB at most; "
            f"WARC {size_of(home.path / 'warc'):.0f} MB, derived {size_of(home.derived):.0f} MB"
        )
        search(home, data, numbers.stop)


def search(home, data, pages):
    """Each query is held to some stretch of the archive, from a tenth of it to nearly all."""
    chance, times = random.Random(0), []
    start = time.perf_counter()
    with Service(home) as service, api_client(service) as client:
        say(f"the service starts in {time.perf_counter() - start:.1f} s")
        await_idleness(client)
        client.get("/api/search", params={"q": "warming up"})
        for query in queries(data, "web"):
            length = chance.uniform(0.1, 0.9) * pages
            first = chance.uniform(0, pages - length)
            since, until = (made_up.START + n * made_up.INTERVAL for n in (first, first + length))
            period = {"from": f"{since:%Y-%m-%d}", "to": f"{until:%Y-%m-%d}"}
            times.append(milliseconds(client.get, "/api/search", params={"q": query, **period}))
        say(f"search with a time filter: {spread(times)}")
        say(f"timeline: {spread([milliseconds(client.get, '/timeline') for _ in range(10)])}")
        say(f"all its processes: {megabytes(service.process.pid):.0f} MB")


def meaning(home, data, pages):
    """Embedding would take hours, so the pages get random vectors. Queries get real ones."""
    models.ENGLISH.download()
    models.RERANKER.download()
    chance = np.random.default_rng(0)
    shape = (PASSAGES, models.DIMENSIONS)
    with opened(home) as backtrail:
        while batch := backtrail.get(SearchEngine).unembedded(2000):
            backtrail.get(SearchEngine).store_vectors(
                Embedded(each.version, each.model, quantise(chance.random(shape) - 0.5))
                for each in batch
            )
    search(home, data, pages)


def forget(home, _, pages):
    """Several, since now and then one has to rewrite the catalog."""
    urls = [made_up.address(number) for number in random.sample(range(pages), FORGETS)]
    with Service(home):
        times = [milliseconds(run, home, "forget", "--url", url, "--yes") for url in urls]
        say(f"forgetting a page: {spread(times)}, at most {max(times):.0f} ms")
    for path in home.derived.rglob("*.sqlite*"):
        data = path.read_bytes()
        assert not [url for url in urls if url.partition("://")[2].encode() in data], path


def main():
    steps = {step.__name__: step for step in (build, search, meaning, forget)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("steps", nargs="*", default=["build", "meaning", "forget"])
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--home", type=Path, help="keep the archive here, for later steps")
    options = parser.parse_args()
    with ExitStack() as stack:
        home = make_home(options.home or Path(stack.enter_context(tempfile.TemporaryDirectory())))
        for name in options.steps:
            steps[name](home, options.data, options.pages)


if __name__ == "__main__":
    main()
