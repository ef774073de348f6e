"""Backtrail as its users meet it: commands in their own processes, and a running service."""

import json
import os
import subprocess
import sys
import time
import zlib
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import cached_property

import httpx
import psutil
import zstandard

from backtrail.app.features import open_home
from backtrail.app.rpc import RpcClient
from backtrail.search.interface import SearchInterface
from backtrail.search.service import Searcher
from backtrail.store import warc
from backtrail.store.archive import Archive, identified
from backtrail.store.exchange import Source
from backtrail.store.home import Home
from backtrail.upkeep.interface import UpkeepInterface


def make_home(folder, **settings):
    """A home that reaches no other machine and, unless asked, only indexes words."""
    folder.mkdir(parents=True, exist_ok=True)
    settings = {"loopback_only": True, "meaning": False, "layout": False} | settings
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    (folder / "config.toml").write_text("".join(lines))
    return Home.at(folder)


@contextmanager
def opened(home):
    """The home in this process, which is quicker than commands."""
    with home.lock(), closing(open_home(home)) as backtrail:
        yield backtrail


def browse(backtrail, *exchanges):
    """Record exchanges as the proxy would, and wait until they are searchable."""
    admissions = [backtrail.intake.admit(each) for each in exchanges]
    backtrail.get(Searcher).settle()
    return [admission.capture for admission in admissions]


def found_urls(backtrail, query, **options):
    return [result["url"] for result in backtrail.get(Searcher).search(query, **options)["results"]]


def write_warc(path, *exchanges):
    records = (warc.encode(identified(replace(e, source=Source.IMPORTED))) for e in exchanges)
    path.write_bytes(warc.encode_warcinfo() + b"".join(records))
    return path


def command(home, *arguments):
    installed = os.environ.get("BACKTRAIL_UNDER_TEST")
    program = [installed] if installed else [sys.executable, "-m", "backtrail"]
    return [*program, "--home", str(home.path), *map(str, arguments)]


def run(home, *arguments, status=0, input=b""):
    done = subprocess.run(command(home, *arguments), capture_output=True, input=input, check=False)
    done.out, done.err = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    assert "Traceback" not in done.err, done.err
    assert done.returncode == status, done.out + done.err
    return done


def run_json(home, *arguments, **options):
    return json.loads(run(home, *arguments, "--json", **options).out)


def eventually(condition, seconds=60):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never held."
        time.sleep(0.05)
    return value


class Service:
    """`backtrail serve` on free ports."""

    def __init__(self, home, *arguments, verb="serve", env=None):
        self.home = home
        self.process = subprocess.Popen(
            command(home, verb, "--port", 0, "--proxy-port", 0, *arguments),
            stdout=subprocess.PIPE,
            env=os.environ | (env or {}),
            text=True,
        )
        assert "running" in self.process.stdout.readline()
        status = self.client.get(UpkeepInterface).status()
        self.url, self.proxy = status.url, status.proxy
        self.token, self.ca = status.token, status.ca
        self.link = f"{self.url}/?token={self.token}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.communicate(timeout=30)
        finally:
            self.kill()

    @property
    def client(self):
        """The service as a command sees it."""
        return RpcClient.connect(self.home)

    @cached_property
    def archive(self):
        """Its archive, as a worker reads it."""
        return Archive(self.home.path, self.home.key)

    def get(self, path, **parameters):
        headers = {"Authorization": f"Bearer {self.token}"}
        return httpx.get(self.url + path, params=parameters, headers=headers, timeout=30)

    def search(self, query):
        return self.client.get(SearchInterface).search(query)["results"]

    def kill(self):
        kill_family(self.process)


def kill_family(process):
    """As a crash would: a process and all its children at once."""
    if process.poll() is None:
        parent = psutil.Process(process.pid)
        for member in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


def traces(folder, *markers):
    """The files that hold any marker, plainly or inside gzip members or zstd frames."""
    assert min(map(len, markers)) >= 6, "A shorter marker turns up in random bytes."
    needles = [marker.lower().encode() for marker in markers]
    return [
        str(path.relative_to(folder))
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and any(needle in data.lower() for data in _readings(on_disk(path)) for needle in needles)
    ]


def on_disk(path):
    """A file's bytes, or none if the service has just removed it."""
    if ".sqlite" in path.name:
        # Closing it here would drop the locks of this process's connections to it.
        return subprocess.run(["cat", path], capture_output=True, check=False).stdout
    with suppress(FileNotFoundError):
        return path.read_bytes()
    return b""


def _readings(data, depth=2):
    yield data
    decoders = {
        b"\x1f\x8b\x08": lambda: zlib.decompressobj(31),
        b"\x28\xb5\x2f\xfd": lambda: zstandard.ZstdDecompressor().decompressobj(),
    }
    for magic, decoder in decoders.items() if depth else ():
        start = data.find(magic)
        while start >= 0:
            with suppress(zlib.error, zstandard.ZstdError):
                yield from _readings(decoder().decompress(data[start:]), depth - 1)
            start = data.find(magic, start + 1)
