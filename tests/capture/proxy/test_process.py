"""The proxy's life: starting, dying, and what its owner is told."""

import socket
import subprocess
import sys

import httpx
import psutil
import pytest

from backtrail.capture.proxy.process import Proxy
from backtrail.capture.proxy.settings import ProxySettings
from backtrail.errors import BacktrailError, UsageError
from tests.support.origin import Origin, trusting_origins
from tests.support.proxying import KEY, Rig, skipping
from tests.support.service import eventually

OWNER = """
import sys
from pathlib import Path
from tests.support.proxying import Rig
from tests.support.service import eventually
rig = Rig(Path(sys.argv[1]))
print(rig.proxy.port, "mitmproxy" in sys.modules, flush=True)
input()
"""


def start(home, **settings):
    Proxy(ProxySettings(home, KEY, **{"port": 0} | settings), print).start()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_port_in_use_is_one_clear_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(BacktrailError, match=f"^Port {port} is in use"):
            start(tmp_path, port=port)


def test_bad_settings_are_refused_before_anything_starts(tmp_path):
    (tmp_path / "notes.txt").write_text("no certificate")
    with pytest.raises(UsageError, match="holds no certificate"):
        start(tmp_path, upstream_ca=tmp_path / "notes.txt")
    with pytest.raises(UsageError, match="Cannot read"):
        start(tmp_path, upstream_ca=tmp_path / "missing.pem")
    with pytest.raises(UsageError, match="needs a token"):
        start(tmp_path, host="0.0.0.0")
    with pytest.raises(UsageError, match="not a port"):
        start(tmp_path, port=70000)


def test_no_process_runs_until_a_client_comes_and_that_one_is_served(tmp_path):
    unused, used = (Proxy(ProxySettings(tmp_path, KEY, port=0), print) for _ in range(2))
    unused.start()
    assert unused._child is None
    unused.stop()
    assert not is_listening(unused.port)
    used.start()
    address = f"http://127.0.0.1:{used.port}"
    try:
        with Origin({"/": "first"}, tls=False) as origin:
            assert httpx.get(origin.url(), proxy=address, timeout=60).text == "first"
    finally:
        used.stop()


def test_a_killed_proxy_comes_back_with_its_rules_and_refuses_nobody(tmp_path):
    with Rig(tmp_path) as rig, Origin({"/": "back"}) as origin:
        rig.proxy.update(skipping("localhost"), None)
        first = rig.pid
        psutil.Process(first).kill()
        eventually(lambda: rig.pid != first)
        assert rig.client().get(origin.url()).text == "back"
        assert rig.recorded(origin.url()).body == b"back"
        assert rig.client(verify=trusting_origins()).get(origin.url(host="localhost")).is_success


def test_the_port_is_freed_when_the_owner_is_killed(tmp_path, pytestconfig):
    command, pipe = [sys.executable, "-c", OWNER, tmp_path], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=pytestconfig.rootpath) as owner:
        port, owner_imported_mitmproxy = owner.stdout.readline().split()
        assert owner_imported_mitmproxy == b"False"
        assert is_listening(int(port))
        owner.kill()
    eventually(lambda: not is_listening(int(port)))


def test_stopping_hands_over_what_is_left_and_frees_the_port(tmp_path):
    with Origin({"/": "page"}) as origin, Rig(tmp_path) as rig:
        rig.taking.clear()
        with rig.client() as client:
            for number in range(20):
                client.get(origin.url(f"/?{number}"))
    assert [exchange.url for exchange in rig.exchanges] == [
        origin.url(f"/?{number}") for number in range(20)
    ]
    assert not is_listening(rig.proxy.port)


def test_the_owner_learns_of_clients_and_survives_its_own_faults(tmp_path, caplog):
    class Clumsy(Rig):
        def _record(self, exchange):
            if "secret" in exchange.url:
                raise ValueError(exchange.url)
            super()._record(exchange)

    with Clumsy(tmp_path) as rig, Origin({"/": "page"}) as origin:
        last = rig.proxy.last_contact
        assert last == {"seen": None, "trusted": None, "refused": None}
        with pytest.raises(httpx.ConnectError):
            rig.client(verify=trusting_origins()).get(origin.url())
        eventually(lambda: last["refused"] and last["seen"])
        assert last["trusted"] is None

        rig.client().get(origin.url("/?secret"))
        rig.client().get(origin.url())
        rig.recorded(origin.url())
        eventually(lambda: last["trusted"])
    assert "ValueError" in caplog.text
    assert "secret" not in caplog.text
