"""What the service takes once it has nothing to do: python -m benchmarks.idling DATA

With every stage on, it imports some of `web`, renders and embeds that, and answers searches.
"""

import time
from itertools import islice

from backtrail.search import models
from benchmarks.measuring import (
    api_client,
    await_idleness,
    cpu_seconds,
    exchanges,
    family,
    megabytes,
    queries,
    run_on_data,
    say,
)
from tests.support.service import Service, make_home, run, write_warc

PAGES = 10
SETTLING_SECONDS, WATCHED_SECONDS = 25, 20


def measure(data, folder):
    models.ENGLISH.download()
    models.RERANKER.download()
    home = make_home(folder / "home", meaning=True, layout=True)
    pages = write_warc(folder / "some.warc.gz", *islice(exchanges(data / "web.warc.gz"), PAGES))
    with Service(home) as service, api_client(service) as client:
        run(home, "import", pages)
        await_idleness(client)
        for words in queries(data, "web"):
            client.get("/api/search", params={"q": words})
        time.sleep(SETTLING_SECONDS)
        pid = service.process.pid
        before = cpu_seconds(pid)
        time.sleep(WATCHED_SECONDS)
        share = (cpu_seconds(pid) - before) / WATCHED_SECONDS
        say(f"{megabytes(pid):.0f} MB and {share:.2%} of a core, in these processes:")
        for process in family(pid):
            print(f"  {process.memory_info().rss / 10**6:4.0f} MB {process.cmdline()[1:]}")


if __name__ == "__main__":
    run_on_data(measure, __doc__)
