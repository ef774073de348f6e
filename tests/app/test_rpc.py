import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import closing
from multiprocessing.connection import Listener
from typing import Protocol, get_type_hints

import msgspec
import pytest

from backtrail.app import rpc
from backtrail.app.rpc import RpcClient, RpcServer
from backtrail.capture.importers.interface import ImportInterface
from backtrail.errors import BacktrailError, NotArchivedError
from backtrail.replay.interface import LibraryInterface
from backtrail.spam.interface import SpamInterface
from backtrail.store.home import Home
from backtrail.ui.feature import Interface
from backtrail.upkeep.interface import UpkeepInterface
from tests.support.exchanges import page
from tests.support.service import Service, command, run, run_json, write_warc

URL = "https://example.com/pumps"


@pytest.fixture
def client(backtrail):
    server = RpcServer(backtrail)
    with closing(RpcClient.connect(backtrail.home)) as client:
        yield client
    server.close(wait=True)


def test_a_failed_accept_does_not_end_the_answering(backtrail, monkeypatch):
    accept, failures = Listener.accept, [OSError("Too many open files")]

    def flaky(listener):
        if failures:
            raise failures.pop()
        return accept(listener)

    monkeypatch.setattr(Listener, "accept", flaky)
    server = RpcServer(backtrail)
    with closing(RpcClient.connect(backtrail.home)) as client:
        assert client.get(UpkeepInterface).status().pages == 0
    server.close(wait=True)


def test_arguments_results_progress_and_errors_keep_their_types(client, backtrail, tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.warc.gz")
    write_warc(path, page(URL, "A quiet heat pump."), page("https://www.paypal.com/", "Pay"))
    steps = []
    report = client.get(ImportInterface).import_files([path], steps.append)
    assert (report.visits, type(report.dropped), report.dropped.total()) == (1, Counter, 1)
    assert steps[0].activity == "Importing"
    library = client.get(LibraryInterface)
    visit = library.visit(URL)
    assert visit == backtrail.archive.catalog.nearest_visit(URL)
    assert library.rendition(visit) == backtrail.get(LibraryInterface).rendition(visit)
    with pytest.raises(NotArchivedError, match="not a page in the archive"):
        library.visit("https://example.com/other")
    with pytest.raises(FileNotFoundError):
        client.get(SpamInterface).add_samples(tmp_path / "missing.jsonl")


def test_every_type_in_an_interface_can_travel(backtrail):
    kinds = {kind for each in backtrail.all(Interface) for kind in type(each).__mro__}
    interfaces = [kind for kind in kinds if Interface in kind.__bases__]
    assert len(interfaces) > 10
    for interface in interfaces:
        for name, method in vars(interface).items():
            hints = {} if name.startswith("_") else get_type_hints(method)
            for key in hints.keys() - {"on_progress"}:
                msgspec.json.Decoder(hints[key])


def test_only_declared_methods_can_be_called(client):
    class UpkeepInterface(Interface, Protocol):
        def _authority(self) -> None: ...
        def polish(self) -> None: ...

    assert not hasattr(client.get(UpkeepInterface), "_authority")
    with pytest.raises(BacktrailError, match="An older Backtrail is running"):
        client.get(UpkeepInterface).polish()


@pytest.mark.parametrize(
    ("written", "told"),
    [
        ("/tmp/pymp-1/listener-1", "An older Backtrail is running"),
        (json.dumps({"version": rpc.VERSION + 1}), "A newer Backtrail is running"),
    ],
)
def test_a_service_of_another_release_is_named(home, written, told):
    with home.lock():
        home.rpc_address.write_text(written)
        for arguments in (["status"], ["serve"]):
            assert told in run(home, *arguments, status=1).err
    assert run_json(home, "status")["pages"] == 0  # once it is gone, its address is stale


def test_a_copy_of_a_running_home_never_reaches_the_original(home, tmp_path):
    run(home, "import", write_warc(tmp_path / "in.warc.gz", page(URL, "A quiet heat pump.")))
    with Service(home) as service:
        copy = Home(shutil.copytree(home.path, tmp_path / "copy"))
        assert copy.rpc_address.read_bytes() == home.rpc_address.read_bytes()
        assert RpcClient.connect(copy) is None
        together = [command(copy, "status"), command(copy, "forget", "--url", URL, "--yes")]
        processes = [subprocess.Popen(each, stdout=subprocess.DEVNULL) for each in together]
        assert [each.wait() for each in processes] == [0, 0]
        assert [each["url"] for each in service.search("pump")] == [URL]
    assert run_json(copy, "status")["pages"] == 0


def test_a_command_that_meets_a_service_loads_nothing_heavy():
    script = "import sys, backtrail.app.main as m; [*m.feature_commands()]; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "fastapi", "pydantic", "tantivy", "backtrail.core"} & set(loaded)
