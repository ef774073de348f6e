"""Other archiving tools, each installed on first use into a folder of its own."""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from starlette.responses import FileResponse

from tests.support.origin import Origin
from tests.support.service import eventually, kill_family

PEERS = Path(os.environ.get("BACKTRAIL_PEERS") or Path(tempfile.gettempdir(), "backtrail-peers"))
_SILENT = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def peer(name, *requirements, program=None):
    """The folder of a peer's programs. It is installed on first use."""
    programs = PEERS / name / "bin"
    if not (programs / (program or name)).exists():
        subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
        subprocess.run([programs / "pip", "install", "--quiet", name, *requirements], check=True)
    return programs


def pywb_programs():
    return peer("pywb", "pywb==2.10.0", "setuptools<80")


def npm_package(name, version):
    """The folder with a package's own files, without its dependencies."""
    folder = PEERS / f"npm-{name}-{version}"
    if not folder.exists():
        PEERS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=PEERS) as scratch:
            subprocess.run(["npm", "pack", f"{name}@{version}"], cwd=scratch, check=True, **_SILENT)
            subprocess.run(["tar", "xzf", f"{name}-{version}.tgz"], cwd=scratch, check=True)
            Path(scratch, "package").rename(folder)
    return folder


def replayweb_scripts():
    return npm_package("replaywebpage", "2.4.6")


def replayweb(*files):
    """A server with ReplayWeb.page at its root, and each file under its name."""
    served = [*replayweb_scripts().glob("*.js"), *files]
    site = {f"/{file.name}": FileResponse(file).__call__ for file in served}
    start = '<script src="/ui.js"></script><replay-app-main></replay-app-main>'
    return Origin(site | {"/": start}, tls=False)


@contextmanager
def pywb(folder, *options, files=()):
    """Gives its port. Its one collection is named `all`."""
    programs = pywb_programs()
    folder.mkdir()
    for arguments in (["init", "all"], *(["add", "--unpack-wacz", "all", file] for file in files)):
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
