"""pywb as a peer, with one collection named `all`."""

import socket
import subprocess
from contextlib import contextmanager, suppress

import httpx

from benchmarks.measuring import peer
from tests.support.service import eventually, kill_family

_SILENT = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@contextmanager
def pywb(folder, *options, files=()):
    """Gives its port."""
    programs = peer("pywb", "setuptools<80")
    folder.mkdir()
    for arguments in (["init", "all"], *(["add", "all", file] for file in files)):
        subprocess.run([programs / "wb-manager", *arguments], cwd=folder, check=True, **_SILENT)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = [programs / "wayback", "--bind", "127.0.0.1", "--port", str(port), *options]
    process = subprocess.Popen(arguments, cwd=folder, **_SILENT)
    try:
        eventually(lambda: _answers(f"http://127.0.0.1:{port}/"))
        yield port
    finally:
        kill_family(process)


def _answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success
    return False
