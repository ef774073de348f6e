"""What the extension costs a page's main thread, on the largest front page of `news`.

    python -m benchmarks.extension DATA

The page is loaded and scrolled with and without the extension. Its own scripts are turned off, so
all script time is the extension's. Times are the thread's CPU time, from Chromium's tracing.
"""

import json
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from backtrail.store.bodies import decoded_body
from benchmarks.measuring import exchanges
from tests.support.extension import chromium_with_extension, paired_copy, served
from tests.support.origin import Origin, Reply
from tests.support.service import eventually, make_home, opened

LOADS = 3
SCRIPT = {"EvaluateScript", "FunctionCall", "RunMicrotasks", "v8.evaluateModule"}
CATEGORIES = ["devtools.timeline", "disabled-by-default-devtools.timeline", "v8", "v8.execute"]


def largest_page(data):
    pages = exchanges(data / "news.warc.gz")
    return max(((decoded_body(page), page.url) for page in pages), key=lambda pair: len(pair[0]))


def trace(context, url, is_done):
    tab = context.new_page()
    context.browser.start_tracing(page=tab, categories=CATEGORIES)
    tab.goto(url)
    for _ in range(20):
        tab.mouse.wheel(0, 1500)
        tab.wait_for_timeout(200)
    eventually(lambda: tab.wait_for_timeout(200) or is_done(url), 300)
    events = json.loads(context.browser.stop_tracing())["traceEvents"]
    tab.close()
    return events


def tasks_of(events):
    """For each task of the page's main thread: its time, its scripts', and whether after load."""
    parsing = max((e for e in events if e["name"] == "ParseHTML"), key=lambda e: e.get("tdur", 0))
    own = [e for e in events if (e["pid"], e["tid"]) == (parsing["pid"], parsing["tid"])]
    loaded = max(event["ts"] for event in own if event["name"] == "MarkLoad")
    tasks, script_end = [], 0
    for event in sorted((e for e in own if "tdur" in e), key=lambda e: (e["ts"], -e["dur"])):
        if event["name"] == "RunTask":
            tasks.append([event["tdur"] / 1000, 0, event["ts"] > loaded])
        elif event["name"] in SCRIPT and tasks and event["ts"] >= script_end:
            tasks[-1][1] += event["tdur"] / 1000
            script_end = event["ts"] + event["dur"]
    return tasks


def report(name, tasks):
    print(
        f"{name:18} longest task {max(task[0] for task in tasks):4.0f} ms,"
        f" after the load {max(task[0] for task in tasks if task[2]):4.0f} ms;"
        f" longest script {max(task[1] for task in tasks):3.0f} ms,"
        f" all scripts {sum(task[1] for task in tasks) / LOADS:4.0f} ms a load"
    )


def main(data, folder):
    body, address = largest_page(data)
    print(f"{address}: {len(body):,} bytes, {LOADS} loads")
    page = Reply(body, headers={"content-security-policy": "script-src 'none'"})
    with (
        opened(make_home(folder / "home")) as backtrail,
        served(backtrail),
        Origin({"/": page}, tls=False) as site,
        sync_playwright() as playwright,
    ):
        catalog = backtrail.archive.catalog

        def is_recorded(url):
            visit = catalog.nearest_visit(url)
            return visit and all(catalog.events(visit.id, kind) for kind in ("layout", "reading"))

        files = paired_copy(backtrail, folder / "extension")
        empty = folder / "empty"
        empty.mkdir()
        (empty / "manifest.json").write_text('{"manifest_version": 3, "name": "-", "version": "1"}')
        for name, extension, is_done in (("without", empty, bool), ("with", files, is_recorded)):
            with chromium_with_extension(playwright, folder / name, extension) as context:
                traces = (trace(context, site.url(f"/?{n}"), is_done) for n in range(LOADS))
                report(name, [task for events in traces for task in tasks_of(events)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
