"""Upgrades a home of release 0.1.0: python -m benchmarks.upgrade [--pages N] [--home DIR]

The release, taken from this repository's history, makes the home unless `--home` has it already.
On a copy, a command is stopped with Ctrl-C, then a service, and then a service is killed. The next
one finishes. Whenever a service runs, a page is loaded through its proxy every second.
"""

import argparse
import itertools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from backtrail.upkeep.interface import UpkeepInterface
from benchmarks.measuring import cpu_seconds, megabytes, milliseconds, say, size_of, spread
from tests.support.origin import Origin
from tests.support.service import Service, command, eventually, make_home, run, run_json

RELEASE = "37be61b"
STOPPED_AFTER = 12  # seconds


class Reader:
    """Someone who goes on browsing, and looks at the status."""

    def __init__(self, home, origin):
        self.home, self.origin = home, origin
        self.numbers = itertools.count()
        self.delays, self.peak, self.cpu = [], 0, 0

    @contextmanager
    def serving(self):
        began = time.perf_counter()
        with Service(self.home) as service:
            seconds = time.perf_counter() - began
            say(f"it records after {seconds:.1f} s. {progress(service)}")
            yield service

    def browse(self, service, is_done):
        with httpx.Client(proxy=service.proxy, timeout=60) as proxy:
            while not is_done():
                url = self.origin.url(f"/page?meanwhile{next(self.numbers)}x")
                proxy.get(url).raise_for_status()
                is_archived = lambda url=url: service.archive.catalog.visits_of(url)  # noqa: E731
                self.delays.append(milliseconds(eventually, is_archived))
                self.peak = max(self.peak, megabytes(service.process.pid))
                time.sleep(1)
        service.archive.close()
        del service.archive

    def interrupt(self, name, stop):
        with self.serving() as service:
            end = time.perf_counter() + STOPPED_AFTER
            self.browse(service, lambda: time.perf_counter() > end)
            reached, self.cpu = progress(service), self.cpu + cpu_seconds(service.process.pid)
            say(f"{name} ends it in {milliseconds(stop, service) / 1000:.1f} s. {reached}")

    def finish(self):
        with self.serving() as service:
            began = time.perf_counter()
            for step, is_done in (
                ("catalogued", lambda: not self.home.new_catalog_mark.exists()),
                ("indexed", lambda: sum(work_left(service).values()) < 5),
            ):
                self.browse(service, is_done)
                seconds, cpu = time.perf_counter() - began, cpu_seconds(service.process.pid)
                say(f"{step} after {seconds:.0f} s more, and {self.cpu + cpu:.0f} s of CPU in all")
                say(f"  {len(self.delays)} pages loaded, archived in: {spread(self.delays)}")
                say(f"  the slowest in {max(self.delays):.0f} ms; at most {self.peak:.0f} MB")


def work_left(service):
    return service.get("/api/status").json()["background"]


def progress(service):
    status = service.client.get(UpkeepInterface).status()
    return f"{status.purposes.get('catalog', 'Catalogued')}; {status.pages} pages."


def press_ctrl_c(process):
    process.send_signal(signal.SIGINT)
    process.wait()


def interrupt_command(home):
    began = time.perf_counter()
    with subprocess.Popen(command(home, "status"), stderr=subprocess.PIPE, text=True) as process:
        line = process.stderr.readline().strip()
        say(f"after {time.perf_counter() - began:.1f} s, `status` says: {line}")
        time.sleep(STOPPED_AFTER)
        cpu = cpu_seconds(process.pid)
        say(f"Ctrl-C ends it in {milliseconds(press_ctrl_c, process) / 1000:.1f} s")
        assert "Traceback" not in process.stderr.read()
    return cpu


def verify(home, pages, loaded):
    run(home, "index")
    assert run_json(home, "status")["pages"] == pages + loaded
    for word in ("number0", f"number{pages - 1}", "meanwhile0x", f"meanwhile{loaded - 1}x"):
        assert run_json(home, "search", f'"{word}"')["total"] == 1
    assert run_json(home, "search", "--limit", 1)["total"] == pages + loaded
    assert run_json(home, "check")["faults"] == []
    say(f"all {pages} + {loaded} pages are in the index, and `check` finds no fault")


def build(folder, pages, scratch):
    source = subprocess.run(["git", "archive", RELEASE, "src"], capture_output=True, check=True)
    subprocess.run(["tar", "-xC", scratch], input=source.stdout, check=True)
    builder = [sys.executable, "-P", Path(__file__).with_name("released_home.py")]
    environment = os.environ | {"PYTHONPATH": str(scratch / "src")}
    subprocess.run([*builder, make_home(folder).path, str(pages)], env=environment, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--home", type=Path, help="keep the release's home here, and use it again")
    options = parser.parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job's would ignore it
    site = {"/page": lambda request: f"<p>Read {request.target.partition('?')[2]}</p>"}
    with tempfile.TemporaryDirectory() as folder, Origin(site, tls=False) as origin:
        scratch = Path(folder)
        if not (released := options.home or scratch / "released").exists():
            build(released, options.pages, scratch)
        home = make_home(shutil.copytree(released, scratch / "home"))
        say(f"{options.pages} pages in {size_of(home.path / 'warc'):.0f} MB of WARC files")
        reader = Reader(home, origin)
        reader.cpu = interrupt_command(home)
        reader.interrupt("Ctrl-C", lambda service: press_ctrl_c(service.process))
        reader.interrupt("SIGKILL", Service.kill)
        reader.finish()
        verify(home, options.pages, len(reader.delays))


if __name__ == "__main__":
    main()
