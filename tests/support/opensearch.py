"""Real OpenSearch nodes on loopback, for the tests and benchmarks/cluster.py.

`python -m tests.support.opensearch COMMAND…` runs a command beside one node, and then stops it.
"""

import asyncio
import base64
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.support.origin import Origin

PACKAGE = "opensearch=2.19.1"  # the last on conda-forge that runs on Java 17
_PLACE = "BACKTRAIL_TEST_OPENSEARCH"
_MODULES = ["analysis-common", "lang-painless", "transport-netty4"]
_JAVA_OPTIONS = "-Xms512m -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1"
_START_SECONDS = 300
_JSON = {"content-type": "application/json"}


class Node:
    def __init__(self, program, folder, java_options, manager=None):
        """A cluster's manager or, given that, a node that only holds data."""
        self.url = f"http://127.0.0.1:{_free_port()}"
        self.data = folder / "data"
        self._program, self._folder = program, folder
        self._transport = _free_port()
        settings = {
            "cluster.name": "backtrail-tests",
            "node.name": folder.name,
            "node.roles": ["data"] if manager else ["cluster_manager", "data"],
            "network.host": "127.0.0.1",
            "http.port": httpx.URL(self.url).port,
            "transport.port": self._transport,
            "discovery.seed_hosts": [f"127.0.0.1:{(manager or self)._transport}"],
            "cluster.initial_cluster_manager_nodes": [(manager or self)._folder.name],
            "cluster.routing.allocation.disk.threshold_enabled": False,
            "path.data": str(self.data),
            "path.logs": str(folder),
        }
        shutil.copytree(program / "config", folder)
        (folder / "opensearch.yml").write_text(json.dumps(settings))
        (folder / "jvm.options").write_text(java_options.replace(" ", "\n"))

    def start(self):
        # OpenSearch refuses to run as root.
        user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
        for path in (self._folder, *self._folder.rglob("*")) if user else ():
            shutil.chown(path, "nobody")
        java = Path(shutil.which("java")).resolve()
        with (self._folder / "output").open("ab") as output:
            self._process = subprocess.Popen(
                [self._program / "bin" / "opensearch"],
                cwd=self._folder,
                env={
                    "PATH": os.defpath,
                    "OPENSEARCH_JAVA_HOME": str(java.parent.parent),
                    "OPENSEARCH_PATH_CONF": str(self._folder),
                    "OPENSEARCH_TMPDIR": str(self._folder),
                },
                stdout=output,
                stderr=output,
                process_group=0,
                **user,
            )

    def wait_for(self, nodes):
        deadline = time.monotonic() + _START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                health = f"{self.url}/_cluster/health?wait_for_nodes={nodes}&timeout=1s"
                if httpx.get(health, trust_env=False).is_success:
                    return
            time.sleep(0.2)
        raise RuntimeError(f"OpenSearch did not start:\n{(self._folder / 'output').read_text()}")

    def kill(self):
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


@contextmanager
def cluster(size, java_options=_JAVA_OPTIONS):
    """Installs and starts `size` nodes, and leaves nothing behind. The first is the manager."""
    with tempfile.TemporaryDirectory(prefix="opensearch-") as name:
        folder, nodes = Path(name), []
        folder.chmod(0o755)
        program = _install(folder / "package")
        try:
            for number in range(size):
                node = Node(program, folder / f"node{number}", java_options, *nodes[:1])
                node.start()
                nodes.append(node)
            for node in nodes:
                node.wait_for(size)
            yield nodes
        finally:
            for node in nodes:
                node.kill()


def running():
    """The address and the data folder of the node that `main` started."""
    assert _PLACE in os.environ, (
        "These tests need OpenSearch. Run them with `make test-opensearch`."
    )
    url, data = json.loads(os.environ[_PLACE])
    return url, Path(data)


def ask(method, path, body=None, url=None):
    reply = httpx.request(
        method, (url or running()[0]) + path, json=body, trust_env=False, timeout=60
    )
    return reply.json()


