import errno
import socket
import ssl
import subprocess
from collections import namedtuple
from dataclasses import replace

import httpx
import psutil
import pytest

from backtrail.app.serving import serving
from backtrail.errors import BacktrailError
from backtrail.rules.interface import RulesInterface
from backtrail.store import disk
from backtrail.store.files import WarcFiles
from backtrail.ui.replay_hosts import replay_url
from backtrail.upkeep.service import Upkeep
from tests.support.app import replay_headers
from tests.support.exchanges import page
from tests.support.origin import Origin, write_origin_ca
from tests.support.service import Service, browse, command, eventually, make_home, run, run_json

Usage = namedtuple("Usage", "total used free")


def client(service):
    trust = ssl.create_default_context(cafile=service.ca)
    return httpx.Client(proxy=service.proxy, verify=trust, timeout=30)


def test_what_was_recorded_outlives_a_kill_and_a_pause_outlives_a_restart(home, tmp_path):
    with Origin({"/a": "<p>aardvark</p>", "/b": "<p>badger</p>"}) as origin:
        trust = ("--upstream-ca", write_origin_ca(tmp_path))
        with Service(home, *trust) as service, client(service) as browser:
            browser.get(origin.url("/a"))
            eventually(lambda: service.archive.catalog.holds(origin.url("/a")))
            service.client.get(RulesInterface).pause()
            family = psutil.Process(service.process.pid).children()
            service.process.kill()
            eventually(lambda: not any(map(is_alive, family)))

        with Service(home, *trust) as service, client(service) as browser:
            assert browser.get(origin.url("/b")).text == "<p>badger</p>"
            (result,) = eventually(
                lambda: service.get("/api/search", q="aardvark").json()["results"]
            )
            assert result["url"] == origin.url("/a")
    assert run_json(home, "status")["pages"] == 1


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_second_service_and_a_port_in_use_get_one_line(home, tmp_path):
    other = make_home(tmp_path / "other")
    with Service(home) as service, socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for where, ports, expected in (
            (home, (0, 0), f"already running for {home.path}, at {service.url}"),
            (other, (port, 0), f"{port} is in use"),
            (other, (0, port), f"{port} is in use"),
        ):
            done = run(where, "serve", "--port", ports[0], "--proxy-port", ports[1], status=1)
            (line,) = done.err.splitlines()
            assert expected in line


def test_off_loopback_the_app_and_replay_use_tls(backtrail, monkeypatch):
    monkeypatch.setattr("backtrail.app.serving.is_loopback", lambda _: False)
    (capture,) = browse(backtrail, page("https://a.test/", "text"))
    trust = ssl.create_default_context(cafile=backtrail.get(Upkeep).status().ca)
    with serving(backtrail, replace(backtrail.config, port=0, proxy_port=0)):
        url, viewer = backtrail.server.url, httpx.URL(replay_url(backtrail, capture.id))
        signed_in = httpx.get(f"{url}/?token={backtrail.token}", verify=trust)
        assert url.startswith("https://")
        assert "; Secure" in signed_in.headers["set-cookie"]
        with httpx.Client(verify=trust, headers=replay_headers(backtrail, viewer)) as client:
            assert client.get(url, extensions={"sni_hostname": viewer.host}).status_code == 200


def test_on_another_address_the_app_also_answers_where_replays_hosts_lead(backtrail):
    (capture,) = browse(backtrail, page("https://a.test/", "text"))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        config = replace(
            backtrail.config, host="127.0.0.2", port=taken.getsockname()[1], proxy_port=0
        )
        with pytest.raises(BacktrailError, match="in use"), serving(backtrail, config):
            pass
    with serving(backtrail, config):
        viewer = replay_headers(backtrail, replay_url(backtrail, capture.id))
        assert httpx.get(backtrail.server.url_at("127.0.0.1"), headers=viewer).status_code == 200


def test_without_a_browser_browse_still_serves(home, monkeypatch):
    with Service(home, verb="browse", env={"BACKTRAIL_CHROMIUM": "no-such-browser"}) as service:
        assert service.link in service.process.stdout.readline()
        assert service.get("/api/search").json()["results"] == []
        monkeypatch.setenv("BACKTRAIL_CHROMIUM", "nor-this-one")
        assert "nor-this-one" in run(home, "browse", status=1).err  # it tried only for a window


@pytest.mark.parametrize(
    ("free", "level"), [(50 * 10**9, "ample"), (10**9, "low"), (10**8, "full")]
)
def test_a_warning_comes_before_recording_stops(backtrail, monkeypatch, free, level):
    monkeypatch.setattr(disk.shutil, "disk_usage", lambda _: Usage(10**12, 0, free))
    is_stored = backtrail.intake.record(page("https://a.test/", "text")).capture is not None
    status = backtrail.get(Upkeep).status()
    assert (status.space.level, is_stored) == (level, level != "full")
    assert status.stopped == ("" if is_stored else "The disk is full.")


class FillingUp:
    """A file that takes a few bytes and then has no room."""

    def __init__(self, file):
        self._file = file

    def __getattr__(self, name):
        return getattr(self._file, name)

    def write(self, data):
        self._file.write(data[:50])
        raise OSError(errno.ENOSPC, "No space left on device")


def test_a_failed_write_leaves_the_file_whole_and_recording_resumes(backtrail, monkeypatch):
    browse(backtrail, page("https://a.test/1", "before"))
    writable_file = WarcFiles._writable_file
    with monkeypatch.context() as patch:
        patch.setattr(WarcFiles, "_writable_file", lambda files: FillingUp(writable_file(files)))
        backtrail.intake.record(page("https://a.test/2", "lost"))
        assert "No space left" in backtrail.get(Upkeep).status().stopped
    backtrail.intake.record(page("https://a.test/3", "after"))
    assert (backtrail.get(Upkeep).status().stopped, backtrail.get(Upkeep).status().pages) == ("", 2)
    assert backtrail.get(Upkeep).check().faults == []


def test_a_stop_during_the_start_is_a_clean_one(home):
    serve = command(home, "serve", "--port", 0, "--proxy-port", 0)
    with subprocess.Popen(serve, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as service:
        eventually(psutil.Process(service.pid).net_connections)
        service.terminate()
        assert (service.communicate(timeout=60)[1], service.returncode) == (b"", 0)
