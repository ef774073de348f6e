"""The time that a search takes, beside WASP's: python -m benchmarks.searching DATA [SET...]"""

import argparse
import json
import statistics
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import httpx

from backtrail.store.archive import Archive
from benchmarks.measuring import (
    api_client,
    await_idleness,
    milliseconds,
    other_release,
    queries,
    say,
    spread,
)
from tests.support.opensearch import cluster
from tests.support.service import Service, make_home, run

ROUNDS = 3  # the first only warms up
WASP_HITS = 100
WASP_FIELDS = {
    "title": {"type": "text"},
    "content": {"type": "text"},
    "requests": {"type": "nested", "properties": {"date": {"type": "date"}}},
}


def wasp_query(words):
    """Only the time is required, so WASP highlights a full list and then drops most of it."""
    in_time = {"path": "requests", "query": {"range": {"requests.date": {}}}, "score_mode": "max"}
    either = [
        {"match": {field: {"query": words, "operator": "and", "boost": boost}}}
        for field, boost in (("content", 1), ("title", 2))
    ]
    return {
        "size": WASP_HITS,
        "query": {"bool": {"must": {"nested": in_time}, "should": {"bool": {"should": either}}}},
        "highlight": {"fields": {"content": {}}},
    }


def wasp_documents(home):
    """The same pages with the same text, as lines for a bulk request."""
    archive = Archive(home.path, home.key)
    for visit in archive.catalog.all_visits():
        if page := archive.versions.rendition_of(visit.id):
            content = "\n".join(block.text for block in page.blocks)
            requests = [{"date": visit.time.isoformat()}]
            document = {"title": page.title, "content": content, "requests": requests}
            yield f'{{"index": {{}}}}\n{json.dumps(document)}\n'
    archive.close()


def time_wasp(node, home, name, asked):
    with httpx.Client(base_url=f"{node.url}/{name}", timeout=120, trust_env=False) as client:
        client.put(f"{node.url}/{name}", json={"mappings": {"properties": WASP_FIELDS}})
        documents = wasp_documents(home)
        while lines := "".join(islice(documents, 500)):
            headers = {"Content-Type": "application/x-ndjson"}
            assert not client.post("/_bulk", content=lines, headers=headers).json()["errors"]
        client.post("/_refresh")

        def search(words):
            assert client.post("/_search", json=wasp_query(words)).json()["hits"]["hits"]

        return [milliseconds(search, words) for words in asked * ROUNDS][len(asked) :]


@contextmanager
def other_service(source, file):
    """A client of another release's service, which has imported `file`."""
    with other_release(source) as (command, env):
        subprocess.run([*command, "import", file], env=env, check=True, capture_output=True)
        serve = [*command, "serve", "--port", "0", "--proxy-port", "0"]
        with subprocess.Popen(serve, env=env, stdout=subprocess.PIPE) as process:
            try:
                process.stdout.readline()
                status = subprocess.check_output([*command, "status", "--json"], env=env)
                with api_client(SimpleNamespace(**json.loads(status))) as client:
                    yield client
            finally:
                process.terminate()


def time_api(clients, asked):
    """They take turns at each query, so that both meet the same load."""
    for client in clients:
        await_idleness(client)
    times = [
        [milliseconds(client.get, "/api/search", params={"q": words}) for client in clients]
        for words in asked * ROUNDS
    ]
    return zip(*times[len(asked) :], strict=True)


def measure(name, data, home, node, beside):
    asked = queries(data, name)
    if not home.derived.exists():
        run(home, "import", data / f"{name}.warc.gz")
    theirs = time_wasp(node, home, name, asked)
    say(f"{name}, WASP's query on OpenSearch: {spread(theirs)}")
    with Service(home) as service, ExitStack() as stack:
        clients = [stack.enter_context(api_client(service))]
        if beside:
            clients.append(stack.enter_context(other_service(beside, data / f"{name}.warc.gz")))
        ours, *others = time_api(clients, asked)
        for times in others:
            say(f"{name}, /api/search of {beside}: {spread(times)}")
        factor = statistics.median(theirs) / statistics.median(ours)
        say(f"{name}, /api/search: {spread(ours)}; {factor:.1f} times as fast")
        commands = [milliseconds(run, home, "search", words) for words in asked[:20]]
        say(f"{name}, `backtrail search`: {spread(commands)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=["web", "docs"])
    parser.add_argument("--homes", type=Path, help="keep the archives here, for the next run")
    parser.add_argument("--beside", type=Path, help="the `src` folder of another release")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, cluster(1, "-Xms1g -Xmx1g") as [node]:
        for name in options.sets:
            home = make_home((options.homes or Path(folder)) / name)
            measure(name, options.data, home, node, options.beside)


if __name__ == "__main__":
    main()
