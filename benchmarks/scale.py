"""A decade of browsing: python -m benchmarks.scale DATA [STEP...] [--visits N...] [--homes DIR]

It builds a home of made-up visits for each size, unless `--homes` has it already, and takes the
steps on a copy. The larger one takes 18 minutes of CPU to build, and 10 GB with its copy.
"""

import argparse
import os
import random
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from backtrail.search import models
from benchmarks import made_up, scale_homes
from benchmarks.measuring import (
    api_client,
    command_cost,
    cpu_seconds,
    family,
    megabytes,
    milliseconds,
    queries,
    say,
    size_of,
    spread,
)
from tests.support.service import Service, command, eventually, make_home, run

STARTS, FORGETS, SEARCHES = 3, 9, 200
SETTLING_SECONDS = 20


def start(home, data, visits):
    """Until a search by words is answered."""
    times = []
    for _ in range(STARTS):
        began = time.perf_counter()
        with _searching(home) as (pid, ask):
            eventually(lambda: ask("water"))
            times.append((time.perf_counter() - began, cpu_seconds(pid)))
    seconds, cpu = map(statistics.median, zip(*times, strict=True))
    say(f"start, until a search is answered: {seconds:.2f} s, {cpu:.2f} s of CPU")


def search(home, data, visits):
    """Each query is held to some stretch of the archive, from a tenth of it to nearly all."""
    chance, times = random.Random(0), []
    with Service(home) as service, api_client(service) as client:
        client.get("/api/search", params={"q": "warming up"})
        for query in queries(data, "web")[:SEARCHES]:
            length = chance.uniform(0.1, 0.9) * visits
            first = chance.uniform(0, visits - length)
            since, until = (made_up.START + n * made_up.INTERVAL for n in (first, first + length))
            period = {"from": f"{since:%Y-%m-%d}", "to": f"{until:%Y-%m-%d}"}
            times.append(milliseconds(client.get, "/api/search", params={"q": query, **period}))
        say(f"search with a time filter: {spread(times)}")


def pages(home, data, visits):
    """The pages of the app that sum up the whole archive, and a change of the rules."""
    with Service(home) as service, api_client(service) as client:
        for path in ("/", "/timeline", "/storage", "/past"):
            say(f"{path}: {spread([milliseconds(client.get, path) for _ in range(10)])}")
        for rule in (["unread.example"], ["unread.example", "--action", "keep"], ["*.docx"]):
            cost = command_cost(service, "rules", "add", *rule)
            say(f"rules add {' '.join(rule)}: {_describe([cost])}")
            run(home, "rules", "remove", rule[0])


def memory(home, data, visits):
    """Idle, after searches that load the models and the vectors."""
    models.ENGLISH.download()
    models.RERANKER.download()
    with Service(make_home(home.path, meaning=True)) as service, api_client(service) as client:
        for query in queries(data, "web")[:20]:
            client.get("/api/search", params={"q": query})
        time.sleep(SETTLING_SECONDS)
        each = [round(one.memory_info().rss / 10**6) for one in family(service.process.pid)]
        say(f"idle: {megabytes(service.process.pid):.0f} MB, in processes of {each}")
    make_home(home.path)


def forget(home, data, visits):
    """The first also looks through all of the catalog, as the service does when it is idle."""
    counts = Counter(page.url for page in made_up.history(visits))
    urls = random.Random(0).sample([url for url in counts if counts[url] == 1], FORGETS + 1)
    with Service(home) as service:
        first, *others = (command_cost(service, "forget", "--url", url, "--yes") for url in urls)
    say(f"forgetting the first page: {_describe([first])}")
    say(f"forgetting a page: {_describe(others)}")
    _assert_gone(home, urls)


def forget_many(home, data, visits):
    """A start page, whose visits lie in every WARC file."""
    with Service(home) as service:
        preview = command_cost(service, "forget", "--url", made_up.START_PAGE, "--dry-run")
        cost = command_cost(service, "forget", "--url", made_up.START_PAGE, "--yes")
    say(f"previewing the start page: {_describe([preview])}")
    files = len(list(home.path.glob("warc/*")))
    say(f"forgetting {made_up.START_PAGE_VISITS} visits in {files} files: {_describe([cost])}")
    _assert_gone(home, [made_up.START_PAGE])


def sync(home, data, visits):
    os.environ["BACKTRAIL_PASSPHRASE"] = "a benchmark's passphrase"
    with tempfile.TemporaryDirectory(dir=home.path.parent) as target, Service(home) as service:
        say(f"first upload: {_describe([command_cost(service, 'sync', 'join', target)])}")
        idle = [command_cost(service, "sync", "now") for _ in range(5)]
        say(f"sync with nothing new: {_describe(idle)}")


@contextmanager
def _searching(home):
    """A service that is asked from its first moment on."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    client = httpx.Client(headers={"Authorization": f"Bearer {home.token}"}, trust_env=False)

    def ask(query):
        with suppress(httpx.ConnectError):
            url = f"http://127.0.0.1:{port}/api/search"
            return client.get(url, params={"q": query}, timeout=60).json()["results"]

    arguments = command(home, "serve", "--port", port, "--proxy-port", 0)
    with client, subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
        try:
            yield process.pid, ask
        finally:
            process.terminate()


def _describe(costs):
    seconds, cpu = zip(*costs, strict=True)
    most = f" (at most {max(seconds):.2f})" * (len(costs) > 1)
    return f"{statistics.median(seconds):.2f} s{most}, {statistics.median(cpu):.2f} s of CPU"


def _assert_gone(home, urls):
    needles = [part for url in urls for part in ("-e", url.partition("://")[2])]
    assert subprocess.run(["grep", "-rlF", *needles, home.derived], check=False).returncode == 1


def _built(folder, data, visits):
    if not folder.exists():
        draft = folder.with_suffix(".part")
        shutil.rmtree(draft, ignore_errors=True)
        scale_homes.build(make_home(draft), made_up.topics_in(data / "web.warc.gz"), visits)
        draft.rename(folder)
    return folder


def main():
    steps = (start, search, pages, memory, forget, forget_many, sync)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("steps", nargs="*", default=[step.__name__ for step in steps])
    parser.add_argument("--visits", type=int, nargs="+", default=[30_000, 300_000])
    parser.add_argument("--homes", type=Path, help="keep the built homes here, and use them again")
    parser.add_argument("--copy", type=Path, help="take the steps on this copy, made before")
    options = parser.parse_args()
    for visits in options.visits:
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=options.homes)))
            built = _built((options.homes or scratch) / str(visits), options.data, visits)
            home = make_home(options.copy or shutil.copytree(built, scratch / "copy"))
            sizes = size_of(home.path / "warc"), size_of(home.derived)
            say("{} visits: {:.0f} MB of WARC files, {:.0f} MB derived".format(visits, *sizes))
            for name in options.steps:
                {step.__name__: step for step in steps}[name](home, options.data, visits)


if __name__ == "__main__":
    main()