def aliases(folder):
    """The indexes that a home, or a test's library, has on a cluster."""
    return [path.stem for path in folder.glob("opensearch/*.json")]


def index_folder(alias):
    [index] = ask("GET", f"/{alias}/_settings").values()
    return running()[1] / "nodes" / "0" / "indices" / index["settings"]["index"]["uuid"]


def files_with(folder, marker):
    found = []
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            found += [path] * (marker.encode() in path.read_bytes())
    return found


def cluster_traces(alias, marker):
    """The node's files that have the word, and the term dictionaries, which are compressed."""
    found = files_with(index_folder(alias), marker)
    for shard in ask("GET", f"/_cat/shards/{alias}?format=json"):
        path = f"/{alias}/_termvectors?term_statistics=true&preference=_shards:{shard['shard']}"
        words = ask("POST", path, {"doc": {"words": marker}})["term_vectors"].get("words")
        if words and words["terms"][marker].get("doc_freq"):  # which counts deleted entries too
            found.append(shard)
    return found


class Gate:
    """TLS and a password in front of the node, as its security plugin would have, and a switch."""

    USER, PASSWORD = "librarian", "pâss:w@rd/42"

    def __init__(self):
        self.is_open = True
        self._origin = Origin(self._forward, http2=False)
        self.url, self.requests = self._origin.url(""), self._origin.requests
        self.stop = self._origin.stop

    async def _forward(self, scope, receive, send):
        body, more = b"", True
        while more:
            message = await receive()
            body, more = body + message.get("body", b""), message.get("more_body")
        credentials = base64.b64encode(f"{self.USER}:{self.PASSWORD}".encode())
        if not self.is_open:
            return await asyncio.to_thread(self._origin.drop_connections)
        reply = httpx.Response(401, text="Unauthorized")
        if dict(scope["headers"]).get(b"authorization") == b"Basic " + credentials:
            url = f"{running()[0]}{scope['path']}?{scope['query_string'].decode()}"
            async with httpx.AsyncClient(trust_env=False, verify=False, timeout=60) as client:
                reply = await client.request(scope["method"], url, content=body, headers=_JSON)
        headers = [(b"content-type", reply.headers["content-type"].encode())]
        await send({"type": "http.response.start", "status": reply.status_code, "headers": headers})
        return await send({"type": "http.response.body", "body": reply.content})


def _install(prefix):
    if not shutil.which("java") and shutil.which("apt-get") and os.geteuid() == 0:
        for arguments in (["update"], ["install", "--yes", "default-jre-headless"]):
            subprocess.run(["apt-get", "-qq", *arguments], check=True)
    if missing := [name for name in ("java", "micromamba") if not shutil.which(name)]:
        sys.exit(f"Starting OpenSearch needs {' and '.join(missing)} on the PATH.")
    search = ["micromamba", "search", "--json", "--channel", "conda-forge", PACKAGE]
    package = json.loads(subprocess.check_output(search))["result"]["pkgs"][0]
    # By its address, which leaves out its dependency on a JDK that not every platform has.
    create = ["micromamba", "create", "--quiet", "--yes", "--always-copy", "--prefix", prefix]
    subprocess.run([*create, package["url"]], check=True)
    program = prefix / "libexec" / "opensearch"
    (program / "plugins").mkdir(exist_ok=True)
    for module in (program / "modules").iterdir():
        if module.name not in _MODULES:  # each lengthens the start
            shutil.rmtree(module)
    subprocess.run(["chmod", "-R", "a+rX", prefix], check=True)
    return program


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def main():
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Terminated."))
    with cluster(1) as [node]:
        place = {_PLACE: json.dumps([node.url, str(node.data)])}
        sys.exit(subprocess.run(sys.argv[1:], env=os.environ | place, check=False).returncode)


if __name__ == "__main__":
    main()
