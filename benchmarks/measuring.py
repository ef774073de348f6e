"""What the benchmarks share: clocks, memory and browsers."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
from playwright.sync_api import sync_playwright

from backtrail.capture.importers.reading import read_exchanges
from backtrail.store.exchange import Exchange
from tests.support.browsing import launch_options
from tests.support.service import run


@dataclass
class Cost:
    seconds: float
    cpu: float  # of all its processes
    megabytes: float  # at its peak
    serial: float  # the CPU time of its first process's busiest thread
    own: float  # that of all the threads of that process


def run_on_data(measure, description):
    """Calls `measure` with the folder named on the command line, and a temporary one."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    with tempfile.TemporaryDirectory() as folder:
        return measure(parser.parse_args().data, Path(folder))


@contextmanager
def chromium():
    """One that reaches only this machine."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(**launch_options())


def api_client(service):
    return httpx.Client(
        base_url=service.url,
        headers={"Authorization": f"Bearer {service.token}"},
        event_hooks={"response": [httpx.Response.raise_for_status]},
        timeout=60,
        trust_env=False,
    )


def await_idleness(client):
    while any(client.get("/api/status").json()["background"].values()):
        time.sleep(1)


def cost_of(arguments, **options):
    start, cpu, peak, threads = time.perf_counter(), _children_cpu(), 0, {}
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, **options) as process:
        while process.poll() is None:
            peak = max(peak, megabytes(process.pid))
            threads |= _thread_seconds(process.pid)
            time.sleep(0.1)
    assert process.returncode == 0
    serial, own = max(threads.values(), default=0), sum(threads.values())
    return Cost(time.perf_counter() - start, _children_cpu() - cpu, peak, serial, own)


def other_import(source, file):
    """The cost of an import into a new home by the release whose `src` folder is `source`."""
    with other_release(source) as (command, env):
        return cost_of([*command, "import", file], env=env)


@contextmanager
def other_release(source):
    """The command and environment that run the release in the folder `source`, on a new home."""
    with tempfile.TemporaryDirectory() as home:
        Path(home, "config.toml").write_text("meaning = false\nlayout = false\n")
        env = os.environ | {"PYTHONPATH": str(source.resolve())}
        yield [sys.executable, "-m", "backtrail", "--home", home], env


def _thread_seconds(pid):
    with suppress(psutil.NoSuchProcess):
        return {
            each.id: each.user_time + each.system_time for each in psutil.Process(pid).threads()
        }
    return {}


def family(pid):
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def megabytes(pid):
    """The resident memory of a process and its children. Shared libraries count for each."""
    total = 0
    for process in family(pid):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 10**6


def cpu_seconds(pid):
    return sum(sum(process.cpu_times()[:4]) for process in family(pid))


def command_cost(service, *arguments):
    """Its seconds by the clock, and those of its own and the service's CPU."""
    before = cpu_seconds(service.process.pid) + _children_cpu()
    seconds = milliseconds(run, service.home, *arguments) / 1000
    return seconds, cpu_seconds(service.process.pid) + _children_cpu() - before


def milliseconds(action, *arguments, **options):
    start = time.perf_counter()
    action(*arguments, **options)
    return (time.perf_counter() - start) * 1000


def spread(times):
    p95 = statistics.quantiles(times, n=20, method="inclusive")[-1]
    return f"median {statistics.median(times):.1f} ms, p95 {p95:.1f} ms"


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 10**6


def say(text):
    """With the machine's load, which every figure by the clock depends on."""
    print(f"{text}  [load {psutil.getloadavg()[0]:.1f}]", flush=True)


def exchanges(path):
    return (each for each in read_exchanges(path, b"key") if isinstance(each, Exchange))


def queries(data, name):
    lines = (data / f"{name}.queries.jsonl").read_text("utf-8-sig").split("\n")
    return [json.loads(line)["query"] for line in lines if line.strip()]


def _children_cpu():
    return sum(os.times()[2:4])
